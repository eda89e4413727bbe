#include "operators/window/printer.h"

enum { MAX_COLUMNS = 3 + TP_FOLD_MAX_COLUMNS + 1, GROUP_ROWS = 16 };

tp_cell tp_status_cell(tp_status status) {
    static const char names[][8 + TP_PADDING] = {"", "open", "closed", "revised"};
    return (tp_cell){.data = names[status], .size = (uint32_t)strlen(names[status])};
}

bool tp_window_columns_begin(tp_sink *sink, const char *const *names, size_t count, bool live,
                             bool offers_day, tp_error *err) {
    tp_text texts[MAX_COLUMNS];
    for (size_t i = 0; i < count; i++) texts[i] = tp_text_of(names[i]);
    if (live) texts[count++] = tp_text_of("status");
    const tp_columns columns = {.names = texts, .count = (uint32_t)count};
    return sink->type->begin(sink, &columns, offers_day, err);
}

bool tp_printer_begin(const tp_folding *folding, bool live, tp_sink *sink, tp_error *err) {
    const char *names[MAX_COLUMNS] = {"stockid", folding->by_date ? "date" : "window_start",
                                      "window_end"};
    size_t count = folding->by_date ? 2 : 3;
    for (const char *const *name = folding->fold->columns; *name != NULL; name++)
        names[count++] = *name;
    return tp_window_columns_begin(sink, names, count, live, true, err);
}

/* A group's numbers are all made before any is passed on: reading text that was only just written,
 * in pieces, stalls the processor. */
static void write_group(tp_printer *printer, const tp_result *results, size_t count,
                        tp_status status, tp_output *out) {
    const tp_folding *folding = printer->folding;
    tp_edges *edges = &printer->edges;
    tp_cell cells[GROUP_ROWS * MAX_COLUMNS];
    char space[GROUP_ROWS * TP_FOLD_MAX_COLUMNS * TP_DECIMAL_CHARS + TP_PADDING];
    _Alignas(64)
        tp_figure figures[GROUP_ROWS * TP_FOLD_MAX_COLUMNS + TP_PADDING / sizeof(tp_figure)];
    tp_cell *owners[GROUP_ROWS * TP_FOLD_MAX_COLUMNS];
    tp_fold_cells made = {folding->rules.calendar, edges->zoned, cells, space, figures, owners};
    for (const tp_result *result = results; result < results + count; result++) {
        made.next += folding->by_date ? 2 : 3;
        folding->fold->write(result->state, result->filled, &made);
        if (status != TP_STATUS_NONE) *made.next++ = tp_status_cell(status);
    }
    TP_KERNEL_PICK(folding->rules.kernel, tp_figures_spell)
    (figures, owners, (size_t)(made.next_figure - figures));
    tp_row row = {.count = (uint32_t)((size_t)(made.next - cells) / count), .plain_from = 1};
    for (tp_cell *first = cells; first < made.next; first += row.count, results++) {
        tp_edges_move(edges, results->start_ns);
        first[0] = row.key = results->key;
        if (folding->by_date) {
            first[1] = edges->date;
        } else {
            first[1] = edges->start;
            first[2] = edges->end;
        }
        row.cells = first;
        row.day = edges->window.day;
        tp_output_row(out, &row);
    }
}

void tp_printer_write_all(tp_printer *printer, const tp_result *results, size_t count,
                          tp_status status, tp_output *out) {
    for (size_t from = 0; from < count; from += GROUP_ROWS)
        write_group(printer, results + from, MIN(count - from, GROUP_ROWS), status, out);
}

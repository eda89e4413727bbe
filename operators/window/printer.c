#include "operators/window/printer.h"

enum { MAX_COLUMNS = 3 + TP_FOLD_MAX_COLUMNS + 1 };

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

void tp_printer_write(tp_printer *printer, const tp_result *result, tp_status status,
                      tp_output *out) {
    const tp_folding *folding = printer->folding;
    tp_edges *edges = &printer->edges;
    tp_edges_move(edges, result->start_ns);
    tp_cell cells[MAX_COLUMNS];
    char space[(1 + TP_FOLD_MAX_COLUMNS) * TP_DECIMAL_CHARS + TP_PADDING];
    tp_fold_cells made = {folding->rules.calendar, edges->zoned, cells, space};
    *made.next++ = result->key;
    if (folding->by_date) {
        tp_fold_cells_take(&made, tp_day_format(edges->window.day, space), TP_CELL_TEXT);
    } else {
        *made.next++ = edges->start;
        *made.next++ = edges->end;
    }
    folding->fold->write(result->state, result->filled, &made);
    if (status != TP_STATUS_NONE) *made.next++ = tp_status_cell(status);
    tp_output_row(out, &(tp_row){.cells = cells,
                                 .count = (uint32_t)(made.next - cells),
                                 .key = result->key,
                                 .day = edges->window.day});
}

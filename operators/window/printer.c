#include "operators/window/printer.h"

enum { MAX_COLUMNS = 3 + TP_FOLD_MAX_COLUMNS + 1, GROUP_ROWS = 32 };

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

/* Completes and passes on the first rows that are of one window. Returns how many they are. */
TP_INLINE size_t pass_window(tp_printer *printer, const tp_result *results, size_t count,
                             tp_cell *cells, uint32_t width, tp_output *out) {
    tp_edges *edges = &printer->edges;
    const int64_t start_ns = results->start_ns;
    tp_edges_move(edges, start_ns);
    const bool by_date = printer->folding->by_date;
    const tp_cell second = by_date ? edges->date : edges->start, third = edges->end;
    size_t rows = 0;
    for (tp_cell *row = cells; rows < count && results[rows].start_ns == start_ns; row += width) {
        row[0] = results[rows++].key;
        row[1] = second;
        if (!by_date) row[2] = third;
    }
    tp_output_keyed_rows(out, (tp_row){.cells = cells, .count = width, .day = edges->window.day},
                         rows);
    return rows;
}

static void write_group(tp_printer *printer, const tp_result *results, size_t count,
                        tp_status status, tp_output *out) {
    enum { MOST = GROUP_ROWS * TP_FOLD_MAX_COLUMNS };
    const tp_folding *folding = printer->folding;
    tp_cell cells[(GROUP_ROWS + 1) * MAX_COLUMNS], *owners[MOST];
    char space[MOST * TP_DECIMAL_CHARS + TP_PADDING];
    _Alignas(64) tp_figure figures[MOST + TP_PADDING / sizeof(tp_figure)];
    const uint32_t lead = folding->by_date ? 2 : 3, others = lead + (status != TP_STATUS_NONE);
    tp_fold_cells made = {folding->rules.calendar,
                          printer->edges.zoned,
                          others,
                          cells + lead,
                          space,
                          figures,
                          owners};
    folding->fold->write(results, count, &made);
    TP_KERNEL_PICK(folding->rules.kernel, tp_figures_spell)
    (figures, owners, (size_t)(made.next_figure - figures));
    const uint32_t width = (uint32_t)(made.next - cells - lead) / (uint32_t)count;
    for (size_t row = 1; status != TP_STATUS_NONE && row <= count; row++)
        cells[row * width - 1] = tp_status_cell(status);
    for (size_t row = 0; row < count;)
        row += pass_window(printer, results + row, count - row, cells + row * width, width, out);
}

void tp_printer_write_all(tp_printer *printer, const tp_result *results, size_t count,
                          tp_status status, tp_output *out) {
    for (size_t from = 0; from < count; from += GROUP_ROWS)
        write_group(printer, results + from, MIN(count - from, GROUP_ROWS), status, out);
}

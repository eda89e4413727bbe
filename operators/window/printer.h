/* The rows of a fold. Threads: a printer for each. */
#pragma once

#include "operators/window/fold.h"

typedef enum tp_status {
    TP_STATUS_NONE,
    TP_STATUS_OPEN,
    TP_STATUS_CLOSED,
    TP_STATUS_REVISED
} tp_status;

tp_cell tp_status_cell(tp_status status);

/* Calls the sink's `begin`, with `status` after the names if the run is live. */
TP_NODISCARD bool tp_window_columns_begin(tp_sink *sink, const char *const *names, size_t count,
                                          bool live, bool offers_day, tp_error *err);
TP_NODISCARD bool tp_printer_begin(const tp_folding *folding, bool live, tp_sink *sink,
                                   tp_error *err);

typedef struct tp_printer {
    const tp_folding *folding;
    tp_edges edges;
} tp_printer;

void tp_printer_write_all(tp_printer *printer, const tp_result *results, size_t count,
                          tp_status status, tp_output *out);

TP_INLINE void tp_printer_write(tp_printer *printer, const tp_result *result, tp_status status,
                                tp_output *out) {
    tp_printer_write_all(printer, result, 1, status, out);
}

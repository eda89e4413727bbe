/* Writing a finite fold's results, in order of start and then key, formatted on all lanes. */
#pragma once

#include "operators/window/finite/gather.h"
#include "operators/window/printer.h"

/* Whether a window depends on more than the pane that it starts with. */
TP_INLINE bool tp_folding_walks(const tp_folding *folding) {
    return folding->rules.steps > 1 || folding->fill || folding->fold->settle != NULL;
}

/* `gather` is sorted. There is a printer for each lane. */
TP_NODISCARD bool tp_results_write(const tp_gather *gather, tp_printer *const *printers,
                                   tp_output *out, tp_error *err);

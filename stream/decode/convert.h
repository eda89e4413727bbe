/* Turning selected records into a batch, a column at a time. */
#pragma once

#include "stream/decode/page.h"

typedef struct tp_conversion {
    tp_page *page;
    tp_view_plan *view;
    const tp_binding *binding;
    tp_ledger *ledger;
    const tp_rejecter *rejecter;
} tp_conversion;

/* Applies the filters, and counts every record of `selection`. */
void tp_convert(const tp_conversion *conversion, tp_selection *selection, tp_batch *batch);

/* TP_NO_TIME where there is none. */
tp_times_seen tp_convert_times(tp_page *page, const tp_binding *binding,
                               const tp_selection *selection, int64_t *times);

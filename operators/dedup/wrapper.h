/* What finite and live --dedup share: standing in front of another operator. */
#pragma once

#include "stream/core/operator.h"

/* The first member of each. */
typedef struct tp_wrapper {
    tp_operator op;
    tp_operator *inner;
    bool hides_key; /* The inner operator groups only by a --key that was given, and none was. */
} tp_wrapper;

/* A row counts under the first that fits, and no price comes before a duplicate. */
TP_INLINE void tp_count_duplicate(const tp_wrapper *wrapper, const tp_batch *batch, uint32_t row,
                                  tp_ledger *ledger) {
    const bool unpriced = wrapper->op.needs.listed_price && batch->price[row] == TP_NO_VALUE;
    ledger->used--;
    ledger->no_price += unpriced;
    ledger->duplicate += !unpriced;
}

/* Passes the rows of `kept`, which ascend, to the inner operator. */
TP_NODISCARD bool tp_wrapper_pass(tp_wrapper *wrapper, unsigned lane, tp_batch *batch,
                                  const uint16_t *kept, uint32_t count, tp_output *out,
                                  tp_error *err);
TP_NODISCARD bool tp_wrapper_start(tp_operator *op, tp_output *out, tp_error *err);

/* These set the type. */
tp_operator *tp_finite_dedup_create(const tp_wrapper *wrapper, const tp_operator_setup *setup);
tp_operator *tp_live_dedup_create(const tp_wrapper *wrapper, const tp_operator_setup *setup);

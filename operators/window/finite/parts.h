/* Going through a finite run's states in parts, on all lanes. What the parts print is written in
 * their order. */
#pragma once

#include "operators/window/finite/gather.h"
#include "stream/core/output.h"
#include "stream/core/turns.h"

/* Where parts must be taken in order, they take turns at that, and do the rest apart. Starts
 * zeroed. */
typedef struct tp_relay {
    tp_turns turns;
    uint64_t first_turn;
    bool over;
} tp_relay;

/* Makes parts until one finds that they are over. Each must await its turn and pass it on. */
TP_NODISCARD bool tp_relay_run(tp_relay *relay, tp_output_part *make, void *state, tp_output *out,
                               tp_error *err);
/* Returns whether there may be anything left to take. */
bool tp_relay_await(tp_relay *relay, size_t part);
void tp_relay_pass(tp_relay *relay, bool over);

/* How many states make a part. */
size_t tp_parts_rows(const tp_gather_plan *plan);

typedef bool tp_parts_visit(void *state, tp_states *states, unsigned lane, tp_output *out,
                            tp_error *err);
/* Either is sorted, and cannot be read again. */
TP_NODISCARD bool tp_parts_of_gather(const tp_gather *gather, tp_parts_visit *visit, void *state,
                                     tp_output *out, tp_error *err);
TP_NODISCARD bool tp_parts_of_sorter(tp_spill_form form, tp_sorter *sorter, tp_parts_visit *visit,
                                     void *state, tp_output *out, tp_error *err);

/* Telling running totals from sizes in a finite run, whose lanes each see only part of the input. A
 * lane notes a stock's sizes until it has seen enough to be sure that the matter is decided, and a
 * judge reads the notes in input order. */
#pragma once

#include "operators/window/streak.h"

/* One lane's. Starts zeroed. */
typedef struct tp_witness {
    tp_buffer streaks; /* By the key's number. */
    uint32_t decided;
    uint32_t most_levels; /* Of any streak since the owner last set it to 0. */
} tp_witness;

void tp_witness_note(tp_witness *self, const tp_batch *batch, const uint32_t *ids,
                     uint32_t id_limit, tp_buffer *notes);
/* Leaves it empty and usable. */
void tp_witness_free(tp_witness *self);

typedef struct tp_judge tp_judge;

/* With more stocks than fit in `memory_bytes`, the notes are sorted and judged at the end.
 * Unless `before` is NULL, the stocks go on from where that pinned judge has left them. */
tp_judge *tp_judge_create(size_t memory_bytes, const tp_judge *before);
void tp_judge_destroy(tp_judge *self); /* Accepts NULL. */
TP_NODISCARD bool tp_judge_read(tp_judge *self, tp_text notes, tp_error *err);
TP_NODISCARD bool tp_judge_finish(tp_judge *self, tp_error *err);
/* Has it keep all stocks in memory from now on, unless it is too late for that. Any thread. */
bool tp_judge_pin(tp_judge *self);
/* Whether stocks that go on from this judge, and whose further sizes were all before the witness,
 * may be refused. */
bool tp_judge_may_refuse(const tp_judge *self, const tp_witness *witness);
size_t tp_judge_bytes(const tp_judge *self);

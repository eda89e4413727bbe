/* Tells a running total from a size: its first 20 changes in a stock are all rises. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/keys.h"

enum { TP_STREAK_RISES = 20 };

/* One stock's sizes so far. Starts zeroed. */
typedef struct tp_streak {
    tp_decimal size;
    uint64_t order;
    uint32_t levels; /* Different sizes seen. */
    uint32_t decided;
} tp_streak;

/* Takes the stock's next size, while undecided. Returns false if that makes it a running total. */
bool tp_streak_step(tp_streak *streak, tp_decimal size, uint64_t order);
/* Returns false. */
bool tp_streak_refuse(const tp_input *input, tp_cell key, tp_error *err);

/* A finite run's lanes each see only part of the input. So a lane notes a stock's sizes until it
 * has seen enough to be sure that the matter is decided, and a judge reads the notes in order. */
typedef struct tp_streaks {
    tp_buffer streaks; /* By the key's number. */
    tp_keys keys;      /* The judge's. */
} tp_streaks;

void tp_streaks_note(tp_streaks *lane, const tp_batch *batch, const uint32_t *ids,
                     uint32_t id_limit, tp_buffer *notes);
TP_NODISCARD bool tp_streaks_judge(tp_streaks *judge, tp_text notes, tp_error *err);
TP_INLINE size_t tp_streaks_bytes(const tp_streaks *streaks) {
    return streaks->streaks.size + tp_keys_bytes(&streaks->keys);
}
/* Leaves it empty and usable. */
void tp_streaks_free(tp_streaks *streaks);

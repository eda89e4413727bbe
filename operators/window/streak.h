/* Tells a running total from a size: its first 20 changes in a stock are all rises. */
#pragma once

#include "stream/core/batch.h"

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
bool tp_streak_refuse(const char *input_name, tp_cell key, tp_error *err);

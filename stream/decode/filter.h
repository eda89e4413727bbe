/* One condition on a cell: a --where, or --stock. */
#pragma once

#include "stream/core/arena.h"
#include "stream/core/decimal.h"
#include "stream/core/keys.h"

typedef enum tp_outcome { TP_LESS = 1, TP_EQUAL = 2, TP_GREATER = 4 } tp_outcome;

typedef struct tp_filter {
    tp_text column;
    unsigned passing; /* The set of tp_outcome that passes; a list compares equal or not. */
    bool is_list;
    tp_text *values;
    size_t value_count;
    tp_keys listed;
    tp_decimal number; /* The one value, if it is a number; else TP_NO_VALUE. */
} tp_filter;

TP_NODISCARD bool tp_filter_parse(tp_filter *filter, const char *where, tp_arena *arena,
                                  tp_error *err);
void tp_filter_of_list(tp_filter *filter, char **values, tp_arena *arena);
void tp_filter_free(tp_filter *filter);

/* Sets `passes` for each of up to a batch of trimmed cells. */
void tp_filter_apply(const tp_filter *filter, tp_kernel kernel, const tp_cell *cells,
                     uint32_t count, bool *passes);

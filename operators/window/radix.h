/* Stable radix sorts of references, which spend no pass on bits that are the same in all. */
#pragma once

#include "stream/core/text.h"

typedef struct tp_ranked {
    uint64_t number;
    uint32_t rank;
    uint32_t ref;
} tp_ranked;

/* Times as numbers in the same order, and back. */
TP_INLINE uint64_t tp_ranked_number(int64_t time_ns) {
    return (uint64_t)time_ns ^ (uint64_t)INT64_MIN;
}
TP_INLINE int64_t tp_ranked_time(uint64_t number) {
    return (int64_t)(number ^ (uint64_t)INT64_MIN);
}

/* `spare` has room for as many items. */
void tp_radix_by_number(tp_ranked *items, tp_ranked *spare, size_t count);
void tp_radix_by_rank(tp_ranked *items, tp_ranked *spare, size_t count);

/* Sorts by the bytes of each reference's text. Leaves `rank` as it is, but not `number`. */
typedef tp_cell tp_text_of_ref(const void *state, uint32_t ref);
void tp_radix_by_text(tp_ranked *items, tp_ranked *spare, size_t count, tp_text_of_ref *text_of,
                      const void *state);

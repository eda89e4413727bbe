/* Stable radix sorts of references, which spend no pass on bits that are the same in all. */
#pragma once

#include "stream/core/text.h"

typedef struct tp_ranked {
    uint64_t number;
    uint32_t rank;
    uint32_t ref;
} tp_ranked;

/* `spare` has room for as many items. */
void tp_radix_by_number(tp_ranked *items, tp_ranked *spare, size_t count);
void tp_radix_by_rank(tp_ranked *items, tp_ranked *spare, size_t count);

/* Sorts by the bytes of each reference's text. Uses `number`, and leaves `rank` as it is. */
typedef tp_cell tp_text_of_ref(const void *state, uint32_t ref);
void tp_radix_by_text(tp_ranked *items, tp_ranked *spare, size_t count, tp_text_of_ref *text_of,
                      const void *state);

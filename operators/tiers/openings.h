/* Where the sink splices, a row is formatted once, as it is read, up to where its rank will go.
 * Its rank and tier are put after that opening at the end.
 *
 *   a batch's openings   u32 rows | u32 where each ends in the text | text */
#pragma once

#include "operators/rows/carrier.h"
#include "operators/tiers/levels.h"
#include "stream/core/kernel.h"

/* Appends the openings of a batch that has rows. One with no price is written whole. Any lane. */
void tp_openings_make(tp_carrier *carrier, unsigned lane, const tp_batch *batch, tp_sink *sink,
                      tp_buffer *bytes);

TP_INLINE uint32_t tp_openings_number(const char *openings, size_t index) {
    return (uint32_t)tp_load64(openings + index * sizeof(uint32_t));
}

TP_INLINE size_t tp_openings_head_size(const char *openings) {
    return (1 + tp_openings_number(openings, 0)) * sizeof(uint32_t);
}

/* Takes one batch's openings from the front of `bytes`. */
tp_text tp_openings_take(tp_text *bytes);

/* What stands around the digits of a rank. Starts zeroed. */
typedef struct tp_endings {
    tp_buffer text;
    uint32_t lead_size; /* Of what comes before them, at the front of `text`. */
    size_t most_size;
    uint32_t tail_start[TP_MOST_TIERS + 1];
} tp_endings;

void tp_endings_make(tp_endings *endings, const tp_carrier *carrier, const tp_cuts *cuts,
                     const tp_sink *sink);

/* Appends whole rows to `block`, for the openings of any number of batches, which are padded. */
typedef void tp_openings_finisher(tp_text bytes, const uint32_t *levels,
                                  const tp_standing *standings, const tp_endings *endings,
                                  tp_buffer *block);
TP_KERNEL_DECLARE(tp_openings_finisher, tp_openings_finish);

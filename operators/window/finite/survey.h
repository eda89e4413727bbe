/* What must be known before all stocks can go through time together: the ranks of their keys, and
 * which gaps --fill bridges. Where that is not at hand, it takes a first pass over the states. */
#pragma once

#include "operators/window/finite/gather.h"

typedef struct tp_survey {
    const tp_gather *gather;
    bool fits; /* A sweep would, in memory. Else the rest is unset. */
    uint32_t stock_count;
    tp_buffer bridged; /* A bit for each state in order: whether the gap after it is filled. */
    /* After a spill. */
    tp_keys keys;
    uint32_t *ranks; /* By number. */
    tp_sorted_key *by_rank;
} tp_survey;

TP_NODISCARD bool tp_survey_make(tp_survey *survey, const tp_gather *gather,
                                 const tp_folding *folding, tp_error *err);
void tp_survey_free(tp_survey *survey);

tp_cell tp_survey_key(const tp_survey *survey, uint32_t rank);
/* Reads the next sheet of the gather's states, and gives each its rank. */
TP_NODISCARD bool tp_survey_read(tp_survey *survey, tp_states *states, tp_error *err);

TP_INLINE bool tp_survey_is_bridged(const tp_survey *survey, uint64_t index) {
    return survey->bridged.data[index / 8] >> index % 8 & 1;
}

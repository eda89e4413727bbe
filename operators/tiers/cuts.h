/* From a rank to its tier: --cuts and --labels. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/error.h"
#include "stream/core/settings.h"

enum { TP_MOST_TIERS = 256 };

typedef struct tp_cuts {
    uint32_t count;
    uint64_t billionths[TP_MOST_TIERS - 1]; /* Of a group's priced rows; ascending. */
    tp_cell labels[TP_MOST_TIERS];
    tp_buffer label_text;
} tp_cuts;

/* Free `cuts` whether this fails or not. */
TP_NODISCARD bool tp_cuts_parse(tp_cuts *cuts, const tp_operator_settings *settings, tp_error *err);
void tp_cuts_free(tp_cuts *cuts);

/* The first cut belongs to the tier below it, and each other to the tier above. */
uint32_t tp_cuts_tier(const tp_cuts *cuts, uint64_t rank, uint64_t priced_rows);

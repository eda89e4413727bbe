/* Every operator. Each checks that its settings make sense together. */
#pragma once

#include "stream/core/operator.h"

tp_operator_create tp_avg_create, tp_highlow_create, tp_bars_create, tp_tags_create;
tp_operator_create tp_tiers_create, tp_cat_create, tp_minutes_create;

/* --dedup: an operator that passes the first of each set of duplicates to `inner`, which it owns
 * from then on, even if it fails. */
tp_operator *tp_dedup_wrap(tp_operator *inner, const tp_operator_setup *setup, tp_error *err);

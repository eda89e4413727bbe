/* What finite and live `tiers` share. */
#pragma once

#include "operators/tiers/tiered_rows.h"
#include "operators/window/grid.h"

/* The first member of each. */
typedef struct tp_tiers {
    tp_operator op;
    tp_tiers_plan plan;
    tp_grid_rules rules;
    tp_grid *grid; /* NULL without --window. */
} tp_tiers;

/* Clear `tiers` whether this fails or not. */
TP_NODISCARD bool tp_tiers_init(tp_tiers *tiers, const tp_operator_setup *setup, tp_error *err);
void tp_tiers_clear(tp_tiers *tiers);
TP_NODISCARD bool tp_tiers_start(tp_operator *op, tp_output *out, tp_error *err);

tp_operator_create tp_live_tiers_create;

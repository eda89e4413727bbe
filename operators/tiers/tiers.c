#include "operators/tiers/tiers.h"

static bool set_up_windows(tp_tiers *tiers, const tp_operator_setup *setup, tp_error *err) {
    const tp_operator_settings *settings = setup->settings;
    if (settings->every_ns != 0 && settings->every_ns != settings->window_ns)
        return tp_refuse(err, "tiers writes each row once, so its windows cannot roll; leave out "
                              "--every");
    if (settings->window_ns == 0)
        return !setup->live ||
               tp_refuse(err,
                         "live input has no end, so tiers needs --window, such as --window 1m");
    if (!tp_grid_rules_set(&tiers->rules, setup, settings->window_ns, err)) return false;
    tiers->grid = tp_grid_create(&tiers->rules);
    tiers->op.needs.time = TP_REQUIRED;
    tiers->op.needs.arrival_time = true;
    tiers->op.needs.daily = tp_grid_is_daily(&tiers->rules);
    return true;
}

bool tp_tiers_init(tp_tiers *tiers, const tp_operator_setup *setup, tp_error *err) {
    static const char *const finite_columns[] = {"rank", "tier", NULL};
    static const char *const live_columns[] = {"rank", "tier", "status", NULL};
    tp_tiers_plan *plan = &tiers->plan;
    tiers->op.needs =
        (tp_needs){.key = setup->view->roles[TP_ROLE_KEY] != NULL ? TP_IF_GIVEN : TP_UNUSED,
                   .price = TP_REQUIRED,
                   .listed_price = true,
                   .place = true};
    if (!tp_cuts_parse(&plan->cuts, setup->settings, err) || !set_up_windows(tiers, setup, err))
        return false;
    plan->setup = *setup;
    plan->carrier = tp_carrier_create(setup, setup->live ? live_columns : finite_columns);
    plan->kept = tp_carrier_add_needs(plan->carrier, &tiers->op.needs);
    plan->needs = tiers->op.needs;
    return true;
}

void tp_tiers_clear(tp_tiers *tiers) {
    tp_grid_destroy(tiers->grid);
    tp_carrier_destroy(tiers->plan.carrier);
    tp_cuts_free(&tiers->plan.cuts);
}

bool tp_tiers_start(tp_operator *op, tp_output *out, tp_error *err) {
    return tp_carrier_start(((tp_tiers *)op)->plan.carrier, out, err);
}

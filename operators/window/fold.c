#include "operators/window/fold.h"

tp_operator *tp_fold_create(tp_folding folding, int64_t default_window_ns,
                            const tp_operator_setup *setup, tp_error *err) {
    if (!tp_grid_rules_set(&folding.rules, setup, default_window_ns, err)) return NULL;
    folding.rules.days_by_date = folding.by_date && !setup->live;
    const bool cumulative = folding.fold->settle != NULL;
    if (cumulative && TP_DAY % folding.rules.step_ns != 0 &&
        !tp_calendar_has_sessions(setup->calendar)) {
        tp_refuse(err, "with --cumulative the total starts anew each day, so the step must divide "
                       "a day; for longer windows give --every 1d");
        return NULL;
    }
    folding.fill = setup->settings->fill;
    folding.needs.key = folding.needs.time = folding.needs.price = TP_REQUIRED;
    folding.needs.daily = cumulative || tp_grid_is_daily(&folding.rules);
    folding.needs.place = setup->live;
    return (setup->live ? tp_live_fold_create : tp_finite_fold_create)(&folding, setup);
}

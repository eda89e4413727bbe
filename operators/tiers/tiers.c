#include "operators/tiers/tiers.h"

#include "operators/operators.h"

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

typedef struct finite_tiers {
    tp_tiers tiers;
    tp_tiered_rows *rows;
    tp_buffer group_text;
} finite_tiers;

/* A group is a window's start and a key. */
static void name_groups(finite_tiers *self, tp_batch *batch, tp_ledger *ledger, tp_cell *groups) {
    const tp_needs *needs = &self->tiers.op.needs;
    int64_t starts[TP_BATCH_ROWS];
    tp_grid_place_batch(self->tiers.grid, batch, needs, ledger, starts);
    self->group_text.size = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        const tp_cell key = needs->key ? batch->key[row] : TP_EMPTY_CELL;
        tp_buffer_append(&self->group_text, &starts[row], sizeof *starts);
        tp_buffer_append(&self->group_text, key.data, key.size);
        groups[row] = (tp_cell){.size = sizeof *starts + key.size};
    }
    const char *text = self->group_text.data;
    for (uint32_t row = 0; row < batch->count; text += groups[row++].size) groups[row].data = text;
}

static bool add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_output *out,
                tp_error *err) {
    finite_tiers *self = (finite_tiers *)op;
    if (self->tiers.grid == NULL)
        return tp_tiered_rows_add(self->rows, batch, op->needs.key ? batch->key : NULL, out, err);
    tp_cell groups[TP_BATCH_ROWS];
    name_groups(self, batch, out->ledger, groups);
    return tp_tiered_rows_add(self->rows, batch, groups, out, err);
}

static bool finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out, tp_error *err) {
    return tp_tiered_rows_write(((finite_tiers *)op)->rows, "", out, err);
}

static void destroy(tp_operator *op) {
    finite_tiers *self = (finite_tiers *)op;
    tp_tiered_rows_destroy(self->rows);
    tp_buffer_free(&self->group_text);
    tp_tiers_clear(&self->tiers);
    g_free(self);
}

tp_operator *tp_tiers_create(const tp_operator_setup *setup, tp_error *err) {
    if (setup->live) return tp_live_tiers_create(setup, err);
    static const tp_operator_type type = {
        .start = tp_tiers_start, .add = add, .finish = finish, .destroy = destroy};
    finite_tiers *self = g_new0(finite_tiers, 1);
    self->tiers.op.type = &type;
    if (!tp_tiers_init(&self->tiers, setup, err)) {
        destroy(&self->tiers.op);
        return NULL;
    }
    self->rows = tp_tiered_rows_create(&self->tiers.plan);
    return &self->tiers.op;
}

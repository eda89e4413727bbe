/* If the first batch settles the output's columns and the sink splices, rows are formatted on all
 * lanes as they are read. Otherwise they wait as cells. */
#include "operators/operators.h"
#include "operators/tiers/tiers.h"

enum { FEW_LANES = 2 };

typedef struct tiers_lane {
    tp_grid *grid; /* NULL without --window. */
    tp_buffer group_text;
} tiers_lane;

typedef struct finite_tiers {
    tp_tiers tiers;
    tp_tiered_rows *rows;
    tp_pool *pool;   /* Set by the first batch. */
    tp_buffer notes; /* Of a batch that was taken in before that. */
    unsigned lane_count;
    tiers_lane lanes[];
} finite_tiers;

/* A group is a window's start and a key. */
static const tp_cell *name_groups(tiers_lane *own, const tp_needs *needs, tp_batch *batch,
                                  tp_ledger *ledger, tp_cell *groups) {
    if (own->grid == NULL) return needs->key ? batch->key : NULL;
    int64_t starts[TP_BATCH_ROWS];
    tp_grid_place_batch(own->grid, batch, needs, ledger, starts);
    own->group_text.size = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        const tp_cell key = needs->key ? batch->key[row] : TP_EMPTY_CELL;
        tp_buffer_append(&own->group_text, &starts[row], sizeof *starts);
        tp_buffer_append(&own->group_text, key.data, key.size);
        groups[row] = (tp_cell){.size = sizeof *starts + key.size};
    }
    const char *text = own->group_text.data;
    for (uint32_t row = 0; row < batch->count; text += groups[row++].size) groups[row].data = text;
    return groups;
}

static bool review(tp_operator *op, tp_text notes, tp_error *err) {
    const finite_tiers *self = (finite_tiers *)op;
    /* With few lanes this thread has time to number the levels, which then stay in one cache. */
    tp_pool *pool = self->lane_count > FEW_LANES ? self->pool : NULL;
    return tp_tiered_rows_take_notes(self->rows, notes, pool, err);
}

static bool choose_way(finite_tiers *self, const tp_batch *first, tp_output *out, tp_error *err) {
    tp_carrier *carrier = self->tiers.plan.carrier;
    self->pool = out->pool;
    if (!out->sink->splices) return true;
    if (!tp_carrier_offer(carrier, first, out, err)) return false;
    self->tiers.op.parallel = tp_carrier_has_begun(carrier);
    return true;
}

static bool add(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out, tp_error *err) {
    finite_tiers *self = (finite_tiers *)op;
    if (self->pool == NULL && !choose_way(self, batch, out, err)) return false;
    tp_cell space[TP_BATCH_ROWS];
    const tp_cell *groups = name_groups(&self->lanes[lane], &op->needs, batch, out->ledger, space);
    if (!op->parallel) return tp_tiered_rows_add(self->rows, batch, groups, out, err);
    tp_output noting = *out;
    if (out->notes == NULL) noting.notes = &self->notes;
    if (!tp_tiered_rows_note(self->rows, lane, batch, groups, &noting, err)) return false;
    if (out->notes != NULL) return true;
    const tp_text notes = tp_buffer_text(&self->notes);
    self->notes.size = 0;
    return review(op, notes, err);
}

static bool finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out, tp_error *err) {
    return tp_tiered_rows_write(((finite_tiers *)op)->rows, "", out, err);
}

static void destroy(tp_operator *op) {
    finite_tiers *self = (finite_tiers *)op;
    tp_tiered_rows_destroy(self->rows);
    for (unsigned i = 0; i < self->lane_count; i++) {
        tp_grid_destroy(self->lanes[i].grid);
        tp_buffer_free(&self->lanes[i].group_text);
    }
    tp_buffer_free(&self->notes);
    tp_tiers_clear(&self->tiers);
    g_free(self);
}

tp_operator *tp_tiers_create(const tp_operator_setup *setup, tp_error *err) {
    if (setup->live) return tp_live_tiers_create(setup, err);
    static const tp_operator_type type = {.start = tp_tiers_start,
                                          .add = add,
                                          .review = review,
                                          .finish = finish,
                                          .destroy = destroy};
    finite_tiers *self = g_malloc0(sizeof *self + setup->lanes * sizeof(tiers_lane));
    self->tiers.op.type = &type;
    self->lane_count = setup->lanes;
    if (!tp_tiers_init(&self->tiers, setup, err)) {
        destroy(&self->tiers.op);
        return NULL;
    }
    for (unsigned i = 0; self->tiers.grid != NULL && i < setup->lanes; i++)
        self->lanes[i].grid = tp_grid_create(&self->tiers.rules);
    self->rows = tp_tiered_rows_create(&self->tiers.plan);
    return &self->tiers.op;
}

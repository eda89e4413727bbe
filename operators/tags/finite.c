/* Counting tags in finite input, on any lane and in any order. */
#include "operators/tags/board.h"
#include "operators/tags/rankings.h"

typedef struct lane_state {
    tp_edges edges;
    tp_buffer text;
} __attribute__((aligned(64))) lane_state;

typedef struct finite_tags {
    tp_operator op;
    tp_tagging tagging;
    tp_gather gather;
    tp_tag_groups groups;
    lane_state *lanes;
} finite_tags;

static void count_merge(void *state, const void *more) {
    *(uint64_t *)state += *(const uint64_t *)more;
}

static bool finite_start(tp_operator *op, tp_output *out, tp_error *err) {
    tp_tagging *tagging = &((finite_tags *)op)->tagging;
    const bool ok = tp_tagging_start(tagging, out->sink, err);
    op->parallel = tagging->begun;
    return ok;
}

static void count_tags(tp_table *table, const tp_tag_list *list, const int64_t *panes) {
    uint32_t ids[TP_BATCH_ROWS];
    void *counts[TP_BATCH_ROWS];
    tp_keys_intern(&table->keys, list->tags, list->count, ids);
    for (uint32_t at = 0; at < list->count;)
        for (const uint32_t until = tp_table_find(table, ids, panes, at, list->count, counts);
             at < until; at++)
            ++*(uint64_t *)counts[at];
}

static bool finite_add(tp_operator *op, unsigned number, tp_batch *batch, tp_output *out,
                       tp_error *err) {
    finite_tags *self = (finite_tags *)op;
    tp_tagging *tagging = &self->tagging;
    lane_state *lane = &self->lanes[number];
    if (!tagging->begun) {
        if (!tp_tagging_begin(tagging, batch, out->sink, err)) return false;
        op->parallel = true;
    }
    int64_t row_panes[TP_BATCH_ROWS], panes[TP_BATCH_ROWS] = {0};
    if (tagging->windowed)
        tp_grid_place_batch(lane->edges.grid, batch, &op->needs, out->ledger, row_panes);
    lane->edges.zoned |= batch->zoned && batch->count > 0;
    uint32_t codes[TP_BATCH_ROWS];
    if (tagging->group_name != NULL) tp_tag_groups_code(&self->groups, batch, codes);
    tp_split_cursor cursor = {batch, tagging->separator, .until = batch->count};
    for (tp_tag_list list; tagging->split(&cursor, &list);) {
        if (tagging->group_name != NULL) tp_tag_groups_prefix(&list, batch, codes, &lane->text);
        for (uint32_t i = 0; tagging->windowed && i < list.count; i++)
            panes[i] = row_panes[list.rows[i]];
        count_tags(&self->gather.lanes[number].table, &list, panes);
        if (!tp_gather_relieve(&self->gather, number, err)) return false;
    }
    return true;
}

static bool finite_finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out,
                          tp_error *err) {
    finite_tags *self = (finite_tags *)op;
    const unsigned lanes = self->gather.plan.lanes;
    g_autofree tp_edges **edges = g_new(tp_edges *, lanes);
    bool zoned = false;
    for (unsigned i = 0; i < lanes; i++) {
        edges[i] = &self->lanes[i].edges;
        zoned |= edges[i]->zoned;
    }
    for (unsigned i = 0; i < lanes; i++) edges[i]->zoned = zoned;
    const tp_rankings rankings = {&self->tagging,
                                  self->tagging.group_name != NULL ? &self->groups : NULL,
                                  &self->gather, edges};
    return tp_tagging_begin(&self->tagging, NULL, out->sink, err) &&
           tp_gather_sort(&self->gather, out->pool, err) && tp_rankings_write(&rankings, out, err);
}

static void finite_destroy(tp_operator *op) {
    finite_tags *self = (finite_tags *)op;
    for (unsigned i = 0; i < self->gather.plan.lanes; i++) {
        tp_grid_destroy(self->lanes[i].edges.grid);
        tp_buffer_free(&self->lanes[i].text);
    }
    g_aligned_free(self->lanes);
    tp_tag_groups_free(&self->groups);
    tp_gather_free(&self->gather);
    g_free(self);
}

tp_operator *tp_finite_tags_create(const tp_tagging *tagging, const tp_operator_setup *setup) {
    static const tp_fold counts = {.state_bytes = sizeof(uint64_t), .merge = count_merge};
    static const tp_operator_type type = {.start = finite_start,
                                          .add = finite_add,
                                          .finish = finite_finish,
                                          .destroy = finite_destroy};
    finite_tags *self = g_new(finite_tags, 1);
    *self = (finite_tags){
        .op = {.type = &type, .needs = tagging->needs},
        .tagging = *tagging,
        .lanes = g_aligned_alloc0(setup->lanes, sizeof(lane_state), _Alignof(lane_state))};
    const tp_grid_rules *rules = &self->tagging.rules;
    for (unsigned i = 0; tagging->windowed && i < setup->lanes; i++)
        self->lanes[i].edges = (tp_edges){.rules = rules, .grid = tp_grid_create(rules)};
    tp_gather_plan plan = {.fold = &counts,
                           .timeless = !tagging->windowed,
                           .lanes = setup->lanes,
                           .memory_bytes = setup->memory_bytes};
    if (rules->steps > 1) {
        plan.held_panes = (size_t)rules->steps;
        plan.reader_key_bytes = 3 * sizeof(tp_key);
        plan.reader_pane_bytes = sizeof(tp_bag_item) * 3 / 2;
    }
    tp_tag_groups_init(&self->groups);
    tp_gather_init(&self->gather, &plan);
    return &self->op;
}

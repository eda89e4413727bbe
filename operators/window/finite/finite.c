/* A fold over finite input: rows come in any order on any lane, and results at the end. */
#include <pthread.h>

#include "operators/window/finite/bins.h"
#include "operators/window/finite/exchange.h"
#include "operators/window/finite/judge.h"
#include "operators/window/finite/outlook.h"
#include "operators/window/finite/results.h"
#include "operators/window/finite/walker.h"

typedef struct lane_state {
    tp_printer printer;
    tp_witness witness;
    uint64_t last_order;
    tp_outlook outlook;
    uint64_t next_number; /* Of a batch that follows its last. */
    bool is_binning;
    tp_ledger ledger; /* Of the rows from bins. */
} __attribute__((aligned(64))) lane_state;

typedef struct finite_fold {
    tp_operator op;
    tp_folding folding;
    tp_gather gather;
    lane_state *lanes;
    tp_exchange *exchange;
    tp_judge *judge;
    /* The batches that go to bins are all later in the input than those that do not. */
    pthread_mutex_t binning_lock;
    uint64_t last_added; /* The number that starts the latest chunk to go to a table. */
    _Atomic(tp_row_bins *) bins;
} finite_fold;

static size_t bin_bytes(const finite_fold *self) { return self->gather.plan.memory_bytes / 16; }

static bool finite_start(tp_operator *op, tp_output *out, tp_error *err) {
    return tp_printer_begin(&((finite_fold *)op)->folding, false, out->sink, err);
}

/* Rows of one message tell who was later only by their turn, so no spill may part them. */
static bool make_room(finite_fold *self, unsigned number, const tp_batch *batch, tp_error *err) {
    lane_state *lane = &self->lanes[number];
    if (self->op.needs.order) {
        const bool same_message = batch->order[0] == lane->last_order;
        lane->last_order = batch->order[batch->count - 1];
        if (same_message) return true;
    }
    if (!tp_gather_relieve(&self->gather, number, err)) return false;
    if (self->gather.lanes[number].table.keys.count == 0) tp_witness_free(&lane->witness);
    return true;
}

static void charge(finite_fold *self) {
    self->gather.charged_bytes =
        tp_judge_bytes(self->judge) + (self->bins != NULL ? bin_bytes(self) : 0);
}

static bool finite_review(tp_operator *op, tp_text notes, tp_error *err) {
    finite_fold *self = (finite_fold *)op;
    const bool ok = tp_judge_read(self->judge, notes, err);
    charge(self);
    return ok;
}

static void add_rows(finite_fold *self, unsigned lane, const tp_batch *batch, const uint32_t *ids,
                     const int64_t *panes) {
    const tp_fold *fold = self->folding.fold;
    tp_table *table = &self->gather.lanes[lane].table;
    /* Nor may a message's rows go to different lanes. */
    const bool hands_over =
        self->exchange != NULL && !(self->op.needs.order && batch->input->is_topic);
    void *states[TP_BATCH_ROWS];
    uint16_t filling[TP_BATCH_ROWS];
    for (uint32_t from = 0, until; from < batch->count; from = until) {
        if (hands_over && table->open && panes[from] != table->pane_ns)
            tp_exchange_leave(self->exchange, lane, table);
        until = tp_table_find(table, ids, panes, from, batch->count, states);
        uint32_t filled = 0;
        if (fold->tally != NULL)
            filled = fold->tally->add(states, batch, from, until, filling);
        else
            fold->add(states, batch, from, until);
        for (uint32_t i = 0; i < filled; i++)
            tp_table_renew(table, ids[filling[i]], panes[filling[i]]);
    }
}

static bool add_to_table(finite_fold *self, unsigned number, tp_batch *batch, tp_ledger *ledger,
                         tp_buffer *notes, tp_error *err) {
    lane_state *lane = &self->lanes[number];
    int64_t panes[TP_BATCH_ROWS];
    tp_grid_place_batch(lane->printer.edges.grid, batch, &self->op.needs, ledger, panes);
    if (batch->count == 0) return true;
    lane->printer.edges.zoned |= batch->zoned;
    if (!make_room(self, number, batch, err)) return false;
    tp_table *table = &self->gather.lanes[number].table;
    uint32_t ids[TP_BATCH_ROWS];
    tp_keys_intern(&table->keys, batch->key, batch->count, ids);
    add_rows(self, number, batch, ids, panes);
    if (self->folding.refuses_totals && batch->has_size)
        tp_witness_note(&lane->witness, batch, ids, tp_keys_limit(&table->keys), notes);
    return true;
}

static void start_binning(finite_fold *self) {
    pthread_mutex_lock(&self->binning_lock);
    if (self->bins == NULL && tp_judge_pin(self->judge))
        self->bins = tp_row_bins_create(&self->op.needs, self->gather.plan.lanes, bin_bytes(self));
    pthread_mutex_unlock(&self->binning_lock);
}

/* A lane goes over to the bins only between chunks, which parts no message. */
static void choose_way(finite_fold *self, lane_state *lane, uint64_t number) {
    const bool same_chunk = number == lane->next_number && number > 0;
    lane->next_number = number + 1;
    if (same_chunk || lane->is_binning) return;
    pthread_mutex_lock(&self->binning_lock);
    lane->is_binning = self->bins != NULL && number > self->last_added;
    if (!lane->is_binning) self->last_added = MAX(self->last_added, number);
    pthread_mutex_unlock(&self->binning_lock);
}

static bool finite_add(tp_operator *op, unsigned number, tp_batch *batch, tp_output *out,
                       tp_error *err) {
    finite_fold *self = (finite_fold *)op;
    lane_state *lane = &self->lanes[number];
    choose_way(self, lane, batch->number);
    if (batch->count == 0) return true;
    if (lane->is_binning) return tp_row_bins_put(self->bins, number, batch, err);
    tp_buffer own = {0};
    const bool ok = add_to_table(self, number, batch, out->ledger,
                                 out->notes != NULL ? out->notes : &own, err) &&
                    (own.size == 0 || finite_review(op, tp_buffer_text(&own), err));
    tp_buffer_free(&own);
    if (tp_outlook_is_bleak(&lane->outlook, &self->gather.lanes[number].table, batch->count,
                            tp_gather_share_bytes(&self->gather)))
        start_binning(self);
    return ok;
}

typedef struct emptying {
    finite_fold *fold;
    atomic_size_t *next_bin;
    unsigned lane;
    tp_judge *judge; /* Of the bin in hand. */
    tp_buffer notes;
} emptying;

static bool add_binned(void *state, tp_batch *batch, tp_error *err) {
    emptying *self = state;
    self->notes.size = 0;
    return add_to_table(self->fold, self->lane, batch, &self->fold->lanes[self->lane].ledger,
                        &self->notes, err) &&
           tp_judge_read(self->judge, tp_buffer_text(&self->notes), err);
}

static bool close_bins(void *state, size_t lane, tp_error *err) {
    return tp_row_bins_close(((finite_fold *)state)->bins, (unsigned)lane, err);
}

static bool empty_bins_into(void *state, size_t lane, tp_error *err) {
    emptying self = *(emptying *)state;
    finite_fold *fold = self.fold;
    self.lane = (unsigned)lane;
    bool ok = true;
    for (size_t bin; ok && (bin = atomic_fetch_add(self.next_bin, 1)) < TP_ROW_BINS;) {
        tp_table_empty_index(&fold->gather.lanes[lane].table);
        self.judge = tp_judge_create(bin_bytes(fold) / fold->gather.plan.lanes, fold->judge);
        ok = tp_row_bins_read(fold->bins, bin, add_binned, &self, err) &&
             tp_judge_finish(self.judge, err);
        tp_judge_destroy(self.judge);
    }
    tp_buffer_free(&self.notes);
    return ok;
}

static bool empty_bins(finite_fold *self, tp_output *out, tp_error *err) {
    const unsigned lanes = self->gather.plan.lanes;
    charge(self);
    atomic_size_t next_bin = 0;
    const bool ok = tp_pool_try_each(out->pool, lanes, close_bins, self, err) &&
                    tp_pool_try_each(out->pool, lanes, empty_bins_into,
                                     &(emptying){self, .next_bin = &next_bin}, err);
    for (unsigned i = 0; i < lanes; i++) tp_ledger_add(out->ledger, &self->lanes[i].ledger);
    tp_row_bins_destroy(atomic_exchange(&self->bins, NULL));
    return ok;
}

static bool finite_finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out,
                          tp_error *err) {
    finite_fold *self = (finite_fold *)op;
    const unsigned lanes = self->gather.plan.lanes;
    for (unsigned i = 0; i < lanes; i++) {
        tp_witness_free(&self->lanes[i].witness);
        tp_exchange_receive(self->exchange, i, &self->gather.lanes[i].table);
    }
    g_clear_pointer(&self->exchange, tp_exchange_destroy);
    if (!tp_judge_finish(self->judge, err) || (self->bins != NULL && !empty_bins(self, out, err)))
        return false;
    g_clear_pointer(&self->judge, tp_judge_destroy);
    g_autofree tp_printer **printers = g_new(tp_printer *, lanes);
    bool zoned = false;
    for (unsigned i = 0; i < lanes; i++) {
        printers[i] = &self->lanes[i].printer;
        zoned |= printers[i]->edges.zoned;
        tp_witness_free(&self->lanes[i].witness);
    }
    for (unsigned i = 0; i < lanes; i++) printers[i]->edges.zoned = zoned;
    return tp_gather_sort(&self->gather, out->pool, err) &&
           tp_results_write(&self->gather, printers, out, err);
}

static void finite_destroy(tp_operator *op) {
    finite_fold *self = (finite_fold *)op;
    for (unsigned i = 0; i < self->gather.plan.lanes; i++) {
        tp_grid_destroy(self->lanes[i].printer.edges.grid);
        tp_witness_free(&self->lanes[i].witness);
    }
    g_aligned_free(self->lanes);
    tp_exchange_destroy(self->exchange);
    tp_row_bins_destroy(self->bins);
    tp_judge_destroy(self->judge);
    tp_gather_free(&self->gather);
    g_free(self);
}

static tp_gather_plan plan_for(const tp_folding *folding, const tp_operator_setup *setup) {
    tp_gather_plan plan = {.fold = folding->fold,
                           .lanes = setup->lanes,
                           .memory_bytes = setup->memory_bytes,
                           .reader_pane_bytes = tp_walk_pane_bytes(folding),
                           .held_panes = (size_t)folding->rules.steps};
    if (tp_folding_walks(folding))
        plan.reader_key_bytes = tp_walk_stock_bytes(folding) + 2 * sizeof(tp_ranked);
    if (folding->refuses_totals) plan.owner_key_bytes = sizeof(tp_streak);
    return plan;
}

tp_operator *tp_finite_fold_create(const tp_folding *folding, const tp_operator_setup *setup) {
    static const tp_operator_type type = {.start = finite_start,
                                          .add = finite_add,
                                          .review = finite_review,
                                          .finish = finite_finish,
                                          .destroy = finite_destroy};
    finite_fold *self = g_new(finite_fold, 1);
    *self = (finite_fold){
        .op = {.type = &type, .needs = folding->needs, .parallel = true},
        .folding = *folding,
        .binning_lock = PTHREAD_MUTEX_INITIALIZER,
        .lanes = g_aligned_alloc0(setup->lanes, sizeof(lane_state), _Alignof(lane_state))};
    const tp_grid_rules *rules = &self->folding.rules;
    for (unsigned i = 0; i < setup->lanes; i++)
        self->lanes[i].printer =
            (tp_printer){&self->folding, {.rules = rules, .grid = tp_grid_create(rules)}};
    const tp_gather_plan plan = plan_for(folding, setup);
    tp_gather_init(&self->gather, &plan);
    self->exchange = tp_exchange_create(folding->fold, setup->lanes, setup->memory_bytes / 16);
    self->judge = tp_judge_create(tp_gather_most_charged(&self->gather), NULL);
    return &self->op;
}

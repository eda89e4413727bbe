/* A fold over finite input: rows come in any order on any lane, and results at the end. */
#include <pthread.h>

#include "operators/window/finite/bins.h"
#include "operators/window/finite/exchange.h"
#include "operators/window/finite/judge.h"
#include "operators/window/finite/outlook.h"
#include "operators/window/finite/results.h"
#include "operators/window/finite/walker.h"
#include "stream/core/key_search.h"

/* Fewer stocks would not fill the bins evenly, so their rows are binned by time. */
enum { MANY_STOCKS = 4 * TP_ROW_BINS };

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
    bool bins_by_time; /* Else by key. Set before they are. */
} finite_fold;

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

static bool finite_review(tp_operator *op, tp_text notes, tp_error *err) {
    finite_fold *self = (finite_fold *)op;
    const bool ok = tp_judge_read(self->judge, notes, err);
    self->gather.charged_bytes = tp_judge_bytes(self->judge);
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

/* Returns whether any rows are left. */
static bool place_rows(finite_fold *self, lane_state *lane, tp_batch *batch, tp_ledger *ledger,
                       int64_t *panes) {
    tp_grid_place_batch(lane->printer.edges.grid, batch, &self->op.needs, ledger, panes);
    lane->printer.edges.zoned |= batch->zoned && batch->count > 0;
    return batch->count > 0;
}

/* Sizes are witnessed unless `notes` is NULL. */
static bool number_keys(finite_fold *self, unsigned lane, const tp_batch *batch, uint32_t *ids,
                        tp_buffer *notes, tp_error *err) {
    if (!make_room(self, lane, batch, err)) return false;
    tp_keys *keys = &self->gather.lanes[lane].table.keys;
    tp_keys_intern(keys, batch->key, batch->count, ids);
    if (notes != NULL && self->folding.refuses_totals && batch->has_size)
        tp_witness_note(&self->lanes[lane].witness, batch, ids, tp_keys_limit(keys), notes);
    return true;
}

static bool add_to_table(finite_fold *self, unsigned lane, tp_batch *batch, tp_ledger *ledger,
                         tp_buffer *notes, tp_error *err) {
    int64_t panes[TP_BATCH_ROWS];
    uint32_t ids[TP_BATCH_ROWS];
    if (!place_rows(self, &self->lanes[lane], batch, ledger, panes)) return true;
    if (!number_keys(self, lane, batch, ids, notes, err)) return false;
    add_rows(self, lane, batch, ids, panes);
    return true;
}

/* A stock's rows are parted, so its sizes are witnessed now. */
static bool bin_by_time(finite_fold *self, unsigned lane, tp_batch *batch, tp_ledger *ledger,
                        tp_buffer *notes, tp_error *err) {
    enum { NEIGHBOUR_BITS = 2 }; /* Panes that stay together are quicker to merge. */
    int64_t panes[TP_BATCH_ROWS];
    uint32_t ids[TP_BATCH_ROWS];
    if (!place_rows(self, &self->lanes[lane], batch, ledger, panes)) return true;
    if (self->folding.refuses_totals && !number_keys(self, lane, batch, ids, notes, err))
        return false;
    const unsigned shift = g_bit_storage((gulong)self->folding.rules.step_ns) + NEIGHBOUR_BITS;
    uint64_t marks[TP_BATCH_ROWS];
    for (uint32_t row = 0; row < batch->count; row++)
        marks[row] = (uint64_t)panes[row] >> MIN(shift, 63);
    return tp_row_bins_put(self->bins, lane, batch, marks, err);
}

static bool bin_by_key(finite_fold *self, unsigned lane, tp_batch *batch, tp_error *err) {
    uint64_t marks[TP_BATCH_ROWS];
    TP_KERNEL_PICK(self->folding.rules.kernel, tp_key_hashes)(batch->key, batch->count, marks);
    return tp_row_bins_put(self->bins, lane, batch, marks, err);
}

/* For the bins with their unused pages, and for the notes of those in hand. */
static void borrow(finite_fold *self, size_t bin_bytes) {
    self->gather.lent_bytes = bin_bytes / 8 * 9 + self->gather.usable_bytes / 12;
}

/* A judge that is not pinned may yet grow. */
static size_t bin_bytes(const finite_fold *self) {
    const tp_gather *gather = &self->gather;
    const size_t lendable = tp_gather_lendable_bytes(gather) / 6 * 5;
    const size_t judged =
        self->bins_by_time && self->folding.refuses_totals ? tp_gather_most_charged(gather) : 0;
    return MAX(lendable - MIN(judged, lendable), gather->usable_bytes / 12);
}

static void start_binning(finite_fold *self, const tp_table *table) {
    pthread_mutex_lock(&self->binning_lock);
    const bool by_time = table->keys.count < MANY_STOCKS &&
                         table->keys.count < tp_table_most_records(table) / MANY_STOCKS;
    if (self->bins == NULL && (by_time || tp_judge_pin(self->judge))) {
        self->bins_by_time = by_time;
        const size_t bytes = bin_bytes(self);
        borrow(self, bytes);
        self->bins = tp_row_bins_create(&self->op.needs, self->gather.plan.lanes, bytes);
    }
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
    if (lane->is_binning && !self->bins_by_time) return bin_by_key(self, number, batch, err);
    tp_buffer own = {0}, *notes = out->notes != NULL ? out->notes : &own;
    const bool ok = (lane->is_binning ? bin_by_time : add_to_table)(self, number, batch,
                                                                    out->ledger, notes, err) &&
                    (own.size == 0 || finite_review(op, tp_buffer_text(&own), err));
    tp_buffer_free(&own);
    const tp_table *table = &self->gather.lanes[number].table;
    if (self->bins == NULL && tp_outlook_is_bleak(&lane->outlook, table, batch->count,
                                                  tp_gather_share_bytes(&self->gather)))
        start_binning(self, table);
    return ok;
}

typedef struct emptying {
    finite_fold *fold;
    atomic_size_t *next_bin;
    unsigned lane;
    /* Of the bin in hand. Its notes wait, as they seldom turn out to matter. */
    tp_judge *judge;
    tp_buffer notes;
    size_t judge_bytes;
} emptying;

static bool judge_notes(emptying *self, tp_error *err) {
    const tp_text notes = tp_buffer_text(&self->notes);
    self->notes.size = 0;
    return tp_judge_read(self->judge, notes, err);
}

static bool add_binned(void *state, tp_batch *batch, tp_error *err) {
    emptying *self = state;
    finite_fold *fold = self->fold;
    return add_to_table(fold, self->lane, batch, &fold->lanes[self->lane].ledger,
                        fold->bins_by_time ? NULL : &self->notes, err) &&
           (self->notes.size < self->judge_bytes || judge_notes(self, err));
}

static bool empty_bin(emptying *self, size_t bin, tp_error *err) {
    finite_fold *fold = self->fold;
    tp_witness *witness = &fold->lanes[self->lane].witness;
    if (!tp_gather_retire(&fold->gather, self->lane, err)) return false;
    if (fold->gather.lanes[self->lane].table.keys.count == 0) tp_witness_free(witness);
    witness->most_levels = 0;
    self->notes.size = 0;
    self->judge = tp_judge_create(self->judge_bytes, fold->judge);
    const bool ok = tp_row_bins_read(fold->bins, bin, add_binned, self, err) &&
                    (!tp_judge_may_refuse(fold->judge, witness) ||
                     (judge_notes(self, err) && tp_judge_finish(self->judge, err)));
    tp_judge_destroy(self->judge);
    borrow(fold, tp_row_bins_bytes(fold->bins));
    return ok;
}

static bool close_bins(void *state, size_t lane, tp_error *err) {
    return tp_row_bins_close(((finite_fold *)state)->bins, (unsigned)lane, err);
}

static bool empty_bins_into(void *state, size_t lane, tp_error *err) {
    emptying self = *(emptying *)state;
    const tp_gather *gather = &self.fold->gather;
    self.lane = (unsigned)lane;
    self.judge_bytes = gather->usable_bytes / 28 / gather->plan.lanes;
    bool ok = true;
    for (size_t bin; ok && (bin = atomic_fetch_add(self.next_bin, 1)) < TP_ROW_BINS;)
        ok = empty_bin(&self, bin, err);
    tp_buffer_free(&self.notes);
    return ok;
}

static bool empty_bins(finite_fold *self, tp_output *out, tp_error *err) {
    const unsigned lanes = self->gather.plan.lanes;
    atomic_size_t next_bin = 0;
    if (!tp_pool_try_each(out->pool, lanes, close_bins, self, err)) return false;
    borrow(self, tp_row_bins_bytes(self->bins));
    const bool ok = tp_pool_try_each(out->pool, lanes, empty_bins_into,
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
    self->exchange =
        tp_exchange_create(folding->fold, setup->lanes, self->gather.usable_bytes / 14);
    self->judge = tp_judge_create(tp_gather_most_charged(&self->gather), NULL);
    return &self->op;
}

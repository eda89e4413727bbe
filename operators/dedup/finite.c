/* Rows wait on a shelf while their identities are sorted. Those that repeat one are then sorted by
 * row number, and left out as the shelf is read back in input order.
 *
 *   identities   time | key | id  ->  row number
 *   repeats      row number
 *
 * Each step is made on all lanes, but for rows that are written whole: the order in which their
 * columns are first seen matters. */
#include "operators/dedup/wrapper.h"
#include "stream/sort/shelf.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { BLOCKS_A_ROUND = 32 };

typedef struct dedup_lane {
    tp_buffer key;
    char apart[64]; /* From the next lane's cache line. */
} dedup_lane;

typedef struct finite_dedup {
    tp_wrapper wrapper;
    tp_shelf *shelf;
    tp_sorter *identities, *repeats;
    pthread_mutex_t splitting;

    /* The shelf is read back a round of blocks at a time. */
    size_t first_block;
    GArray *round_repeats; /* Ends with the first repeat of a later round, or UINT64_MAX. */
    tp_buffer notes[BLOCKS_A_ROUND];

    unsigned lane_count;
    dedup_lane lanes[];
} finite_dedup;

static bool add(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out, tp_error *err) {
    finite_dedup *self = (finite_dedup *)op;
    tp_buffer *key = &self->lanes[lane].key;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (batch->id[row].size == 0) continue;
        const uint64_t number = tp_row_number(batch->number, row);
        key->size = 0;
        tp_sort_key_add_signed(key, batch->time[row]);
        tp_sort_key_add_text(key, tp_cell_text(batch->key[row]));
        tp_sort_key_add_text(key, tp_cell_text(batch->id[row]));
        if (!tp_sorter_add(self->identities, lane, tp_buffer_text(key),
                           (tp_text){(const char *)&number, sizeof number}, err))
            return false;
    }
    return op->parallel ? tp_shelf_pack(self->shelf, batch, out->notes, err)
                        : tp_shelf_put(self->shelf, batch, err);
}

static bool review(tp_operator *op, tp_text notes, tp_error *err) {
    return tp_shelf_put_packed(((finite_dedup *)op)->shelf, notes, err);
}

static bool find_repeats_in(finite_dedup *self, tp_sorter_part *part, unsigned lane,
                            tp_error *err) {
    tp_buffer *repeat = &self->lanes[lane].key;
    uint64_t first = 0;
    tp_sorted_record records[64];
    for (size_t count; (count = tp_sorter_part_take(part, records, G_N_ELEMENTS(records))) > 0;)
        for (const tp_sorted_record *record = records; record < records + count; record++) {
            const uint64_t number = tp_load64(record->value.data);
            if (record->repeats) {
                repeat->size = 0;
                tp_sort_key_add_count(repeat, MAX(first, number));
                if (!tp_sorter_add(self->repeats, lane, tp_buffer_text(repeat), (tp_text){0}, err))
                    return false;
            }
            first = record->repeats ? MIN(first, number) : number;
        }
    return true;
}

static bool find_repeats(void *state, size_t lane, tp_error *err) {
    finite_dedup *self = state;
    for (;;) {
        tp_sorter_part *part;
        pthread_mutex_lock(&self->splitting);
        bool ok = tp_sorter_split(self->identities, &part, err);
        pthread_mutex_unlock(&self->splitting);
        if (part == NULL) return ok;
        ok = find_repeats_in(self, part, (unsigned)lane, err);
        tp_sorter_part_destroy(part);
        if (!ok) return false;
    }
}

static bool take_repeats_before(finite_dedup *self, uint64_t end, tp_error *err) {
    GArray *taken = self->round_repeats;
    if (taken->len > 1) g_array_remove_range(taken, 0, taken->len - 1);
    while (taken->len == 0 || g_array_index(taken, uint64_t, taken->len - 1) < end) {
        tp_text key, value;
        if (!tp_sorter_next(self->repeats, &key, &value, err)) return false;
        const uint64_t repeat = key.data != NULL ? tp_sort_key_count(key.data) : UINT64_MAX;
        g_array_append_val(taken, repeat);
    }
    return true;
}

static const uint64_t *first_repeat_from(const GArray *repeats, uint64_t number) {
    const uint64_t *low = &g_array_index(repeats, uint64_t, 0), *high = low + repeats->len - 1;
    while (low < high) {
        const uint64_t *middle = low + (high - low) / 2;
        if (*middle < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct passing {
    finite_dedup *self;
    tp_output *out;
} passing;

static bool pass_batch(void *state, unsigned lane, tp_batch *batch, tp_error *err) {
    const passing *to = state;
    tp_wrapper *wrapper = &to->self->wrapper;
    const uint64_t *repeat =
        first_repeat_from(to->self->round_repeats, tp_row_number(batch->number, 0));
    uint16_t kept[TP_BATCH_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (tp_row_number(batch->number, row) != *repeat) {
            kept[count++] = (uint16_t)row;
            continue;
        }
        tp_count_duplicate(wrapper, batch, row, to->out->ledger);
        repeat++;
    }
    return tp_wrapper_pass(wrapper, lane, batch, kept, count, to->out, err);
}

static bool pass_part(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    finite_dedup *self = state;
    out->notes = &self->notes[part];
    return tp_shelf_read(self->shelf, self->first_block + part, lane, pass_batch,
                         &(passing){self, out}, err);
}

static bool pass_round(finite_dedup *self, size_t blocks, tp_output *out, tp_error *err) {
    tp_operator *inner = self->wrapper.inner;
    if (!tp_output_parts(out, blocks, pass_part, self, err)) return false;
    for (tp_buffer *notes = self->notes; notes < self->notes + blocks; notes++->size = 0)
        if (notes->size > 0 && !inner->type->review(inner, tp_buffer_text(notes), err))
            return false;
    return true;
}

static bool pass_all(finite_dedup *self, tp_output *out, tp_error *err) {
    size_t blocks;
    if (!tp_shelf_close_block(self->shelf, &blocks, err)) return false;
    /* A header with no rows still names the output's columns. */
    tp_batch *heading = tp_shelf_heading(self->shelf);
    if (blocks == 0 && heading != NULL && self->wrapper.op.needs.cells)
        return tp_wrapper_pass(&self->wrapper, 0, heading, NULL, 0, out, err);
    for (size_t end; self->first_block < blocks; self->first_block = end) {
        const bool parallel = self->wrapper.op.parallel && self->wrapper.inner->parallel;
        end = MIN(blocks, self->first_block + (parallel ? BLOCKS_A_ROUND : 1));
        const uint64_t rows_end =
            end < blocks ? tp_row_number(tp_shelf_first_number(self->shelf, end), 0) : UINT64_MAX;
        if (!take_repeats_before(self, rows_end, err) ||
            !(parallel ? pass_round(self, end - self->first_block, out, err)
                       : tp_shelf_read(self->shelf, self->first_block, 0, pass_batch,
                                       &(passing){self, out}, err)))
            return false;
    }
    return true;
}

static bool finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    finite_dedup *self = (finite_dedup *)op;
    tp_operator *inner = self->wrapper.inner;
    if (!tp_sorter_sort(self->identities, out->pool, err) ||
        !tp_pool_try_each(out->pool, self->lane_count, find_repeats, self, err))
        return false;
    g_clear_pointer(&self->identities, tp_sorter_destroy);
    if (!tp_sorter_sort(self->repeats, out->pool, err) || !pass_all(self, out, err)) return false;
    g_clear_pointer(&self->repeats, tp_sorter_destroy);
    return inner->type->finish(inner, stopped, out, err);
}

static void destroy(tp_operator *op) {
    finite_dedup *self = (finite_dedup *)op;
    self->wrapper.inner->type->destroy(self->wrapper.inner);
    tp_shelf_destroy(self->shelf);
    tp_sorter_destroy(self->identities);
    tp_sorter_destroy(self->repeats);
    g_array_unref(self->round_repeats);
    for (size_t i = 0; i < BLOCKS_A_ROUND; i++) tp_buffer_free(&self->notes[i]);
    for (unsigned i = 0; i < self->lane_count; i++) tp_buffer_free(&self->lanes[i].key);
    g_free(self);
}

tp_operator *tp_finite_dedup_create(const tp_wrapper *wrapper, const tp_operator_setup *setup) {
    static const tp_operator_type type = {.start = tp_wrapper_start,
                                          .add = add,
                                          .review = review,
                                          .finish = finish,
                                          .destroy = destroy};
    tp_needs kept = wrapper->op.needs;
    kept.id = false;
    finite_dedup *self = g_malloc0(sizeof *self + setup->lanes * sizeof(dedup_lane));
    *self = (finite_dedup){.wrapper = *wrapper,
                           .shelf = tp_shelf_create(&kept, setup->memory_bytes / 8, setup->lanes),
                           .identities = tp_sorter_create(setup->memory_bytes / 2, setup->lanes),
                           .repeats = tp_sorter_create(setup->memory_bytes / 8, setup->lanes),
                           .splitting = PTHREAD_MUTEX_INITIALIZER,
                           .round_repeats = g_array_new(false, false, sizeof(uint64_t)),
                           .lane_count = setup->lanes};
    self->wrapper.op.type = &type;
    self->wrapper.op.parallel = !kept.cells;
    return &self->wrapper.op;
}

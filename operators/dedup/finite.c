/* Rows wait on a shelf while their identities are sorted. Those that repeat one are then sorted by
 * row number, and left out as the shelf is read back in input order.
 *
 *   identities   time | key | id | row number
 *   repeats      row number */
#include "operators/dedup/wrapper.h"
#include "stream/sort/shelf.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

typedef struct finite_dedup {
    tp_wrapper wrapper;
    tp_shelf *shelf;
    tp_sorter *identities, *repeats;
    uint64_t rows, next_repeat;
    tp_buffer key;
    tp_output *out; /* While the shelf is read. */
} finite_dedup;

static bool add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch,
                G_GNUC_UNUSED tp_output *out, tp_error *err) {
    finite_dedup *self = (finite_dedup *)op;
    for (uint32_t row = 0; row < batch->count; row++, self->rows++) {
        if (batch->id[row].size == 0) continue;
        self->key.size = 0;
        tp_sort_key_add_signed(&self->key, batch->time[row]);
        tp_sort_key_add_text(&self->key, tp_cell_text(batch->key[row]));
        tp_sort_key_add_text(&self->key, tp_cell_text(batch->id[row]));
        tp_sort_key_add_count(&self->key, self->rows);
        if (!tp_sorter_add(self->identities, 0, tp_buffer_text(&self->key), (tp_text){0}, err))
            return false;
    }
    return tp_shelf_put(self->shelf, batch, err);
}

static bool find_repeats(finite_dedup *self, tp_error *err) {
    tp_buffer *last = &self->key;
    last->size = 0;
    for (tp_text key, value; tp_sorter_next(self->identities, &key, &value, err);) {
        if (key.data == NULL) {
            g_clear_pointer(&self->identities, tp_sorter_destroy);
            return true;
        }
        const tp_text identity = {key.data, key.size - 8}, row = {key.data + identity.size, 8};
        if (!tp_text_equal(identity, tp_buffer_text(last))) {
            last->size = 0;
            tp_buffer_append(last, identity.data, identity.size);
        } else if (!tp_sorter_add(self->repeats, 0, row, (tp_text){0}, err)) {
            break;
        }
    }
    return false;
}

static bool take_repeat(finite_dedup *self, tp_error *err) {
    tp_text key, value;
    if (!tp_sorter_next(self->repeats, &key, &value, err)) return false;
    self->next_repeat = key.data != NULL ? tp_sort_key_count(key.data) : UINT64_MAX;
    return true;
}

static bool pass_batch(void *state, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_error *err) {
    finite_dedup *self = state;
    uint16_t kept[TP_BATCH_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        if (self->rows++ != self->next_repeat) {
            kept[count++] = (uint16_t)row;
            continue;
        }
        tp_count_duplicate(&self->wrapper, batch, row, self->out->ledger);
        if (!take_repeat(self, err)) return false;
    }
    return tp_wrapper_pass(&self->wrapper, batch, kept, count, self->out, err);
}

static bool pass_all(finite_dedup *self, tp_error *err) {
    size_t blocks;
    if (!take_repeat(self, err) || !tp_shelf_close_block(self->shelf, &blocks, err)) return false;
    self->rows = 0;
    /* A header with no rows still names the output's columns. */
    tp_batch *heading = tp_shelf_heading(self->shelf);
    if (blocks == 0 && heading != NULL && self->wrapper.op.needs.cells)
        return pass_batch(self, 0, heading, err);
    for (size_t block = 0; block < blocks; block++)
        if (!tp_shelf_read(self->shelf, block, 0, pass_batch, self, err)) return false;
    return true;
}

static bool finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    finite_dedup *self = (finite_dedup *)op;
    tp_operator *inner = self->wrapper.inner;
    self->out = out;
    if (!tp_sorter_sort(self->identities, out->pool, err) || !find_repeats(self, err) ||
        !tp_sorter_sort(self->repeats, out->pool, err) || !pass_all(self, err))
        return false;
    g_clear_pointer(&self->repeats, tp_sorter_destroy);
    return inner->type->finish(inner, stopped, out, err);
}

static void destroy(tp_operator *op) {
    finite_dedup *self = (finite_dedup *)op;
    self->wrapper.inner->type->destroy(self->wrapper.inner);
    tp_shelf_destroy(self->shelf);
    tp_sorter_destroy(self->identities);
    tp_sorter_destroy(self->repeats);
    tp_buffer_free(&self->key);
    g_free(self);
}

tp_operator *tp_finite_dedup_create(const tp_wrapper *wrapper, const tp_operator_setup *setup) {
    static const tp_operator_type type = {
        .start = tp_wrapper_start, .add = add, .finish = finish, .destroy = destroy};
    tp_needs kept = wrapper->op.needs;
    kept.id = false;
    finite_dedup *self = g_new(finite_dedup, 1);
    *self = (finite_dedup){.wrapper = *wrapper,
                           .shelf = tp_shelf_create(&kept, setup->memory_bytes / 8, 1),
                           .identities = tp_sorter_create(setup->memory_bytes / 2, 1),
                           .repeats = tp_sorter_create(setup->memory_bytes / 8, 1)};
    self->wrapper.op.type = &type;
    return &self->wrapper.op;
}

/* Each save adds a piece to every window that has new rows, so that it costs what has changed.
 *
 *   "rows/" | start | piece   ->  version | (part_head | columns | packed rows)...
 *   "written/" | start        ->  version
 *   "floor"                   ->  version | floor_ns */
#include "operators/tiers/live_parts.h"
#include "stream/core/column_union.h"
#include "stream/core/pack.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { SAVED_VERSION = 1 };
static_assert(TP_PACK_VERSION == 1, "packed rows have changed, and so must SAVED_VERSION");

typedef struct part_head {
    uint16_t rows, sparse;
} part_head;

typedef struct change {
    int64_t start_ns;
    uint64_t pieces; /* Of a window that was written: these are to go. */
    bool forgotten;
} change;

void tp_live_tiers_note_rows(tp_live_tiers *self, tp_tier_window *window, const tp_batch *batch) {
    if (self->changes == NULL || batch->count == 0) return;
    const part_head head = {(uint16_t)batch->count, batch->sparse};
    tp_buffer_append(&window->unsaved, &head, sizeof head);
    tp_columns_save(batch->columns, &window->unsaved);
    tp_pack_rows(batch, 0, batch->count, &self->tiers.op.needs, &window->unsaved);
}

void tp_live_tiers_note_written(tp_live_tiers *self, const tp_tier_window *window) {
    const change written = {window->start_ns, window->saved_pieces, false};
    if (self->changes != NULL) g_array_append_val(self->changes, written);
}

void tp_live_tiers_note_forgotten(tp_live_tiers *self, int64_t start_ns) {
    const change forgotten = {start_ns, 0, true};
    if (self->changes != NULL) g_array_append_val(self->changes, forgotten);
}

/* `piece` is NULL for the mark of a written window. Borrows from `space`. */
static tp_text key_of(tp_buffer *space, int64_t start_ns, const uint64_t *piece) {
    const tp_text prefix = tp_text_of(piece != NULL ? "rows/" : "written/");
    space->size = 0;
    tp_buffer_append(space, prefix.data, prefix.size);
    tp_sort_key_add_signed(space, start_ns);
    if (piece != NULL) tp_sort_key_add_count(space, *piece);
    return tp_buffer_text(space);
}

static bool save_change(tp_live_tiers *self, change made, tp_store *store, tp_error *err) {
    const tp_text nothing = tp_text_of("");
    for (uint64_t piece = 0; piece < made.pieces; piece++)
        if (!store->put(store, key_of(&self->part_text, made.start_ns, &piece), nothing, err))
            return false;
    const tp_text mark = key_of(&self->part_text, made.start_ns, NULL);
    if (!made.forgotten) return tp_store_put_versioned(store, mark, SAVED_VERSION, nothing, err);
    const tp_text floor = {(const char *)&self->floor_ns, sizeof self->floor_ns};
    return store->put(store, mark, nothing, err) &&
           tp_store_put_versioned(store, tp_text_of("floor"), SAVED_VERSION, floor, err);
}

bool tp_live_tiers_save(tp_operator *op, tp_store *store, tp_error *err) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    for (guint i = 0; i < self->changes->len; i++)
        if (!save_change(self, g_array_index(self->changes, change, i), store, err)) return false;
    g_array_set_size(self->changes, 0);
    for (GTreeNode *node = g_tree_node_first(self->open); node; node = g_tree_node_next(node)) {
        tp_tier_window *window = g_tree_node_value(node);
        if (window->unsaved.size == 0) continue;
        const tp_text key = key_of(&self->part_text, window->start_ns, &window->saved_pieces);
        if (!tp_store_put_versioned(store, key, SAVED_VERSION, tp_buffer_text(&window->unsaved),
                                    err))
            return false;
        window->saved_pieces++;
        window->unsaved.size = 0;
    }
    return tp_carrier_save(self->tiers.plan.carrier, store, err);
}

static bool fail_damaged(tp_error *err) {
    return tp_fail(err, "the saved state of tiers is damaged");
}

static bool take_version(tp_text *value, tp_error *err) {
    return tp_store_take_version(value, SAVED_VERSION, "state of tiers", err);
}

static bool load_floor(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    tp_live_tiers *self = state;
    return take_version(&value, err) &&
           (tp_text_take(&value, &self->floor_ns, sizeof self->floor_ns) || fail_damaged(err));
}

static bool load_mark(void *state, tp_text key, tp_text value, tp_error *err) {
    if (key.size != sizeof(int64_t)) return fail_damaged(err);
    tp_live_tiers_mark_written(state, tp_sort_key_signed(key.data));
    return take_version(&value, err);
}

/* Pieces come in any order, and rows must keep theirs. */
static bool gather_piece(void *sorter, tp_text key, tp_text value, tp_error *err) {
    if (key.size != 2 * sizeof(int64_t)) return fail_damaged(err);
    return take_version(&value, err) && tp_sorter_add(sorter, 0, key, value, err);
}

static void ignore_reject(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const tp_reject *reject) {}

static tp_tier_window *load_part(tp_live_tiers *self, int64_t start_ns, tp_text *rest,
                                 tp_error *err) {
    static const tp_input saved_input = {.name = "the saved state"};
    tp_column_union *columns = tp_column_union_create();
    tp_batch *part = self->part;
    part_head head = {0};
    const bool whole =
        tp_text_take(rest, &head, sizeof head) && tp_column_union_load(columns, rest);
    part->count = 0;
    part->input = &saved_input;
    part->key_name = tp_text_of("");
    part->columns = tp_column_union_columns(columns);
    part->sparse = head.sparse;
    /* Rows were saved after those in a wrong currency had been taken out. */
    tp_output quiet = {.ledger = &(tp_ledger){0}, .rejecter = {ignore_reject, NULL}};
    tp_tier_window *window = NULL;
    if (whole && tp_unpack_rows(rest, head.rows, &self->tiers.op.needs, part) &&
        tp_batch_is_sound(part, &self->tiers.op.needs))
        window = tp_live_tiers_put(self, start_ns, part, &quiet, err);
    else
        fail_damaged(err);
    tp_column_union_destroy(columns);
    return window;
}

static bool load_pieces(tp_live_tiers *self, tp_sorter *pieces, tp_error *err) {
    for (tp_text key, value; tp_sorter_next(pieces, &key, &value, err);) {
        if (key.data == NULL) return true;
        tp_tier_window *window;
        do {
            window = load_part(self, tp_sort_key_signed(key.data), &value, err);
            if (window == NULL) return false;
        } while (value.size > 0);
        window->saved_pieces++;
    }
    return false;
}

bool tp_live_tiers_load(tp_operator *op, tp_store *store, tp_error *err) {
    tp_live_tiers *self = (tp_live_tiers *)op;
    self->changes = g_array_new(false, false, sizeof(change));
    tp_sorter *pieces = tp_sorter_create(self->tiers.plan.setup.memory_bytes / 2, 1);
    const bool ok = tp_carrier_load(self->tiers.plan.carrier, store, err) &&
                    store->each(store, tp_text_of("floor"), load_floor, self, err) &&
                    store->each(store, tp_text_of("written/"), load_mark, self, err) &&
                    store->each(store, tp_text_of("rows/"), gather_piece, pieces, err) &&
                    tp_sorter_sort(pieces, NULL, err) && load_pieces(self, pieces, err);
    tp_sorter_destroy(pieces);
    return ok;
}

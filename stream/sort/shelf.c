/*   block   (batch_head | packed rows)... */
#include "stream/sort/shelf.h"

#include "stream/core/pack.h"
#include "stream/sort/keeper.h"
#include "stream/sort/scratch.h"
#include "stream/sort/spool.h"

typedef struct batch_head {
    uint64_t number;
    uint32_t origin, rows;
} batch_head;

typedef struct shelf_lane {
    tp_batch *batch;
    tp_buffer space;
} shelf_lane;

struct tp_shelf {
    tp_needs needs;
    tp_keeper *keeper;
    tp_spool *spool;
    GArray *first_numbers;
    unsigned lane_count;
    shelf_lane lanes[];
};

tp_shelf *tp_shelf_create(const tp_needs *needs, size_t memory_bytes, unsigned lanes) {
    tp_shelf *shelf = g_malloc0(sizeof *shelf + lanes * sizeof(shelf_lane));
    shelf->needs = *needs;
    shelf->keeper = tp_keeper_create(needs);
    shelf->spool = tp_spool_create(memory_bytes);
    shelf->first_numbers = g_array_new(false, false, sizeof(uint64_t));
    shelf->lane_count = lanes;
    return shelf;
}

void tp_shelf_destroy(tp_shelf *shelf) {
    if (shelf == NULL) return;
    for (unsigned i = 0; i < shelf->lane_count; i++) {
        tp_batch_destroy(shelf->lanes[i].batch);
        tp_buffer_free(&shelf->lanes[i].space);
    }
    g_array_unref(shelf->first_numbers);
    tp_spool_destroy(shelf->spool);
    tp_keeper_destroy(shelf->keeper);
    g_free(shelf);
}

bool tp_shelf_close_block(tp_shelf *shelf, size_t *block_count, tp_error *err) {
    const bool ok = tp_spool_close_block(shelf->spool, err);
    *block_count = tp_spool_count(shelf->spool);
    return ok;
}

bool tp_shelf_has_open_block(const tp_shelf *shelf) {
    return tp_spool_open_block(shelf->spool)->size > 0;
}

bool tp_shelf_pack(tp_shelf *shelf, tp_batch *batch, tp_buffer *packed, tp_error *err) {
    batch_head head = {batch->number, .rows = batch->count};
    if (!tp_keeper_admit(shelf->keeper, batch, &head.origin, err)) return false;
    if (head.rows == 0) return true;
    tp_buffer_append(packed, &head, sizeof head);
    tp_pack_rows(batch, 0, head.rows, &shelf->needs, packed);
    return true;
}

static bool end_put(tp_shelf *shelf, tp_error *err) {
    const tp_buffer *block = tp_spool_open_block(shelf->spool);
    if (block->size > 0 && shelf->first_numbers->len == tp_spool_count(shelf->spool))
        g_array_append_vals(shelf->first_numbers, block->data + offsetof(batch_head, number), 1);
    return tp_spool_close_if_full(shelf->spool, err);
}

bool tp_shelf_put(tp_shelf *shelf, tp_batch *batch, tp_error *err) {
    return tp_shelf_pack(shelf, batch, tp_spool_open_block(shelf->spool), err) &&
           end_put(shelf, err);
}

bool tp_shelf_put_packed(tp_shelf *shelf, tp_text packed, tp_error *err) {
    tp_buffer_append(tp_spool_open_block(shelf->spool), packed.data, packed.size);
    return end_put(shelf, err);
}

uint64_t tp_shelf_first_number(const tp_shelf *shelf, size_t block) {
    return g_array_index(shelf->first_numbers, uint64_t, block);
}

static tp_batch *reopen(tp_shelf *shelf, unsigned lane, uint32_t origin) {
    shelf_lane *own = &shelf->lanes[lane];
    if (own->batch == NULL) own->batch = tp_batch_create();
    tp_keeper_reopen(shelf->keeper, origin, own->batch);
    return own->batch;
}

tp_batch *tp_shelf_heading(tp_shelf *shelf) {
    return tp_keeper_has_any(shelf->keeper) ? reopen(shelf, 0, 0) : NULL;
}

bool tp_shelf_read(tp_shelf *shelf, size_t block, unsigned lane, tp_shelf_visit *visit, void *state,
                   tp_error *err) {
    tp_text rest;
    if (!tp_spool_read(shelf->spool, block, &shelf->lanes[lane].space, &rest, err)) return false;
    for (batch_head head; tp_text_take(&rest, &head, sizeof head);) {
        tp_batch *batch = reopen(shelf, lane, head.origin);
        batch->number = head.number;
        if (!tp_unpack_rows(&rest, head.rows, &shelf->needs, batch))
            return tp_scratch_fail_damaged(err);
        if (!visit(state, lane, batch, err)) return false;
    }
    return true;
}

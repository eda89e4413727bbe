/* A piece is what batches that follow one another in the input gave to one bin.
 *
 *   block   (piece_head | packed rows)... */
#include "operators/window/finite/bins.h"

#include "stream/core/key_search.h"
#include "stream/core/pack.h"
#include "stream/sort/scratch.h"
#include "stream/sort/spool.h"

enum { LEAST_BLOCK_BYTES = 512, MOST_BLOCK_BYTES = 64 << 10 };
/* Neighbouring bins share a spool. So lanes seldom wait to write to one file, and files are given
 * back while later bins are still read. */
enum { SPOOLS = 8, BINS_A_SPOOL = TP_ROW_BINS / SPOOLS };

typedef struct piece_head {
    uint64_t number; /* Of its first batch. */
    const char *input_name;
    uint32_t rows;
    uint16_t has_size, zoned;
} piece_head;

typedef struct bin_lane {
    _Alignas(64) tp_buffer blocks[TP_ROW_BINS];
    uint32_t rows[TP_ROW_BINS]; /* Of the piece in hand; 0 if there is none. */
    size_t heads[TP_ROW_BINS];
    tp_buffer places[TP_ROW_BINS]; /* Of size_t: where the spool has the earlier blocks. */
    piece_head next;               /* What a batch must have to go on with these pieces. */
} bin_lane;

struct tp_row_bins {
    tp_needs needs;
    tp_spool *spools[SPOOLS];
    size_t block_bytes;
    unsigned lane_count;
    bin_lane *lanes;
};

tp_row_bins *tp_row_bins_create(const tp_needs *needs, unsigned lanes, size_t memory_bytes) {
    tp_row_bins *bins = g_new(tp_row_bins, 1);
    /* A block's buffer may grow to twice its size. */
    const size_t block_bytes = memory_bytes / 4 / TP_ROW_BINS / lanes;
    *bins = (tp_row_bins){.needs = *needs,
                          .block_bytes = CLAMP(block_bytes, LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES),
                          .lane_count = lanes,
                          .lanes = g_aligned_alloc0(lanes, sizeof(bin_lane), _Alignof(bin_lane))};
    for (size_t i = 0; i < SPOOLS; i++)
        bins->spools[i] = tp_spool_create(memory_bytes / 2 / SPOOLS);
    return bins;
}

void tp_row_bins_destroy(tp_row_bins *bins) {
    if (bins == NULL) return;
    for (bin_lane *lane = bins->lanes; lane < bins->lanes + bins->lane_count; lane++)
        for (size_t bin = 0; bin < TP_ROW_BINS; bin++) {
            tp_buffer_free(&lane->blocks[bin]);
            tp_buffer_free(&lane->places[bin]);
        }
    g_aligned_free(bins->lanes);
    for (size_t i = 0; i < SPOOLS; i++) tp_spool_destroy(bins->spools[i]);
    g_free(bins);
}

static void end_piece(bin_lane *lane, size_t bin) {
    if (lane->rows[bin] == 0) return;
    memcpy(lane->blocks[bin].data + lane->heads[bin] + offsetof(piece_head, rows), &lane->rows[bin],
           sizeof *lane->rows);
    lane->rows[bin] = 0;
}

static bool end_block(tp_row_bins *bins, bin_lane *lane, size_t bin, tp_error *err) {
    end_piece(lane, bin);
    size_t place;
    if (!tp_spool_add(bins->spools[bin / BINS_A_SPOOL], tp_buffer_text(&lane->blocks[bin]), &place,
                      err))
        return false;
    tp_buffer_append(&lane->places[bin], &place, sizeof place);
    lane->blocks[bin].size = 0;
    return true;
}

static bool is_alike(piece_head a, piece_head b) {
    return a.input_name == b.input_name && a.has_size == b.has_size && a.zoned == b.zoned;
}

bool tp_row_bins_put(tp_row_bins *bins, unsigned number, const tp_batch *batch, tp_error *err) {
    bin_lane *lane = &bins->lanes[number];
    const piece_head head = {batch->number, batch->input->name, .has_size = batch->has_size,
                             .zoned = batch->zoned};
    const bool follows = head.number == lane->next.number && is_alike(head, lane->next);
    for (size_t bin = 0; !follows && bin < TP_ROW_BINS; bin++) end_piece(lane, bin);
    lane->next = head;
    lane->next.number++;
    uint8_t choices[TP_BATCH_ROWS];
    for (uint32_t row = 0, count = batch->count; row < count; row++) {
        /* A table of keys goes by the hash's low bits. */
        const uint32_t mixed = tp_key_hash(batch->key[row]) * 0x9E3779B1;
        const uint8_t bin = choices[row] = (uint8_t)((uint64_t)mixed * TP_ROW_BINS >> 32);
        if (G_LIKELY(lane->rows[bin]++ > 0)) continue;
        lane->heads[bin] = lane->blocks[bin].size;
        tp_buffer_append(&lane->blocks[bin], &head, sizeof head);
    }
    tp_pack_rows_apart(batch, &bins->needs, choices, lane->blocks);
    for (size_t bin = 0; bin < TP_ROW_BINS; bin++)
        if (lane->blocks[bin].size >= bins->block_bytes && !end_block(bins, lane, bin, err))
            return false;
    return true;
}

bool tp_row_bins_close(tp_row_bins *bins, unsigned number, tp_error *err) {
    bin_lane *lane = &bins->lanes[number];
    for (size_t bin = 0; bin < TP_ROW_BINS; bin++) {
        if (lane->blocks[bin].size > 0 && !end_block(bins, lane, bin, err)) return false;
        tp_buffer_free(&lane->blocks[bin]);
    }
    return true;
}

/* What one lane has left in the bin. */
typedef struct cursor {
    tp_text places, block;
    tp_buffer space;
    piece_head head; /* Of the rows at the front of `block`. It has none at the end. */
} cursor;

typedef struct reader {
    const tp_needs *needs;
    const tp_spool *spool;
    tp_row_bin_visit *visit;
    void *state;
    tp_batch *batch;
    tp_input input;
} reader;

static bool pass_batch(const reader *self, tp_error *err) {
    const bool ok = self->batch->count == 0 || self->visit(self->state, self->batch, err);
    self->batch->count = 0;
    return ok;
}

static bool next_piece(const reader *self, cursor *from, tp_error *err) {
    size_t place;
    /* The batch borrows from the block that is replaced. */
    if (from->block.size == 0 && tp_text_take(&from->places, &place, sizeof place) &&
        !(pass_batch(self, err) &&
          tp_spool_read(self->spool, place, &from->space, &from->block, err)))
        return false;
    return from->block.size == 0 || tp_text_take(&from->block, &from->head, sizeof from->head) ||
           tp_scratch_fail_damaged(err);
}

static bool take_piece(reader *self, cursor *from, tp_error *err) {
    tp_batch *batch = self->batch;
    const piece_head held = {
        .input_name = self->input.name, .has_size = batch->has_size, .zoned = batch->zoned};
    if (!is_alike(from->head, held) && !pass_batch(self, err)) return false;
    self->input.name = from->head.input_name;
    batch->has_size = from->head.has_size;
    batch->zoned = from->head.zoned;
    for (uint32_t some; from->head.rows > 0; from->head.rows -= some) {
        some = MIN(from->head.rows, TP_BATCH_ROWS - batch->count);
        if (!tp_unpack_rows(&from->block, some, self->needs, batch))
            return tp_scratch_fail_damaged(err);
        if (batch->count == TP_BATCH_ROWS && !pass_batch(self, err)) return false;
    }
    return next_piece(self, from, err);
}

static cursor *earliest(cursor *cursors, unsigned count) {
    cursor *least = NULL;
    for (cursor *at = cursors; at < cursors + count; at++)
        if (at->head.rows > 0 && (least == NULL || at->head.number < least->head.number))
            least = at;
    return least;
}

bool tp_row_bins_read(const tp_row_bins *bins, size_t bin, tp_row_bin_visit *visit, void *state,
                      tp_error *err) {
    reader self = {&bins->needs, bins->spools[bin / BINS_A_SPOOL], visit, state,
                   .batch = tp_batch_create()};
    self.batch->input = &self.input;
    g_autofree cursor *cursors = g_new0(cursor, bins->lane_count);
    bool ok = true;
    for (unsigned lane = 0; ok && lane < bins->lane_count; lane++) {
        cursors[lane].places = tp_buffer_text(&bins->lanes[lane].places[bin]);
        ok = next_piece(&self, &cursors[lane], err);
    }
    for (cursor *from; ok && (from = earliest(cursors, bins->lane_count)) != NULL;)
        ok = take_piece(&self, from, err);
    ok = ok && pass_batch(&self, err);
    for (unsigned lane = 0; lane < bins->lane_count; lane++) tp_buffer_free(&cursors[lane].space);
    tp_batch_destroy(self.batch);
    return ok;
}

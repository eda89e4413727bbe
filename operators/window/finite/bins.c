/* A piece is what batches that follow one another in the input gave to one bin.
 *
 *   block   (piece_head | row...)...
 *   row     its numbers, squeezed | the key's size: u8, or LONG_KEY and u16 | the key */
#include "operators/window/finite/bins.h"

#include <stdatomic.h>

#include "operators/window/finite/squeeze.h"
#include "stream/sort/scratch.h"
#include "stream/sort/spool.h"

enum { LEAST_BLOCK_BYTES = 512, MOST_BLOCK_BYTES = 32 << 10, MOST_WORDS = 10, LONG_KEY = 255 };
/* Neighbouring bins share a spool. So lanes seldom wait to write to one file, and memory and files
 * are given back while later bins are still read. */
enum { SPOOLS = 8, BINS_A_SPOOL = TP_ROW_BINS / SPOOLS };

typedef struct piece_head {
    uint64_t number; /* Of its first batch. */
    const char *input_name;
    uint32_t bytes;
    uint16_t mould;
    bool has_size, zoned;
} piece_head;

typedef struct bin_lane {
    _Alignas(64) tp_buffer blocks[TP_ROW_BINS];
    size_t heads[TP_ROW_BINS];     /* Of the piece in hand, which each bin has once one has. */
    tp_buffer places[TP_ROW_BINS]; /* Of size_t: where the spool has the earlier blocks. */
    piece_head next;               /* What a batch must have to go on with these pieces. */
} bin_lane;

typedef struct shared_spool {
    tp_spool *spool;
    atomic_size_t bytes;
    atomic_uint read_bins;
} shared_spool;

struct tp_row_bins {
    tp_needs needs;
    tp_squeezer *squeezer;
    shared_spool spools[SPOOLS];
    size_t block_bytes, spool_bytes;
    unsigned lane_count;
    bin_lane *lanes;
};

static tp_word_column *list_halves(tp_word_column *next, tp_decimal *numbers) {
    *next++ = (tp_word_column){numbers, sizeof *numbers};
    *next++ = (tp_word_column){(uint64_t *)numbers + 1, sizeof *numbers};
    return next;
}

static void list_columns(const tp_needs *needs, tp_batch *batch, tp_word_column *next) {
    *next++ = (tp_word_column){batch->time, sizeof *batch->time};
    next = list_halves(next, batch->price);
    if (needs->sides) next = list_halves(list_halves(next, batch->high), batch->low);
    if (needs->size) next = list_halves(next, batch->size);
    if (needs->order) *next = (tp_word_column){batch->order, sizeof *batch->order};
}

static uint32_t count_columns(const tp_needs *needs) {
    return 3 + 4 * needs->sides + 2 * (needs->size != TP_UNUSED) + needs->order;
}

tp_row_bins *tp_row_bins_create(const tp_needs *needs, unsigned lanes, size_t memory_bytes) {
    tp_row_bins *bins = g_new(tp_row_bins, 1);
    const size_t blocks = (size_t)TP_ROW_BINS * lanes;
    const size_t block_bytes =
        CLAMP(memory_bytes / 4 / blocks, LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES);
    /* A block's buffer may grow to twice its size. */
    const size_t left_bytes = memory_bytes - MIN(2 * blocks * block_bytes, memory_bytes);
    *bins = (tp_row_bins){.needs = *needs,
                          .squeezer = tp_squeezer_create(count_columns(needs)),
                          .block_bytes = block_bytes,
                          .spool_bytes = left_bytes / SPOOLS,
                          .lane_count = lanes,
                          .lanes = g_aligned_alloc0(lanes, sizeof(bin_lane), _Alignof(bin_lane))};
    for (size_t i = 0; i < SPOOLS; i++) bins->spools[i].spool = tp_spool_create(bins->spool_bytes);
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
    for (size_t i = 0; i < SPOOLS; i++) tp_spool_destroy(bins->spools[i].spool);
    tp_squeezer_destroy(bins->squeezer);
    g_free(bins);
}

size_t tp_row_bins_bytes(const tp_row_bins *bins) {
    size_t bytes = 0;
    for (size_t i = 0; i < SPOOLS; i++) bytes += MIN(bins->spools[i].bytes, bins->spool_bytes);
    return bytes;
}

static void start_piece(bin_lane *lane, size_t bin) {
    lane->heads[bin] = lane->blocks[bin].size;
    tp_buffer_append(&lane->blocks[bin], &lane->next, sizeof lane->next);
}

static void end_piece(bin_lane *lane, size_t bin) {
    tp_buffer *block = &lane->blocks[bin];
    if (block->size == 0) return;
    const uint32_t bytes = (uint32_t)(block->size - lane->heads[bin] - sizeof(piece_head));
    memcpy(block->data + lane->heads[bin] + offsetof(piece_head, bytes), &bytes, sizeof bytes);
    if (bytes == 0) block->size = lane->heads[bin];
}

static bool end_block(tp_row_bins *bins, bin_lane *lane, size_t bin, tp_error *err) {
    end_piece(lane, bin);
    const tp_text block = tp_buffer_text(&lane->blocks[bin]);
    shared_spool *to = &bins->spools[bin / BINS_A_SPOOL];
    size_t place;
    if (block.size == 0) return true;
    lane->blocks[bin].size = 0;
    if (!tp_spool_add(to->spool, block, &place, err)) return false;
    tp_buffer_append(&lane->places[bin], &place, sizeof place);
    to->bytes += block.size;
    return true;
}

static bool is_alike(piece_head a, piece_head b) {
    return a.input_name == b.input_name && a.mould == b.mould && a.has_size == b.has_size &&
           a.zoned == b.zoned;
}

static void scatter(const tp_batch *batch, const uint64_t *marks, const tp_mould *mould,
                    const char *numbers, tp_buffer *blocks) {
    const size_t row_bytes = mould->row_bytes, stride = tp_mould_stride(mould);
    for (size_t row = 0, count = batch->count; row < count; row++, numbers += stride) {
        /* A table of keys goes by a hash's low bits. */
        const uint32_t mixed = (uint32_t)marks[row] * 0x9E3779B1;
        tp_buffer *block = &blocks[(uint64_t)mixed * TP_ROW_BINS >> 32];
        const tp_cell key = batch->key[row];
        char *const start = tp_buffer_reserve(block, row_bytes + 3 + key.size);
        __builtin_prefetch(start + 128, 1);
        char *at = tp_cell_copy(start, (tp_cell){.data = numbers, .size = (uint32_t)row_bytes});
        *at++ = (char)MIN(key.size, LONG_KEY);
        if (G_UNLIKELY(key.size >= LONG_KEY)) at = mempcpy(at, &key.size, sizeof(uint16_t));
        block->size += (size_t)(tp_cell_copy(at, key) - start);
    }
}

bool tp_row_bins_put(tp_row_bins *bins, unsigned number, tp_batch *batch, const uint64_t *marks,
                     tp_error *err) {
    bin_lane *lane = &bins->lanes[number];
    tp_word_column columns[MOST_WORDS];
    char numbers[TP_BATCH_ROWS * (MOST_WORDS + 1) * sizeof(uint64_t) + TP_PADDING];
    list_columns(&bins->needs, batch, columns);
    const tp_mould *mould = tp_squeeze(bins->squeezer, columns, batch->count, numbers);
    const piece_head head = {batch->number, batch->input->name, .mould = mould->number,
                             .has_size = batch->has_size, .zoned = batch->zoned};
    const bool follows = head.number == lane->next.number && is_alike(head, lane->next);
    lane->next = head;
    for (size_t bin = 0; !follows && bin < TP_ROW_BINS; bin++) {
        end_piece(lane, bin);
        start_piece(lane, bin);
    }
    scatter(batch, marks, mould, numbers, lane->blocks);
    lane->next.number++;
    for (size_t bin = 0; bin < TP_ROW_BINS; bin++) {
        if (G_LIKELY(lane->blocks[bin].size < bins->block_bytes)) continue;
        if (!end_block(bins, lane, bin, err)) return false;
        start_piece(lane, bin);
    }
    return true;
}

bool tp_row_bins_close(tp_row_bins *bins, unsigned number, tp_error *err) {
    bin_lane *lane = &bins->lanes[number];
    for (size_t bin = 0; bin < TP_ROW_BINS; bin++) {
        if (!end_block(bins, lane, bin, err)) return false;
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
    const tp_row_bins *bins;
    const tp_spool *spool;
    tp_row_bin_visit *visit;
    void *state;
    tp_batch *batch;
    tp_input input;
    piece_head held; /* What the batch's rows have in common. */
    const char *rows[TP_BATCH_ROWS];
} reader;

static bool pass_batch(reader *self, tp_error *err) {
    tp_batch *batch = self->batch;
    if (batch->count == 0) return true;
    tp_word_column columns[MOST_WORDS];
    list_columns(&self->bins->needs, batch, columns);
    tp_unsqueeze(tp_squeezer_mould(self->bins->squeezer, self->held.mould), self->rows,
                 batch->count, columns);
    self->input.name = self->held.input_name;
    batch->has_size = self->held.has_size;
    batch->zoned = self->held.zoned;
    const bool ok = self->visit(self->state, batch, err);
    batch->count = 0;
    return ok;
}

static bool next_piece(reader *self, cursor *from, tp_error *err) {
    size_t place;
    from->head.bytes = 0;
    /* The batch borrows from the block that is replaced. */
    if (from->block.size == 0 && tp_text_take(&from->places, &place, sizeof place) &&
        !(pass_batch(self, err) &&
          tp_spool_read(self->spool, place, &from->space, &from->block, err)))
        return false;
    return from->block.size == 0 ||
           (tp_text_take(&from->block, &from->head, sizeof from->head) &&
            from->head.bytes <= from->block.size) ||
           tp_scratch_fail_damaged(err);
}

/* Goes on until the batch is full or no row starts before `end`, and returns where it stopped. */
static const char *take_rows(reader *self, const char *at, const char *end, size_t row_bytes) {
    tp_batch *batch = self->batch;
    uint32_t count = batch->count;
    for (; count < TP_BATCH_ROWS && at + row_bytes < end; count++) {
        __builtin_prefetch(at + 1024);
        self->rows[count] = at;
        uint32_t size = (uint8_t)at[row_bytes];
        at += row_bytes + 1;
        if (G_UNLIKELY(size == LONG_KEY)) {
            size = (uint16_t)tp_load64(at);
            at += sizeof(uint16_t);
        }
        batch->key[count] = (tp_cell){.data = at, .size = size};
        at += size;
    }
    batch->count = count;
    return at;
}

static bool take_piece(reader *self, cursor *from, tp_error *err) {
    const tp_mould *mould = tp_squeezer_mould(self->bins->squeezer, from->head.mould);
    if (mould == NULL) return tp_scratch_fail_damaged(err);
    if (!is_alike(from->head, self->held) && !pass_batch(self, err)) return false;
    self->held = from->head;
    const char *at = from->block.data, *end = at + from->head.bytes;
    while ((at = take_rows(self, at, end, mould->row_bytes)) <= end &&
           self->batch->count == TP_BATCH_ROWS)
        if (!pass_batch(self, err)) return false;
    if (at != end) return tp_scratch_fail_damaged(err);
    from->block = (tp_text){end, from->block.size - from->head.bytes};
    return next_piece(self, from, err);
}

static cursor *earliest(cursor *cursors, unsigned count) {
    cursor *least = NULL;
    for (cursor *at = cursors; at < cursors + count; at++)
        if (at->head.bytes > 0 && (least == NULL || at->head.number < least->head.number))
            least = at;
    return least;
}

bool tp_row_bins_read(tp_row_bins *bins, size_t bin, tp_row_bin_visit *visit, void *state,
                      tp_error *err) {
    shared_spool *shared = &bins->spools[bin / BINS_A_SPOOL];
    reader self = {bins, shared->spool, visit, state, .batch = tp_batch_create()};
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
    if (++shared->read_bins == BINS_A_SPOOL) {
        g_clear_pointer(&shared->spool, tp_spool_destroy);
        shared->bytes = 0;
    }
    return ok;
}

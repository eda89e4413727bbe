#include "operators/tiers/tiered_rows.h"

#include "operators/tiers/levels.h"
#include "operators/tiers/openings.h"
#include "stream/core/pack.h"
#include "stream/sort/rack.h"
#include "stream/sort/scratch.h"
#include "stream/sort/shelf.h"

enum { MOST_ADDED = 3, RANK_CHARS = 20 };

struct tp_tiered_rows {
    const tp_tiers_plan *plan;
    tp_levels *levels;
    tp_shelf *shelf;         /* The rows lie here as cells, */
    tp_rack *rack;           /* or here as openings. */
    tp_numbering *numbering; /* The levels'. Has a block for each of theirs. */
    GArray *segment_ends;    /* Of size_t: the block that follows each. */
    tp_batch *noted;         /* NULL unless there are openings. */
    tp_endings endings;
    tp_openings_finisher *finish;

    size_t first_block; /* Of the segment being written. */
    const tp_standing *standings;
    char status[2 * TP_PADDING];
};

tp_tiered_rows *tp_tiered_rows_create(const tp_tiers_plan *plan) {
    const size_t memory_bytes = plan->setup.memory_bytes;
    tp_tiered_rows *rows = g_new(tp_tiered_rows, 1);
    tp_levels *levels = tp_levels_create(&plan->cuts, memory_bytes / 2);
    *rows =
        (tp_tiered_rows){.plan = plan,
                         .numbering = tp_levels_numbering(levels),
                         .levels = levels,
                         .shelf = tp_shelf_create(&plan->kept, memory_bytes / 8, plan->setup.lanes),
                         .rack = tp_rack_create(memory_bytes / 8, plan->setup.lanes),
                         .segment_ends = g_array_new(false, false, sizeof(size_t))};
    return rows;
}

void tp_tiered_rows_destroy(tp_tiered_rows *rows) {
    if (rows == NULL) return;
    tp_levels_destroy(rows->levels);
    tp_shelf_destroy(rows->shelf);
    tp_rack_destroy(rows->rack);
    tp_batch_destroy(rows->noted);
    tp_buffer_free(&rows->endings.text);
    g_array_unref(rows->segment_ends);
    g_free(rows);
}

static bool drop_mixed(const tp_tiered_rows *rows, tp_batch *batch, const uint16_t *kept,
                       uint32_t count, tp_output *out, tp_error *err) {
    for (uint32_t row = 0, passed = 0; row < batch->count; row++) {
        if (passed < count && kept[passed] == row) {
            passed++;
            continue;
        }
        tp_levels_explain(rows->levels, batch, row, err);
        if (!rows->plan->setup.live)
            return tp_error_place(err, batch->input->name, batch->partition, batch->place[row]);
        tp_output_reject(out, batch, row, err->message);
    }
    tp_batch_keep(batch, &rows->plan->needs, kept, count);
    return true;
}

static bool note_segment_end(tp_tiered_rows *rows, tp_error *err) {
    size_t blocks = tp_rack_count(rows->rack);
    if (rows->noted == NULL && !tp_shelf_close_block(rows->shelf, &blocks, err)) return false;
    g_array_append_val(rows->segment_ends, blocks);
    return tp_numbering_end_block(rows->numbering, NULL, err);
}

static bool make_room_for_levels(tp_tiered_rows *rows, tp_error *err) {
    return !tp_levels_are_full(rows->levels) ||
           (note_segment_end(rows, err) && tp_levels_end_segment(rows->levels, err));
}

static bool count_levels(tp_tiered_rows *rows, tp_batch *batch, const tp_cell *groups,
                         tp_output *out, tp_error *err) {
    uint16_t kept[TP_BATCH_ROWS];
    const uint32_t count = tp_levels_count(rows->levels, batch, groups, kept);
    return count == batch->count || drop_mixed(rows, batch, kept, count, out, err);
}

static void count_unpriced(const tp_batch *batch, tp_ledger *ledger) {
    int64_t unpriced = 0;
    for (uint32_t row = 0; row < batch->count; row++) unpriced += batch->price[row] == TP_NO_VALUE;
    ledger->used -= unpriced;
    ledger->no_price += unpriced;
}

bool tp_tiered_rows_add(tp_tiered_rows *rows, tp_batch *batch, const tp_cell *groups,
                        tp_output *out, tp_error *err) {
    count_unpriced(batch, out->ledger);
    return make_room_for_levels(rows, err) && count_levels(rows, batch, groups, out, err) &&
           tp_shelf_put(rows->shelf, batch, err) &&
           (tp_shelf_has_open_block(rows->shelf) ||
            tp_numbering_end_block(rows->numbering, out->pool, err));
}

/*   note   note_head | prices | rows packed with their groups as keys */
typedef struct note_head {
    tp_ticket block; /* That has the openings. */
    const tp_input *input;
    int32_t partition;
    uint32_t count;
    bool has_groups, has_currencies;
} note_head;

/* Only a currency can put a row in the wrong, so only then are places of use. */
static tp_needs packed_parts(note_head head) {
    return (tp_needs){.key = head.has_groups ? TP_IF_FOUND : TP_UNUSED,
                      .listed_price = head.has_currencies,
                      .place = head.has_currencies};
}

bool tp_tiered_rows_note(const tp_tiered_rows *rows, unsigned lane, tp_batch *batch,
                         const tp_cell *groups, tp_output *out, tp_error *err) {
    if (batch->count == 0) return true;
    tp_ticket ticket;
    tp_buffer *openings = tp_rack_block(rows->rack, lane, out->notes->size > 0, &ticket, err);
    if (openings == NULL) return false;
    count_unpriced(batch, out->ledger);
    uint32_t currency_sizes = 0;
    for (uint32_t row = 0; row < batch->count; row++) currency_sizes |= batch->currency[row].size;
    const note_head head = {ticket,       batch->input,   batch->partition,
                            batch->count, groups != NULL, currency_sizes != 0};
    const tp_needs parts = packed_parts(head);
    if (groups != NULL) memmove(batch->key, groups, head.count * sizeof *groups);
    tp_buffer_append(out->notes, &head, sizeof head);
    tp_buffer_append(out->notes, batch->price, head.count * sizeof *batch->price);
    if (head.has_groups || head.has_currencies)
        tp_pack_rows(batch, 0, head.count, &parts, out->notes);
    tp_openings_make(rows->plan->carrier, lane, batch, out->sink, openings);
    return true;
}

static bool unpack_note(note_head head, tp_text *notes, tp_batch *batch) {
    const tp_needs parts = packed_parts(head);
    batch->input = head.input;
    batch->partition = head.partition;
    batch->count = 0;
    for (uint32_t row = 0; row < head.count; row++) batch->currency[row] = TP_EMPTY_CELL;
    const bool ok = tp_text_take(notes, batch->price, head.count * sizeof *batch->price) &&
                    (!(head.has_groups || head.has_currencies) ||
                     tp_unpack_rows(notes, head.count, &parts, batch));
    batch->count = head.count;
    return ok;
}

/* A segment can end only where a block does. */
static bool enter_block(tp_tiered_rows *rows, tp_ticket block, tp_pool *pool, tp_error *err) {
    if (tp_rack_is_last(rows->rack, block)) return true;
    if (!tp_numbering_end_block(rows->numbering, pool, err) || !make_room_for_levels(rows, err))
        return false;
    tp_rack_enlist(rows->rack, block);
    return true;
}

bool tp_tiered_rows_take_notes(tp_tiered_rows *rows, tp_text notes, tp_pool *pool, tp_error *err) {
    if (rows->noted == NULL) rows->noted = tp_batch_create();
    tp_batch *batch = rows->noted;
    for (note_head head; tp_text_take(&notes, &head, sizeof head);) {
        if (!unpack_note(head, &notes, batch)) return tp_scratch_fail_damaged(err);
        if (!enter_block(rows, head.block, pool, err) ||
            !count_levels(rows, batch, head.has_groups ? batch->key : NULL, NULL, err))
            return false;
    }
    return true;
}

typedef struct writing {
    const tp_tiered_rows *rows;
    tp_output *out;
    const uint32_t *levels; /* Of the rows to come. */
} writing;

static bool write_batch(void *state, unsigned lane, tp_batch *batch, G_GNUC_UNUSED tp_error *err) {
    writing *to = state;
    const tp_tiers_plan *plan = to->rows->plan;
    const tp_cell status = {.data = to->rows->status, .size = (uint32_t)strlen(to->rows->status)};
    char digits[TP_BATCH_ROWS * RANK_CHARS + TP_DECIMAL_CHARS], *next_digits = digits;
    tp_cell added[TP_BATCH_ROWS * MOST_ADDED], *next = added;
    for (uint32_t row = 0; row < batch->count; row++) {
        const tp_standing standing = tp_standing_of(to->rows->standings, to->levels++);
        const size_t size = standing != 0 ? tp_count_format(standing >> 8, next_digits) : 0;
        *next++ = (tp_cell){.data = next_digits, .size = (uint32_t)size, .kind = TP_CELL_NUMBER};
        *next++ = standing != 0 ? plan->cuts.labels[(uint8_t)standing] : TP_EMPTY_CELL;
        if (plan->setup.live) *next++ = status;
        next_digits += size;
    }
    tp_carrier_write(plan->carrier, lane, batch, added, to->out);
    return true;
}

static bool write_openings(const writing *to, size_t block, unsigned lane, tp_error *err) {
    const tp_tiered_rows *rows = to->rows;
    tp_text openings;
    if (!tp_rack_read(rows->rack, block, lane, &openings, err)) return false;
    rows->finish(openings, to->levels, rows->standings, &rows->endings, to->out->block);
    return true;
}

static bool write_block(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    const tp_tiered_rows *rows = state;
    const size_t block = rows->first_block + part;
    writing to = {.rows = rows, .out = out};
    tp_buffer space = {0};
    const bool ok =
        tp_numbering_read(rows->numbering, block, &space, &to.levels, err) &&
        (rows->noted != NULL ? write_openings(&to, block, lane, err)
                             : tp_shelf_read(rows->shelf, block, lane, write_batch, &to, err));
    tp_buffer_free(&space);
    return ok;
}

static void tidy(void *state) { tp_rack_tidy(((tp_tiered_rows *)state)->rack); }

bool tp_tiered_rows_write(tp_tiered_rows *rows, const char *status, tp_output *out, tp_error *err) {
    const tp_batch *heading = tp_shelf_heading(rows->shelf);
    if (heading == NULL && rows->noted == NULL) return true;
    if (rows->noted != NULL) {
        tp_endings_make(&rows->endings, rows->plan->carrier, &rows->plan->cuts, out->sink);
        const tp_kernel kernel = tp_kernel_in_use();
        rows->finish = TP_KERNEL_PICK(kernel, tp_openings_finish);
    }
    g_strlcpy(rows->status, status, TP_PADDING);
    if (!tp_rack_close(rows->rack, err) || !note_segment_end(rows, err) ||
        !tp_levels_rank(rows->levels, out->pool, err) ||
        (heading != NULL && !tp_carrier_offer(rows->plan->carrier, heading, out, err)))
        return false;
    for (guint i = 0; i < rows->segment_ends->len; i++) {
        const size_t end = g_array_index(rows->segment_ends, size_t, i);
        if (!tp_levels_next_segment(rows->levels, &rows->standings, err) ||
            !tp_output_parts_tidily(out, end - rows->first_block, write_block, tidy, rows, err))
            return false;
        rows->first_block = end;
    }
    return true;
}

#include "tests/fuzz/support/transcript.h"

#include <xxhash.h>

#include "stream/decode/numbers.h"
#include "stream/decode/reader.h"

static void note_number(tp_buffer *out, int64_t number) {
    out->size += tp_count_format((uint64_t)number, tp_buffer_reserve(out, TP_DECIMAL_CHARS));
    tp_buffer_append(out, " ", 1);
}

static void note_text(tp_buffer *out, tp_text text) {
    note_number(out, (int64_t)text.size);
    tp_buffer_append(out, text.data, text.size);
    tp_buffer_append(out, "|", 1);
}

static void note_decimal(tp_buffer *out, tp_decimal value) {
    g_assert_true(value != TP_BAD_VALUE);
    note_number(out, (int64_t)(value >> 64));
    note_number(out, (int64_t)value);
}

/* GLib's check ends at a NUL, which is valid. */
static void check_utf8(tp_text text) {
    while (text.size > 0) {
        const tp_text part = fuzz_take_until(&text, '\0');
        g_assert_true(g_utf8_validate_len(part.data, part.size, NULL));
    }
}

static void note_cell(tp_buffer *out, tp_cell cell) {
    g_assert_true(cell.data != NULL && cell.kind <= TP_CELL_JSON);
    (void)((const volatile char *)cell.data)[cell.size + TP_PADDING - 1];
    check_utf8(tp_cell_text(cell));
    note_number(out, cell.kind);
    note_text(out, tp_cell_text(cell));
}

static void note_cells(tp_buffer *out, const tp_batch *batch, uint32_t row) {
    const uint32_t from = batch->row_start[row], until = batch->row_start[row + 1];
    g_assert_true(batch->sparse || until - from == batch->columns->count);
    for (uint32_t i = from; i < until; i++) {
        g_assert_cmpuint(batch->cells[i].column, <, batch->columns->count);
        const tp_text name = batch->columns->names[batch->cells[i].column];
        check_utf8(name);
        note_text(out, name);
        note_cell(out, batch->cells[i]);
    }
}

static void note_row(fuzz_account *account, const tp_batch *batch, uint32_t row,
                     const tp_needs *needs) {
    tp_buffer *out = &account->rows;
    g_assert_cmpint(batch->place[row], >=, account->row_place);
    note_number(out, account->row_place = batch->place[row]);
    if (needs->key) {
        g_assert_cmpuint(batch->key[row].size, <=, TP_MAX_KEY_BYTES);
        g_assert_true(needs->key != TP_REQUIRED || batch->key[row].size > 0);
        note_cell(out, batch->key[row]);
    }
    g_assert_true(needs->time != TP_REQUIRED || batch->time[row] != TP_NO_TIME);
    if (needs->time) note_number(out, batch->time[row]);
    if (needs->price) note_decimal(out, batch->price[row]);
    if (needs->sides) note_decimal(out, batch->high[row]);
    if (needs->sides) note_decimal(out, batch->low[row]);
    if (needs->size) note_decimal(out, batch->size[row]);
    if (needs->tags) note_cell(out, batch->tags[row]);
    if (needs->id) note_cell(out, batch->id[row]);
    if (needs->listed_price) note_cell(out, batch->currency[row]);
    if (needs->cells) note_cells(out, batch, row);
    if (needs->cells && !batch->sparse && batch->columns->count > 0)
        account->header_like +=
            tp_name_resembles(tp_text_trim(tp_cell_text(batch->cells[batch->row_start[row]])),
                              batch->columns->names[0]);
    /* The numbers depend on the cuts, but not the way that they run. */
    if (needs->order && account->row_count > 0)
        note_number(out, batch->order[row] > account->order);
    if (needs->order) account->order = batch->order[row];
    tp_buffer_append(out, "\n", 1);
    account->row_count++;
}

static void note_reject(void *state, const tp_reject *reject) {
    fuzz_account *account = state;
    fuzz_check_message(reject->reason);
    g_assert_cmpint(reject->place, >=, account->reject_place);
    note_number(&account->rejects, account->reject_place = reject->place);
    note_text(&account->rejects, tp_text_of(reject->reason));
    note_text(&account->rejects, reject->record);
    account->reject_count++;
}

static void note_view(tp_decoder *decoder, const tp_plan *plan, size_t view,
                      fuzz_account *account) {
    static tp_batch *batch;
    if (batch == NULL) batch = tp_batch_create();
    const tp_needs *needs = &plan->views[view].view.needs;
    const tp_rejecter rejecter = {note_reject, account};
    while (tp_decoder_next(decoder, view, batch, &account->ledger, &rejecter))
        for (uint32_t row = 0; row < batch->count; row++) note_row(account, batch, row, needs);
    g_assert_cmpint(account->ledger.used, ==, account->row_count);
    g_assert_cmpint(account->ledger.rejected, ==, account->reject_count);
    int64_t times[TP_RECENT_TIMES];
    if (plan->live && needs->time) tp_decoder_recent_times(decoder, view, times);
}

static void take_message(tp_text *text, int64_t offset, tp_chunk *chunk) {
    tp_text value = fuzz_take_until(text, FUZZ_MESSAGE_END);
    if (memchr(value.data, FUZZ_KEY_END, value.size) != NULL) {
        const tp_text key = fuzz_take_until(&value, FUZZ_KEY_END);
        tp_buffer_append(&chunk->keys, key.data, key.size);
    }
    tp_buffer_append(&chunk->text, value.data, value.size);
    tp_buffer_append(&chunk->text, "\n", 1);
    const tp_message message = {(uint32_t)chunk->text.size, (uint32_t)chunk->keys.size, offset,
                                .timestamp_ms = 1709600000000 + offset};
    tp_buffer_append(&chunk->messages, &message, sizeof message);
}

/* Each chunk has buffers of its own, so that ASan sees what is kept of an earlier one. */
static tp_chunk take_chunk(const tp_input *input, tp_text *text, size_t size, int64_t *offset) {
    tp_chunk chunk = {.input = input,
                      .partition = input->is_topic ? 0 : -1,
                      .arrival_unix_ns = 1709600000 * TP_SECOND};
    tp_buffer_reserve(&chunk.keys, 0);
    if (input->is_topic) {
        do take_message(text, (*offset)++, &chunk);
        while (text->size > 0 && chunk.text.size < size);
        return chunk;
    }
    size = MIN(size, text->size);
    tp_text_take(text, tp_buffer_reserve(&chunk.text, size), size);
    chunk.text.size = size;
    return chunk;
}

void fuzz_decode(tp_reader *reader, tp_text text, fuzz_cuts cuts, fuzz_transcript *transcript) {
    tp_decoder *decoder = tp_decoder_create(reader->plan);
    uint64_t luck = XXH3_64bits(text.data, text.size);
    int64_t offset = 0;
    do {
        luck = XXH3_64bits(&luck, sizeof luck);
        const size_t size = cuts.least + luck % (cuts.most - cuts.least + 1);
        tp_chunk chunk = take_chunk(reader->input, &text, size, &offset);
        chunk.last = text.size == 0 && !cuts.goes_on;
        transcript->failed = !tp_decoder_frame(decoder, reader, tp_reader_take_turn(reader), &chunk,
                                               &transcript->err);
        for (size_t view = 0; !transcript->failed && view < reader->plan->view_count; view++)
            note_view(decoder, reader->plan, view, &transcript->views[view]);
        tp_buffer_free(&chunk.text);
        tp_buffer_free(&chunk.messages);
        tp_buffer_free(&chunk.keys);
    } while (text.size > 0 && !transcript->failed);
    if (transcript->failed) fuzz_check_message(transcript->err.message);
    tp_decoder_destroy(decoder);
}

void fuzz_transcript_free(fuzz_transcript *transcript) {
    for (size_t view = 0; view < G_N_ELEMENTS(transcript->views); view++) {
        tp_buffer_free(&transcript->views[view].rows);
        tp_buffer_free(&transcript->views[view].rejects);
    }
}

/* A header that is repeated in another spelling is passed over only where it would be a bad row. */
void fuzz_transcript_check_views(const fuzz_transcript *transcript) {
    const int64_t all = tp_ledger_rows(&transcript->views[0].ledger);
    const int64_t seen = tp_ledger_rows(&transcript->views[1].ledger);
    g_assert_cmpint(seen, <=, all);
    g_assert_cmpint(seen, >=, all - transcript->views[0].header_like);
}

void fuzz_transcript_expect(const fuzz_transcript *expected, fuzz_transcript *found,
                            const char *what) {
    fuzz_expect_same(tp_text_of(expected->failed ? expected->err.message : ""),
                     tp_text_of(found->failed ? found->err.message : ""), what);
    for (size_t view = 0; view < G_N_ELEMENTS(found->views); view++) {
        const fuzz_account *a = &expected->views[view], *b = &found->views[view];
        fuzz_expect_same(tp_buffer_text(&a->rows), tp_buffer_text(&b->rows), what);
        fuzz_expect_same(tp_buffer_text(&a->rejects), tp_buffer_text(&b->rejects), what);
        fuzz_expect_same((tp_text){(const char *)&a->ledger, sizeof a->ledger},
                         (tp_text){(const char *)&b->ledger, sizeof b->ledger}, what);
    }
    fuzz_transcript_free(found);
}

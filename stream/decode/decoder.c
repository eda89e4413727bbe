/* A chunk is framed before its turn comes, from a guess at where its first record starts. In its
 * turn, the text before the guess is joined to the record that the last chunk cut. If that ends
 * exactly at the guess, the guess was right; else all is framed again. */
#include <inttypes.h>

#include "stream/decode/chunks.h"
#include "stream/decode/convert.h"
#include "stream/decode/learning/lesson.h"

enum { SMALL_CHUNK_BYTES = 256, KEPT_OF_LONG_RECORD_BYTES = 4096 };
enum { JOINT, BODY };

typedef struct view_state {
    tp_cursor cursor;
    bool started, yielded;
} view_state;

struct tp_decoder {
    tp_page page;
    tp_binding **bindings; /* References, or NULL while the page has no records. */
    view_state *views;
    tp_columns wanted;
    tp_buffer joined;
    bool is_first; /* The page is the first that its input's columns are known for. */
};

tp_decoder *tp_decoder_create(tp_plan *plan) {
    tp_decoder *decoder = g_new0(tp_decoder, 1);
    decoder->page.plan = plan;
    decoder->page.fields.whole = plan->whole_fields;
    decoder->bindings = g_new0(tp_binding *, plan->view_count);
    decoder->views = g_new0(view_state, plan->view_count);
    return decoder;
}

static void drop_records(tp_decoder *decoder) {
    for (size_t i = 0; i < decoder->page.plan->view_count; i++) {
        g_clear_pointer(&decoder->bindings[i], tp_binding_release);
        decoder->views[i] = (view_state){0};
    }
    for (int i = 0; i < TP_PAGE_FRAMES; i++) tp_frame_start(&decoder->page.frames[i], NULL, false);
}

void tp_decoder_destroy(tp_decoder *decoder) {
    if (decoder == NULL) return;
    drop_records(decoder);
    for (int i = 0; i < TP_PAGE_FRAMES; i++) tp_frame_free(&decoder->page.frames[i]);
    tp_table_release(decoder->page.table);
    tp_json_fields_free(&decoder->page.fields);
    tp_arena_free(&decoder->page.arena);
    tp_buffer_free(&decoder->joined);
    g_free(decoder->bindings);
    g_free(decoder->views);
    g_free(decoder);
}

static void adopt_layout(tp_decoder *decoder, const tp_reader *reader) {
    if (reader->wanted != NULL)
        decoder->wanted =
            (tp_columns){.names = (tp_text *)reader->wanted->data, .count = reader->wanted->len};
    tp_page_use_table(&decoder->page, reader->table,
                      reader->wanted != NULL ? &decoder->wanted : NULL);
    for (size_t i = 0; i < reader->plan->view_count; i++)
        decoder->bindings[i] = g_atomic_rc_box_acquire(reader->bindings[i]);
}

/* The chunk's text from `start` on, framed as if a record began there. */
typedef struct guess {
    bool made;
    size_t start;
    tp_json_place before, after;
} guess;

static guess frame_ahead(tp_decoder *decoder, const tp_reader *reader, tp_chunk *chunk) {
    guess g = {.before = reader->usual_place};
    if (!chunk->input->is_topic) {
        if (chunk->text.size < SMALL_CHUNK_BYTES) return g;
        g.start = tp_guess_record_start(reader->table, tp_buffer_text(&chunk->text),
                                        reader->record_start, &g.before);
    }
    g.made = g.start < chunk->text.size || chunk->input->is_topic;
    g.after = g.before;
    if (g.made)
        tp_page_frame(&decoder->page, &decoder->page.frames[BODY], chunk->text.data + g.start,
                      chunk->text.size - g.start, &g.after, chunk->last);
    return g;
}

/* Gives a frame its place in the input, and moves the reader past what it consumed. */
static void account_for(tp_reader *reader, tp_frame *frame) {
    frame->offset = reader->offset;
    frame->first_line = reader->lines + 1;
    reader->offset += frame->consumed;
    reader->lines += frame->lines;
}

static bool confirm(tp_decoder *decoder, tp_reader *reader, const tp_chunk *chunk, const guess *g) {
    tp_frame *joint = &decoder->page.frames[JOINT];
    tp_json_place place = reader->place;
    decoder->joined.size = 0;
    tp_buffer_append(&decoder->joined, reader->carry.data, reader->carry.size);
    tp_buffer_append(&decoder->joined, chunk->text.data, g->start);
    tp_page_frame(&decoder->page, joint, decoder->joined.data, decoder->joined.size, &place, false);
    if (joint->consumed < decoder->joined.size || memcmp(&place, &g->before, sizeof place) != 0) {
        tp_frame_start(joint, NULL, joint->json);
        return false;
    }
    account_for(reader, joint);
    reader->place = g->after;
    return true;
}

/* Live input rejects the start of such a record and passes over the rest of its line. */
static bool refuse_long_record(tp_decoder *decoder, tp_reader *reader, tp_frame *frame, size_t size,
                               tp_error *err) {
    if (!reader->plan->live || decoder->bindings[0] == NULL)
        return tp_fail(err, "%s:%" PRId64 ": the record goes past the limit of 16 MiB%s: %s",
                       reader->input->name, reader->lines + 1,
                       frame->json ? " (if its rows lie deeper, see --records)" : "",
                       tp_quote((tp_text){frame->text + frame->consumed, size}).text);
    reader->lines += tp_count_byte((tp_text){frame->text + frame->consumed, size},
                                   decoder->page.table->dialect.newline);
    reader->offset += size;
    reader->skipping = true;
    reader->place = (tp_json_place){0};
    tp_frame_refuse(frame, frame->consumed + KEPT_OF_LONG_RECORD_BYTES, TP_FLAW_TOO_LONG);
    return true;
}

/* Whether a record of whole lines has gone on with rows, and not with the text of a cell. */
static bool ends_in_rows(const tp_table *table, tp_text lines) {
    enum { ROWS_THAT_SHOW_IT = 2 };
    for (int row = 0; row < ROWS_THAT_SHOW_IT; row++) {
        const char *before = memrchr(lines.data, table->dialect.newline, lines.size - 1);
        if (before == NULL) return false;
        const tp_text line = {before + 1, (size_t)(lines.data + lines.size - before) - 1};
        const size_t width = (size_t)tp_count_byte(line, table->dialect.delimiter) + 1;
        if (width == 1 || width != table->full_width) return false;
        lines.size -= line.size;
    }
    return true;
}

/* A quote that is never closed must not hold up a live input, which has no end to show it. */
static void give_up_open_quote(tp_decoder *decoder, tp_reader *reader, tp_chunk *chunk,
                               const char *end) {
    tp_page *page = &decoder->page;
    tp_frame *body = &page->frames[BODY];
    if (!reader->plan->live || decoder->bindings[0] == NULL || page->table->json) return;
    const char *rest = body->text + body->consumed;
    const char *last = memrchr(rest, page->table->dialect.newline, (size_t)(end - rest));
    if (last == NULL || !(tp_dialect_doubts_quotes(page->table->dialect) ||
                          ends_in_rows(page->table, (tp_text){rest, (size_t)(last + 1 - rest)})))
        return;
    if (!chunk->gives_up_quote && end - rest < 4 * TP_CHUNK_BYTES)
        chunk->open_quote = reader->offset + body->consumed + 1;
    else
        tp_page_frame(page, body, body->text, (size_t)(last + 1 - body->text), &reader->place,
                      true);
}

static bool carry_rest(tp_decoder *decoder, tp_reader *reader, tp_chunk *chunk, const char *end,
                       tp_error *err) {
    tp_frame *body = &decoder->page.frames[BODY];
    give_up_open_quote(decoder, reader, chunk, end);
    account_for(reader, body);
    const char *rest = body->text + body->consumed;
    const size_t size = (size_t)(end - rest);
    reader->carry.size = 0;
    if (size > TP_MAX_RECORD_BYTES) return refuse_long_record(decoder, reader, body, size, err);
    if (rest == decoder->joined.data)
        tp_buffer_swap(&reader->carry, &decoder->joined);
    else
        tp_buffer_append(&reader->carry, rest, size);
    /* Framing a long record anew for every chunk would take quadratic time. */
    reader->wait_for_bytes = reader->plan->live ? 0 : MIN(2 * size, TP_MAX_RECORD_BYTES + 1);
    return true;
}

static size_t skip_long_line(tp_reader *reader, const tp_chunk *chunk) {
    if (!reader->skipping) return 0;
    const char newline = reader->table != NULL ? reader->table->dialect.newline : '\n';
    const char *end = memchr(chunk->text.data, newline, chunk->text.size);
    const size_t skipped = end != NULL ? (size_t)(end - chunk->text.data) + 1 : chunk->text.size;
    reader->skipping = end == NULL;
    reader->lines += end != NULL;
    reader->offset += skipped;
    return skipped;
}

static bool take_turn(tp_decoder *decoder, tp_reader *reader, tp_chunk *chunk, const guess *g,
                      tp_error *err) {
    tp_page *page = &decoder->page;
    char *text = chunk->text.data, *end = text + chunk->text.size;
    if (g->made && chunk->input->is_topic) return true;
    if (g->made && !reader->skipping && confirm(decoder, reader, chunk, g))
        return carry_rest(decoder, reader, chunk, end, err);

    tp_frame_start(&page->frames[BODY], NULL, false);
    text += skip_long_line(reader, chunk);
    if (reader->carry.size > 0) {
        tp_buffer_append(&reader->carry, text, (size_t)(end - text));
        if (reader->carry.size < reader->wait_for_bytes && !chunk->last) return true;
        tp_buffer_swap(&reader->carry, &decoder->joined);
        text = decoder->joined.data;
        end = text + decoder->joined.size;
    }
    if (atomic_load(&reader->settled)) {
        if (decoder->bindings[0] == NULL) adopt_layout(decoder, reader);
        tp_page_frame(page, &page->frames[BODY], text, (size_t)(end - text), &reader->place,
                      chunk->last);
    } else {
        decoder->is_first = reader->bindings[0] == NULL;
        if (!tp_reader_learn(reader, page, text, (size_t)(end - text), decoder->bindings, err))
            return false;
    }
    return chunk->input->is_topic || carry_rest(decoder, reader, chunk, end, err);
}

/* A checkpointed input may go on after its last chunk, where that line end was not its own. */
static void take_back_line_end(tp_reader *reader) {
    reader->lines -= reader->table != NULL && reader->lines > 0;
    reader->carry.size = 0;
}

bool tp_decoder_frame(tp_decoder *decoder, tp_reader *reader, uint64_t turn, tp_chunk *chunk,
                      tp_error *err) {
    drop_records(decoder);
    tp_arena_reset(&decoder->page.arena);
    decoder->page.chunk = chunk;
    decoder->is_first = false;
    /* Ends the last line, whichever line ends the input has; a blank one does no harm. */
    const bool ended_here = chunk->last && !chunk->input->is_topic;
    tp_buffer_append(&chunk->text, "\r\n", ended_here ? 2 : 0);
    tp_chunk_blank_prefixes(chunk);
    guess g = {0};
    if (atomic_load(&reader->settled)) {
        adopt_layout(decoder, reader);
        g = frame_ahead(decoder, reader, chunk);
    }
    tp_turns_await(&reader->turns, turn);
    const bool ok = reader->failed || take_turn(decoder, reader, chunk, &g, err);
    reader->failed |= !ok;
    if (ended_here) take_back_line_end(reader);
    if (reader->failed) drop_records(decoder);
    tp_turns_pass(&reader->turns);
    return ok;
}

static int64_t count_empty_messages(const tp_chunk *chunk) {
    if (chunk->plain_messages) return 0;
    int64_t count = 0;
    uint32_t begin = 0;
    for (size_t i = 0; i < tp_chunk_message_count(chunk); begin = tp_chunk_messages(chunk)[i++].end)
        count += tp_chunk_messages(chunk)[i].end - begin <= 1;
    return count;
}

bool tp_decoder_next(tp_decoder *decoder, size_t view, tp_batch *batch, tp_ledger *ledger,
                     const tp_rejecter *rejecter) {
    tp_page *page = &decoder->page;
    view_state *state = &decoder->views[view];
    if (!state->started) ledger->filtered += count_empty_messages(page->chunk);
    state->started = true;
    const tp_conversion conversion = {page, &page->plan->views[view], decoder->bindings[view],
                                      ledger, rejecter};
    if (conversion.binding == NULL) return false;
    const bool cells = conversion.view->view.needs.cells;
    tp_selection selection;
    while (tp_page_select(page, &state->cursor, cells && conversion.view->select_count == 0,
                          &selection)) {
        tp_convert(&conversion, &selection, batch);
        state->yielded |= batch->count > 0;
        if (batch->count > 0) return true;
    }
    if (!decoder->is_first || state->yielded || !cells || conversion.binding->sparse ||
        conversion.binding->problem != NULL)
        return false;
    selection = (tp_selection){.frame = &page->frames[BODY]};
    tp_convert(&conversion, &selection, batch);
    state->yielded = true;
    return true;
}

size_t tp_decoder_recent_times(tp_decoder *decoder, size_t view, int64_t *times) {
    /* Some of the last rows may have no time. */
    enum { LOOKED_AT = 4 * TP_RECENT_TIMES };
    tp_page *page = &decoder->page;
    const tp_binding *binding = decoder->bindings[view];
    if (binding == NULL || binding->problem != NULL || !binding->lessons.spelled) return 0;
    const uint32_t in_body = page->frames[BODY].count, in_joint = page->frames[JOINT].count;
    tp_cursor cursor = in_body >= LOOKED_AT
                           ? (tp_cursor){BODY, in_body - LOOKED_AT}
                           : (tp_cursor){JOINT, in_joint - MIN(in_joint, LOOKED_AT - in_body)};
    int64_t found[LOOKED_AT], some[LOOKED_AT];
    size_t count = 0;
    for (tp_selection selection; tp_page_select(page, &cursor, false, &selection);) {
        tp_convert_times(page, binding, &selection, some);
        for (uint32_t i = 0; i < selection.count; i++)
            if (some[i] != TP_NO_TIME && (!selection.flawed || selection.flaws[i] == TP_SOUND))
                found[count++] = some[i];
    }
    const size_t kept = MIN(count, TP_RECENT_TIMES);
    memcpy(times, found + count - kept, kept * sizeof *times);
    return kept;
}

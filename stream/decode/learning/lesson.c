#include "stream/decode/learning/lesson.h"

#include "stream/decode/chunks.h"
#include "stream/decode/learning/heritage.h"
#include "stream/decode/learning/sample.h"

/* How much finite input is held back in the hope of a full sample. */
enum { MOST_HELD_BYTES = 4 << 20 };

typedef struct lesson {
    tp_reader *reader;
    tp_page *page;
    tp_frame *frame;
    char *text;
    size_t size;
    bool all_there;
    tp_binding **bindings;
} lesson;

static void skip(lesson *l, size_t size, char newline) {
    l->reader->lines += tp_count_byte((tp_text){l->text, size}, newline);
    l->reader->offset += size;
    l->text += size;
    l->size -= size;
}

/* A topic's header is the first message of just one of its partitions. */
static tp_table *table_from_openings(const lesson *l) {
    const tp_input *input = l->reader->input;
    tp_table *table = NULL;
    tp_buffer text = {0};
    for (size_t i = 0; i < input->opening_count && table == NULL; i++) {
        text.size = 0;
        tp_buffer_append(&text, input->openings[i].data, input->openings[i].size);
        tp_buffer_append(&text, "\n", 1);
        uint32_t skipped;
        tp_error ignored;
        tp_table_learn(l->reader->plan, (tp_opening){input, tp_buffer_text(&text), false}, &table,
                       &skipped, &ignored);
        if (skipped == 0) g_clear_pointer(&table, tp_table_release);
    }
    tp_buffer_free(&text);
    return table;
}

static tp_lesson learn_table(const lesson *l, tp_table **table, uint32_t *skipped, tp_error *err) {
    const tp_input *input = l->reader->input;
    tp_opening opening = {input, {l->text, l->size}, l->all_there};
    if (!input->is_topic) return tp_table_learn(l->reader->plan, opening, table, skipped, err);
    /* Its header stays where it is, and is passed over as a repeated one. */
    opening.text = tp_chunk_readable_text(l->page->chunk);
    const tp_lesson outcome = tp_table_learn(l->reader->plan, opening, table, skipped, err);
    tp_table *headed = *table != NULL && (*table)->json ? NULL : table_from_openings(l);
    *skipped = 0;
    if (headed != NULL) {
        tp_table_release(*table);
        *table = headed;
        return TP_LEARNED;
    }
    if (outcome != TP_NEEDS_MORE) return outcome;
    tp_fail(err, "%s: no message is JSON or delimited text, as Avro and Protobuf are not",
            input->name);
    return TP_UNFIT;
}

/* Live input stops only for what shows that the job is wrongly set up. A topic or a stream of JSON
 * may well begin with messages of another kind, and any input with one stray line. */
static bool may_go_on(const lesson *l, tp_lesson outcome, const tp_table *table, size_t view) {
    const tp_plan *plan = l->reader->plan;
    const bool unsure = table == NULL || table->json || table->columns.count == 1 ||
                        l->reader->input->is_topic ||
                        (table->columns.numbered && l->frame->count == 1 && l->reader->lines == 0);
    if (plan->live && plan->views[view].was_bound) return true;
    return outcome == TP_UNFIT &&
           (plan->live ? unsure : l->reader->input->is_topic && table == NULL);
}

static void release_bindings(const lesson *l) {
    for (size_t i = 0; i < l->reader->plan->view_count; i++)
        g_clear_pointer(&l->bindings[i], tp_binding_release);
}

/* Makes each line a bad row, and leaves the next chunk to start afresh. */
static void reject_lines(lesson *l, const tp_error *problem) {
    tp_plan *plan = l->reader->plan;
    tp_table *table = tp_table_create(false, (tp_dialect){.delimiter = '\n', .newline = '\n'});
    const tp_text name = tp_text_of("line");
    table->columns = tp_columns_copy(&table->arena, &name, 1);
    tp_page_use_table(l->page, table, NULL);
    tp_page_frame(l->page, l->frame, l->text, l->size, &(tp_json_place){0}, true);
    release_bindings(l);
    for (size_t i = 0; i < plan->view_count; i++) {
        l->bindings[i] = tp_bind(plan, i, l->reader->input, table, &(tp_lessons){0});
        g_free(g_steal_pointer(&l->bindings[i]->problem));
        tp_binding_refuse(l->bindings[i], problem);
        l->bindings[i]->unfiltered = true;
        l->bindings[i]->wants_nothing = false;
        if (l->frame->consumed > l->frame->count)
            tp_plan_note(plan, &plan->views[i].unbound, problem);
    }
    tp_table_release(table);
}

/* Returns TP_UNCLEAR to stop the run, and TP_UNFIT if no view can use the table. */
static tp_lesson learn_bindings(const lesson *l, bool may_wait, tp_error *err) {
    tp_reader *reader = l->reader;
    tp_plan *plan = reader->plan;
    size_t unfit = 0;
    for (size_t i = 0; i < plan->view_count; i++) {
        if (tp_binding_is_final(reader->bindings[i], plan, l->page->table)) {
            l->bindings[i] = g_atomic_rc_box_acquire(reader->bindings[i]);
            continue;
        }
        const tp_lesson outcome =
            tp_binding_learn(l->page, i, reader->bindings[i], may_wait, &l->bindings[i]);
        if (outcome == TP_NEEDS_MORE) return outcome;
        if (outcome == TP_LEARNED) continue;
        *err = *l->bindings[i]->problem;
        if (!may_go_on(l, outcome, l->page->table, i)) return TP_UNCLEAR;
        tp_plan_note(plan, &plan->views[i].unbound, err);
        unfit += outcome == TP_UNFIT;
    }
    return unfit == plan->view_count ? TP_UNFIT : TP_LEARNED;
}

/* Up to the first colon, which is as much as records are likely to share. */
static void note_record_start(tp_reader *reader, const tp_frame *frame) {
    if (!frame->json || frame->count == 0) return;
    const tp_text record = tp_frame_record(frame, frame->count - 1);
    size_t size = MIN(record.size, 1);
    while (record.data[0] == '{' && size < MIN(record.size, sizeof reader->record_start - 1) &&
           record.data[size - 1] != ':')
        size++;
    memcpy(reader->record_start, record.data, size);
    reader->record_start[size] = '\0';
    reader->usual_place = reader->place;
}

static void keep_bindings(const lesson *l) {
    tp_reader *reader = l->reader;
    for (size_t i = 0; i < reader->plan->view_count; i++) {
        tp_binding_release(reader->bindings[i]);
        reader->bindings[i] = g_atomic_rc_box_acquire(l->bindings[i]);
        if (l->bindings[i]->problem == NULL && l->bindings[i]->lessons.spelled)
            tp_flag_raise(&reader->plan->views[i].was_bound);
    }
    note_record_start(reader, l->frame);
    tp_reader_try_to_settle(reader);
}

static bool learn_with(lesson *l, tp_table *table, uint32_t skipped, tp_error *err) {
    tp_reader *reader = l->reader;
    const bool is_new = reader->table == NULL;
    tp_json_place place = reader->place;
    tp_page_use_table(l->page, table, NULL);
    tp_page_frame(l->page, l->frame, l->text + skipped, l->size - skipped, &place,
                  l->page->chunk->last);
    l->frame->first_line =
        reader->lines + tp_count_byte((tp_text){l->text, skipped}, table->dialect.newline) + 1;
    const tp_lesson outcome =
        learn_bindings(l, !reader->plan->live && !l->all_there && l->size < MOST_HELD_BYTES, err);
    if (outcome == TP_UNCLEAR) return false;
    if (outcome == TP_UNFIT && is_new && !table->json) {
        reject_lines(l, err);
        return true;
    }
    if (is_new) {
        reader->table = g_atomic_rc_box_acquire(table);
        tp_table_bequeath(reader->plan, reader->input, table);
    }
    skip(l, skipped, table->dialect.newline);
    if (outcome == TP_NEEDS_MORE) {
        release_bindings(l);
        tp_frame_start(l->frame, l->text, table->json);
        return true;
    }
    reader->place = place;
    keep_bindings(l);
    return true;
}

bool tp_reader_learn(tp_reader *reader, tp_page *page, char *text, size_t size,
                     tp_binding **bindings, tp_error *err) {
    lesson l = {reader,  page, &page->frames[TP_PAGE_FRAMES - 1],
                text,    size, page->chunk->last || reader->input->is_topic,
                bindings};
    if (reader->table != NULL) return learn_with(&l, reader->table, 0, err);

    if (!reader->input->is_topic && size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
        skip(&l, 3, '\n');
    tp_table *table;
    uint32_t skipped;
    const tp_lesson outcome = learn_table(&l, &table, &skipped, err);
    if (outcome == TP_LEARNED) tp_table_inherit(reader->plan, reader->input, &table);
    bool ok = true;
    if (outcome == TP_LEARNED)
        ok = learn_with(&l, table, skipped, err);
    else if (outcome == TP_NEEDS_MORE)
        tp_frame_start(l.frame, l.text, false);
    else if ((ok = may_go_on(&l, outcome, NULL, 0) &&
                   (reader->input->is_topic || reader->plan->views[0].was_bound)))
        reject_lines(&l, err);
    tp_table_release(table);
    return ok;
}

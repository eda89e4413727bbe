#include "stream/engine/rejects.h"

#include "stream/engine/json.h"

struct tp_rejects {
    tp_sink *sink;
    bool by_default, brief, names_operators;
    bool begun, muted;
    tp_buffer block;
};

tp_rejects *tp_rejects_create(const tp_run *run) {
    tp_rejects *rejects = g_new(tp_rejects, 1);
    *rejects = (tp_rejects){.sink = run->rejects,
                            .by_default = run->rejects_by_default,
                            .brief = run->rejects_brief,
                            .names_operators = run->task_count > 1};
    return rejects;
}

void tp_rejects_destroy(tp_rejects *rejects) {
    if (rejects == NULL) return;
    tp_buffer_free(&rejects->block);
    g_free(rejects);
}

static bool begin(tp_rejects *rejects, tp_error *err) {
    if (rejects->begun) return true;
    const tp_text name = tp_text_of("reject");
    const tp_columns columns = {.names = &name, .count = 1};
    rejects->begun = rejects->sink->type->begin(rejects->sink, &columns, false, err);
    return rejects->begun;
}

bool tp_rejects_start(tp_rejects *rejects, tp_error *err) {
    return rejects->sink == NULL || rejects->by_default || begin(rejects, err);
}

tp_reject_log tp_rejects_log(const tp_rejects *rejects, const tp_task *task) {
    return (tp_reject_log){.task = task, .first_only = rejects->sink == NULL};
}

static void add_record(cJSON *json, const GString *record) {
    if (g_utf8_validate_len(record->str, record->len, NULL)) {
        cJSON_AddStringToObject(json, "record", record->str);
        return;
    }
    char *encoded = g_base64_encode((const guchar *)record->str, record->len);
    cJSON_AddStringToObject(json, "record_base64", encoded);
    g_free(encoded);
}

static cJSON *describe(const tp_rejects *rejects, const tp_bad_row *row) {
    cJSON *json = cJSON_CreateObject();
    tp_json_add_text(json, "source", tp_text_of(row->source));
    if (row->partition >= 0) tp_json_add_integer(json, "partition", row->partition);
    tp_json_add_integer(json, row->partition >= 0 ? "offset" : "line", row->place);
    tp_json_add_text(json, "reason", tp_text_of(row->reason));
    if (!rejects->brief || !row->has_place) add_record(json, row->record);
    return json;
}

static void format_line(tp_rejects *rejects, cJSON *json) {
    GString *line = tp_json_finish(json);
    const size_t size = line->len;
    g_string_append_len(line, tp_padded_nothing, TP_PADDING);
    const tp_cell cell = {.data = line->str, .size = (uint32_t)size};
    const tp_row row = {.cells = &cell, .count = 1, .key = TP_EMPTY_CELL, .day = TP_NO_DAY};
    rejects->sink->type->format(rejects->sink, &row, &rejects->block);
    g_string_free(line, true);
}

/* `next` is how far each log has been written; NULL stands for the start. */
static const tp_bad_row *earliest(const tp_reject_log *logs, size_t count, const size_t *next) {
    const tp_bad_row *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const tp_bad_row *row = tp_reject_log_row(&logs[i], next != NULL ? next[i] : 0);
        if (row != NULL && (first == NULL || row->place < first->place)) first = row;
    }
    return first;
}

static bool write_merged(tp_rejects *rejects, const tp_reject_log *logs, size_t count,
                         tp_error *err) {
    size_t *next = g_new0(size_t, count);
    for (const tp_bad_row *row; (row = earliest(logs, count, next)) != NULL;) {
        cJSON *json = describe(rejects, row);
        cJSON *names = rejects->names_operators ? cJSON_AddArrayToObject(json, "operators") : NULL;
        for (size_t i = 0; i < count; i++) {
            const tp_bad_row *other = tp_reject_log_row(&logs[i], next[i]);
            if (other == NULL || other->place != row->place) continue;
            if (!g_string_equal(other->record, row->record)) continue;
            next[i]++;
            if (names != NULL) cJSON_AddItemToArray(names, cJSON_CreateString(logs[i].task->name));
        }
        format_line(rejects, json);
    }
    g_free(next);
    tp_output out = {.sink = rejects->sink, .block = &rejects->block};
    return tp_output_write(&out, err);
}

static bool stop_at(const tp_bad_row *row, tp_error *err) {
    tp_error cause;
    tp_bad_row_fail(row, &cause);
    return tp_fail(err, "%s (--rejects FILE keeps bad rows and goes on)", cause.message);
}

bool tp_rejects_take(tp_rejects *rejects, tp_reject_log *logs, size_t count, tp_error *err) {
    const tp_bad_row *first = earliest(logs, count, NULL);
    if (first == NULL) return true;
    const bool ok =
        rejects->sink == NULL
            ? stop_at(first, err)
            : rejects->muted || (begin(rejects, err) && write_merged(rejects, logs, count, err));
    for (size_t i = 0; i < count; i++) tp_reject_log_clear(&logs[i]);
    return ok;
}

void tp_rejects_mute(tp_rejects *rejects, bool muted) { rejects->muted = muted; }

bool tp_rejects_flush(tp_rejects *rejects, tp_error *err) {
    tp_sink *sink = rejects->sink;
    return !rejects->begun || sink->type->flush == NULL || sink->type->flush(sink, err);
}

bool tp_rejects_are_in_flight(const tp_rejects *rejects) {
    return rejects->begun && rejects->sink->in_flight;
}

/* The rejects come first, so that results are never there without the rows that they leave out. */
static tp_sink *sink_to_commit(const tp_run *run, const tp_rejects *rejects, size_t index) {
    if (index > 0) return run->tasks[index - 1].sink;
    return rejects->sink;
}

bool tp_run_commit(tp_run *run, tp_rejects *rejects, tp_error *err) {
    if (!tp_rejects_start(rejects, err)) return false;
    const size_t first = rejects->begun ? 0 : 1;
    for (size_t i = first; i <= run->task_count; i++) {
        tp_sink *sink = sink_to_commit(run, rejects, i);
        if (sink->type->prepare != NULL && !sink->type->prepare(sink, err)) return false;
    }
    for (size_t i = first; i <= run->task_count; i++) {
        tp_sink *sink = sink_to_commit(run, rejects, i);
        if (sink->type->commit != NULL && !sink->type->commit(sink, err)) return false;
    }
    return true;
}

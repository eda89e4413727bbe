#include "tests/simulation/checks.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdlib.h>

/* The reading of a few chunks, and stamps that are cut to milliseconds. */
#define SLACK_NS (5 * TP_MILLISECOND)

static char **lines_of(const GString *text) {
    g_autofree char *whole = g_strndup(text->str, text->len - (text->len > 0));
    return g_strsplit(whole, "\n", -1);
}

static void *row_key(size_t track, size_t index) {
    return GSIZE_TO_POINTER(index * SIM_MOST_TRACKS + track);
}

static bool read_rejects(const sim_stream *stream, const sim_result *live, GHashTable *rejected,
                         tp_error *err) {
    g_auto(GStrv) lines = lines_of(live->rejects.text);
    for (char **line = lines; *line != NULL; line++) {
        cJSON *json = cJSON_Parse(*line);
        const size_t track = (size_t)(cJSON_GetObjectItem(json, "source")->valuestring[0] - '0');
        const size_t index = (size_t)cJSON_GetObjectItem(json, "line")->valueint - 1;
        cJSON_Delete(json);
        if (sim_row_at(&stream->tracks[track], index)->must_keep)
            return tp_fail(err, "a row that had to be kept was rejected: %s", *line);
        if (!g_hash_table_add(rejected, row_key(track, index)))
            return tp_fail(err, "rejected twice: %s", *line);
    }
    return true;
}

static sim_track track_of_text(GString *text) {
    const sim_track track = {text, g_array_new(false, false, sizeof(sim_row))};
    const sim_row all = {.end = text->len};
    g_array_append_val(track.rows, all);
    return track;
}

/* Frees the tracks. */
static sim_result run_finite(sim_stream *stream, tp_pool *pool) {
    stream->job.settings.updates = false;
    const sim_result result = sim_run_finite(stream, pool);
    for (uint32_t i = 0; i < stream->track_count; i++) {
        g_string_free(stream->tracks[i].text, true);
        g_array_unref(stream->tracks[i].rows);
    }
    return result;
}

/* The copy of a rejected row is left out too: it was a duplicate, or just as late. */
static sim_result run_on_kept_rows(const sim_stream *stream, GHashTable *rejected, tp_pool *pool) {
    sim_stream kept = *stream;
    for (uint32_t i = 0; i < stream->track_count; i++) {
        const sim_track *track = &stream->tracks[i];
        GString *text = g_string_new(NULL);
        for (size_t index = 0, start = 0; index < track->rows->len; index++) {
            const sim_row *row = sim_row_at(track, index);
            if (!g_hash_table_contains(rejected, row_key(i, index)) &&
                !(row->repeats && g_hash_table_contains(rejected, row_key(i, index - 1))))
                g_string_append_len(text, track->text->str + start, (gssize)(row->end - start));
            start = row->end;
        }
        kept.tracks[i] = track_of_text(text);
    }
    return run_finite(&kept, pool);
}

static sim_result run_latest(const sim_stream *stream, const sim_result *live, tp_pool *pool) {
    sim_stream results = {.job = {.kind = SIM_CAT,
                                  .settings.latest = true,
                                  .calendar = stream->job.calendar,
                                  .memory_bytes = stream->job.memory_bytes},
                          .tracks = {track_of_text(g_string_new(live->rows.text->str))},
                          .track_count = 1};
    return run_finite(&results, pool);
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Rows that pass through come in order of arrival, and only live ones may have a status. */
static void sort_without_status(char **lines) {
    for (char **line = lines; *line != NULL; line++)
        if (g_str_has_suffix(*line, ",status") || g_str_has_suffix(*line, ",closed") ||
            g_str_has_suffix(*line, ",open"))
            *strrchr(*line, ',') = '\0';
    qsort(lines, g_strv_length(lines), sizeof *lines, by_bytes);
}

static bool same_rows(const GString *live, const GString *finite, bool any_order, tp_error *err) {
    g_auto(GStrv) got = lines_of(live);
    g_auto(GStrv) want = lines_of(finite);
    if (any_order) {
        sort_without_status(got);
        sort_without_status(want);
    }
    for (size_t i = 0; got[i] != NULL || want[i] != NULL; i++)
        if (g_strcmp0(got[i], want[i]) != 0)
            return tp_fail(err, "row %zu differs:\n  live   %s\n  finite %s", i,
                           got[i] != NULL ? got[i] : "(none)",
                           want[i] != NULL ? want[i] : "(none)");
    return true;
}

static bool check_answer(const sim_stream *stream, const sim_result *live, const sim_result *finite,
                         tp_pool *pool, tp_error *err) {
    if (!finite->ok) return tp_fail(err, "the finite run failed: %s", finite->err.message);
    if (stream->job.kind >= SIM_TIERS)
        return same_rows(live->rows.text, finite->rows.text, true, err);
    /* A Monday that opens on Friday night starts before a Saturday with ticks of its own, which
     * `cat --latest` cannot tell from the dates. */
    const bool any_order = stream->job.kind == SIM_HIGHLOW &&
                           g_strcmp0(stream->job.settings.sessions, SIM_NIGHTS) == 0;
    sim_result latest = run_latest(stream, live, pool);
    const bool ok = latest.ok ? same_rows(latest.rows.text, finite->rows.text, any_order, err)
                              : tp_fail(err, "cat --latest failed: %s", latest.err.message);
    sim_result_free(&latest);
    return ok;
}

static bool check_ledger(const sim_stream *stream, const sim_result *live, const sim_result *finite,
                         tp_error *err) {
    int64_t rows = 0;
    for (uint32_t i = 0; i < stream->track_count; i++) rows += stream->tracks[i].rows->len - 1;
    const tp_ledger *got = &live->ledger, *want = &finite->ledger;
    if (tp_ledger_rows(got) != rows)
        return tp_fail(err, "the ledger has %" PRId64 " rows of %" PRId64, tp_ledger_rows(got),
                       rows);
    if (got->rejected != live->rejects.written_ns->len)
        return tp_fail(err, "%" PRId64 " rows count as rejected, and %u were written",
                       got->rejected, live->rejects.written_ns->len);
    /* `tiers` may reject a row with no price, whose copies then count as having none. */
    const bool more_unpriced = stream->job.kind == SIM_TIERS && got->rejected > 0 &&
                               stream->job.view.roles[TP_ROLE_ID] != NULL &&
                               got->no_price > want->no_price;
    if (got->used == want->used && (got->no_price == want->no_price || more_unpriced) &&
        got->off_session == want->off_session)
        return true;
    return tp_fail(err, "the ledgers differ: %" PRId64 " used live, %" PRId64 " finite", got->used,
                   want->used);
}

/* Where a row's window is named: its cells up to `window_end` or `date`, and `rank`. */
static size_t naming_cells(const sim_job *job) {
    if (job->kind == SIM_HIGHLOW) return 2;
    return job->kind == SIM_TAGS && job->view.roles[TP_ROLE_KEY] != NULL ? 4 : 3;
}

typedef enum edge { START = 2, END = 1 } edge;

static int64_t whole_seconds_ns(const char *text) {
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    return g_date_time_to_unix(time) * TP_SECOND;
}

static int64_t edge_ns(const sim_job *job, char **cells, edge which) {
    if (job->kind != SIM_TIERS)
        return whole_seconds_ns(cells[naming_cells(job) - which - (job->kind == SIM_TAGS)]);
    const int64_t window_ns = job->settings.window_ns;
    return (whole_seconds_ns(cells[1]) / window_ns + (which == END)) * window_ns;
}

/* In a punctual feed the wall clock tells the event time, less a stamp's small lag. */
static bool check_timing(const sim_stream *stream, char **cells, const char *status,
                         int64_t written_ns, tp_error *err) {
    const sim_job *job = &stream->job;
    if (job->kind == SIM_HIGHLOW || strcmp(status, "closed") != 0) return true;
    if (edge_ns(job, cells, START) < stream->skipped_before_ns)
        return tp_fail(err, "it began before --offset");
    if (!stream->punctual) return true;
    const int64_t lateness_ns = job->settings.lateness_ns;
    const int64_t earliest_ns = edge_ns(job, cells, END) + lateness_ns - stream->origin_ns;
    const int64_t closing_ns = job->settings.sessions != NULL ? TP_MINUTE : 0;
    /* `tiers` goes by the event clock alone, which is two rows behind. */
    const int64_t lag_ns = job->kind == SIM_TIERS ? stream->step_ns : 0;
    if (written_ns > earliest_ns + closing_ns + lag_ns + lateness_ns / 2 + SLACK_NS)
        return tp_fail(err, "closed %" PRId64 " ms after its time",
                       (written_ns - earliest_ns) / TP_MILLISECOND);
    /* A stamp far ahead is a window that closes by the wall clock, as if it were its time. */
    const bool far_ahead = earliest_ns - written_ns > 2 * TP_HOUR;
    if (written_ns >= earliest_ns - SLACK_NS || written_ns >= stream->end_ns || far_ahead)
        return true;
    return tp_fail(err, "closed %" PRId64 " ms before its time",
                   (earliest_ns - written_ns) / TP_MILLISECOND);
}

static bool check_status(const sim_stream *stream, const char *line, int64_t written_ns,
                         GHashTable *closed, tp_error *err) {
    g_auto(GStrv) cells = g_strsplit(line, ",", -1);
    const char *status = strrchr(line, ',') + 1;
    if (stream->job.kind == SIM_TIERS) return check_timing(stream, cells, status, written_ns, err);
    size_t name_size = 0;
    for (size_t i = 0; i < naming_cells(&stream->job); i++) name_size += strlen(cells[i]) + 1;
    g_autofree char *name = g_strndup(line, name_size);
    if (strcmp(status, "revised") != 0 && g_hash_table_contains(closed, name))
        return tp_fail(err, "its window was closed before");
    if (strcmp(status, "open") != 0) g_hash_table_add(closed, g_steal_pointer(&name));
    return check_timing(stream, cells, status, written_ns, err);
}

static bool check_statuses(const sim_stream *stream, const sim_result *live, tp_error *err) {
    if (stream->job.kind == SIM_CAT) return true;
    g_auto(GStrv) lines = lines_of(live->rows.text);
    g_autoptr(GHashTable) closed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 1; i < live->rows.written_ns->len; i++) {
        const int64_t written_ns = g_array_index(live->rows.written_ns, int64_t, i);
        if (!check_status(stream, lines[i], written_ns, closed, err))
            return tp_error_prefix(err, "%s: ", lines[i]);
    }
    return true;
}

bool sim_check(const sim_stream *stream, const sim_result *live, tp_pool *pool, tp_error *err) {
    if (!live->ok) return tp_fail(err, "the live run failed: %s", live->err.message);
    g_autoptr(GHashTable) rejected = g_hash_table_new(NULL, NULL);
    if (!read_rejects(stream, live, rejected, err)) return false;
    sim_result finite = run_on_kept_rows(stream, rejected, pool);
    const bool ok = check_answer(stream, live, &finite, pool, err) &&
                    check_ledger(stream, live, &finite, err) && check_statuses(stream, live, err);
    sim_result_free(&finite);
    return ok;
}

#include "tests/simulation/stream.h"

#include <inttypes.h>

enum { STOCKS = 4, REVISE_STEPS = 8, ROWS_A_STEP = 6, ROWS_BETWEEN_WRONG_STAMPS = 40 };

/* 2024-03-08, the Friday before New York's clocks go forward. */
#define FRIDAY_NS (19790 * TP_DAY)
#define WEEKEND_NS (62 * TP_HOUR)

/* What can go wrong with a feed. */
typedef struct troubles {
    bool disorder, ancient, wrong_stamps, bad_rows, silence, bursts, weekend;
    bool day_behind; /* The first track's clock, and its stocks are its own. */
    bool delayed;    /* The first track's delivery. */
    bool empty_track, keyed;
    int64_t speed, backlog_ns;
} troubles;

typedef struct maker {
    sim_stream *stream;
    GRand *random;
    troubles troubles;
    int64_t held_until_ns[SIM_MOST_TRACKS];
    int64_t leap_ns;
    int id, last_wrong_id;
} maker;

static bool one_in(maker *make, int odds) { return g_rand_int_range(make->random, 0, odds) == 0; }

static int64_t below(maker *make, int64_t limit) {
    return (int64_t)(g_rand_double(make->random) * (double)limit);
}

static void choose_windows(maker *make) {
    sim_stream *stream = make->stream;
    tp_operator_settings *settings = &stream->job.settings;
    const sim_operator kind = stream->job.kind;
    settings->fill = (kind == SIM_AVG || kind == SIM_BARS) && one_in(make, 4);
    stream->step_ns = kind == SIM_HIGHLOW ? 4 * TP_HOUR
                      : settings->fill    ? 10 * TP_MINUTE
                      : one_in(make, 3)   ? TP_SECOND
                                          : TP_MINUTE;
    settings->lateness_ns = MIN(2 * TP_SECOND, stream->step_ns / 5);
    settings->revise_ns = REVISE_STEPS * stream->step_ns;
    if (kind == SIM_HIGHLOW || kind == SIM_CAT) return;
    settings->window_ns = settings->every_ns = stream->step_ns;
    if (kind != SIM_TIERS && one_in(make, 3)) settings->window_ns *= 2 + below(make, 4);
}

static void choose_exchange_rules(maker *make) {
    sim_job *job = &make->stream->job;
    static const char *const zones[] = {"America/New_York", "Asia/Kolkata"};
    static const char *const hours[] = {"09:30-11:30,13:00-15:00", SIM_NIGHTS};
    if (one_in(make, 3)) job->settings.zone = zones[below(make, 2)];
    if (one_in(make, 3)) job->settings.sessions = hours[below(make, 2)];
    job->settings.closed_right = job->kind != SIM_HIGHLOW && one_in(make, 4);
    if (job->kind == SIM_BARS) job->settings.cumulative = one_in(make, 3) ? TP_YES : TP_NO;
}

static void choose_job(maker *make) {
    static const sim_operator kinds[] = {SIM_AVG,  SIM_AVG,  SIM_HIGHLOW, SIM_BARS,  SIM_BARS,
                                         SIM_BARS, SIM_TAGS, SIM_TAGS,    SIM_TIERS, SIM_CAT};
    sim_job *job = &make->stream->job;
    job->kind = kinds[below(make, G_N_ELEMENTS(kinds))];
    choose_windows(make);
    if (job->kind <= SIM_BARS) choose_exchange_rules(make);
    if (job->kind <= SIM_TAGS) job->settings.updates = one_in(make, 4);
    if (job->kind == SIM_TAGS) job->settings.top = (uint64_t)below(make, 4);
    if (job->kind >= SIM_TAGS && one_in(make, 2)) job->view.roles[TP_ROLE_KEY] = "symbol";
    if (job->kind == SIM_CAT) job->view.roles[TP_ROLE_KEY] = NULL;
    if (one_in(make, 5)) job->view.roles[TP_ROLE_ID] = "id";
}

static void choose_troubles(maker *make) {
    sim_stream *stream = make->stream;
    troubles *has = &make->troubles;
    stream->track_count = 1 + (uint32_t)below(make, SIM_MOST_TRACKS);
    *has = (troubles){.speed = 1};
    has->wrong_stamps = one_in(make, 3);
    has->bad_rows = one_in(make, 3);
    has->silence = one_in(make, 2);
    has->keyed = one_in(make, 2);
    has->empty_track = stream->track_count > 1 && one_in(make, 3);
    stream->stopped = stream->job.kind != SIM_TIERS && one_in(make, 4);
    stream->punctual = one_in(make, 4);
    if (stream->punctual) return;
    has->disorder = one_in(make, 2);
    has->ancient = one_in(make, 3);
    has->bursts = one_in(make, 3);
    has->weekend = one_in(make, 6);
    has->delayed = one_in(make, 4);
    has->day_behind = has->keyed && one_in(make, 3);
    if (one_in(make, 3)) has->speed = 50;
    if (one_in(make, 3)) has->backlog_ns = below(make, 40 * stream->step_ns / has->speed);
    stream->slow_sink = one_in(make, 3);
    stream->kills = one_in(make, 2) ? (unsigned)below(make, 5) : 0;
    stream->in_sittings = stream->kills > 0 && one_in(make, 4);
}

static void end_row(sim_track *track, sim_row row) {
    row.end = track->text->len;
    if (track->rows->len > 0)
        row.arrival_ns = MAX(row.arrival_ns, sim_row_at(track, track->rows->len - 1)->arrival_ns);
    g_array_append_val(track->rows, row);
}

static void open_tracks(sim_stream *stream) {
    sim_job *job = &stream->job;
    tp_error err;
    job->settings.separator = job->kind == SIM_TAGS ? ";" : NULL;
    job->calendar =
        tp_calendar_create(job->settings.zone, job->settings.sessions, (tp_text){0}, NULL, &err);
    if (job->calendar == NULL) g_error("%s", err.message);
    for (uint32_t i = 0; i < stream->track_count; i++) {
        stream->tracks[i] = (sim_track){g_string_new("symbol,time,price,size,tags,id\n"),
                                        g_array_new(false, false, sizeof(sim_row))};
        end_row(&stream->tracks[i], (sim_row){.must_keep = true});
    }
}

static void write_tick(maker *make, GString *text, int stock, int64_t time_ns, int first_tag) {
    const sim_job *job = &make->stream->job;
    char time[TP_TIME_CHARS];
    const unsigned style = TP_TIME_MILLIS | (job->settings.zone != NULL ? TP_TIME_ZONED : 0);
    const size_t time_size = tp_time_format(job->calendar, time_ns, style, time);
    g_string_append_printf(text, "S%d,%.*s,", stock, (int)time_size, time);
    if (!one_in(make, 20)) g_string_append_printf(text, "10.%02d", (int)below(make, 40));
    const int64_t size =
        job->settings.cumulative == TP_YES ? time_ns / TP_MILLISECOND % 1000000007 : below(make, 9);
    const int tag = first_tag + (int)below(make, 5), other_tag = first_tag + (int)below(make, 9);
    g_string_append_printf(text, ",%" PRId64 ",t%d;t%d,%d\n", size, tag, other_tag, ++make->id);
}

static void add_bad_row(maker *make, sim_track *track, int64_t arrival_ns) {
    static const char *const rows[] = {"S1,2024-03-08\n", "S1,,10,1,t1,0,7,8\n",
                                       "\xFF\xFE,2024-03-08T09:00:00,10,1,t1\n"};
    g_string_append(track->text, rows[below(make, G_N_ELEMENTS(rows))]);
    end_row(track, (sim_row){.arrival_ns = arrival_ns, .bad = true});
}

static void repeat_row(sim_track *track) {
    sim_row row = *sim_row_at(track, track->rows->len - 1);
    const size_t start = sim_row_at(track, track->rows->len - 2)->end;
    g_string_append_len(track->text, track->text->str + start, (gssize)(row.end - start));
    row.repeats = true;
    end_row(track, row);
}

/* Moves a tick's stamp away from its true time, and says whether the tick must still be kept. */
static bool spoil_stamp(maker *make, int64_t *time_ns) {
    const troubles *has = &make->troubles;
    const tp_operator_settings *settings = &make->stream->job.settings;
    if (has->wrong_stamps && make->id >= make->last_wrong_id && one_in(make, 15)) {
        make->last_wrong_id = make->id + ROWS_BETWEEN_WRONG_STAMPS;
        *time_ns += one_in(make, 2) ? 3 * TP_HOUR + 60 * make->stream->step_ns : 20000 * TP_DAY;
        return true;
    }
    if (has->ancient && one_in(make, 25)) {
        *time_ns -= settings->revise_ns * (2 + below(make, 3));
        return false;
    }
    if (has->disorder && one_in(make, 5)) {
        *time_ns -= below(make, settings->revise_ns / 2);
        return make->stream->job.kind != SIM_TIERS;
    }
    *time_ns -= below(make, settings->lateness_ns / 2);
    return true;
}

/* Whether the feed as a whole is one of which the job is bound to keep the timely ticks. */
static bool feed_is_promised(const maker *make) {
    const troubles *has = &make->troubles;
    const sim_job *job = &make->stream->job;
    if (job->kind == SIM_TIERS)
        return !has->day_behind && !has->delayed && !has->bursts && !make->stream->in_sittings;
    return !has->day_behind || job->kind != SIM_TAGS || job->view.roles[TP_ROLE_KEY] != NULL;
}

static void add_tick(maker *make, int64_t elapsed_ns) {
    sim_stream *stream = make->stream;
    const troubles *has = &make->troubles;
    const int stock = (int)below(make, STOCKS);
    const uint32_t in_use = stream->track_count - has->empty_track;
    const uint32_t index = (uint32_t)(has->keyed ? stock : below(make, STOCKS)) % in_use;
    sim_track *track = &stream->tracks[index];

    const int64_t longest_delay_ns = stream->job.settings.revise_ns / 8;
    if (has->bursts && one_in(make, 12))
        make->held_until_ns[index] = elapsed_ns + below(make, longest_delay_ns);
    const int64_t sent_ns = MAX(elapsed_ns, make->held_until_ns[index]) +
                            (has->delayed && index == 0 ? longest_delay_ns : 0);
    const int64_t arrival_ns = MAX(0, sent_ns / has->speed - has->backlog_ns);

    int64_t time_ns = stream->origin_ns + elapsed_ns + make->leap_ns;
    if (has->day_behind && index == 0) time_ns -= TP_DAY;
    const bool must_keep = spoil_stamp(make, &time_ns) && feed_is_promised(make);
    /* Equal times, and times on a window's edge. Not at once: a short file could happen to fall in
     * time, and a finite run would then break its ties as if it were newest first. */
    if (!stream->punctual && track->rows->len > 6 && stream->job.kind != SIM_TIERS &&
        one_in(make, 8))
        time_ns -= time_ns % (stream->step_ns / 2);
    write_tick(make, track->text, stock, time_ns, 0);
    end_row(track, (sim_row){.arrival_ns = arrival_ns, .must_keep = must_keep});
    /* A wrong stamp and its copy would be most of a feed's first rows. */
    if (stream->job.view.roles[TP_ROLE_ID] != NULL && track->rows->len > 4 && one_in(make, 6))
        repeat_row(track);
    if (has->bad_rows && one_in(make, 12)) add_bad_row(make, track, arrival_ns);
    stream->end_ns = MAX(stream->end_ns, arrival_ns);
}

static void choose_origin(maker *make) {
    sim_stream *stream = make->stream;
    const int64_t landmark_ns = one_in(make, 2) ? 11 * TP_HOUR + 30 * TP_MINUTE : TP_DAY;
    tp_calendar_instant(stream->job.calendar, FRIDAY_NS + landmark_ns, &stream->origin_ns);
    stream->origin_ns -= below(make, 20 * stream->step_ns / TP_MILLISECOND) * TP_MILLISECOND;
}

sim_stream *sim_stream_create(uint32_t seed) {
    sim_stream *stream = g_new(sim_stream, 1);
    *stream = (sim_stream){.seed = seed, .job.memory_bytes = 64 << 20};
    maker make = {.stream = stream, .random = g_rand_new_with_seed(seed)};
    choose_job(&make);
    choose_troubles(&make);
    open_tracks(stream);
    choose_origin(&make);
    stream->skipped_before_ns = one_in(&make, 8) ? stream->origin_ns + stream->step_ns : TP_NO_TIME;
    const int64_t count = 5 + below(&make, 200), weekend_at = below(&make, count);
    for (int64_t i = 0, elapsed_ns = 0; i < count; i++) {
        elapsed_ns += below(&make, 2 * stream->step_ns / ROWS_A_STEP);
        if (make.troubles.silence && one_in(&make, 40))
            elapsed_ns += below(&make, 12 * stream->step_ns);
        if (make.troubles.weekend && i == weekend_at) make.leap_ns = WEEKEND_NS;
        add_tick(&make, elapsed_ns);
    }
    stream->end_ns += 1 + below(&make, 8 * stream->step_ns);
    g_rand_free(make.random);
    return stream;
}

sim_stream *sim_stream_create_long(sim_operator kind, bool dedup, int days) {
    sim_stream *stream = g_new(sim_stream, 1);
    *stream = (sim_stream){.job = {.kind = kind,
                                   .settings = {.lateness_ns = 2 * TP_SECOND, .revise_ns = TP_HOUR},
                                   .view.roles = {[TP_ROLE_ID] = dedup ? "id" : NULL},
                                   .memory_bytes = 256 << 10},
                           .track_count = 2,
                           .step_ns = 5 * TP_MINUTE,
                           .origin_ns = FRIDAY_NS,
                           .skipped_before_ns = TP_NO_TIME,
                           .end_ns = days * TP_DAY};
    if (kind != SIM_HIGHLOW && kind != SIM_CAT)
        stream->job.settings.window_ns = stream->job.settings.every_ns = stream->step_ns;
    if (kind == SIM_BARS) stream->job.settings.cumulative = TP_NO;
    open_tracks(stream);
    maker make = {.stream = stream, .random = g_rand_new_with_seed(kind)};
    for (int64_t elapsed_ns = 0; elapsed_ns < stream->end_ns; elapsed_ns += 2 * TP_MINUTE) {
        const int oldest = (int)(elapsed_ns / (4 * TP_MINUTE));
        sim_track *track = &stream->tracks[below(&make, stream->track_count)];
        write_tick(&make, track->text, oldest + (int)below(&make, STOCKS), FRIDAY_NS + elapsed_ns,
                   oldest);
        end_row(track, (sim_row){.arrival_ns = elapsed_ns, .must_keep = true});
    }
    g_rand_free(make.random);
    return stream;
}

void sim_stream_destroy(sim_stream *stream) {
    for (uint32_t i = 0; i < stream->track_count; i++) {
        g_string_free(stream->tracks[i].text, true);
        g_array_unref(stream->tracks[i].rows);
    }
    tp_calendar_destroy(stream->job.calendar);
    g_free(stream);
}

static void add_option(GString *line, const char *name, const char *value) {
    if (value != NULL) g_string_append_printf(line, " --%s %s", name, value);
}

static void add_duration(GString *line, const char *name, int64_t span_ns) {
    if (span_ns > 0)
        g_string_append_printf(line, " --%s %" PRId64 "ms", name, span_ns / TP_MILLISECOND);
}

char *sim_stream_describe(const sim_stream *stream) {
    static const char *const names[] = {"avg", "highlow", "bars", "tags", "tiers", "cat"};
    const tp_operator_settings *settings = &stream->job.settings;
    GString *line = g_string_new(names[stream->job.kind]);
    add_duration(line, "window", settings->window_ns);
    add_duration(line, "every", settings->every_ns);
    add_duration(line, "lateness", settings->lateness_ns);
    add_duration(line, "revise", settings->revise_ns);
    add_option(line, "tz", settings->zone);
    add_option(line, "sessions", settings->sessions);
    add_option(line, "closed", settings->closed_right ? "right" : NULL);
    add_option(line, "key", stream->job.view.roles[TP_ROLE_KEY]);
    add_option(line, "dedup", stream->job.view.roles[TP_ROLE_ID]);
    if (settings->fill) g_string_append(line, " --fill");
    if (settings->updates) g_string_append(line, " --updates");
    if (settings->cumulative == TP_YES) g_string_append(line, " --cumulative");
    if (settings->top > 0) g_string_append_printf(line, " --top %" PRIu64, settings->top);
    g_string_append_printf(line, " (%u tracks, %u %s%s%s)", stream->track_count, stream->kills,
                           stream->in_sittings ? "early ends" : "kills",
                           stream->slow_sink ? ", slow sink" : "",
                           stream->stopped ? ", stopped" : "");
    return g_string_free(line, false);
}

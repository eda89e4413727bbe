#include "stream/engine/event_clock.h"

#include "stream/engine/saved.h"

/* A step of up to this much is taken for time passing, once no further row contradicts it. */
#define PLAUSIBLE_STEP_NS (15 * TP_MINUTE)

enum { ENOUGH_TO_OUTVOTE_ONE = 3 };

typedef struct recent {
    int64_t count;
    int64_t times[TP_RECENT_TIMES]; /* Oldest first. */
} recent;

typedef struct track_state {
    recent recent;
    int64_t median_ns, heard_ns;
} track_state;

struct tp_event_clock {
    int64_t lateness_ns;
    int64_t median_ns, heard_ns; /* Of all tracks together. */
    GArray *tracks;              /* Of track_state. */
    struct {
        recent recent;
        int64_t first_ns, first_votes;
    } run; /* This is what is saved. */
};

tp_event_clock *tp_event_clock_create(int64_t lateness_ns, int64_t wall_ns) {
    tp_event_clock *clock = g_new(tp_event_clock, 1);
    *clock = (tp_event_clock){.lateness_ns = lateness_ns,
                              .heard_ns = wall_ns,
                              .tracks = g_array_new(false, true, sizeof(track_state)),
                              .run.first_ns = TP_NEVER};
    return clock;
}

void tp_event_clock_destroy(tp_event_clock *clock) {
    g_array_unref(clock->tracks);
    g_free(clock);
}

static int64_t later_by(int64_t time_ns, int64_t span_ns) {
    return time_ns > TP_NEVER - 1 - span_ns ? TP_NEVER - 1 : time_ns + span_ns;
}

static void remember(recent *last, int64_t time_ns) {
    if (last->count == TP_RECENT_TIMES)
        memmove(last->times, last->times + 1, (size_t)--last->count * sizeof *last->times);
    last->times[last->count++] = time_ns;
}

/* The lower of two middles. */
static int64_t median(const recent *last) {
    int64_t sorted[TP_RECENT_TIMES] = {TP_NO_TIME};
    for (int64_t i = 0; i < last->count; i++) {
        int64_t at = i;
        for (; at > 0 && sorted[at - 1] > last->times[i]; at--) sorted[at] = sorted[at - 1];
        sorted[at] = last->times[i];
    }
    return sorted[(last->count - 1) / 2];
}

/* The median lags two rows behind, which on a silent track would never be made up. */
static int64_t settled(const recent *last, int64_t median_ns) {
    int64_t position_ns = median_ns;
    for (int64_t i = 0; i < last->count; i++)
        if (last->times[i] <= later_by(median_ns, PLAUSIBLE_STEP_NS))
            position_ns = MAX(position_ns, last->times[i]);
    return position_ns;
}

void tp_event_clock_begin(tp_event_clock *clock, const int64_t *times, size_t count) {
    for (size_t i = 0; i < count && clock->run.first_votes < TP_RECENT_TIMES; i++) {
        if (times[i] == TP_NO_TIME) continue;
        clock->run.first_votes++;
        if (later_by(times[i], PLAUSIBLE_STEP_NS) < clock->run.first_ns)
            clock->run.first_ns = times[i];
    }
}

void tp_event_clock_hear(tp_event_clock *clock, uint32_t track, const int64_t *times, size_t count,
                         int64_t wall_ns) {
    if (count == 0) return;
    tp_event_clock_begin(clock, times, count);
    if (track >= clock->tracks->len) g_array_set_size(clock->tracks, track + 1);
    track_state *state = &g_array_index(clock->tracks, track_state, track);
    for (size_t i = 0; i < count; i++) {
        remember(&state->recent, times[i]);
        remember(&clock->run.recent, times[i]);
    }
    state->median_ns = median(&state->recent);
    clock->median_ns = median(&clock->run.recent);
    state->heard_ns = clock->heard_ns = wall_ns;
}

/* NULL if the track has given no time. */
static track_state *heard_track(const tp_event_clock *clock, uint32_t track) {
    if (track >= clock->tracks->len) return NULL;
    track_state *state = &g_array_index(clock->tracks, track_state, track);
    return state->recent.count > 0 ? state : NULL;
}

/* A new track has few rows to outvote a wrong one, so the other tracks get a say. */
static int64_t best_guess(const tp_event_clock *clock, const track_state *state) {
    if (state->recent.count < TP_RECENT_TIMES) return MIN(state->median_ns, clock->median_ns);
    return state->median_ns;
}

int64_t tp_event_clock_position(const tp_event_clock *clock, uint32_t track) {
    const track_state *state = heard_track(clock, track);
    if (state == NULL || state->recent.count < ENOUGH_TO_OUTVOTE_ONE) return TP_NO_TIME;
    return best_guess(clock, state);
}

/* With no track that counts: the furthest of those that were the last to fall silent, and of all
 * together, as a sparse track's own median may be long out of date. */
static int64_t resting_position(const tp_event_clock *clock) {
    int64_t position_ns = settled(&clock->run.recent, median(&clock->run.recent));
    for (uint32_t i = 0; i < clock->tracks->len; i++) {
        const track_state *state = heard_track(clock, i);
        if (state == NULL || clock->heard_ns - state->heard_ns > clock->lateness_ns) continue;
        const int64_t settled_ns = settled(&state->recent, best_guess(clock, state));
        position_ns = MAX(position_ns, settled_ns);
    }
    return position_ns;
}

tp_clock_reading tp_event_clock_read(tp_event_clock *clock, const tp_track *tracks,
                                     uint32_t track_count, int64_t skipped_before_ns,
                                     int64_t wall_ns) {
    tp_clock_reading reading = {.held_by = -1, .due_ns = TP_NEVER};
    int64_t event_ns = TP_NEVER;
    bool caught_up = true;
    for (uint32_t i = 0; i < track_count; i++) {
        track_state *state = heard_track(clock, i);
        if (tracks[i].ended) {
            if (state != NULL) *state = (track_state){0};
            continue;
        }
        if (tracks[i].backlog) {
            caught_up = false;
        } else {
            if (state == NULL || wall_ns - state->heard_ns >= clock->lateness_ns) continue;
            reading.due_ns = MIN(reading.due_ns, later_by(state->heard_ns, clock->lateness_ns));
        }
        const int64_t position_ns =
            tracks[i].backlog ? tp_event_clock_position(clock, i) : best_guess(clock, state);
        if (position_ns >= event_ns) continue;
        event_ns = position_ns;
        reading.held_by = i;
    }
    if (reading.held_by < 0) event_ns = resting_position(clock);
    if (caught_up && event_ns != TP_NO_TIME)
        event_ns = later_by(event_ns, wall_ns - clock->heard_ns);
    reading.moment =
        (tp_moment){.event_ns = event_ns,
                    .wall_ns = wall_ns,
                    .caught_up = caught_up,
                    .complete_from_ns =
                        skipped_before_ns == TP_NEVER ? clock->run.first_ns : skipped_before_ns};
    return reading;
}

bool tp_event_clock_save(const tp_event_clock *clock, tp_store *store, tp_error *err) {
    return tp_saved_put(store, "clock", &clock->run, sizeof clock->run, err);
}

bool tp_event_clock_load(tp_event_clock *clock, tp_store *store, tp_error *err) {
    if (!tp_saved_get(store, "clock", &clock->run, sizeof clock->run, err)) return false;
    const recent *last = &clock->run.recent;
    if ((uint64_t)last->count <= TP_RECENT_TIMES &&
        tp_times_are_sound(last->times, (size_t)last->count) &&
        (clock->run.first_ns == TP_NEVER || tp_time_is_sound(clock->run.first_ns)))
        return true;
    return tp_fail(err, "the saved clock is damaged");
}

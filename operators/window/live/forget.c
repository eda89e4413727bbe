/* Keeping state bounded. A series that has forgotten anything keeps its oldest pane only as the
 * base for the next, and takes no tick for a window that holds it. */
#include <xxhash.h>

#include "operators/window/live/parts.h"
#include "stream/core/context.h"

/* Beyond those within --revise: the base and the pane that closes; with sessions, also one that is
 * cut short at each end. */
enum { SPARE_PANES = 2, CUT_PANES = 2, SAMPLES = 2048 };
/* A Friday night belongs to Monday, and its running total must last as long. */
#define LONGEST_TRADING_DAY_NS (4 * TP_DAY)

static size_t floor_index(const tp_live *live, uint32_t id) {
    const tp_cell key = tp_keys_cell(&live->keys, id);
    return XXH3_64bits(key.data, key.size) % TP_FLOORS;
}

int64_t tp_live_floor_of(const tp_live *live, uint32_t id) {
    return live->floors != NULL ? live->floors[floor_index(live, id)] : TP_NO_TIME;
}

static bool is_passed(const tp_live *live, int64_t start_ns) {
    return (__int128)tp_grid_window(tp_live_grid(live), start_ns).over_ns +
               live->rules.lateness_ns <=
           live->moment.event_ns;
}

static void drop_oldest(tp_live *live, uint32_t id, int64_t floor_ns) {
    tp_series *series = tp_live_series(live, id);
    tp_pane *pane = tp_series_pane(series, 0);
    tp_live_mark_dropped(live, id, pane);
    if (live->rules.subject->free_pane != NULL) live->rules.subject->free_pane(live, series, pane);
    tp_deque_shift(&series->panes);
    series->floor_ns = floor_ns;
    tp_live_mark_unsaved(live, id, NULL);
}

/* The pane that can be the base once the oldest is gone. A weekend's cannot stand in for a Friday
 * night's running total, which Monday takes up. */
static uint32_t next_base(const tp_live *live, const tp_series *series) {
    uint32_t index = 1;
    while (live->rules.fold->settle != NULL && index < series->panes.count &&
           tp_live_day_of(live, series, index) < tp_live_day_of(live, series, 0))
        index++;
    return index;
}

static bool forget_oldest(tp_live *live, uint32_t id, __int128 until_ns) {
    const tp_series *series = tp_live_series(live, id);
    const uint32_t base = next_base(live, series);
    if (base >= series->panes.count) return false;
    const int64_t base_ns = tp_series_pane(series, base)->start_ns;
    if (base_ns > until_ns || !tp_live_is_finished(live, series, base - 1) ||
        !is_passed(live, base_ns))
        return false;
    for (uint32_t i = 0; i < base; i++) drop_oldest(live, id, base_ns);
    const tp_window floor = tp_grid_window(tp_live_grid(live), base_ns);
    tp_live_cool_window(live, id, &floor);
    return true;
}

/* Going by count, a wrongly stamped tick costs one place and no more. */
void tp_live_forget_behind(tp_live *live, uint32_t id, uint32_t index, int64_t start_ns) {
    const tp_live_rules *rules = &live->rules;
    const int64_t spare = index - rules->grid.steps - SPARE_PANES -
                          (tp_calendar_has_sessions(rules->grid.calendar) ? CUT_PANES : 0);
    if (spare < 0 || start_ns > live->moment.event_ns) return;
    /* Panes that a session cuts short count for less than a step. */
    const __int128 until_ns = (__int128)start_ns - rules->revise_ns -
                              (__int128)rules->grid.step_ns * (rules->grid.steps + 1);
    for (int64_t left = spare; (__int128)left * rules->grid.step_ns >= rules->revise_ns; left--)
        if (!forget_oldest(live, id, until_ns)) return;
}

static void forget_series(tp_live *live, uint32_t id) {
    tp_series *series = tp_live_series(live, id);
    if (live->floors == NULL) {
        live->floors = g_new(int64_t, TP_FLOORS);
        for (size_t i = 0; i < TP_FLOORS; i++) live->floors[i] = TP_NO_TIME;
    }
    int64_t *floor_ns = &live->floors[floor_index(live, id)];
    *floor_ns = MAX(*floor_ns, series->floor_ns);
    live->floors_unsaved = true;
    tp_live_mark_dropped(live, id, NULL);
    if (series->totals != NULL) live->rules.subject->free_totals(live, series);
    tp_deque_free(&series->panes);
    *series = (tp_series){0};
    tp_keys_remove(&live->keys, id);
}

/* Forgets a series' closed windows up to `cut_ns`, and returns whether there were any. */
static bool shed_series(tp_live *live, uint32_t id, int64_t cut_ns) {
    tp_series *series = tp_live_series(live, id);
    const bool was_packed = tp_live_unpack(live, series);
    const uint32_t before = series->panes.count;
    while (forget_oldest(live, id, cut_ns)) continue;
    if (series->panes.count == 1) {
        const int64_t start_ns = tp_series_pane(series, 0)->start_ns;
        const int64_t lasts_ns = live->rules.fold->settle != NULL ? LONGEST_TRADING_DAY_NS : 0;
        if (start_ns <= cut_ns && tp_live_is_finished(live, series, 0) &&
            is_passed(live, start_ns) && start_ns + 2 * lasts_ns <= live->moment.event_ns)
            drop_oldest(live, id, start_ns + lasts_ns);
    }
    const bool shed = series->panes.count < before;
    live->bytes -= tp_deque_bytes(&series->panes);
    tp_live_cool(live, id);
    if (series->panes.count == 0)
        forget_series(live, id);
    else if (shed)
        tp_deque_trim(&series->panes);
    live->bytes += tp_deque_bytes(&series->panes);
    if (was_packed && series->exists) tp_live_pack(live, series);
    return shed;
}

static size_t bytes_held(const tp_live *live) {
    const size_t key_bytes = sizeof(tp_series) + sizeof(void *) + 2 * sizeof(tp_key);
    return live->bytes + live->keys.count * key_bytes + live->keys.far_bytes +
           tp_agenda_bytes(&live->agenda);
}

/* An even sample of the starts of the panes behind the clock, sorted. */
static size_t sample_panes(tp_live *live, tp_ranked *samples) {
    size_t count = 0, stride = 1, seen = 0;
    for (uint32_t id = 0; id < live->series.size / sizeof(tp_series); id++) {
        tp_series *series = tp_live_series(live, id);
        const bool was_packed = tp_live_unpack(live, series);
        for (uint32_t index = 0; index < series->panes.count; index++) {
            const int64_t start_ns = tp_series_pane(series, index)->start_ns;
            if (start_ns >= live->moment.event_ns || seen++ % stride != 0) continue;
            samples[count++].number = (uint64_t)start_ns ^ (uint64_t)INT64_MIN;
            if (count < SAMPLES) continue;
            for (count = 0; count < SAMPLES / 2; count++) samples[count] = samples[2 * count];
            stride *= 2;
        }
        if (was_packed) tp_live_pack(live, series);
    }
    tp_radix_by_number(samples, samples + SAMPLES, count);
    return count;
}

/* A quarter at a time, the oldest first. */
static bool shed(tp_live *live, size_t aim_bytes) {
    tp_ranked *samples =
        (tp_ranked *)tp_buffer_reserve(&live->scratch, sizeof *samples * 2 * SAMPLES);
    const size_t count = sample_panes(live, samples);
    bool any = false;
    for (size_t quarter = 1; quarter <= 4 && bytes_held(live) > aim_bytes; quarter++) {
        const int64_t cut_ns =
            quarter < 4 && count > 0
                ? (int64_t)(samples[count * quarter / 4].number ^ (uint64_t)INT64_MIN)
                : TP_NEVER;
        for (uint32_t id = 0; id < live->series.size / sizeof(tp_series); id++)
            if (tp_live_series(live, id)->exists) any |= shed_series(live, id, cut_ns);
    }
    return any;
}

void tp_live_keep_to_memory(tp_live *live) {
    tp_live_pack_dormant(live);
    if (bytes_held(live) <= live->shed_at_bytes) return;
    const size_t limit = live->rules.memory_bytes;
    if (shed(live, limit / 8 * 7) && !live->told_of_shedding) {
        live->told_of_shedding = true;
        tp_notify(live->rules.context,
                  "--memory is used up, so the oldest closed windows are forgotten sooner than "
                  "--revise, and ticks that come for them are rejected");
    }
    const size_t held = bytes_held(live);
    live->shed_at_bytes = MAX(limit, held + held / 8);
    if (held > limit && !live->told_of_excess) {
        live->told_of_excess = true;
        tp_notify(live->rules.context,
                  "the windows that are still open need more than --memory; they are kept");
    }
}

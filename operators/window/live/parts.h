/* What the files of the live windows share. */
#pragma once

#include "operators/window/live/live.h"
#include "operators/window/radix.h"

enum { TP_FLOORS = 4096 };

TP_INLINE tp_grid *tp_live_grid(const tp_live *live) { return live->printer.edges.grid; }

TP_INLINE int32_t tp_live_day_of(const tp_live *live, const tp_series *series, uint32_t index) {
    return tp_grid_window(tp_live_grid(live), tp_series_pane(series, index)->start_ns).day;
}

/* The key's next tick takes the slow way, which notes all that a change means. */
TP_INLINE void tp_live_cool(tp_live *live, uint32_t id) {
    tp_keys_at(&live->keys, id)->mark = TP_NO_TIME;
}

/* The same, unless its hot pane is later than all those of the window. */
TP_INLINE void tp_live_cool_window(tp_live *live, uint32_t id, const tp_window *window) {
    if (tp_keys_at(&live->keys, id)->mark < window->panes_until_ns) tp_live_cool(live, id);
}

/* The last two panes, and the room for the next. */
TP_INLINE void tp_series_prefetch_newest(const tp_series *series) {
    const uint32_t count = series->panes.count;
    if (count < 2) return;
    const char *end = (const char *)tp_series_pane(series, count) + series->panes.item_bytes;
    for (const char *at = (const char *)tp_series_pane(series, count - 2); at < end + 64; at += 64)
        __builtin_prefetch(at);
}

/* series.c. The key's series, which is made if it is new. */
tp_series *tp_live_open_series(tp_live *live, uint32_t id);
/* Zeroed but for its start and windows. */
tp_pane *tp_live_insert_pane(tp_live *live, tp_series *series, uint32_t index, int64_t start_ns);
/* A pane's first window from `start_ns` on, or TP_NEVER if it owns no more. */
int64_t tp_live_owned(const tp_live *live, const tp_series *series, uint32_t index,
                      int64_t start_ns);
TP_INLINE bool tp_live_is_finished(const tp_live *live, const tp_series *series, uint32_t index) {
    return tp_live_owned(live, series, index, tp_series_pane(series, index)->next_ns) == TP_NEVER;
}
/* Puts the pane's next window on the agenda, and returns its slot or NULL. */
tp_slot *tp_live_schedule(tp_live *live, uint32_t id, uint32_t index);
TP_NODISCARD bool tp_live_write(tp_live *live, uint32_t id, uint32_t owner, int64_t start_ns,
                                tp_status status, tp_output *out, tp_error *err);

/* revise.c. An announced change also writes the pane's open windows. */
void tp_live_mark_changed(tp_live *live, uint32_t id, tp_pane *pane, bool announced);
TP_NODISCARD bool tp_live_revise(tp_live *live, tp_output *out, tp_error *err);

/* forget.c. After a pane has closed the window at `start_ns`: what --revise no longer reaches. */
void tp_live_forget_behind(tp_live *live, uint32_t id, uint32_t index, int64_t start_ns);
void tp_live_keep_to_memory(tp_live *live);
int64_t tp_live_floor_of(const tp_live *live, uint32_t id);

/* dormant.c. Packs the series that have had no tick for a while, if it is time to look. */
void tp_live_pack_dormant(tp_live *live);
/* Returns whether the series was packed. Then it may be packed again, unless it gets a tick. */
bool tp_live_unpack(tp_live *live, tp_series *series);
void tp_live_pack(tp_live *live, tp_series *series);

/* save.c. Has a pane, or with NULL the series, removed by the next save. */
void tp_live_mark_dropped(tp_live *live, uint32_t id, const tp_pane *pane);

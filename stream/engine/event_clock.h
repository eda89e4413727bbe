/* One task's event clock: how far its inputs have come, judged by the times of their rows.
 *
 * A track stands at the median of its last five times, so one wrong stamp cannot move it, and it
 * may go back. It counts while it has a backlog or was heard from within the lateness, and the
 * clock is the least position that counts. While no track has a backlog, the time since the last
 * row is added. The clock reads no time itself: `wall_ns` is any that does not go back. */
#pragma once

#include "stream/core/operator.h"

typedef struct tp_event_clock tp_event_clock;

tp_event_clock *tp_event_clock_create(int64_t lateness_ns, int64_t wall_ns);
void tp_event_clock_destroy(tp_event_clock *clock);

/* Times from the front of a batch. Only the run's first few matter: they tell where it began. */
void tp_event_clock_begin(tp_event_clock *clock, const int64_t *times, size_t count);
/* A track's latest times, oldest first. */
void tp_event_clock_hear(tp_event_clock *clock, uint32_t track, const int64_t *times, size_t count,
                         int64_t wall_ns);

typedef struct tp_clock_reading {
    tp_moment moment;
    int64_t held_by; /* The track that the clock waits for, or -1. */
    int64_t due_ns;  /* When a silent track stops counting, or TP_NEVER. */
} tp_clock_reading;

/* Forgets tracks that have ended, whose numbers may then be used again. */
tp_clock_reading tp_event_clock_read(tp_event_clock *clock, const tp_track *tracks,
                                     uint32_t track_count, int64_t skipped_before_ns,
                                     int64_t wall_ns);
/* Where a track with a backlog stands: TP_NO_TIME until it has given enough rows to tell. */
int64_t tp_event_clock_position(const tp_event_clock *clock, uint32_t track);

/* Tracks are not saved: each has a backlog after a restart until it is known to have none. */
TP_NODISCARD bool tp_event_clock_save(const tp_event_clock *clock, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_event_clock_load(tp_event_clock *clock, tp_store *store, tp_error *err);

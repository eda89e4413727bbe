/* When each tick of a replay is due. Every time is worked out from one fixed point, which moves
 * only where a pause is cut short, so errors do not add up. */
#pragma once

#include "stream/core/settings.h"

typedef struct tp_pace {
    tp_replay_settings settings;
    int64_t base_event_ns, base_wall_ns;
    int64_t last_event_ns, last_wall_ns; /* The tick before `next`. */
    int64_t next_event_ns, next_wall_ns;
} tp_pace;

/* The first tick is due at once. */
tp_pace tp_pace_start(const tp_replay_settings *settings, int64_t event_ns, int64_t now_ns);
/* When the next tick, which is no earlier than the last, is due. */
int64_t tp_pace_next(tp_pace *pace, int64_t event_ns);
/* The event time at a moment of the pause before that tick. A pause that is cut short runs fast. */
int64_t tp_pace_event_ns(const tp_pace *pace, int64_t now_ns);

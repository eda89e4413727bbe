#include "replay/pace.h"

tp_pace tp_pace_start(const tp_replay_settings *settings, int64_t event_ns, int64_t now_ns) {
    return (tp_pace){*settings, event_ns, now_ns, event_ns, now_ns, event_ns, now_ns};
}

int64_t tp_pace_next(tp_pace *pace, int64_t event_ns) {
    pace->last_event_ns = pace->next_event_ns;
    pace->last_wall_ns = pace->next_wall_ns;
    if (event_ns == pace->last_event_ns) return pace->next_wall_ns;
    const double speed = pace->settings.speed;
    if ((double)(event_ns - pace->last_event_ns) > (double)pace->settings.max_gap_ns * speed) {
        pace->base_event_ns = event_ns;
        pace->base_wall_ns = pace->last_wall_ns + pace->settings.max_gap_ns;
    }
    pace->next_event_ns = event_ns;
    pace->next_wall_ns =
        pace->base_wall_ns + (int64_t)((double)(event_ns - pace->base_event_ns) / speed);
    return pace->next_wall_ns;
}

int64_t tp_pace_event_ns(const tp_pace *pace, int64_t now_ns) {
    if (now_ns <= pace->last_wall_ns) return pace->last_event_ns;
    if (now_ns >= pace->next_wall_ns) return pace->next_event_ns;
    const __int128 gap_ns = pace->next_event_ns - pace->last_event_ns;
    return pace->last_event_ns + (int64_t)(gap_ns * (now_ns - pace->last_wall_ns) /
                                           (pace->next_wall_ns - pace->last_wall_ns));
}

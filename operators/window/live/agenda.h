/* The windows that are yet to be closed, each with the stocks that have a row in it. */
#pragma once

#include "operators/window/deque.h"
#include "operators/window/grid.h"

typedef struct tp_slot {
    int64_t start_ns;
    int64_t close_ns; /* In event time, with --lateness. */
    /* Its last tick's time and when that arrived, on the wall clock; at first TP_NO_TIME. */
    int64_t tick_ns, heard_ns;
    uint32_t *ids; /* May repeat, or be out of date. */
    uint32_t count, capacity;
} tp_slot;

/* Starts zeroed but for the slots' `item_bytes`. */
typedef struct tp_agenda {
    tp_deque slots;   /* By start. */
    int64_t quiet_ns; /* No slot is due by the wall clock before this. */
    size_t id_bytes;
} tp_agenda;

/* Slots move when one is added or taken. `find` gives NULL if there is none. */
tp_slot *tp_agenda_find(const tp_agenda *agenda, int64_t start_ns);
tp_slot *tp_agenda_add(tp_agenda *agenda, int64_t start_ns, int64_t close_ns);
void tp_agenda_enter(tp_agenda *agenda, tp_slot *slot, uint32_t id);
/* Ignored if the slot has heard a tick since. */
void tp_agenda_hear(tp_agenda *agenda, tp_slot *slot, int64_t tick_ns, int64_t heard_ns);

/* Takes out a slot that is due, the earliest first; its `ids` are the caller's to free. Once input
 * is caught up, a slot is also due when the wall time since its last tick has passed its close. */
bool tp_agenda_take(tp_agenda *agenda, const tp_moment *moment, tp_slot *slot);
/* The wall time at which that may next be so, if all stays silent. */
int64_t tp_agenda_due_ns(const tp_agenda *agenda, const tp_moment *moment);
size_t tp_agenda_bytes(const tp_agenda *agenda);
void tp_agenda_free(tp_agenda *agenda);

#include "operators/window/live/agenda.h"

static tp_slot *slot_at(const tp_agenda *agenda, uint32_t index) {
    return tp_deque_at(&agenda->slots, index);
}

tp_slot *tp_agenda_find(const tp_agenda *agenda, int64_t start_ns) {
    const uint32_t index = tp_deque_seek(&agenda->slots, start_ns);
    if (index == agenda->slots.count || slot_at(agenda, index)->start_ns != start_ns) return NULL;
    return slot_at(agenda, index);
}

tp_slot *tp_agenda_add(tp_agenda *agenda, int64_t start_ns, int64_t close_ns) {
    tp_slot *slot = tp_deque_insert(&agenda->slots, tp_deque_seek(&agenda->slots, start_ns));
    *slot = (tp_slot){.start_ns = start_ns, .close_ns = close_ns, .heard_ns = TP_NO_TIME};
    return slot;
}

void tp_agenda_enter(tp_agenda *agenda, tp_slot *slot, uint32_t id) {
    if (slot->count == slot->capacity) {
        const uint32_t more = slot->capacity + 4;
        slot->capacity += more;
        slot->ids = g_renew(uint32_t, slot->ids, slot->capacity);
        agenda->id_bytes += more * sizeof id;
    }
    slot->ids[slot->count++] = id;
}

/* The wall time at which event time reaches the slot's close, if it ran on from `event_ns`. */
static int64_t reached_at(const tp_slot *slot, int64_t event_ns, int64_t wall_ns) {
    if (wall_ns == TP_NO_TIME || event_ns == TP_NO_TIME) return TP_NEVER;
    const __int128 due_ns = (__int128)slot->close_ns - event_ns + wall_ns;
    return (int64_t)CLAMP(due_ns, wall_ns, TP_NEVER);
}

static int64_t quiet_due_ns(const tp_slot *slot) {
    return reached_at(slot, slot->tick_ns, slot->heard_ns);
}

void tp_agenda_hear(tp_agenda *agenda, tp_slot *slot, int64_t tick_ns, int64_t heard_ns) {
    if (heard_ns < slot->heard_ns || (heard_ns == slot->heard_ns && tick_ns <= slot->tick_ns))
        return;
    slot->tick_ns = tick_ns;
    slot->heard_ns = heard_ns;
    const int64_t due_ns = quiet_due_ns(slot);
    agenda->quiet_ns = MIN(agenda->quiet_ns, due_ns);
}

static uint32_t first_due(tp_agenda *agenda, const tp_moment *moment) {
    const uint32_t none = agenda->slots.count;
    if (none > 0 && slot_at(agenda, 0)->close_ns <= moment->event_ns) return 0;
    if (!moment->caught_up || moment->wall_ns < agenda->quiet_ns) return none;
    int64_t soonest_ns = TP_NEVER;
    for (uint32_t index = 0; index < none; index++) {
        const int64_t due_ns = quiet_due_ns(slot_at(agenda, index));
        if (due_ns <= moment->wall_ns) return index;
        soonest_ns = MIN(soonest_ns, due_ns);
    }
    agenda->quiet_ns = soonest_ns;
    return none;
}

bool tp_agenda_take(tp_agenda *agenda, const tp_moment *moment, tp_slot *slot) {
    const uint32_t index = first_due(agenda, moment);
    if (index == agenda->slots.count) return false;
    *slot = *slot_at(agenda, index);
    agenda->id_bytes -= slot->capacity * sizeof *slot->ids;
    tp_deque_remove(&agenda->slots, index);
    return true;
}

int64_t tp_agenda_due_ns(const tp_agenda *agenda, const tp_moment *moment) {
    if (!moment->caught_up || agenda->slots.count == 0) return TP_NEVER;
    const int64_t due_ns = reached_at(slot_at(agenda, 0), moment->event_ns, moment->wall_ns);
    return MIN(agenda->quiet_ns, due_ns);
}

size_t tp_agenda_bytes(const tp_agenda *agenda) {
    return agenda->slots.count * sizeof(tp_slot) + agenda->id_bytes;
}

void tp_agenda_free(tp_agenda *agenda) {
    for (uint32_t index = 0; index < agenda->slots.count; index++)
        g_free(slot_at(agenda, index)->ids);
    tp_deque_free(&agenda->slots);
}

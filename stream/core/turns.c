#include "stream/core/turns.h"

void tp_turns_await(tp_turns *turns, uint64_t turn) {
    for (;;) {
        const uint32_t seen = tp_signal_read(&turns->passed);
        if (atomic_load(&turns->current) == turn) return;
        tp_signal_wait(&turns->passed, seen);
    }
}

void tp_turns_pass(tp_turns *turns) {
    atomic_fetch_add(&turns->current, 1);
    tp_signal_raise(&turns->passed);
}

#include "stream/core/turns.h"

#include "stream/core/base.h"

void tp_turns_await(tp_turns *turns, uint64_t turn) {
    tp_signal_count *come = &turns->come[turn % G_N_ELEMENTS(turns->come)];
    for (;;) {
        const uint32_t seen = tp_signal_read(come);
        if (atomic_load(&turns->current) == turn) return;
        tp_signal_wait(come, seen);
    }
}

void tp_turns_pass(tp_turns *turns) {
    const uint64_t next = atomic_fetch_add(&turns->current, 1) + 1;
    tp_signal_raise(&turns->come[next % G_N_ELEMENTS(turns->come)]);
}

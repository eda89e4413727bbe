/* Jobs that run side by side take one of their steps in a set order. Turns count from 0, and jobs
 * must start in that order. Starts zeroed. Threads: any. */
#pragma once

#include <stdatomic.h>

#include "stream/core/signal_count.h"

typedef struct tp_turns {
    _Atomic uint64_t current;
    tp_signal_count come[32]; /* By turn, so that passing one does not wake all who wait. */
} tp_turns;

void tp_turns_await(tp_turns *turns, uint64_t turn);
void tp_turns_pass(tp_turns *turns);

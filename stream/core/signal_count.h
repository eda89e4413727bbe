/* A count that threads sleep on until it changes: Concurrency Kit's event count over a futex.
 * Read it, check the condition, then wait on what was read. Starts zeroed. Threads: any. */
#pragma once

#include <ck_ec.h>

typedef struct ck_ec32 tp_signal_count;

uint32_t tp_signal_read(const tp_signal_count *count);
void tp_signal_wait(tp_signal_count *count, uint32_t seen);
void tp_signal_raise(tp_signal_count *count);
/* For a thread that shares its core with those that it waits for: from now on it sleeps at once. */
void tp_signal_never_spin(void);

#include "stream/core/signal_count.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "stream/core/base.h"

static int read_time(G_GNUC_UNUSED const struct ck_ec_ops *ops, struct timespec *now) {
    return clock_gettime(CLOCK_MONOTONIC, now);
}

/* The deadline serves single-producer counts, whose wake-ups can be missed. Ours cannot. */
static void futex_wait(G_GNUC_UNUSED const struct ck_ec_wait_state *state, const uint32_t *address,
                       uint32_t expected, G_GNUC_UNUSED const struct timespec *deadline) {
    syscall(SYS_futex, address, FUTEX_WAIT_PRIVATE, expected, NULL, NULL, 0);
}

static void futex_wake(G_GNUC_UNUSED const struct ck_ec_ops *ops, const uint32_t *address) {
    syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Spins some 20 microseconds first: most waits are for the rest of a neighbour's chunk. */
static const struct ck_ec_ops futex_ops = {
    .gettime = read_time, .wait32 = futex_wait, .wake32 = futex_wake, .busy_loop_iter = 1000};
static const struct ck_ec_mode mode = {.ops = &futex_ops, .single_producer = false};

static const struct ck_ec_ops yielding_ops = {
    .gettime = read_time, .wait32 = futex_wait, .wake32 = futex_wake, .busy_loop_iter = 1};
static const struct ck_ec_mode yielding_mode = {.ops = &yielding_ops, .single_producer = false};

static _Thread_local const struct ck_ec_mode *waiting_mode = &mode;

void tp_signal_never_spin(void) { waiting_mode = &yielding_mode; }

uint32_t tp_signal_read(const tp_signal_count *count) { return ck_ec32_value(count); }

void tp_signal_wait(tp_signal_count *count, uint32_t seen) {
    ck_ec32_wait(count, waiting_mode, seen, NULL);
}

void tp_signal_raise(tp_signal_count *count) { ck_ec32_inc(count, &mode); }

/* The world outside, as components see it. Tests supply their own, and so never sleep. */
#pragma once

#include <stdatomic.h>

#include "stream/core/base.h"

typedef struct tp_clock {
    int64_t (*now_ns)(void *state);  /* Monotonic. */
    int64_t (*unix_ns)(void *state); /* For `_arrival`. */
    /* Returns when one of `fds` is readable, or at the monotonic deadline (or TP_NEVER). Negative
     * descriptors are ignored. */
    void (*wait)(void *state, const int *fds, size_t count, int64_t deadline_ns);
    void *state;
} tp_clock;

extern const tp_clock tp_system_clock;

typedef struct tp_context {
    tp_clock clock;
    /* Tells the user something that is not an error. Any thread. May be NULL. */
    void (*notify)(void *state, const char *message);
    void *notify_state;
    /* Set, and then `stop_fd` (an eventfd, or -1) made readable, to end a live run in order. */
    atomic_bool stop;
    int stop_fd;
} tp_context;

void tp_notify(const tp_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Safe in a signal handler. */
void tp_request_stop(tp_context *context);

TP_INLINE int64_t tp_now_ns(const tp_context *context) {
    return context->clock.now_ns(context->clock.state);
}

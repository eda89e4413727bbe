#include "stream/core/context.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>

static int64_t read_clock(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * TP_SECOND + now.tv_nsec;
}

static int64_t system_now_ns(G_GNUC_UNUSED void *state) { return read_clock(CLOCK_MONOTONIC); }
static int64_t system_unix_ns(G_GNUC_UNUSED void *state) { return read_clock(CLOCK_REALTIME); }

static void system_wait(void *state, const int *fds, size_t count, int64_t deadline_ns) {
    struct pollfd polled[8];
    assert(count <= G_N_ELEMENTS(polled));
    for (size_t i = 0; i < count; i++) polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    const int64_t now_ns = system_now_ns(state);
    const int64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    const struct timespec left = {left_ns / TP_SECOND, left_ns % TP_SECOND};
    ppoll(polled, count, deadline_ns == TP_NEVER ? NULL : &left, NULL);
}

const tp_clock tp_system_clock = {system_now_ns, system_unix_ns, system_wait, NULL};

void tp_notify(const tp_context *context, const char *format, ...) {
    if (context == NULL || context->notify == NULL) return;
    va_list args;
    va_start(args, format);
    char *message = g_strdup_vprintf(format, args);
    va_end(args);
    context->notify(context->notify_state, message);
    g_free(message);
}

void tp_request_stop(tp_context *context) {
    atomic_store(&context->stop, true);
    if (context->stop_fd >= 0) eventfd_write(context->stop_fd, 1);
}

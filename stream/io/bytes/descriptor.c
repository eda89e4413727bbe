/* The bottom of every stack: a file or a pipe. Pipes are polled rather than made non-blocking, as
 * that flag is shared with other processes. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream/io/bytes/bytes.h"

enum { PIPE_BYTES = 1 << 20, HINT_AFTER_MS = 2000 };

static tp_flow read_file(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    tp_descriptor *self = (tp_descriptor *)bytes;
    const ssize_t got = tp_read_at(self->fd, out->data + out->size, size - out->size, self->offset);
    if (got < 0) return tp_bytes_unreadable(bytes, err);
    self->offset += (size_t)got;
    out->size += (size_t)got;
    return out->size < size ? TP_FLOW_END : TP_FLOW_READY;
}

static bool becomes_readable(tp_descriptor *self) {
    const int stop_fd = self->context != NULL ? self->context->stop_fd : -1;
    struct pollfd polled[] = {{self->fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    for (;;) {
        const int patience_ms = self->followed || self->hinted ? -1 : HINT_AFTER_MS;
        const int ready = poll(polled, G_N_ELEMENTS(polled), self->waits ? patience_ms : 0);
        if (ready > 0 || !self->waits) return polled[0].revents != 0;
        if (ready < 0) continue;
        self->hinted = true;
        tp_notify(self->context,
                  "%s is silent, and results come at its end; use --follow to get them as rows "
                  "arrive",
                  self->bytes.name);
    }
}

static tp_flow read_pipe(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    tp_descriptor *self = (tp_descriptor *)bytes;
    while (out->size < size) {
        if (!becomes_readable(self)) return TP_FLOW_WAIT;
        const ssize_t got = read(self->fd, out->data + out->size, size - out->size);
        if (got == 0) return TP_FLOW_END;
        if (got < 0 && errno != EINTR && errno != EAGAIN) return tp_bytes_unreadable(bytes, err);
        self->offset += (size_t)MAX(got, 0);
        out->size += (size_t)MAX(got, 0);
    }
    return TP_FLOW_READY;
}

tp_descriptor *tp_descriptor_create(int fd, const char *name, bool followed,
                                    const tp_context *context) {
    struct stat status;
    const bool seekable = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    /* A larger pipe only saves wake-ups, so a refusal does no harm. */
    if (!seekable) (void)fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    const off_t start = seekable && fd == STDIN_FILENO ? lseek(fd, 0, SEEK_CUR) : 0;
    tp_descriptor *self = g_new(tp_descriptor, 1);
    *self = (tp_descriptor){.bytes = {.read = seekable ? read_file : read_pipe, .name = name},
                            .fd = fd,
                            .seekable = seekable,
                            .offset = (uint64_t)MAX(start, 0),
                            .followed = followed,
                            .waits = !followed,
                            .context = context};
    return self;
}

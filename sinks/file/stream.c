#include <fcntl.h>
#include <unistd.h>

#include "sinks/file/disk.h"
#include "sinks/file/outlet.h"

/* With the usual 64 KiB, both ends of a pipe would wait for each other on every block. */
enum { PIPE_BYTES = 1 << 20 };

typedef struct stream {
    tp_outlet outlet;
    int fd;
    char *name;
} stream;

static bool stream_write(tp_outlet *outlet, tp_text lines, tp_error *err) {
    const stream *self = (stream *)outlet;
    return tp_write_all(self->fd, lines) || tp_fail_writing(err, self->name);
}

static void stream_destroy(tp_outlet *outlet) {
    stream *self = (stream *)outlet;
    close(self->fd);
    g_free(self->name);
    g_free(self);
}

tp_outlet *tp_stream_outlet_open(int fd, const char *name) {
    static const tp_outlet_type type = {.write = stream_write, .destroy = stream_destroy};
    stream *self = g_new(stream, 1);
    *self = (stream){{&type, .is_terminal = isatty(fd)}, fd, g_strdup(name)};
    /* A named pipe may get another reader before the next row. */
    if (name == NULL && fcntl(fd, F_GETPIPE_SZ) > 0) self->outlet.pipe_fd = fd;
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    return &self->outlet;
}

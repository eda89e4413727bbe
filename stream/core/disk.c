#include "stream/core/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { LEAST_AHEAD_BYTES = 1 << 20, MOST_AHEAD_BYTES = 32 << 20 };

ssize_t tp_read_at(int fd, void *bytes, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return -1;
        done += (size_t)MAX(got, 0);
    }
    return (ssize_t)done;
}

bool tp_write_all(int fd, tp_text bytes) {
    while (bytes.size > 0) {
        const ssize_t done = write(fd, bytes.data, bytes.size);
        if (done >= 0)
            bytes = (tp_text){bytes.data + done, bytes.size - (size_t)done};
        else if (errno == EAGAIN) /* Another program may have left a shared pipe non-blocking. */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void tp_allot_ahead(int fd, uint64_t end, uint64_t *allotted) {
    if (end <= *allotted || end < LEAST_AHEAD_BYTES) return;
    const uint64_t from = *allotted;
    *allotted = end + MIN(end, MOST_AHEAD_BYTES);
    (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)from, (off_t)(*allotted - from));
}

bool tp_sync_path(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    const bool ok = fsync(fd) == 0;
    close(fd);
    return ok;
}

#include "stream/sort/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "stream/core/disk.h"

static bool fail(const char *action, tp_error *err) {
    const char *cause = g_strerror(errno);
    return tp_fail(err,
                   "cannot %s a temporary file in %s: %s; set TMPDIR to another folder, or raise "
                   "--memory",
                   action, tp_quote(tp_text_of(g_get_tmp_dir())).text, cause);
}

static bool create(tp_scratch *scratch, tp_error *err) {
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "tickpipe-XXXXXX", NULL);
    scratch->fd = mkostemp(path, O_CLOEXEC);
    return (scratch->fd >= 0 && unlink(path) == 0) || fail("create", err);
}

void tp_scratch_close(tp_scratch *scratch) {
    if (scratch->fd >= 0) close(scratch->fd);
    *scratch = TP_EMPTY_SCRATCH;
}

bool tp_scratch_claim(tp_scratch *scratch, uint64_t size, uint64_t *offset, tp_error *err) {
    pthread_mutex_lock(&scratch->lock);
    const bool ok = scratch->fd >= 0 || create(scratch, err);
    *offset = scratch->size;
    scratch->size += size;
    if (ok) tp_allot_ahead(scratch->fd, scratch->size, &scratch->allotted);
    pthread_mutex_unlock(&scratch->lock);
    return ok;
}

bool tp_scratch_write(const tp_scratch *scratch, uint64_t offset, tp_text bytes, tp_error *err) {
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t count =
            pwrite(scratch->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (count < 0) return fail("write", err);
        done += (size_t)count;
    }
    return true;
}

bool tp_scratch_read(const tp_scratch *scratch, uint64_t offset, char *bytes, size_t size,
                     tp_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pread(scratch->fd, bytes + done, size - done, (off_t)(offset + done));
        if (count == 0) errno = EIO;
        if (count <= 0) return fail("read", err);
        done += (size_t)count;
    }
    return true;
}

void tp_scratch_release(const tp_scratch *scratch, uint64_t offset, uint64_t size) {
    fallocate(scratch->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

bool tp_scratch_fail_damaged(tp_error *err) {
    errno = EBADMSG;
    return fail("read", err);
}

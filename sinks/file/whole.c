/* A finite run's rows go to a draft, which at the end replaces the file or is added to it. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/file/append.h"
#include "sinks/file/disk.h"
#include "sinks/file/outlet.h"

enum { WRITEBACK_BYTES = 8 << 20 };
/* The system keeps whole, aligned pieces in large pages, and takes them a quarter sooner. */
enum { PIECE_BYTES = 128 << 10 };

typedef struct whole_file {
    tp_outlet outlet;
    char *path;
    tp_draft draft;
    uint64_t size, written_back, allotted;
    tp_buffer piece; /* Begun, and not yet written. */
    /* Only earlier data is worth waiting on the disk for: a power cut must leave the old rows or
     * the new. A new file that it cuts short is made again by the same command. */
    bool replaces_data;
    int append_fd; /* -1 unless the draft is added to the file. */
} whole_file;

static bool extend(whole_file *self, tp_text lines, tp_error *err) {
    tp_allot_ahead(self->draft.fd, self->size + lines.size, &self->allotted);
    if (!tp_write_all(self->draft.fd, lines)) return tp_fail_writing(err, self->path);
    self->size += lines.size;
    if (self->replaces_data && self->size - self->written_back >= WRITEBACK_BYTES) {
        /* Lets the disk work alongside, so that little is left to wait for. */
        sync_file_range(self->draft.fd, (off_t)self->written_back, 0, SYNC_FILE_RANGE_WRITE);
        self->written_back = self->size;
    }
    return true;
}

static bool write_piece(whole_file *self, tp_error *err) {
    const tp_text piece = tp_buffer_text(&self->piece);
    self->piece.size = 0;
    return extend(self, piece, err);
}

static bool whole_write(tp_outlet *outlet, tp_text lines, tp_error *err) {
    whole_file *self = (whole_file *)outlet;
    if (lines.size == 0) return true;
    const size_t head = MIN(lines.size, (PIECE_BYTES - self->piece.size) % PIECE_BYTES);
    const size_t tail = (lines.size - head) % PIECE_BYTES;
    tp_buffer_append(&self->piece, lines.data, head);
    if ((self->piece.size == PIECE_BYTES && !write_piece(self, err)) ||
        !extend(self, (tp_text){lines.data + head, lines.size - head - tail}, err))
        return false;
    tp_buffer_append(&self->piece, lines.data + lines.size - tail, tail);
    return true;
}

static bool reserve_room(const whole_file *self) {
    const off_t end = lseek(self->append_fd, 0, SEEK_END);
    return fallocate(self->append_fd, FALLOC_FL_KEEP_SIZE, end, (off_t)self->size + 1) == 0 ||
           errno == EOPNOTSUPP;
}

static bool whole_prepare(tp_outlet *outlet, tp_error *err) {
    whole_file *self = (whole_file *)outlet;
    if (!write_piece(self, err)) return false;
    if (self->allotted > self->size && ftruncate(self->draft.fd, (off_t)self->size) != 0)
        return tp_fail_writing(err, self->path);
    /* Network file systems report a failed write only on a sync or a close. */
    const bool ok = self->append_fd >= 0  ? reserve_room(self)
                    : self->replaces_data ? fsync(self->draft.fd) == 0
                                          : close(dup(self->draft.fd)) == 0;
    return ok || tp_fail_writing(err, self->path);
}

static bool whole_commit(tp_outlet *outlet, tp_error *err) {
    whole_file *self = (whole_file *)outlet;
    const bool appends = self->append_fd >= 0;
    if (appends) flock(self->append_fd, LOCK_EX); /* Runs that append at once take turns. */
    const tp_signal_hold hold = tp_signals_hold();
    const bool ok = (appends ? tp_append_whole(self->append_fd, self->draft.fd, self->size)
                             : tp_draft_publish(&self->draft, self->path)) ||
                    tp_fail_writing(err, self->path);
    tp_draft_close(&self->draft);
    tp_signals_release(&hold);
    return ok;
}

static void whole_destroy(tp_outlet *outlet) {
    whole_file *self = (whole_file *)outlet;
    tp_draft_close(&self->draft);
    if (self->append_fd >= 0) close(self->append_fd);
    tp_buffer_free(&self->piece);
    g_free(self->path);
    g_free(self);
}

static bool open_draft(whole_file *self, bool append) {
    g_autofree char *folder = g_path_get_dirname(self->path);
    struct stat old;
    if (!tp_draft_open(&self->draft, folder)) return false;
    if (stat(self->path, &old) != 0) return errno == ENOENT;
    if (append && old.st_size > 0) {
        self->outlet.continues = self->path;
        self->append_fd = open(self->path, O_RDWR | O_CLOEXEC);
        return self->append_fd >= 0;
    }
    self->replaces_data = old.st_size > 0;
    tp_inherit_access(self->draft.fd, &old);
    return true;
}

tp_outlet *tp_whole_file_open(const char *path, bool append, tp_error *err) {
    static const tp_outlet_type type = {whole_write, whole_prepare, whole_commit,
                                        .destroy = whole_destroy};
    whole_file *self = g_new(whole_file, 1);
    *self = (whole_file){{.type = &type}, g_strdup(path), .append_fd = -1};
    if (open_draft(self, append)) return &self->outlet;
    tp_fail_writing(err, path);
    whole_destroy(&self->outlet);
    return NULL;
}

#include "stream/io/checkpoint/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "stream/core/disk.h"

enum { VERSION = 1, BLOCK_BYTES = 256 << 10 };
static const char magic[16] = "tickpipe state\n";

typedef struct header {
    char magic[sizeof magic];
    uint64_t version, length, records_hash, hash;
} header;

struct tp_log {
    int fd;
    const char *name;
    uint64_t committed, written;
    tp_buffer pending;
    XXH3_state_t *hash; /* Of all records, pending ones too. */
};

static bool unwritable(const tp_log *log, tp_error *err) {
    return tp_fail_errno(err, "%s: cannot write the checkpoint", log->name);
}

static bool unreadable(const tp_log *log, tp_error *err) {
    return tp_fail_errno(err, "%s: cannot read the checkpoint", log->name);
}

static bool damaged(const tp_log *log, const char *found, tp_error *err) {
    return tp_fail(err,
                   "%s: the checkpoint is damaged (%s); restore it, or start afresh with an empty "
                   "--checkpoint folder and --overwrite",
                   log->name, found);
}

static tp_log *attach(const char *path, const char *name, int flags, tp_error *err) {
    const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (fd < 0) {
        tp_fail_errno(err, "%s: cannot open the checkpoint", name);
        return NULL;
    }
    tp_log *log = g_new(tp_log, 1);
    *log = (tp_log){.fd = fd, .name = name, .written = sizeof(header), .hash = XXH3_createState()};
    XXH3_64bits_reset(log->hash);
    return log;
}

tp_log *tp_log_create(const char *path, const char *name, tp_error *err) {
    return attach(path, name, O_CREAT | O_TRUNC, err);
}

void tp_log_close(tp_log *log) {
    if (log == NULL) return;
    close(log->fd);
    XXH3_freeState(log->hash);
    tp_buffer_free(&log->pending);
    g_free(log);
}

static bool write_at(const tp_log *log, tp_text bytes, uint64_t offset, tp_error *err) {
    return (lseek(log->fd, (off_t)offset, SEEK_SET) >= 0 && tp_write_all(log->fd, bytes)) ||
           unwritable(log, err);
}

static bool write_pending(tp_log *log, tp_error *err) {
    if (log->pending.size == 0) return true;
    if (!write_at(log, tp_buffer_text(&log->pending), log->written, err)) return false;
    log->written += log->pending.size;
    log->pending.size = 0;
    return true;
}

bool tp_log_add(tp_log *log, tp_text key, tp_text value, tp_error *err) {
    const size_t start = log->pending.size;
    const uint64_t sizes[] = {GUINT64_TO_LE(key.size), GUINT64_TO_LE(value.size)};
    tp_buffer_append(&log->pending, sizes, sizeof sizes);
    tp_buffer_append(&log->pending, key.data, key.size);
    tp_buffer_append(&log->pending, value.data, value.size);
    XXH3_64bits_update(log->hash, log->pending.data + start, log->pending.size - start);
    return log->pending.size < BLOCK_BYTES || write_pending(log, err);
}

uint64_t tp_log_length(const tp_log *log) { return log->written + log->pending.size; }

bool tp_log_read(tp_log *log, uint64_t offset, size_t size, tp_buffer *out, tp_error *err) {
    if (!write_pending(log, err)) return false;
    out->size = 0;
    const ssize_t got = tp_read_at(log->fd, tp_buffer_reserve(out, size), size, offset);
    if (got < 0) return unreadable(log, err);
    out->size = (size_t)got;
    return out->size == size || damaged(log, "it is cut short", err);
}

static uint64_t hash_of(const header *head) {
    return GUINT64_TO_LE(XXH3_64bits(head, offsetof(header, hash)));
}

static bool sync_log(const tp_log *log, tp_error *err) {
    return fdatasync(log->fd) == 0 || unwritable(log, err);
}

bool tp_log_commit(tp_log *log, tp_error *err) {
    if (tp_log_length(log) == log->committed) return true;
    header head = {.version = GUINT64_TO_LE(VERSION),
                   .length = GUINT64_TO_LE(tp_log_length(log)),
                   .records_hash = GUINT64_TO_LE(XXH3_64bits_digest(log->hash))};
    memcpy(head.magic, magic, sizeof magic);
    head.hash = hash_of(&head);
    /* A new log counts only once it is renamed, so the order of its writes does not matter. */
    if (!write_pending(log, err) || (log->committed > 0 && !sync_log(log, err))) return false;
    if (!write_at(log, (tp_text){(char *)&head, sizeof head}, 0, err)) return false;
    log->committed = log->written;
    return sync_log(log, err);
}

static bool read_header(tp_log *log, header *head, tp_error *err) {
    struct stat status;
    const ssize_t got = tp_read_at(log->fd, head, sizeof *head, 0);
    if (got < 0 || fstat(log->fd, &status) != 0) return unreadable(log, err);
    if (got != sizeof *head) return damaged(log, "it is cut short", err);
    if (memcmp(head->magic, magic, sizeof magic) != 0) return damaged(log, "no header", err);
    if (GUINT64_FROM_LE(head->version) != VERSION)
        return tp_fail(err,
                       "%s: the checkpoint has version %" G_GUINT64_FORMAT
                       ", and this tickpipe reads version %d",
                       log->name, (guint64)GUINT64_FROM_LE(head->version), VERSION);
    if (head->hash != hash_of(head)) return damaged(log, "wrong checksum", err);
    log->committed = log->written = GUINT64_FROM_LE(head->length);
    return (log->committed >= sizeof *head && log->committed <= (uint64_t)status.st_size) ||
           damaged(log, "it is cut short", err);
}

/* Visits the whole records at the front of `block`, which was read at `offset`. Returns their
 * size, and sets `wanted` to that of the record that is cut. */
static size_t visit_block(tp_text block, uint64_t offset, tp_log_visit *visit, void *state,
                          uint64_t *wanted) {
    for (size_t at = 0;; at += *wanted) {
        *wanted = TP_LOG_RECORD_BYTES;
        if (block.size - at < *wanted) return at;
        const uint64_t key_size = GUINT64_FROM_LE(tp_load64(block.data + at));
        const uint64_t value_size = GUINT64_FROM_LE(tp_load64(block.data + at + sizeof key_size));
        *wanted += MIN(key_size, UINT64_MAX / 4) + MIN(value_size, UINT64_MAX / 4);
        if (block.size - at < *wanted) return at;
        const size_t value_at = at + TP_LOG_RECORD_BYTES + key_size;
        visit(state, (tp_text){block.data + value_at - key_size, key_size},
              (tp_text){block.data + value_at, value_size}, offset + value_at);
    }
}

static bool read_records(tp_log *log, tp_log_visit *visit, void *state, tp_error *err) {
    tp_buffer block = {0};
    bool ok = true;
    for (uint64_t offset = sizeof(header), wanted = 0; ok && offset < log->committed;) {
        const uint64_t left = log->committed - offset;
        ok = (wanted <= left || damaged(log, "a record overruns its end", err)) &&
             tp_log_read(log, offset, MIN(left, MAX(wanted, BLOCK_BYTES)), &block, err);
        if (!ok) break;
        const size_t used = visit_block(tp_buffer_text(&block), offset, visit, state, &wanted);
        XXH3_64bits_update(log->hash, block.data, used);
        offset += used;
    }
    tp_buffer_free(&block);
    return ok;
}

tp_log *tp_log_open(const char *path, const char *name, tp_log_visit *visit, void *state,
                    tp_error *err) {
    tp_log *log = attach(path, name, 0, err);
    header head;
    if (log != NULL && read_header(log, &head, err) && read_records(log, visit, state, err) &&
        (XXH3_64bits_digest(log->hash) == GUINT64_FROM_LE(head.records_hash) ||
         damaged(log, "wrong checksum", err)) &&
        (ftruncate(log->fd, (off_t)log->committed) == 0 || unwritable(log, err)))
        return log;
    tp_log_close(log);
    return NULL;
}

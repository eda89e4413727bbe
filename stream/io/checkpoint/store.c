/* A log and an index into it. A commit costs what was put; the log is rewritten when more than
 * half of it is out of date. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "stream/core/disk.h"
#include "stream/core/fingerprint.h"
#include "stream/io/checkpoint.h"
#include "stream/io/checkpoint/log.h"
#include "stream/io/names.h"

enum { SLACK_BYTES = 1 << 20, LOCK_TRIES = 50, LOCK_PAUSE_US = 20000 };
static const char settings_key[] = "settings";

typedef struct entry {
    tp_text key; /* First, as the index looks entries up by it. */
    uint64_t offset, size;
    XXH128_hash_t hash;
    char key_bytes[];
} entry;

typedef struct checkpoint {
    tp_store store;
    int folder_fd; /* Holds the lock. */
    char *folder, *name, *path, *draft_path;
    tp_log *log;
    GHashTable *index;
    uint64_t live_bytes;
    tp_buffer value;
} checkpoint;

static guint hash_key(const void *key) {
    const tp_text *text = key;
    return (guint)XXH3_64bits(text->data, text->size);
}

static gboolean same_key(const void *a, const void *b) {
    return tp_text_equal(*(const tp_text *)a, *(const tp_text *)b);
}

static void note_record(void *state, tp_text key, tp_text value, uint64_t offset) {
    checkpoint *self = state;
    const entry *old = g_hash_table_lookup(self->index, &key);
    if (old != NULL) self->live_bytes -= TP_LOG_RECORD_BYTES + key.size + old->size;
    if (value.size == 0) {
        g_hash_table_remove(self->index, &key);
        return;
    }
    entry *fresh = g_malloc(sizeof *fresh + key.size);
    *fresh = (entry){
        {fresh->key_bytes, key.size}, offset, value.size, XXH3_128bits(value.data, value.size)};
    memcpy(fresh->key_bytes, key.data, key.size);
    g_hash_table_add(self->index, fresh);
    self->live_bytes += TP_LOG_RECORD_BYTES + key.size + value.size;
}

static bool put(tp_store *store, tp_text key, tp_text value, tp_error *err) {
    checkpoint *self = (checkpoint *)store;
    const entry *old = g_hash_table_lookup(self->index, &key);
    if (old == NULL ? value.size == 0
                    : old->size == value.size &&
                          XXH128_isEqual(old->hash, XXH3_128bits(value.data, value.size)))
        return true;
    if (!tp_log_add(self->log, key, value, err)) return false;
    note_record(self, key, value, tp_log_length(self->log) - value.size);
    return true;
}

static int compare_offsets(const void *a, const void *b) {
    const entry *left = *(entry *const *)a, *right = *(entry *const *)b;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

/* In the order of the log, so that reading them does not seek. */
static GPtrArray *entries_under(const checkpoint *self, tp_text prefix) {
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->index);
    for (void *item; g_hash_table_iter_next(&iterator, &item, NULL);) {
        const tp_text key = ((entry *)item)->key;
        if (tp_text_equal((tp_text){key.data, MIN(key.size, prefix.size)}, prefix))
            g_ptr_array_add(found, item);
    }
    g_ptr_array_sort(found, compare_offsets);
    return found;
}

static bool each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    checkpoint *self = (checkpoint *)store;
    g_autoptr(GPtrArray) entries = entries_under(self, prefix);
    /* Copies, as a visitor may put. */
    g_ptr_array_set_free_func(entries, g_free);
    for (guint i = 0; i < entries->len; i++) {
        const entry *found = entries->pdata[i];
        entries->pdata[i] = g_memdup2(found, sizeof *found + found->key.size);
    }
    tp_buffer value = {0};
    bool ok = true;
    for (guint i = 0; ok && i < entries->len; i++) {
        const entry *found = entries->pdata[i];
        const tp_text rest = {found->key_bytes + prefix.size, found->key.size - prefix.size};
        ok = tp_log_read(self->log, found->offset, found->size, &value, err) &&
             visit(state, rest, tp_buffer_text(&value), err);
    }
    tp_buffer_free(&value);
    return ok;
}

static bool copy_entries(checkpoint *self, tp_log *fresh, tp_error *err) {
    g_autoptr(GPtrArray) entries = entries_under(self, tp_text_of(""));
    for (guint i = 0; i < entries->len; i++) {
        entry *found = entries->pdata[i];
        if (!tp_log_read(self->log, found->offset, found->size, &self->value, err) ||
            !tp_log_add(fresh, found->key, tp_buffer_text(&self->value), err))
            return false;
        found->offset = tp_log_length(fresh) - found->size;
    }
    return true;
}

/* Commits into a new log, which holds only what is current. */
static bool rewrite(checkpoint *self, tp_error *err) {
    tp_log *fresh = tp_log_create(self->draft_path, self->name, err);
    const bool ok = fresh != NULL && copy_entries(self, fresh, err) && tp_log_commit(fresh, err) &&
                    ((rename(self->draft_path, self->path) == 0 && fsync(self->folder_fd) == 0) ||
                     tp_fail_errno(err, "%s: cannot write the checkpoint", self->name));
    if (!ok) unlink(self->draft_path);
    tp_log_close(self->log);
    self->log = fresh;
    return ok;
}

bool tp_checkpoint_commit(tp_store *store, tp_error *err) {
    checkpoint *self = (checkpoint *)store;
    if (tp_log_length(self->log) > 2 * self->live_bytes + SLACK_BYTES) return rewrite(self, err);
    return tp_log_commit(self->log, err);
}

/* A run that was just killed keeps its lock until the system has cleared it away. */
static bool lock_folder(checkpoint *self, const char *folder, tp_error *err) {
    if (g_mkdir_with_parents(folder, 0777) == 0)
        self->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->folder_fd < 0) return tp_fail_path(err, folder, "cannot open the checkpoint folder");
    for (int tries = 1; flock(self->folder_fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK) return tp_fail_path(err, folder, "cannot lock the checkpoint");
        if (tries == LOCK_TRIES)
            return tp_fail(err,
                           "the checkpoint in %s is locked, as it is in use by another run; stop "
                           "that one, or name another --checkpoint folder",
                           self->folder);
        g_usleep(LOCK_PAUSE_US);
    }
    return true;
}

static bool open_log(checkpoint *self, const char *folder, tp_error *err) {
    g_autofree char *above = g_build_filename(folder, "..", NULL);
    unlink(self->draft_path);
    if (access(self->path, F_OK) != 0 && errno == ENOENT)
        return rewrite(self, err) &&
               (tp_sync_path(above) || tp_fail_path(err, folder, "cannot write the checkpoint"));
    self->log = tp_log_open(self->path, self->name, note_record, self, err);
    return self->log != NULL;
}

static bool settle_settings(checkpoint *self, const char *settings, tp_error *err) {
    const tp_text key = tp_text_of(settings_key);
    const entry *saved = g_hash_table_lookup(self->index, &key);
    if (saved == NULL)
        return put(&self->store, key, (tp_text){settings, strlen(settings) + 1}, err);
    if (!tp_log_read(self->log, saved->offset, saved->size, &self->value, err)) return false;
    g_autofree char *text = g_strndup(self->value.data, self->value.size);
    g_autofree char *holder = g_strconcat("the checkpoint in ", self->folder, NULL);
    return tp_settings_check(text, settings, holder, "another --checkpoint folder", err);
}

tp_store *tp_checkpoint_open(const char *folder, const char *settings, tp_error *err) {
    checkpoint *self = g_new(checkpoint, 1);
    *self = (checkpoint){.store = {put, each},
                         .folder_fd = -1,
                         .folder = tp_printable(folder),
                         .path = g_build_filename(folder, "state", NULL),
                         .draft_path = g_build_filename(folder, ".state.new", NULL),
                         .index = g_hash_table_new_full(hash_key, same_key, g_free, NULL)};
    self->name = tp_printable(self->path);
    if (lock_folder(self, folder, err) && open_log(self, folder, err) &&
        settle_settings(self, settings, err))
        return &self->store;
    tp_checkpoint_close(&self->store);
    return NULL;
}

void tp_checkpoint_close(tp_store *store) {
    checkpoint *self = (checkpoint *)store;
    if (self == NULL) return;
    tp_log_close(self->log);
    if (self->folder_fd >= 0) close(self->folder_fd);
    g_hash_table_unref(self->index);
    tp_buffer_free(&self->value);
    g_free(self->folder);
    g_free(self->name);
    g_free(self->path);
    g_free(self->draft_path);
    g_free(self);
}

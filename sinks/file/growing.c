/* A live run's file is touched only by the first write. So a run that cannot start leaves it as it
 * was, and the first checkpoint can be taken before there is anything to undo. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/file/append.h"
#include "sinks/file/disk.h"
#include "sinks/file/length.h"
#include "sinks/file/outlet.h"

static const char length_key[] = "length";

typedef struct growing_file {
    tp_outlet outlet;
    char *path;
    int fd;
    bool append, overwrite, resumed;
    uint64_t size;
    bool size_saved, name_synced;
} growing_file;

static bool start_afresh(growing_file *self, tp_error *err) {
    struct stat old;
    if (stat(self->path, &old) != 0) return errno == ENOENT || tp_fail_writing(err, self->path);
    if (!self->append && !self->overwrite)
        return tp_refuse(err,
                         "%s exists, and a live run would write into it as it goes; add to it "
                         "with --append, or replace it with --overwrite",
                         tp_quote(tp_text_of(self->path)).text);
    self->size = self->append ? (uint64_t)old.st_size : 0;
    self->outlet.continues = self->size > 0 ? self->path : NULL;
    return true;
}

static bool open_file(growing_file *self) {
    const int how = self->size > 0 ? 0 : self->overwrite || self->resumed ? O_TRUNC : O_EXCL;
    self->fd =
        open(self->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (self->append ? 0 : how), 0666);
    return self->fd >= 0 && tp_append_end_line(self->fd, &self->size);
}

static bool growing_write(tp_outlet *outlet, tp_text lines, tp_error *err) {
    growing_file *self = (growing_file *)outlet;
    self->size_saved &= self->fd >= 0 && lines.size == 0;
    return ((self->fd >= 0 || open_file(self)) && tp_length_extend(self->fd, lines, &self->size)) ||
           tp_fail_writing(err, self->path);
}

static bool growing_save(tp_outlet *outlet, tp_store *store, tp_error *err) {
    growing_file *self = (growing_file *)outlet;
    if (self->size_saved) return true;
    if (self->fd >= 0) {
        g_autofree char *folder = g_path_get_dirname(self->path);
        if (fdatasync(self->fd) != 0 || (!self->name_synced && !tp_sync_path(folder)))
            return tp_fail_writing(err, self->path);
        self->name_synced = true;
    }
    self->size_saved = true;
    return tp_length_save(store, length_key, self->size, err);
}

static bool take_length(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    growing_file *self = state;
    self->resumed = true;
    return tp_length_parse(value, &self->size, err);
}

static bool growing_load(tp_outlet *outlet, tp_store *store, tp_error *err) {
    growing_file *self = (growing_file *)outlet;
    if (!store->each(store, tp_text_of(length_key), take_length, self, err)) return false;
    if (!self->resumed) return start_afresh(self, err);
    outlet->continues = self->size > 0 ? self->path : NULL;
    return tp_length_restore(self->path, self->size, err);
}

static void growing_destroy(tp_outlet *outlet) {
    growing_file *self = (growing_file *)outlet;
    if (self->fd >= 0) close(self->fd);
    g_free(self->path);
    g_free(self);
}

tp_outlet *tp_growing_file_open(const char *path, const tp_sink_setup *setup, tp_error *err) {
    static const tp_outlet_type type = {growing_write, .save = growing_save, .load = growing_load,
                                        .destroy = growing_destroy};
    growing_file *self = g_new(growing_file, 1);
    *self = (growing_file){{.type = &type},
                           g_strdup(path),
                           .fd = -1,
                           .append = setup->settings->append || setup->lazy,
                           .overwrite = setup->settings->overwrite};
    if (setup->checkpointed || start_afresh(self, err)) return &self->outlet;
    growing_destroy(&self->outlet);
    return NULL;
}

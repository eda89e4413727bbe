#include <archive.h>
#include <archive_entry.h>

#include "sinks/file/outlet.h"

typedef struct compression {
    const char *suffix;
    int format, filter;
} compression;

static const compression compressions[] = {
    {".gz", ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP},
    {".zst", ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_ZSTD},
    {".zstd", ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_ZSTD},
    {".xz", ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_XZ},
    {".zip", ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE},
};

typedef struct compressed {
    tp_outlet outlet;
    tp_outlet *inner;
    const compression *kind;
    char *member_name;
    struct archive *archive; /* NULL before the first write. */
    tp_error inner_error;    /* Its fault is 0 while there is none. */
} compressed;

static const compression *compression_of(const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++)
        if (g_str_has_suffix(lower, compressions[i].suffix)) return &compressions[i];
    return NULL;
}

size_t tp_compression_suffix_size(const char *name) {
    const compression *kind = compression_of(name);
    return kind != NULL ? strlen(kind->suffix) : 0;
}

/* Keeps a failure to itself: libarchive leaks its filters once it has seen one. */
static la_ssize_t pass_on(G_GNUC_UNUSED struct archive *archive, void *state, const void *bytes,
                          size_t size) {
    compressed *self = state;
    if (self->inner_error.fault == 0)
        self->inner->type->write(self->inner, (tp_text){bytes, size}, &self->inner_error);
    return (la_ssize_t)size;
}

static bool check(const compressed *self, bool ok, tp_error *err) {
    if (!ok)
        return tp_fail(err, "cannot compress the output: %s", archive_error_string(self->archive));
    if (self->inner_error.fault != 0) *err = self->inner_error;
    return self->inner_error.fault == 0;
}

static bool start(compressed *self) {
    struct archive *archive = self->archive = archive_write_new();
    struct archive_entry *member = archive_entry_new();
    archive_entry_set_pathname(member, self->member_name);
    archive_entry_set_mode(member, AE_IFREG | 0644);
    const bool ok = archive_write_set_format(archive, self->kind->format) == ARCHIVE_OK &&
                    archive_write_add_filter(archive, self->kind->filter) == ARCHIVE_OK &&
                    archive_write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
                    archive_write_open(archive, self, NULL, pass_on, NULL) == ARCHIVE_OK &&
                    archive_write_header(archive, member) >= ARCHIVE_WARN;
    archive_entry_free(member);
    return ok;
}

static bool compressed_write(tp_outlet *outlet, tp_text lines, tp_error *err) {
    compressed *self = (compressed *)outlet;
    const bool started = self->archive != NULL || start(self);
    return check(self,
                 started && (lines.size == 0 ||
                             archive_write_data(self->archive, lines.data, lines.size) >= 0),
                 err);
}

static bool compressed_prepare(tp_outlet *outlet, tp_error *err) {
    compressed *self = (compressed *)outlet;
    return check(self, archive_write_close(self->archive) == ARCHIVE_OK, err) &&
           self->inner->type->prepare(self->inner, err);
}

static bool compressed_commit(tp_outlet *outlet, tp_error *err) {
    const compressed *self = (compressed *)outlet;
    return self->inner->type->commit(self->inner, err);
}

static void compressed_destroy(tp_outlet *outlet) {
    compressed *self = (compressed *)outlet;
    archive_write_free(self->archive);
    self->inner->type->destroy(self->inner);
    g_free(self->member_name);
    g_free(self);
}

tp_outlet *tp_compressed_outlet_open(tp_outlet *inner, const char *name) {
    static const tp_outlet_type type = {compressed_write, compressed_prepare, compressed_commit,
                                        .destroy = compressed_destroy};
    if (compression_of(name)->filter == ARCHIVE_FILTER_GZIP) return tp_gzip_outlet_open(inner);
    compressed *self = g_new(compressed, 1);
    *self = (compressed){
        {.type = &type}, inner, compression_of(name), .member_name = g_path_get_basename(name)};
    self->member_name[strlen(self->member_name) - strlen(self->kind->suffix)] = '\0';
    return &self->outlet;
}

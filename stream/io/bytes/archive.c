/* zstd, xz and zip, by libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <unistd.h>

#include "stream/io/bytes/bytes.h"
#include "stream/io/names.h"

enum { PACKED_BYTES = 128 << 10, ZIP_TAIL_BYTES = 16 << 10, ZIP_END_BYTES = 22, ZIP_COUNT_AT = 10 };

typedef struct unpacker {
    tp_bytes bytes;
    struct archive *archive;
    bool opened, ended;
    tp_bytes *below;
    tp_buffer packed;
    tp_flow below_flow;
    tp_error *err;
    uint64_t size;
    uint64_t entries;
    tp_bytes *deflated; /* The member, unless libarchive unpacks it. */
    uint64_t deflated_offset;
    locale_t utf8; /* libarchive gives no name that the locale cannot spell. */
} unpacker;

static tp_flow failure(unpacker *self, tp_error *err) {
    if (self->below_flow == TP_FLOW_ERROR || self->below_flow == TP_FLOW_WAIT)
        return self->below_flow;
    const char *found = archive_error_string(self->archive);
    g_autofree char *line = tp_printable(found != NULL ? found : "it ends too soon");
    return tp_bytes_damaged(&self->bytes, line, err);
}

static tp_flow read_member(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    unpacker *self = (unpacker *)bytes;
    if (self->deflated != NULL) return tp_bytes_read(self->deflated, out, size, err);
    self->err = err;
    while (out->size < size && !self->ended) {
        const la_ssize_t got =
            archive_read_data(self->archive, out->data + out->size, size - out->size);
        if (got < 0) return failure(self, err);
        self->ended = got == 0;
        out->size += (size_t)got;
    }
    return self->ended ? TP_FLOW_END : TP_FLOW_READY;
}

static la_ssize_t supply(G_GNUC_UNUSED struct archive *archive, void *state, const void **block) {
    unpacker *self = state;
    if (self->below_flow == TP_FLOW_ERROR) return -1;
    self->packed.size = 0;
    self->below_flow = tp_bytes_read(self->below, &self->packed, PACKED_BYTES, self->err);
    if (self->below_flow == TP_FLOW_ERROR || self->below_flow == TP_FLOW_WAIT) return -1;
    *block = self->packed.data;
    return (la_ssize_t)self->packed.size;
}

static tp_flow read_stream(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    unpacker *self = (unpacker *)bytes;
    self->err = err;
    if (self->below_flow == TP_FLOW_WAIT) return TP_FLOW_WAIT; /* The run is being stopped. */
    if (!self->opened) {
        self->opened = true;
        if (archive_read_open(self->archive, self, NULL, supply, NULL) != ARCHIVE_OK)
            return failure(self, err);
        if (archive_filter_count(self->archive) < 2)
            return tp_bytes_damaged(bytes, "it ends too soon", err);
        struct archive_entry *entry;
        const int status = archive_read_next_header(self->archive, &entry);
        self->ended = status == ARCHIVE_EOF;
        if (status < ARCHIVE_OK) return failure(self, err);
    }
    return read_member(bytes, out, size, err);
}

static void destroy(tp_bytes *bytes) {
    unpacker *self = (unpacker *)bytes;
    tp_bytes_destroy(self->deflated);
    archive_read_free(self->archive);
    tp_buffer_free(&self->packed);
    if (self->utf8 != (locale_t)0) freelocale(self->utf8);
}

tp_bytes *tp_unpacker_create(tp_bytes *below) {
    unpacker *self = g_new(unpacker, 1);
    *self = (unpacker){.bytes = {.read = read_stream, .destroy = destroy, .name = below->name},
                       .archive = archive_read_new(),
                       .below = below};
    archive_read_support_filter_zstd(self->archive);
    archive_read_support_filter_xz(self->archive);
    archive_read_support_format_raw(self->archive);
    archive_read_support_format_empty(self->archive);
    return &self->bytes;
}

static la_int64_t seek(G_GNUC_UNUSED struct archive *archive, void *state, la_int64_t offset,
                       int whence) {
    const unpacker *self = state;
    tp_descriptor *file = (tp_descriptor *)self->below;
    const uint64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->offset : self->size;
    if (from + (uint64_t)offset > self->size) return ARCHIVE_FATAL;
    file->bytes.peeked.size = 0;
    return (la_int64_t)(file->offset = from + (uint64_t)offset);
}

/* Only the seeking reader is used: the streaming one passes over a damaged member in silence. */
tp_bytes *tp_zip_open(tp_descriptor *file, tp_error *err) {
    unpacker *self = g_new(unpacker, 1);
    *self = (unpacker){.bytes = {.read = read_member, .destroy = destroy, .name = file->bytes.name},
                       .archive = archive_read_new(),
                       .below = &file->bytes,
                       .err = err,
                       .size = (uint64_t)lseek(file->fd, 0, SEEK_END),
                       .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0)};
    archive_read_support_format_zip_seekable(self->archive);
    archive_read_set_seek_callback(self->archive, seek);
    seek(self->archive, self, 0, SEEK_SET);
    if (archive_read_open(self->archive, self, NULL, supply, NULL) == ARCHIVE_OK)
        return &self->bytes;
    failure(self, err);
    tp_bytes_destroy(&self->bytes);
    return NULL;
}

static bool holds_data(struct archive_entry *entry, const char *path) {
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    const guint count = g_strv_length(parts);
    for (guint i = 0; i < count; i++) {
        const bool dots = g_str_equal(parts[i], ".") || g_str_equal(parts[i], "..");
        if (!dots && tp_name_is_hidden(parts[i])) return false;
    }
    return archive_entry_filetype(entry) == AE_IFREG;
}

/* libarchive takes a damaged table of contents for a short one. The archive's last record counts
 * the entries, in 16 bits that are all set if there are more. */
static tp_flow check_entries(const unpacker *self, tp_error *err) {
    uint8_t tail[ZIP_TAIL_BYTES];
    const ssize_t got = tp_read_at(((tp_descriptor *)self->below)->fd, tail, sizeof tail,
                                   self->size - MIN(self->size, sizeof tail));
    if (got < 0) return tp_bytes_unreadable(&self->bytes, err);
    for (ssize_t at = got - ZIP_END_BYTES; at >= 0; at--) {
        if (memcmp(tail + at, "PK\5\6", 4) != 0) continue;
        const uint16_t stated =
            (uint16_t)(tail[at + ZIP_COUNT_AT] | tail[at + ZIP_COUNT_AT + 1] << 8);
        if (stated == UINT16_MAX || stated == (uint16_t)self->entries) return TP_FLOW_END;
        break;
    }
    return tp_bytes_damaged(&self->bytes, "members are missing", err);
}

static tp_flow open_member(unpacker *self, struct archive_entry *entry) {
    self->deflated_offset = (uint64_t)archive_filter_bytes(self->archive, 0);
    if (archive_entry_size_is_set(entry) && archive_entry_size(entry) > 0)
        self->deflated = tp_deflated_open((tp_descriptor *)self->below, &self->deflated_offset,
                                          (uint64_t)archive_entry_size(entry));
    return TP_FLOW_READY;
}

static tp_flow next_member(unpacker *self, const char **member, tp_error *err) {
    for (;;) {
        struct archive_entry *entry;
        const int status = archive_read_next_header(self->archive, &entry);
        if (self->below_flow == TP_FLOW_ERROR) return TP_FLOW_ERROR;
        if (status == ARCHIVE_EOF) return check_entries(self, err);
        self->entries++;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return failure(self, err);
        *member = archive_entry_pathname(entry);
        if (*member == NULL) return failure(self, err);
        if (!holds_data(entry, *member)) continue;
        if (!archive_entry_is_encrypted(entry)) return open_member(self, entry);
        tp_fail(err, "%s: the archive is encrypted; unpack it first", self->bytes.name);
        return TP_FLOW_ERROR;
    }
}

tp_flow tp_zip_next(tp_bytes *zip, const char **member, tp_error *err) {
    unpacker *self = (unpacker *)zip;
    g_clear_pointer(&self->deflated, tp_bytes_destroy);
    self->ended = false;
    self->err = err;
    zip->peeked.size = 0;
    const locale_t before = uselocale(self->utf8);
    const tp_flow flow = next_member(self, member, err);
    uselocale(before);
    return flow;
}

uint64_t tp_zip_offset(const tp_bytes *zip) {
    const unpacker *self = (const unpacker *)zip;
    return self->deflated != NULL ? self->deflated_offset : ((tp_descriptor *)self->below)->offset;
}

#include "stream/io/content.h"

#include <fcntl.h>
#include <unistd.h>

#include "stream/io/names.h"

enum { MAX_LAYERS = 4, SPOOL_BYTES = 256 << 10 };

struct tp_content {
    const tp_files_setup *setup;
    char *name;
    tp_descriptor *descriptor;
    int spool_fd;  /* A piped archive is copied here, as its table of contents comes last. */
    tp_bytes *zip; /* NULL if it is no archive. */
    tp_bytes *layers[MAX_LAYERS + 1];
    size_t layer_count;
    bool started;
};

tp_packing tp_packing_of(tp_text head) {
    static const struct {
        tp_text magic;
        tp_packing packing;
    } kinds[] = {
        {{"\x1F\x8B", 2}, TP_GZIP},
        {{"\x28\xB5\x2F\xFD", 4}, TP_ZSTD_OR_XZ},
        {{"\x50\x2A\x4D\x18", 4}, TP_ZSTD_OR_XZ}, /* The skippable frame that pzstd starts with. */
        {{"\xFD\x37\x7A\x58\x5A\x00", 6}, TP_ZSTD_OR_XZ},
        {{"PK\x03\x04", 4}, TP_ZIP},
        {{"PK\x05\x06", 4}, TP_ZIP},
    };
    if (head.size == 0) return TP_UNDECIDED;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const tp_text magic = kinds[i].magic;
        if (memcmp(head.data, magic.data, MIN(head.size, magic.size)) != 0) continue;
        return head.size < magic.size ? TP_UNDECIDED : kinds[i].packing;
    }
    return TP_PLAIN;
}

static tp_flow sniff(tp_bytes *bytes, tp_packing *packing, tp_error *err) {
    const tp_flow flow = tp_bytes_peek(bytes, TP_MAGIC_BYTES, err);
    *packing = tp_packing_of(tp_buffer_text(&bytes->peeked));
    if (flow == TP_FLOW_ERROR || (flow == TP_FLOW_WAIT && *packing == TP_UNDECIDED)) return flow;
    if (*packing == TP_UNDECIDED) *packing = TP_PLAIN;
    return TP_FLOW_READY;
}

static tp_bytes *top(const tp_content *content) {
    if (content->layer_count > 0) return content->layers[content->layer_count - 1];
    return content->zip != NULL ? content->zip : &content->descriptor->bytes;
}

static void drop_layers(tp_content *content) {
    while (content->layer_count > 0) tp_bytes_destroy(content->layers[--content->layer_count]);
}

static bool refuse_format(const tp_content *content, const char *format, tp_error *err) {
    return tp_fail(
        err,
        "%s: %s files are not read; convert it to CSV or JSON, plain or in gzip, zstd, xz or zip",
        content->name, format);
}

/* Else these would be blamed on their encoding. */
static bool check_is_text(const tp_content *content, tp_text head, tp_error *err) {
    static const char *const formats[][2] = {{"PAR1\x15", "Parquet"},      {"Obj\x01", "Avro"},
                                             {"BZh91A", "bzip2"},          {"7z\xBC\xAF", "7z"},
                                             {"\x04\x22\x4D\x18", "LZ4"},  {"Rar!\x1A", "RAR"},
                                             {"\xD0\xCF\x11\xE0", "Excel"}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const tp_text magic = tp_text_of(formats[i][0]);
        if (head.size >= magic.size && memcmp(head.data, magic.data, magic.size) == 0)
            return refuse_format(content, formats[i][1], err);
    }
    return true;
}

/* Stacks what it takes to get at the text. May be called again after TP_FLOW_WAIT. */
static tp_flow unwrap(tp_content *content, tp_error *err) {
    for (;;) {
        tp_bytes *below = top(content);
        tp_packing packing;
        const tp_flow flow = sniff(below, &packing, err);
        if (flow != TP_FLOW_READY) return flow;
        if (packing == TP_PLAIN) break;
        if (packing == TP_ZIP || content->layer_count == MAX_LAYERS) {
            tp_fail(err, "%s: holds another archive; unpack it first", content->name);
            return TP_FLOW_ERROR;
        }
        if (packing != TP_GZIP) content->descriptor->waits = true;
        content->layers[content->layer_count++] =
            packing == TP_GZIP ? tp_gunzip_create(below) : tp_unpacker_create(below);
    }
    if (!check_is_text(content, tp_buffer_text(&top(content)->peeked), err)) return TP_FLOW_ERROR;
    if (content->setup->encoding != NULL) {
        tp_bytes *transcoded = tp_transcoded_create(top(content), content->setup->encoding);
        content->layers[content->layer_count++] = transcoded;
    }
    content->started = true;
    return TP_FLOW_READY;
}

static tp_flow spool(tp_content *content, tp_error *err) {
    if (content->spool_fd < 0)
        content->spool_fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    tp_buffer block = {0};
    tp_flow flow = TP_FLOW_READY;
    while (flow == TP_FLOW_READY) {
        block.size = 0;
        if (content->spool_fd >= 0) {
            flow = tp_bytes_read(&content->descriptor->bytes, &block, SPOOL_BYTES, err);
            if (tp_write_all(content->spool_fd, tp_buffer_text(&block))) continue;
        }
        tp_fail_errno(err, "%s: cannot copy the archive to %s (TMPDIR names another place)",
                      content->name, g_get_tmp_dir());
        flow = TP_FLOW_ERROR;
    }
    tp_buffer_free(&block);
    if (flow != TP_FLOW_END) return flow;
    tp_bytes_destroy(&content->descriptor->bytes);
    content->descriptor = tp_descriptor_create(content->spool_fd, content->name, false, NULL);
    return TP_FLOW_READY;
}

/* Leaves `zip` NULL if the content is no archive. */
static tp_flow open_archive(tp_content *content, tp_error *err) {
    tp_descriptor *descriptor = content->descriptor;
    tp_packing packing = TP_ZIP;
    tp_flow flow = content->spool_fd < 0 ? sniff(&descriptor->bytes, &packing, err) : TP_FLOW_READY;
    if (flow != TP_FLOW_READY) return flow;
    if (tp_name_is_tar(content->name)) {
        tp_fail(err, "%s: tar archives are not read; unpack it, and name the folder",
                content->name);
        return TP_FLOW_ERROR;
    }
    if (packing == TP_PLAIN && tp_name_is_packed(content->name))
        return tp_bytes_damaged(
            &descriptor->bytes,
            descriptor->bytes.peeked.size == 0
                ? "it is empty"
                : "it does not start as its extension says; if it is text, rename it",
            err);
    if (packing != TP_ZIP) return TP_FLOW_READY;
    if (!descriptor->seekable) flow = spool(content, err);
    if (flow != TP_FLOW_READY) return flow;
    content->zip = tp_zip_open(content->descriptor, err);
    return content->zip != NULL ? TP_FLOW_READY : TP_FLOW_ERROR;
}

static bool is_part_of_workbook(const char *member) {
    return g_str_has_suffix(member, ".xml") &&
           (strstr(member, "[Content_Types]") != NULL || strstr(member, "docProps/") != NULL ||
            strstr(member, "xl/") != NULL);
}

tp_flow tp_content_next(tp_content *content, const char **member, tp_error *err) {
    *member = NULL;
    tp_flow flow = TP_FLOW_READY;
    if (content->zip == NULL && content->started) return TP_FLOW_END;
    if (content->zip == NULL && content->layer_count == 0) flow = open_archive(content, err);
    if (content->zip != NULL) {
        drop_layers(content);
        flow = tp_zip_next(content->zip, member, err);
        if (flow == TP_FLOW_READY && is_part_of_workbook(*member)) {
            refuse_format(content, "Excel", err);
            return TP_FLOW_ERROR;
        }
    }
    return flow == TP_FLOW_READY ? unwrap(content, err) : flow;
}

tp_flow tp_content_read(tp_content *content, tp_buffer *out, size_t size, tp_error *err) {
    return tp_bytes_read(top(content), out, size, err);
}

bool tp_content_is_verbatim(const tp_content *content) {
    return content->descriptor->seekable && top(content) == &content->descriptor->bytes;
}

uint64_t tp_content_offset(const tp_content *content) {
    const tp_descriptor *descriptor = content->descriptor;
    if (content->zip != NULL) return tp_zip_offset(content->zip);
    return descriptor->offset - descriptor->bytes.peeked.size;
}

tp_content *tp_content_create(int fd, const char *path, const tp_files_setup *setup) {
    tp_content *content = g_new(tp_content, 1);
    *content = (tp_content){.setup = setup, .name = tp_path_shown(path), .spool_fd = -1};
    content->descriptor = tp_descriptor_create(fd, content->name, setup->follow, setup->context);
    content->descriptor->hinted = setup->must_end;
    return content;
}

void tp_content_destroy(tp_content *content) {
    if (content == NULL) return;
    drop_layers(content);
    tp_bytes_destroy(content->zip);
    tp_bytes_destroy(&content->descriptor->bytes);
    tp_close_input(content->spool_fd);
    g_free(content->name);
    g_free(content);
}

bool tp_content_is_single(const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) return false;
    tp_error ignored; /* It comes again when the file is read. */
    const int fd = tp_open_input(path, &ignored);
    if (fd < 0) return false;
    const tp_files_setup plainly = {0};
    tp_content *content = tp_content_create(fd, path, &plainly);
    open_archive(content, &ignored);
    size_t members = 0;
    for (const char *member; content->zip != NULL && members < 2; members++)
        if (tp_zip_next(content->zip, &member, &ignored) != TP_FLOW_READY) break;
    tp_content_destroy(content);
    tp_close_input(fd);
    return members < 2;
}

int tp_open_input(const char *path, tp_error *err) {
    if (tp_path_is_stdin(path)) return STDIN_FILENO;
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) tp_fail_path(err, path, "cannot open");
    return fd;
}

void tp_close_input(int fd) {
    if (fd > STDIN_FILENO) close(fd);
}

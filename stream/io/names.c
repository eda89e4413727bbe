#include "stream/io/names.h"

#include <errno.h>

/* How a `name=value` folder spells an empty value. */
#define EMPTY_PARTITION "__HIVE_DEFAULT_PARTITION__"

static const char *const packed_extensions[] = {".gz", ".gzip", ".zst", ".zstd", ".xz", ".zip"};
static const struct {
    const char *extension;
    tp_input_format format;
} formats[] = {{".csv", TP_FROM_CSV},   {".tsv", TP_FROM_TSV},    {".tab", TP_FROM_TSV},
               {".json", TP_FROM_JSON}, {".jsonl", TP_FROM_JSON}, {".ndjson", TP_FROM_JSON},
               {".txt", TP_FROM_ANY}};

static bool cut_extension(tp_text *name, const char *extension) {
    const size_t size = strlen(extension);
    if (name->size <= size) return false;
    if (g_ascii_strncasecmp(name->data + name->size - size, extension, size) != 0) return false;
    name->size -= size;
    return true;
}

static bool cut_packing(tp_text *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(packed_extensions); i++)
        if (cut_extension(name, packed_extensions[i])) return true;
    return false;
}

static tp_input_format cut_format(tp_text *name) {
    while (cut_packing(name)) continue;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (cut_extension(name, formats[i].extension)) return formats[i].format;
    return TP_FROM_ANY;
}

bool tp_name_is_packed(const char *name) {
    tp_text text = tp_text_of(name);
    return cut_packing(&text);
}

bool tp_name_is_tar(const char *name) {
    tp_text text = tp_text_of(name);
    cut_packing(&text);
    return cut_extension(&text, ".tar") || cut_extension(&text, ".tgz");
}

char *tp_printable(const char *text) {
    GString *shown = g_string_sized_new(strlen(text));
    while (*text != '\0') {
        const gunichar code = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(code) && !g_unichar_iscntrl(code)) {
            g_string_append_unichar(shown, code);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(shown, "\\x%02X", (uint8_t)*text++);
        }
    }
    return g_string_free(shown, FALSE);
}

char *tp_path_shown(const char *path) {
    return tp_printable(tp_path_is_stdin(path) ? "stdin" : path);
}

bool tp_fail_path(tp_error *err, const char *path, const char *what) {
    const int cause = errno;
    g_autofree char *shown = tp_path_shown(path);
    errno = cause;
    return tp_fail_errno(err, "%s: %s", shown, what);
}

/* A copy that can serve as a cell: valid UTF-8, and padded. */
static char *cell_of(const char *text, size_t size) {
    char *valid = g_utf8_make_valid(text, (gssize)size);
    const size_t length = strlen(valid);
    char *padded = g_realloc(valid, length + TP_PADDING);
    memset(padded + length, 0, TP_PADDING);
    return padded;
}

/* Hive leaves a `%` alone unless two hex digits follow; GLib's unescaping would refuse it. */
static char *unescape(const char *text, size_t size) {
    g_autofree char *plain = g_malloc(size + 1);
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        const bool escape = text[i] == '%' && i + 2 < size && g_ascii_isxdigit(text[i + 1]) &&
                            g_ascii_isxdigit(text[i + 2]);
        plain[length++] =
            escape
                ? (char)(16 * g_ascii_xdigit_value(text[i + 1]) + g_ascii_xdigit_value(text[i + 2]))
                : text[i];
        if (escape) i += 2;
    }
    return cell_of(plain, length);
}

/* As Hive does. `guard_first` is for text that readers would take for something else. */
static void append_escaped(GString *out, tp_text text, bool guard_first) {
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ' || strchr("\"#%'*/:=?\\\x7F{[]^", byte) != NULL || (i == 0 && guard_first))
            g_string_append_printf(out, "%%%02X", byte);
        else
            g_string_append_c(out, (char)byte);
    }
}

char *tp_constant_spell(const char *column, tp_text value) {
    GString *name = g_string_new(NULL);
    append_escaped(name, tp_text_of(column), tp_name_is_hidden(column));
    g_string_append(name, value.size > 0 ? "=" : "=" EMPTY_PARTITION);
    const bool reads_as_null = tp_text_is(value, EMPTY_PARTITION) ||
                               (value.size == 4 && g_ascii_strncasecmp(value.data, "null", 4) == 0);
    append_escaped(name, value, reads_as_null);
    return g_string_free(name, false);
}

bool tp_constant_parse(const char *folder, tp_constant *constant) {
    const char *equals = strchr(folder, '=');
    if (equals == NULL || equals == folder) return false;
    const char *value = g_str_equal(equals + 1, EMPTY_PARTITION) ? "" : equals + 1;
    constant->name = unescape(folder, (size_t)(equals - folder));
    constant->value = unescape(value, strlen(value));
    return true;
}

void tp_constant_clear(const tp_constant *constant) {
    g_free((char *)constant->name);
    g_free((char *)constant->value);
}

bool tp_folder_is_skipped(const tp_files_setup *setup, const char *name) {
    tp_constant constant;
    if (setup->skips == NULL || !tp_constant_parse(name, &constant)) return false;
    const bool skipped = setup->skips(setup->skips_state, &constant);
    tp_constant_clear(&constant);
    return skipped;
}

/* Of two folders with one name, the inner one counts. */
static tp_constant *constants_above(const char *path, size_t *count) {
    *count = 0;
    if (strchr(path, '=') == NULL) return NULL;
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    tp_constant *constants = g_new(tp_constant, g_strv_length(parts));
    for (char **part = parts; part[1] != NULL; part++) {
        tp_constant found;
        if (g_strcmp0(part[1], "..") == 0 || !tp_constant_parse(*part, &found)) continue;
        size_t at = 0;
        while (at < *count && !g_str_equal(constants[at].name, found.name)) at++;
        if (at < *count) tp_constant_clear(&constants[at]);
        constants[at] = found;
        *count = MAX(*count, at + 1);
    }
    return constants;
}

static void free_constants(const tp_constant *constants, size_t count) {
    for (size_t i = 0; i < count; i++) tp_constant_clear(&constants[i]);
    g_free((tp_constant *)constants);
}

bool tp_path_is_skipped(const tp_files_setup *setup, const char *path) {
    if (setup->skips == NULL) return false;
    size_t count;
    tp_constant *constants = constants_above(path, &count);
    bool skipped = false;
    for (size_t i = 0; i < count; i++) skipped |= setup->skips(setup->skips_state, &constants[i]);
    free_constants(constants, count);
    return skipped;
}

tp_input *tp_input_create(const char *path, const char *member, uint64_t serial) {
    const char *own = tp_path_is_stdin(path) ? "stdin" : path;
    g_autofree char *full = g_strjoin("/", own, member, NULL);
    const char *slash = strrchr(full, '/');
    tp_text stem = tp_text_of(slash != NULL ? slash + 1 : full);
    tp_input *input = g_new0(tp_input, 1);
    input->format = cut_format(&stem);
    input->stem = cell_of(stem.data, stem.size);
    input->name = tp_printable(full);
    input->id = g_strdup_printf("file%" G_GUINT64_FORMAT, serial);
    input->constants = constants_above(full, &input->constant_count);
    return input;
}

void tp_input_destroy(void *input) {
    tp_input *self = input;
    g_free((char *)self->name);
    g_free((char *)self->stem);
    g_free((char *)self->id);
    free_constants(self->constants, self->constant_count);
    g_free(self);
}

void tp_chunk_start(tp_chunk *chunk, const tp_files_setup *setup) {
    const tp_clock *clock = &setup->context->clock;
    *chunk = (tp_chunk){.text = chunk->text,
                        .messages = chunk->messages,
                        .keys = chunk->keys,
                        .fd = -1,
                        .partition = -1,
                        .arrival_unix_ns = clock->unix_ns(clock->state)};
    chunk->text.size = chunk->messages.size = chunk->keys.size = 0;
    tp_buffer_reserve(&chunk->text, 0);
}

#include "tests/fuzz/support/fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

void fuzz_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fprintf(stderr, "ERROR: %s\n", g_strdup_vprintf(format, args));
    va_end(args);
    abort();
}

size_t fuzz_choose(tp_text *input, size_t count) {
    uint8_t byte;
    return tp_text_take(input, &byte, 1) ? (uint8_t)(byte - 'a') % count : 0;
}

tp_text fuzz_take_until(tp_text *input, char separator) {
    const char *end = memchr(input->data, separator, input->size);
    const tp_text taken = {input->data, end != NULL ? (size_t)(end - input->data) : input->size};
    const size_t used = taken.size + (end != NULL);
    *input = (tp_text){input->data + used, input->size - used};
    return taken;
}

tp_cell fuzz_cell_create(tp_text text) {
    char *block = g_malloc(text.size + 2 * TP_PADDING);
    memset(block, '7', text.size + 2 * TP_PADDING);
    memcpy(block + TP_PADDING, text.data, text.size);
    return (tp_cell){.data = block + TP_PADDING, .size = (uint32_t)text.size};
}

void fuzz_cell_free(tp_cell cell) { g_free((char *)cell.data - TP_PADDING); }

const tp_calendar *fuzz_calendar(size_t which) {
    static const char *const zones[FUZZ_CALENDARS] = {NULL, "America/New_York", "Asia/Shanghai"};
    static const char *const sessions[FUZZ_CALENDARS] = {[2] = "21:00-02:30,09:00-15:00"};
    static tp_calendar *calendars[FUZZ_CALENDARS];
    tp_error err;
    if (calendars[which] == NULL)
        calendars[which] =
            tp_calendar_create(zones[which], sessions[which], (tp_text){0}, NULL, &err);
    if (calendars[which] == NULL) fuzz_fail("%s", err.message);
    return calendars[which];
}

static void show_around(const char *label, tp_text text, size_t at) {
    enum { SHOWN_BYTES = 200 };
    fprintf(stderr, "%9s: ", label);
    for (size_t i = at - MIN(at, SHOWN_BYTES); i < MIN(text.size, at + SHOWN_BYTES); i++)
        fprintf(stderr, g_ascii_isprint(text.data[i]) ? "%c" : "\\x%02x", (uint8_t)text.data[i]);
    fputc('\n', stderr);
}

void fuzz_expect_same(tp_text expected, tp_text found, const char *what) {
    if (tp_text_equal(expected, found)) return;
    size_t at = 0;
    while (at < MIN(expected.size, found.size) && expected.data[at] == found.data[at]) at++;
    show_around("expected", expected, at);
    show_around("found", found, at);
    fuzz_fail("there is a difference with %s", what);
}

void fuzz_check_message(const char *message) {
    if (message[0] != '\0' && g_utf8_validate(message, -1, NULL) && !strchr(message, '\x1b'))
        return;
    show_around("unsafe", tp_text_of(message), 0);
    abort();
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place) {
    return remove(path);
}

void fuzz_remove_tree(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static void remove_folder(void) { fuzz_remove_tree(fuzz_folder()); }

const char *fuzz_folder(void) {
    static char *folder;
    if (folder != NULL) return folder;
    folder = g_dir_make_tmp("tickpipe-fuzz-XXXXXX", NULL);
    g_assert_nonnull(folder);
    atexit(remove_folder);
    return folder;
}

void fuzz_write_file(const char *path, tp_text text) {
    g_assert_true(g_file_set_contents_full(path, text.data, (gssize)text.size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

int fuzz_skip_sync(G_GNUC_UNUSED int fd) { return 0; }

#include "sinks/file/append.h"

#include <cJSON.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sinks/file/disk.h"

/* The first line, without what another program may have spelled differently. Free it. */
static char *first_line(FILE *file, bool keep_quotes) {
    GString *line = g_string_new(NULL);
    for (int byte; line->len < TP_MAX_RECORD_BYTES && (byte = getc(file)) != EOF;) {
        if (byte == '\n' || byte == '\r') break;
        if (byte != '"' || keep_quotes) g_string_append_c(line, (char)byte);
    }
    if (g_str_has_prefix(line->str, "\xEF\xBB\xBF")) g_string_erase(line, 0, 3);
    return g_string_free(line, false);
}

static char *header_line(tp_output_format to, const tp_columns *columns) {
    tp_format *format = tp_format_create(to, columns);
    tp_buffer header = {0};
    tp_format_header(format, false, &header);
    FILE *file = fmemopen(header.data, header.size, "r");
    char *line = first_line(file, false);
    (void)fclose(file);
    tp_buffer_free(&header);
    tp_format_destroy(format);
    return line;
}

static bool is_record_of(const char *line, const tp_columns *columns) {
    if (columns == NULL) return line[0] == '{';
    cJSON *record = cJSON_Parse(line);
    bool fits = cJSON_IsObject(record) && cJSON_GetArraySize(record) == (int)columns->count;
    for (uint32_t i = 0; fits && i < columns->count; i++) {
        g_autofree char *name = g_strndup(columns->names[i].data, columns->names[i].size);
        fits = cJSON_GetObjectItemCaseSensitive(record, name) != NULL;
    }
    cJSON_Delete(record);
    return fits;
}

bool tp_append_check(const char *path, tp_output_format to, const tp_columns *columns, bool bare,
                     tp_error *err) {
    if (to == TP_TO_TABLE || to == TP_TO_LINES || (bare && to != TP_TO_JSONL)) return true;
    const tp_quoted name = tp_quote(tp_text_of(path));
    FILE *file = fopen(path, "re");
    if (file == NULL) return tp_fail_errno(err, "cannot read %s", name.text);
    g_autofree char *found = first_line(file, to == TP_TO_JSONL);
    const bool failed = ferror(file);
    (void)fclose(file);
    if (failed) return tp_fail_errno(err, "cannot read %s", name.text);

    if (columns == NULL || columns->count == 0)
        return is_record_of(found, NULL) ||
               tp_refuse(err, "cannot --append JSON lines to %s, which starts %s; check --to",
                         name.text, tp_quote(tp_text_of(found)).text);
    g_autofree char *wanted = header_line(to == TP_TO_JSONL ? TP_TO_CSV : to, columns);
    if (to == TP_TO_JSONL ? is_record_of(found, columns) : strcmp(found, wanted) == 0) return true;
    return tp_refuse(err,
                     "cannot --append to %s: it starts %s, but the new rows have the columns %s; "
                     "write them elsewhere, or replace it with --overwrite",
                     name.text, tp_quote(tp_text_of(found)).text,
                     tp_quote(tp_text_of(wanted)).text);
}

bool tp_append_end_line(int fd, uint64_t *size) {
    char last = '\n';
    if (*size > 0 && pread(fd, &last, 1, (off_t)*size - 1) < 0) return false;
    if (last == '\n') return true;
    if (!tp_write_all(fd, tp_text_of("\n"))) return false;
    ++*size;
    return true;
}

/* These two return an errno, or 0. */
static int cut_back(int fd, off_t end, int cause) {
    return ftruncate(fd, end) == 0 ? cause : errno;
}

static int add_or_cut_back(int fd, off_t end, int from, uint64_t size) {
    const bool added =
        tp_append_end_line(fd, &(uint64_t){(uint64_t)end}) && tp_copy_range(from, 0, size, fd);
    return added ? 0 : cut_back(fd, end, errno);
}

/* No system call extends a file in one step, and to replace it would cut off those who follow it
 * or write to it. So a process of its own makes the copy, which a kill of the run does not reach:
 * not by its number, its group or its name. */
bool tp_append_whole(int fd, int from, uint64_t size) {
    const off_t end = lseek(fd, 0, SEEK_END);
    signal(SIGCHLD, SIG_DFL); /* If it was inherited as ignored, the status would be lost. */
    const pid_t copier = fork();
    if (copier < 0) return false;
    if (copier == 0) {
        setsid();
        prctl(PR_SET_NAME, "append-rows");
        _exit(add_or_cut_back(fd, end, from, size));
    }
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(copier, &status, 0)) < 0) return false;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : cut_back(fd, end, ECANCELED);
    return errno == 0;
}

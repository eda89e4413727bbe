#include "sinks/sinks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/file/disk.h"
#include "sinks/file/outlet.h"
#include "sinks/kafka.h"
#include "sinks/partitions.h"
#include "stream/kafka/cluster.h"

enum { MAX_LINKS = 40 };

/* The name's last extension but that of compression, in lower case. Free it. */
static char *extension_of(const char *name) {
    g_autofree char *lower =
        g_ascii_strdown(name, (gssize)(strlen(name) - tp_compression_suffix_size(name)));
    const char *dot = strrchr(lower, '.');
    return g_strdup(dot != NULL ? dot + 1 : "");
}

static bool choose_format(const char *name, tp_output_format *to, tp_error *err) {
    static const char *const tsv[] = {"tsv", "tab", NULL};
    static const char *const json[] = {"jsonl", "json", "ndjson", NULL};
    static const char *const foreign[] = {"parquet", "orc", "avro", "arrow", "feather",
                                          "xlsx",    "xls", "bz2",  "lz4",   "7z",
                                          "tar",     "tgz", NULL};
    if (*to != TP_TO_DEFAULT) return true;
    g_autofree char *extension = extension_of(name);
    if (g_strv_contains(foreign, extension))
        return tp_refuse(err,
                         "%s: tickpipe writes no .%s files; end the name in .csv, .tsv or .jsonl "
                         "(and .gz, .zst, .xz or .zip), or choose a format with --to",
                         tp_quote(tp_text_of(name)).text, extension);
    *to = g_strv_contains(tsv, extension)    ? TP_TO_TSV
          : g_strv_contains(json, extension) ? TP_TO_JSONL
                                             : TP_TO_CSV;
    return true;
}

/* Which of our own descriptors `path` stands for, or -1. Opening it by name would lose the place
 * that the shell's >> gave it. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    guint64 fd = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]) &&
            g_ascii_string_to_unsigned(path + strlen(folders[i]), 10, 0, INT_MAX, &fd, NULL))
            return (int)fd;
    return -1;
}

/* Follows symbolic links, also to a file that does not exist yet. Free it. */
static char *final_path(const char *name) {
    char *path = g_strdup(name);
    for (int i = 0; i < MAX_LINKS && descriptor_named(path) < 0; i++) {
        g_autofree char *link = g_file_read_link(path, NULL);
        if (link == NULL) break;
        g_autofree char *folder = g_path_get_dirname(path);
        g_free(path);
        path = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    }
    return path;
}

static bool check_file(const char *path, const tp_sink_setup *setup, tp_error *err) {
    const tp_output_settings *settings = setup->settings;
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return tp_fail(err, "cannot write %s: there is no folder %s",
                       tp_quote(tp_text_of(path)).text, tp_quote(tp_text_of(folder)).text);
    if (access(path, W_OK) != 0 && (errno != ENOENT || access(folder, W_OK) != 0))
        return tp_fail_writing(err, path);
    if (tp_compression_suffix_size(settings->target) > 0 && (setup->live || settings->append))
        return tp_refuse(err,
                         "%s: a compressed file is written whole, and so not %s; name a plain one",
                         tp_quote(tp_text_of(settings->target)).text,
                         setup->live ? "by a live run" : "with --append");
    return true;
}

static tp_outlet *open_file(const char *path, const tp_sink_setup *setup, tp_error *err) {
    const tp_output_settings *settings = setup->settings;
    if (!check_file(path, setup, err)) return NULL;
    if (setup->live) return tp_growing_file_open(path, setup, err);
    tp_outlet *file = tp_whole_file_open(path, settings->append || setup->lazy, err);
    if (file == NULL || tp_compression_suffix_size(settings->target) == 0) return file;
    return tp_compressed_outlet_open(file, settings->target);
}

static int duplicate(int fd) { return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

static tp_outlet *open_outlet(const tp_sink_setup *setup, tp_error *err) {
    const char *target = setup->settings->target;
    const bool is_stdout = strcmp(target, "-") == 0;
    g_autofree char *path = final_path(target);
    const int own_fd = is_stdout ? STDOUT_FILENO : descriptor_named(path);
    struct stat found;
    if (own_fd < 0 && (stat(path, &found) != 0 || S_ISREG(found.st_mode)))
        return open_file(path, setup, err);
    if (tp_compression_suffix_size(target) > 0) {
        tp_refuse(err, "%s is no regular file, and only those are compressed",
                  tp_quote(tp_text_of(target)).text);
        return NULL;
    }
    const int fd = own_fd >= 0 ? duplicate(own_fd) : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0) return tp_stream_outlet_open(fd, is_stdout ? NULL : target);
    tp_fail_writing(err, is_stdout ? NULL : target);
    return NULL;
}

static tp_sink *open_text(const tp_sink_setup *setup, tp_error *err) {
    const tp_output_settings *settings = setup->settings;
    tp_output_format to = settings->to;
    if (!choose_format(settings->target, &to, err)) return NULL;
    tp_outlet *outlet = open_outlet(setup, err);
    if (outlet == NULL) return NULL;
    if (settings->to == TP_TO_DEFAULT && outlet->is_terminal) to = TP_TO_TABLE;
    return tp_text_sink_open(outlet, to, setup);
}

tp_sink *tp_sink_open(const tp_sink_setup *setup, tp_error *err) {
    const char *target = setup->settings->target;
    if (tp_is_kafka_url(target)) return tp_kafka_sink_open(setup, err);
    const bool is_folder = g_str_has_suffix(target, "/") ||
                           (strcmp(target, "-") != 0 && g_file_test(target, G_FILE_TEST_IS_DIR));
    if (is_folder || setup->settings->partition_by != NULL)
        return tp_partition_sink_open(setup, err);
    return open_text(setup, err);
}

tp_sink *tp_stderr_sink_open(tp_context *context) {
    const tp_sink_setup setup = {&(tp_output_settings){0}, .context = context, .live = true};
    return tp_text_sink_open(tp_stream_outlet_open(duplicate(STDERR_FILENO), "stderr"), TP_TO_LINES,
                             &setup);
}

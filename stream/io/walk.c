#include "stream/io/walk.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "stream/io/names.h"

/* The folders that the walk is in, innermost first. */
typedef struct trail {
    const struct stat *status;
    const struct trail *outer;
} trail;

static bool walk_folder(const tp_walker *walker, const char *path, const trail *here,
                        tp_error *err);

bool tp_stat_input(const char *path, struct stat *status) {
    return (tp_path_is_stdin(path) ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool unless_gone(const tp_walker *walker, const char *path, tp_error *err) {
    return (errno == ENOENT && walker->setup->follow) || tp_fail_path(err, path, "cannot open");
}

/* Reading the run's own messages would make bad rows, and so more messages, without end. */
static bool is_stderr(const struct stat *status) {
    struct stat own;
    return fstat(STDERR_FILENO, &own) == 0 && tp_same_file(&own, status);
}

static bool visit(const tp_walker *walker, const char *folder, const char *name, const trail *outer,
                  tp_error *err) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (stat(path, &status) != 0) return unless_gone(walker, path, err);
    if (S_ISREG(status.st_mode))
        return is_stderr(&status) || walker->file(walker->state, path, &status, err);
    if (!S_ISDIR(status.st_mode) || tp_folder_is_skipped(walker->setup, name)) return true;
    for (const trail *at = outer; at != NULL; at = at->outer) {
        if (!tp_same_file(at->status, &status)) continue;
        errno = ELOOP;
        return tp_fail_path(err, path, "leads back to a folder above it");
    }
    return walk_folder(walker, path, &(trail){&status, outer}, err);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool list_names(const tp_walker *walker, const char *path, GPtrArray *names, tp_error *err) {
    DIR *folder = opendir(path);
    if (folder == NULL) return unless_gone(walker, path, err);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) break;
        if (tp_name_is_hidden(entry->d_name)) continue;
        if (entry->d_type == DT_DIR && tp_folder_is_skipped(walker->setup, entry->d_name)) continue;
        g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    const bool ok = errno == 0 || tp_fail_path(err, path, "cannot list");
    closedir(folder);
    g_ptr_array_sort(names, compare_names);
    return ok;
}

static bool walk_folder(const tp_walker *walker, const char *path, const trail *here,
                        tp_error *err) {
    if (walker->folder != NULL) walker->folder(walker->state, path);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool ok = list_names(walker, path, names, err);
    for (guint i = 0; ok && i < names->len; i++)
        ok = visit(walker, path, names->pdata[i], here, err);
    return ok;
}

bool tp_walk(const tp_walker *walker, const char *path, tp_error *err) {
    struct stat status;
    if (!tp_stat_input(path, &status)) return unless_gone(walker, path, err);
    const bool is_folder = S_ISDIR(status.st_mode) && !tp_path_is_stdin(path);
    g_autofree char *within = g_strconcat(path, is_folder ? "/" : "", NULL);
    if (tp_path_is_skipped(walker->setup, within)) return true;
    if (!is_folder) return walker->file(walker->state, path, &status, err);
    return walk_folder(walker, path, &(trail){&status, NULL}, err);
}

bool tp_walk_entry(const tp_walker *walker, const char *folder, const char *name, tp_error *err) {
    return tp_name_is_hidden(name) || visit(walker, folder, name, NULL, err);
}

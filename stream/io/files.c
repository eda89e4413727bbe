#include "stream/io/files.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream/io/content.h"
#include "stream/io/follow/follower.h"
#include "stream/io/names.h"
#include "stream/io/sequence.h"
#include "stream/io/walk.h"

static bool is_pipe(const char *path) {
    struct stat status;
    if (tp_path_is_stdin(path)) return true;
    return tp_stat_input(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A path that is not there yet is expected to become a file. */
static bool is_only_file(const tp_files_setup *setup) {
    const char *path = setup->paths[0];
    if (setup->paths[1] != NULL || is_pipe(path)) return false;
    return access(path, F_OK) == 0 ? tp_content_is_single(path) : !g_str_has_suffix(path, "/");
}

static void destroy_source(void *source) { ((tp_source *)source)->type->destroy(source); }

static bool add_source(GPtrArray *sources, tp_source *source) {
    if (source != NULL) g_ptr_array_add(sources, source);
    return source != NULL;
}

static bool add_pipe(GPtrArray *sources, const tp_files_setup *setup, char *path, tp_error *err) {
    g_autofree char *shown = tp_path_shown(path);
    if (setup->resumable)
        return tp_refuse(err,
                         "--checkpoint cannot resume %s, as a pipe cannot be read again; name a "
                         "file or a topic",
                         shown);
    tp_files_setup alone = *setup;
    alone.follow = true;
    alone.paths = (char *[]){path, NULL};
    return add_source(sources, tp_sequence_open(&alone, false, err));
}

/* Each pipe is a source of its own, so that a silent one holds up nothing. */
static tp_source *open_live(const tp_files_setup *setup, tp_error *err) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(destroy_source);
    g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (char **path = setup->paths; *path != NULL; path++) {
        if (!is_pipe(*path))
            g_ptr_array_add(files, *path);
        else if (!add_pipe(sources, setup, *path, err))
            return NULL;
    }
    tp_files_setup rest = *setup;
    rest.paths = (char **)files->pdata;
    if (files->len > 0 && !add_source(sources, tp_follower_open(&rest, is_only_file(setup), err)))
        return NULL;
    g_ptr_array_set_free_func(sources, NULL);
    return tp_sources_join((tp_source **)sources->pdata, sources->len);
}

tp_source *tp_files_open(const tp_files_setup *setup, tp_error *err) {
    if (setup->encoding != NULL && !tp_encoding_check(setup->encoding, err)) return NULL;
    if (setup->follow || setup->live || setup->resumable) return open_live(setup, err);
    return tp_sequence_open(setup, is_only_file(setup), err);
}

bool tp_files_are_one_input(char **paths) {
    return g_strv_length(paths) == 1 && (is_pipe(paths[0]) || tp_content_is_single(paths[0]));
}

/* The real path of `path`, or of the nearest folder above it that exists. */
static char *nearest_real_path(const char *path) {
    char *above = g_strdup(path);
    for (;;) {
        char *real = realpath(above, NULL);
        char *next = real == NULL ? g_path_get_dirname(above) : NULL;
        const bool done = next == NULL || g_str_equal(next, above);
        g_free(above);
        above = next;
        if (!done) continue;
        g_free(above);
        return real;
    }
}

static bool same_file(const struct stat *status, const char *path) {
    struct stat other;
    return stat(path, &other) == 0 && tp_same_file(&other, status);
}

static bool lies_inside(const char *path, const struct stat *folder) {
    g_autofree char *real = nearest_real_path(path);
    for (char *slash; real != NULL && (slash = strrchr(real, '/')) != NULL; *slash = '\0')
        if (same_file(folder, real)) return true;
    return false;
}

bool tp_files_check_output(char **paths, const char *output, tp_error *err) {
    if (tp_path_is_stdin(output)) return true;
    g_autofree char *shown = tp_printable(output);
    g_autofree char *absolute = g_canonicalize_filename(output, NULL);
    for (; *paths != NULL; paths++) {
        g_autofree char *input = tp_path_shown(*paths);
        g_autofree char *awaited = g_canonicalize_filename(*paths, NULL);
        struct stat status;
        const bool exists = tp_stat_input(*paths, &status);
        if (exists && S_ISDIR(status.st_mode) && lies_inside(output, &status))
            return tp_refuse(err, "%s lies inside the input folder %s; write somewhere else", shown,
                             input);
        if (exists ? S_ISREG(status.st_mode) && same_file(&status, output)
                   : g_str_equal(awaited, absolute))
            return tp_refuse(err, "%s is also an input (%s); write somewhere else", shown, input);
    }
    return true;
}

/* The files under a path, in name order, less hidden names and the folders that filters rule out.
 */
#pragma once

#include <sys/stat.h>

#include "stream/io/files.h"

bool tp_stat_input(const char *path, struct stat *status); /* "-" is stdin. */

TP_INLINE bool tp_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

typedef struct tp_walker {
    const tp_files_setup *setup;
    bool (*file)(void *state, const char *path, const struct stat *status, tp_error *err);
    /* Before the folder is listed. May be NULL. */
    void (*folder)(void *state, const char *path);
    void *state;
} tp_walker;

/* A path that the user gave. If it is no folder, it may be a pipe or a device too. */
TP_NODISCARD bool tp_walk(const tp_walker *walker, const char *path, tp_error *err);
/* One name in a folder. Under --follow, one that has just gone is no error. */
TP_NODISCARD bool tp_walk_entry(const tp_walker *walker, const char *folder, const char *name,
                                tp_error *err);

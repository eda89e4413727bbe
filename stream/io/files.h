/* Files, folders and pipes as a source. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/pool.h"
#include "stream/core/source.h"

typedef struct tp_files_setup {
    char **paths; /* Ends with NULL; "-" is stdin. */
    const char *encoding;
    bool follow;
    bool must_end;  /* The run could not take --follow, so a silent pipe gets no hint of it. */
    bool live;      /* Even without `follow`: files are read side by side, to their present ends. */
    bool resumable; /* Checkpoints will be taken; it is live then, too. */
    const tp_context *context;
    /* For unpacking files before their turn. With no bytes for that, there need be no pool. */
    tp_pool *pool;
    size_t ahead_bytes;
    /* Whether to leave a `name=value` folder unopened. May be NULL. */
    bool (*skips)(const void *state, const tp_constant *folder);
    const void *skips_state;
} tp_files_setup;

tp_source *tp_files_open(const tp_files_setup *setup, tp_error *err);

/* Whether `paths` are certain to give one input: no folder, no archive of several. */
bool tp_files_are_one_input(char **paths);

/* Refuses an output path that is one of `paths`, or lies inside one that is a folder. */
TP_NODISCARD bool tp_files_check_output(char **paths, const char *output, tp_error *err);

/* Several sources as one, which owns them. They are all live or all finite. */
tp_source *tp_sources_join(tp_source **sources, size_t count);

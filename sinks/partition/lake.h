/* A lake is the folder that holds partitions. This changes one in steps that readers see whole.
 *
 * New files are staged in LAKE/.tickpipe under names that no reader's pattern matches, and renamed
 * into place. A lock on the lake makes runs take turns at that, and tells the next one that what
 * it finds staged was left by a kill. */
#pragma once

#include "sinks/file/disk.h"

/* What a folder holds that readers see. */
typedef struct tp_survey {
    GPtrArray *files, *folders; /* Their names, in order. */
    uint64_t bytes;
    bool has_hidden;
} tp_survey;

/* Clear the survey whatever the result. */
TP_NODISCARD bool tp_survey_take(tp_survey *survey, const char *folder, tp_error *err);
void tp_survey_clear(tp_survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tp_survey, tp_survey_clear)

/* Other programs spell the same partition in other ways: DuckDB escapes more, and Hive writes
 * column names in lower case. Remembers the spellings in each folder that it has looked into. */
typedef GHashTable tp_spellings;
tp_spellings *tp_spellings_create(void);
/* `folder`, which is relative to the lake, as it is spelled there. Free it. */
char *tp_spellings_find(tp_spellings *spellings, const char *root, const char *folder,
                        tp_error *err);

typedef struct tp_lake_change tp_lake_change;

/* Creates the lake if need be, waits for its lock, and holds signals until the change ends. */
tp_lake_change *tp_lake_begin(const char *root, tp_error *err);
/* Removes what is still staged, and a lake that was created in vain. Accepts NULL. */
void tp_lake_end(tp_lake_change *change);

/* These set errno, and take folders relative to the lake. */

/* Creates a staged file and returns its descriptor, or -1. */
int tp_lake_stage(tp_lake_change *change, size_t number);
/* Moves it into a folder, which is created if need be, over any file of that name. */
TP_NODISCARD bool tp_lake_add(tp_lake_change *change, size_t number, const char *folder,
                              const char *name);
/* Makes it the only file of a folder. */
TP_NODISCARD bool tp_lake_replace(tp_lake_change *change, size_t number, const char *folder,
                                  const char *name);
/* Removes a folder, and those above it that this leaves empty. */
TP_NODISCARD bool tp_lake_drop(tp_lake_change *change, const char *folder);
/* Makes all that was written to the lake's file system durable. */
TP_NODISCARD bool tp_lake_sync(const char *root);

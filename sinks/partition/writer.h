/* The state of a partition sink, which gathers each partition's lines in memory. When that is
 * full, a finite run moves them to one spool file and a live run to the partitions' own. So two
 * descriptors serve any number of partitions. */
#pragma once

#include "sinks/partition/lake.h"
#include "sinks/partition/split.h"
#include "sinks/partitions.h"

typedef struct tp_extent {
    uint64_t offset, size;
} tp_extent;

typedef struct tp_partition {
    tp_partition_key key; /* Owns its values. */
    char *folder;
    tp_buffer lines;
    bool waiting;    /* Is in the writer's list of that name. */
    GArray *spooled; /* Of tp_extent; NULL if there are none. */
    char *file_name; /* NULL until its file is staged. */
    bool swaps;      /* That file is to replace the whole folder. */
    uint64_t size;   /* Of that file. */
    bool unsaved;
} tp_partition;

typedef struct tp_partition_writer {
    tp_sink sink;
    tp_output_settings settings;
    bool live, checkpointed;
    tp_split *split; /* NULL before `begin`. */
    tp_buffer header;
    GHashTable *partitions;
    tp_spellings *spellings;
    GPtrArray *waiting; /* Those that have lines to write. */
    size_t held_bytes, budget_bytes;
    tp_draft spool;
    uint64_t spool_size;
    tp_lake_change *change; /* From staging until publishing. */
    GPtrArray *staged;

    /* With checkpoints, the job's mark is in each file's name, so that a restart can tell a file
     * that it began too late to save from the files of others. */
    char mark[9];
    bool mark_saved;
    GHashTable *resumed; /* Folder to the tp_partition that an earlier start left there. */
    GPtrArray *unsaved;
    bool names_unsynced;
} tp_partition_writer;

void tp_partition_destroy(void *partition);
/* Free it. */
char *tp_partition_path(const tp_partition_writer *writer, const tp_partition *partition);

/* Refuses a partition whose folder holds what the settings do not allow for. */
TP_NODISCARD bool tp_partition_admit(const tp_partition_writer *writer,
                                     const tp_partition *partition, tp_error *err);
/* Writes a file for each waiting partition that has none, where no reader sees it. */
TP_NODISCARD bool tp_partitions_stage(tp_partition_writer *writer, tp_error *err);
TP_NODISCARD bool tp_partitions_publish(tp_partition_writer *writer, tp_error *err);

TP_NODISCARD bool tp_partitions_save(tp_partition_writer *writer, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_partitions_load(tp_partition_writer *writer, tp_store *store, tp_error *err);

/* One sync of the file system is quicker than this many of single files. */
enum { TP_FEW_FILES = 32 };

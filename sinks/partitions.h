/* Partition folders: writing them, and the `partitions` command. */
#pragma once

#include "sinks/sinks.h"
#include "stream/core/source.h"

tp_sink *tp_partition_sink_open(const tp_sink_setup *setup, tp_error *err);

typedef struct tp_partitions_setup {
    const char *folder;
    bool drop;
    char **filtered_columns; /* Ends with NULL. Each must be a partition column. */
    /* Whether the filters rule out a `name=value` folder. */
    bool (*skips)(const void *state, const tp_constant *folder);
    const void *skips_state;
} tp_partitions_setup;

/* Lists the partitions that pass the filters, and with `drop` removes them. Begins `sink` and
 * commits it. */
TP_NODISCARD bool tp_partitions_run(const tp_partitions_setup *setup, tp_sink *sink, tp_error *err);

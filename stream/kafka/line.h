/* A client that fetches: its sizes, and a descriptor that its queues signal.
 * Threads: the engine's. */
#pragma once

#include <cJSON.h>

#include "stream/kafka/client.h"

/* Starts zeroed. */
typedef struct tp_line {
    tp_client client;
    int fd;
    rd_kafka_queue_t *events;
    int64_t queue_limit_messages, queue_limit_bytes; /* Of each partition. */
    cJSON *statistics;
} tp_line;

/* A `patient` line has the broker hold its requests for a while if there is nothing to read. `fd`
 * is an eventfd, and is borrowed. Close the line even if this fails. */
TP_NODISCARD bool tp_line_open(tp_line *line, tp_cluster *cluster, size_t partitions, bool patient,
                               int fd, tp_error *err);
void tp_line_close(tp_line *line);

/* A queue that raises the line's `fd` when it is no longer empty. */
rd_kafka_queue_t *tp_line_new_queue(const tp_line *line);
/* As of a few seconds ago, for a topic that was looked up; 0 at first. */
int32_t tp_line_partition_count(const tp_line *line, const char *topic);

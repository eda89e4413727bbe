/* Looking topics up, and creating them. Each call blocks as tp_client_ask does. */
#pragma once

#include "stream/kafka/client.h"

/* Gives 0 for a topic that does not exist. */
TP_NODISCARD bool tp_topic_count_partitions(tp_client *client, const char *topic, int32_t *count,
                                            tp_error *err);

/* The partitions of all the cluster's topics, each of which must exist. */
TP_NODISCARD bool tp_topics_count_inputs(tp_cluster *cluster, size_t *total, tp_error *err);

/* Fills `offsets`, one for each partition, with that of the first message stamped at or after
 * `time_ms`, or else RD_KAFKA_OFFSET_END. As a time, RD_KAFKA_OFFSET_BEGINNING and
 * RD_KAFKA_OFFSET_END stand for the partitions' ends. */
TP_NODISCARD bool tp_topic_find_offsets(tp_client *client, const char *topic, int32_t count,
                                        int64_t time_ms, int64_t *offsets, tp_error *err);

typedef struct tp_topic_plan {
    const char *name;
    int32_t partitions;         /* 0 for the broker's default. */
    const tp_setting *settings; /* May be NULL. */
} tp_topic_plan;

/* Creates the topic unless it exists, and gives the partitions that it has. */
TP_NODISCARD bool tp_topic_ensure(tp_client *client, const tp_topic_plan *plan, int32_t *count,
                                  tp_error *err);
/* Refuses a topic that does not have these settings. */
TP_NODISCARD bool tp_topic_require(tp_client *client, const char *topic, const tp_setting *settings,
                                   tp_error *err);

/* Messages from the two ends of a topic, read on a connection of their own. */
#pragma once

#include "stream/kafka/cluster.h"

/* Appends to `openings`, an array of tp_text, each partition's first message. Free their data. */
TP_NODISCARD bool tp_topic_read_openings(tp_cluster *cluster, const char *topic, GArray *openings,
                                         tp_error *err);
/* Raises `*newest_ms` to the latest timestamp among the last messages of each partition. */
TP_NODISCARD bool tp_topic_find_newest(tp_cluster *cluster, const char *topic, int64_t *newest_ms,
                                       tp_error *err);

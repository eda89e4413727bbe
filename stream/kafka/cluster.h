/* Naming a Kafka cluster and its topics, and the user's settings for reaching it. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/error.h"
#include "stream/core/settings.h"

static inline bool tp_is_kafka_url(const char *text) { return g_str_has_prefix(text, "kafka://"); }

/* A list of these ends with a NULL name. */
typedef struct tp_setting {
    const char *name, *value;
} tp_setting;

/* What the clients of one URL share. Threads: the engine's. */
typedef struct tp_cluster {
    char *brokers;
    char **topics;
    const tp_context *context;
    GArray *properties; /* The user's tp_setting list. */
    GStringChunk *strings;
    bool reached; /* It has answered once, so from now on it is waited for. */
    bool lost;    /* The user has been told that it is gone. */
    uint64_t outages;
    int64_t regained_ns;
} tp_cluster;

/* Connects to nothing. Refuses a wrong URL, and settings that would lose or repeat rows. */
tp_cluster *tp_cluster_create(const char *url, const tp_kafka_settings *settings,
                              const tp_context *context, tp_error *err);
void tp_cluster_destroy(tp_cluster *cluster);

/* Each tells the user, once for an outage. */
void tp_cluster_lose(tp_cluster *cluster, const char *why);
void tp_cluster_regain(tp_cluster *cluster);

bool tp_topic_name_is_valid(const char *name);

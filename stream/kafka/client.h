/* One librdkafka handle: its settings, its troubles, and the patience of blocking requests.
 * Threads: the engine's, on which its callbacks run too. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "stream/kafka/cluster.h"

typedef rd_kafka_topic_partition_list_t tp_partitions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tp_partitions, rd_kafka_topic_partition_list_destroy)

/* The first member of its owner, which librdkafka's callbacks get as their opaque pointer. */
typedef struct tp_client {
    tp_cluster *cluster;
    rd_kafka_t *handle;
    GHashTable *topics;
    bool disconnected;   /* A connection has failed since this was last cleared. */
    int64_t all_down_ns; /* When it heard that no broker is up; 0 once one has answered. */
    char trouble[400];   /* The latest failure, in librdkafka's words. */
} tp_client;

/* `settings`, if any, are defaults that the user's replace. Takes `conf`,
 * which has the owner's callbacks. Close the client even if this fails. */
TP_NODISCARD bool tp_client_open(tp_client *client, tp_cluster *cluster, rd_kafka_type_t type,
                                 rd_kafka_conf_t *conf, const tp_setting *settings, tp_error *err);
/* Waits for no message, and leaves no group. */
void tp_client_close(tp_client *client);

/* The client keeps it. */
rd_kafka_topic_t *tp_client_topic(tp_client *client, const char *name);
/* The value in force of a numeric setting. */
int64_t tp_client_setting(const tp_client *client, const char *name);

/* The client has had no answer since then: tells the user if that looks like an outage. */
void tp_client_note_silence(tp_client *client, int64_t since_ns);
void tp_client_note_answer(tp_client *client);

/* Whether a request that failed so may succeed if it is made again. */
bool tp_kafka_code_passes(rd_kafka_resp_err_t code);

/* Repeats a request while its failure may pass: for some seconds if the cluster has never answered,
 * else until it does or the run is stopped. `what` goes into "cannot ...". */
typedef rd_kafka_resp_err_t tp_kafka_request(tp_client *client, void *state, int timeout_ms);
TP_NODISCARD bool tp_client_ask(tp_client *client, tp_kafka_request *request, void *state,
                                const char *what, tp_error *err);

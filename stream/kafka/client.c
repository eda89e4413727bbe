#include "stream/kafka/client.h"

#include <syslog.h>

#define FIRST_CONTACT_NS (7 * TP_SECOND)
#define OUTAGE_IF_DOWN_NS (1500 * TP_MILLISECOND)
#define OUTAGE_IF_SILENT_NS (15 * TP_SECOND)
#define RETRY_PAUSE_NS (50 * TP_MILLISECOND)

enum { FIRST_TIMEOUT_MS = 250, LONGEST_TIMEOUT_MS = 4000, SCRAM_MENDED_VERSION = 0x02060100 };

static const tp_setting common_settings[] = {
    {"client.id", "tickpipe"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {"allow.auto.create.topics", "false"},
    {0},
};

static void on_error(G_GNUC_UNUSED rd_kafka_t *handle, int code, const char *reason, void *opaque) {
    tp_client *client = opaque;
    client->disconnected = true;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || *client->trouble == '\0')
        g_strlcpy(client->trouble, reason, sizeof client->trouble);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        client->all_down_ns = tp_now_ns(client->cluster->context);
}

/* A closed connection alone is no outage, as brokers close idle ones. Nor is one client's delay
 * after another has found the cluster back. */
void tp_client_note_silence(tp_client *client, int64_t since_ns) {
    tp_cluster *cluster = client->cluster;
    const int64_t silent_ns = tp_now_ns(cluster->context) - MAX(since_ns, cluster->regained_ns);
    if (client->all_down_ns > cluster->regained_ns && silent_ns > OUTAGE_IF_DOWN_NS)
        tp_cluster_lose(cluster, client->trouble);
    else if (silent_ns > OUTAGE_IF_SILENT_NS)
        tp_cluster_lose(cluster, "it does not answer");
}

void tp_client_note_answer(tp_client *client) {
    client->all_down_ns = 0;
    tp_cluster_regain(client->cluster);
}

/* Failures come to on_error as well, so only what -X debug= asks for is shown. Any thread. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    const tp_client *client = rd_kafka_opaque(handle);
    if (level == LOG_DEBUG) tp_notify(client->cluster->context, "kafka %s %s", facility, text);
}

/* librdkafka quotes a value only if it is a wrong number or choice, which no secret is. */
static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, tp_error *err) {
    char reason[256];
    return rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK ||
           tp_refuse(err, "the Kafka setting %s is refused: %s", name, reason);
}

static bool set_all(rd_kafka_conf_t *conf, const tp_setting *settings, tp_error *err) {
    for (; settings != NULL && settings->name != NULL; settings++)
        if (!set(conf, settings->name, settings->value, err)) return false;
    return true;
}

static bool configure(tp_client *client, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                      const tp_setting *settings, tp_error *err) {
    const tp_cluster *cluster = client->cluster;
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
    return set_all(conf, common_settings, err) && set_all(conf, settings, err) &&
           set_all(conf, (const tp_setting *)cluster->properties->data, err) &&
           set(conf, "metadata.broker.list", cluster->brokers, err) &&
           /* It limits only what is written, but no fetch may be set smaller. */
           (type == RD_KAFKA_PRODUCER || set(conf, "message.max.bytes", "1000", err));
}

static void destroy_topic(void *topic) { rd_kafka_topic_destroy(topic); }

bool tp_client_open(tp_client *client, tp_cluster *cluster, rd_kafka_type_t type,
                    rd_kafka_conf_t *conf, const tp_setting *settings, tp_error *err) {
    *client = (tp_client){.cluster = cluster};
    if (configure(client, type, conf, settings, err)) {
        char reason[512];
        client->handle = rd_kafka_new(type, conf, reason, sizeof reason);
        if (client->handle == NULL) tp_refuse(err, "the Kafka settings are refused: %s", reason);
    }
    if (client->handle == NULL) {
        rd_kafka_conf_destroy(conf);
        return false;
    }
    client->topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_topic);
    return true;
}

void tp_client_close(tp_client *client) {
    if (client->handle == NULL) return;
    g_hash_table_unref(client->topics);
    rd_kafka_destroy_flags(g_steal_pointer(&client->handle), RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

rd_kafka_topic_t *tp_client_topic(tp_client *client, const char *name) {
    rd_kafka_topic_t *topic = g_hash_table_lookup(client->topics, name);
    if (topic != NULL) return topic;
    topic = rd_kafka_topic_new(client->handle, name, NULL);
    assert(topic != NULL); /* The name and the settings have been checked. */
    g_hash_table_insert(client->topics, g_strdup(name), topic);
    return topic;
}

int64_t tp_client_setting(const tp_client *client, const char *name) {
    char value[32] = "";
    size_t size = sizeof value;
    rd_kafka_conf_get(rd_kafka_conf(client->handle), name, value, &size);
    return g_ascii_strtoll(value, NULL, 10);
}

bool tp_kafka_code_passes(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__WAIT_CACHE:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR: return true;
    default: return false;
    }
}

static bool fail_unreachable(const tp_client *client, tp_error *err) {
    const bool old_scram =
        strstr(client->trouble, "SCRAM") != NULL && rd_kafka_version() < SCRAM_MENDED_VERSION;
    return tp_fail(err, "cannot reach Kafka at %s: %s; %s", client->cluster->brokers,
                   *client->trouble != '\0' ? client->trouble : "no answer",
                   old_scram ? "SCRAM with Kafka 4 needs librdkafka 2.6.1 or later"
                             : "check the address, and TLS or SASL settings in --kafka-config");
}

bool tp_client_ask(tp_client *client, tp_kafka_request *request, void *state, const char *what,
                   tp_error *err) {
    tp_cluster *cluster = client->cluster;
    const tp_context *context = cluster->context;
    const int64_t began_ns = tp_now_ns(context);
    rd_kafka_poll(client->handle, 0);
    for (int timeout_ms = FIRST_TIMEOUT_MS;; timeout_ms = MIN(2 * timeout_ms, LONGEST_TIMEOUT_MS)) {
        const rd_kafka_resp_err_t code = request(client, state, timeout_ms);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
        if (!tp_kafka_code_passes(code))
            return tp_fail(err, "cannot %s at %s: %s", what, cluster->brokers,
                           rd_kafka_err2str(code));
        rd_kafka_poll(client->handle, 0);
        const int64_t now_ns = tp_now_ns(context);
        if (atomic_load(&context->stop) && (cluster->lost || timeout_ms == LONGEST_TIMEOUT_MS))
            return tp_fail(err, "stopped while waiting for Kafka at %s", cluster->brokers);
        if (!cluster->reached && (client->all_down_ns > 0 || now_ns - began_ns > FIRST_CONTACT_NS))
            return fail_unreachable(client, err);
        tp_client_note_silence(client, began_ns);
        context->clock.wait(context->clock.state, NULL, 0, now_ns + RETRY_PAUSE_NS);
    }
    tp_client_note_answer(client);
    return true;
}

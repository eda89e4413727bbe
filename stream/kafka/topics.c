#include "stream/kafka/topics.h"

enum { ADMIN_TIMEOUT_MS = 10000, BROKERS_DEFAULT = -1 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_queue_t, rd_kafka_queue_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_event_t, rd_kafka_event_destroy)

typedef struct census {
    const char *topic;
    bool expected; /* It was just created, and the broker may not know of it yet. */
    int32_t count;
} census;

static rd_kafka_resp_err_t request_census(tp_client *client, void *state, int timeout_ms) {
    census *self = state;
    const rd_kafka_metadata_t *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(
        client->handle, false, tp_client_topic(client, self->topic), &metadata, timeout_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__WAIT_CACHE;
    self->count = code == RD_KAFKA_RESP_ERR_NO_ERROR ? metadata->topics->partition_cnt : 0;
    rd_kafka_metadata_destroy(metadata);
    if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return code;
    return self->expected ? RD_KAFKA_RESP_ERR__WAIT_CACHE : RD_KAFKA_RESP_ERR_NO_ERROR;
}

static bool ask_about(tp_client *client, tp_kafka_request *request, void *state, const char *verb,
                      const char *topic, tp_error *err) {
    g_autofree char *what = g_strdup_printf("%s the topic %s", verb, topic);
    return tp_client_ask(client, request, state, what, err);
}

static bool take_census(tp_client *client, census self, int32_t *count, tp_error *err) {
    const bool ok = ask_about(client, request_census, &self, "look up", self.topic, err);
    *count = self.count;
    return ok;
}

bool tp_topic_count_partitions(tp_client *client, const char *topic, int32_t *count,
                               tp_error *err) {
    return take_census(client, (census){.topic = topic}, count, err);
}

bool tp_topics_count_inputs(tp_cluster *cluster, size_t *total, tp_error *err) {
    tp_client client;
    bool ok = tp_client_open(&client, cluster, RD_KAFKA_CONSUMER, rd_kafka_conf_new(), NULL, err);
    *total = 0;
    for (char **topic = cluster->topics; ok && *topic != NULL; topic++) {
        int32_t count;
        ok = tp_topic_count_partitions(&client, *topic, &count, err) &&
             (count > 0 || tp_fail(err, "there is no topic %s at %s", *topic, cluster->brokers));
        *total += (size_t)count;
    }
    tp_client_close(&client);
    return ok;
}

typedef struct offset_search {
    const char *topic;
    int32_t count;
    int64_t time_ms;
    int64_t *offsets;
} offset_search;

static rd_kafka_resp_err_t request_offsets(tp_client *client, void *state, int timeout_ms) {
    const offset_search *search = state;
    g_autoptr(tp_partitions) list = rd_kafka_topic_partition_list_new(search->count);
    for (int32_t i = 0; i < search->count; i++)
        rd_kafka_topic_partition_list_add(list, search->topic, i)->offset = search->time_ms;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client->handle, list, timeout_ms);
    for (int32_t i = 0; i < search->count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        code = list->elems[i].err;
        search->offsets[list->elems[i].partition] = list->elems[i].offset;
    }
    return code;
}

bool tp_topic_find_offsets(tp_client *client, const char *topic, int32_t count, int64_t time_ms,
                           int64_t *offsets, tp_error *err) {
    offset_search search = {topic, count, time_ms, offsets};
    return ask_about(client, request_offsets, &search, "find offsets in", topic, err);
}

static rd_kafka_AdminOptions_t *admin_options(const tp_client *client) {
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(options, ADMIN_TIMEOUT_MS, NULL, 0);
    return options;
}

/* librdkafka always answers an admin request, if only with a timeout. */
static rd_kafka_event_t *await_answer(rd_kafka_queue_t *queue, rd_kafka_AdminOptions_t *options) {
    rd_kafka_AdminOptions_destroy(options);
    return rd_kafka_queue_poll(queue, -1);
}

static rd_kafka_resp_err_t request_creation(tp_client *client, void *state,
                                            G_GNUC_UNUSED int timeout_ms) {
    const tp_topic_plan *plan = state;
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(plan->name, plan->partitions > 0 ? plan->partitions : BROKERS_DEFAULT,
                              BROKERS_DEFAULT, client->trouble, sizeof client->trouble);
    if (topic == NULL) return RD_KAFKA_RESP_ERR_INVALID_PARTITIONS;
    for (const tp_setting *setting = plan->settings; setting != NULL && setting->name != NULL;
         setting++)
        rd_kafka_NewTopic_set_config(topic, setting->name, setting->value);
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(client->handle);
    rd_kafka_AdminOptions_t *options = admin_options(client);
    rd_kafka_CreateTopics(client->handle, &topic, 1, options, queue);
    rd_kafka_NewTopic_destroy(topic);
    g_autoptr(rd_kafka_event_t) answer = await_answer(queue, options);
    rd_kafka_resp_err_t code = rd_kafka_event_error(answer);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    size_t count;
    code = rd_kafka_topic_result_error(rd_kafka_CreateTopics_result_topics(answer, &count)[0]);
    return code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

bool tp_topic_ensure(tp_client *client, const tp_topic_plan *plan, int32_t *count, tp_error *err) {
    if (!tp_topic_count_partitions(client, plan->name, count, err)) return false;
    return *count > 0 ||
           (ask_about(client, request_creation, (void *)plan, "create", plan->name, err) &&
            take_census(client, (census){.topic = plan->name, .expected = true}, count, err));
}

typedef struct inspection {
    const char *topic;
    const tp_setting *wanted;
    const tp_setting *unmet; /* One of `wanted`, or NULL. */
} inspection;

static rd_kafka_resp_err_t request_settings(tp_client *client, void *state,
                                            G_GNUC_UNUSED int timeout_ms) {
    inspection *self = state;
    rd_kafka_ConfigResource_t *topic =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, self->topic);
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(client->handle);
    rd_kafka_AdminOptions_t *options = admin_options(client);
    rd_kafka_DescribeConfigs(client->handle, &topic, 1, options, queue);
    rd_kafka_ConfigResource_destroy(topic);
    g_autoptr(rd_kafka_event_t) answer = await_answer(queue, options);
    if (rd_kafka_event_error(answer)) return rd_kafka_event_error(answer);
    size_t count;
    const rd_kafka_ConfigResource_t *found =
        rd_kafka_DescribeConfigs_result_resources(answer, &count)[0];
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(found, &count);
    for (size_t i = 0; i < count; i++)
        for (const tp_setting *setting = self->wanted; setting->name != NULL; setting++)
            if (strcmp(setting->name, rd_kafka_ConfigEntry_name(entries[i])) == 0 &&
                g_strcmp0(setting->value, rd_kafka_ConfigEntry_value(entries[i])) != 0)
                self->unmet = setting;
    /* Any broker may be asked, and it may not know yet of a topic that was just created. */
    const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found);
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR__WAIT_CACHE : code;
}

bool tp_topic_require(tp_client *client, const char *topic, const tp_setting *settings,
                      tp_error *err) {
    inspection self = {.topic = topic, .wanted = settings};
    if (!ask_about(client, request_settings, &self, "read the settings of", topic, err))
        return false;
    return self.unmet == NULL ||
           tp_fail(err, "the topic %s needs %s=%s, or Kafka would delete what the job depends on",
                   topic, self.unmet->name, self.unmet->value);
}

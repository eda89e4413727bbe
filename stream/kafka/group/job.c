/* A fact's key is its name, then a hash of its value as u64, so that compaction keeps rival values
 * and their order. Its value is led by a version byte. */
#include "stream/kafka/group/job.h"

#include <xxhash.h>

#include "stream/core/fingerprint.h"
#include "stream/kafka/fetcher.h"

/* Shares come in sixes, which one, two or three instances divide evenly. */
enum { VERSION = 1, SHARES_STEP = 6, MOST_SHARES = 48 };

static const char settings_fact[] = "settings";

static bool keep_first(void *state, G_GNUC_UNUSED const tp_message *message, tp_text key,
                       tp_text value, tp_error *err) {
    tp_group_job *job = state;
    if (key.size < sizeof(uint64_t) || value.size == 0)
        return tp_fail(err, "the topic %s holds messages that are not tickpipe's",
                       job->state_topic);
    if (!tp_store_take_version(&value, VERSION, "state of the group", err)) return false;
    key.size -= sizeof(uint64_t);
    if (tp_byte_map_get(&job->facts, key).data == NULL) tp_byte_map_put(&job->facts, key, value);
    return true;
}

static bool check_settings(tp_group_job *job, tp_error *err) {
    const tp_text agreed = tp_byte_map_get(&job->facts, tp_text_of(settings_fact));
    if (agreed.data == NULL) return true;
    g_autofree char *saved = g_strndup(agreed.data, agreed.size);
    g_autofree char *holder = g_strconcat("the state of --group ", job->name, NULL);
    return tp_settings_check(saved, job->setup->fingerprint, holder, "another --group name", err);
}

bool tp_group_job_check(tp_group_job *job, tp_error *err) {
    tp_fetcher *fetcher = tp_fetcher_open(job->cluster, 1, TP_FETCH_TO_AN_END, err);
    int32_t count;
    const bool ok =
        fetcher != NULL && tp_fetcher_look_up(fetcher, job->state_topic, &count, err) &&
        tp_feed_read_through(tp_fetcher_add(fetcher, job->state_topic, (int32_t)job->share_count,
                                            RD_KAFKA_OFFSET_BEGINNING, TP_PRESENT_END),
                             keep_first, job, err);
    tp_fetcher_destroy(fetcher);
    return ok && check_settings(job, err);
}

static bool propose(void *state, tp_text name, tp_text value, tp_error *err) {
    tp_group_job *job = state;
    if (tp_byte_map_get(&job->facts, name).data != NULL) return true;
    const uint64_t hash = XXH3_64bits(value.data, value.size);
    g_autoptr(GString) key = g_string_new_len(name.data, (gssize)name.size);
    g_string_append_len(key, (const char *)&hash, sizeof hash);
    g_autoptr(GString) versioned = g_string_new_len(value.data, (gssize)value.size);
    g_string_prepend_c(versioned, VERSION);
    return tp_producer_send(job->producer,
                            tp_client_topic(&job->producer->client, job->state_topic),
                            (int32_t)job->share_count, (tp_text){key->str, key->len},
                            (tp_text){versioned->str, versioned->len}, err);
}

static bool settle(tp_group_job *job, tp_error *err) {
    return tp_producer_flush(job->producer, err) && tp_group_job_check(job, err);
}

bool tp_group_job_agree(tp_group_job *job, const tp_byte_map *proposals, tp_error *err) {
    /* The settings come first: the other facts mean nothing under another instance's. */
    const tp_text name = tp_text_of(settings_fact);
    if (tp_byte_map_get(&job->facts, name).data == NULL &&
        !(propose(job, name, tp_text_of(job->setup->fingerprint), err) && settle(job, err)))
        return false;
    return tp_byte_map_each(proposals, tp_text_of(""), propose, job, err) && settle(job, err);
}

/* Neither topic may lose anything by age. A block of the shuffle topic may hold a whole record. */
static const tp_setting state_needs[] = {{"cleanup.policy", "compact"}, {0}};
static const tp_setting state_settings[] = {
    {"cleanup.policy", "compact"},
    {"segment.bytes", "16777216"},
    {"segment.ms", "3600000"},
    /* Every forgotten window leaves a removal, which each restore would read for a day. */
    {"delete.retention.ms", "1800000"},
    {0},
};
static const tp_setting shuffle_needs[] = {
    {"cleanup.policy", "delete"},
    {"retention.ms", "-1"},
    {"retention.bytes", "-1"},
    {0},
};
static const tp_setting shuffle_settings[] = {
    {"cleanup.policy", "delete"},
    {"retention.ms", "-1"},
    {"retention.bytes", "-1"},
    {"segment.bytes", "67108864"},
    {"max.message.bytes", TP_MAX_MESSAGE_SETTING},
    {0},
};

/* The state topic is created first, so a shuffle topic without one is what a deletion left. */
static bool ensure_topics(tp_group_job *job, size_t input_partitions, tp_error *err) {
    tp_client *client = &job->producer->client;
    int32_t shuffle_count, state_count;
    if (!tp_topic_count_partitions(client, job->shuffle_topic, &shuffle_count, err) ||
        !tp_topic_count_partitions(client, job->state_topic, &state_count, err))
        return false;
    if (shuffle_count > 0 && state_count == 0)
        return tp_fail(err, "the topic %s is gone; to start --group %s afresh, delete %s too",
                       job->state_topic, job->name, job->shuffle_topic);
    const size_t sixes = (MIN(input_partitions, MOST_SHARES) + SHARES_STEP - 1) / SHARES_STEP;
    const tp_topic_plan state = {job->state_topic, (int32_t)sixes * SHARES_STEP + 1,
                                 state_settings};
    if (!tp_topic_ensure(client, &state, &state_count, err) ||
        !tp_topic_require(client, job->state_topic, state_needs, err))
        return false;
    const tp_topic_plan shuffle = {job->shuffle_topic, MAX(state_count - 1, 1), shuffle_settings};
    if (!tp_topic_ensure(client, &shuffle, &shuffle_count, err)) return false;
    job->share_count = (uint32_t)shuffle_count;
    if (state_count != shuffle_count + 1)
        return tp_fail(err, "the topic %s has %d partitions, and needs one more than the %d of %s",
                       job->state_topic, state_count, shuffle_count, job->shuffle_topic);
    return tp_topic_require(client, job->shuffle_topic, shuffle_needs, err);
}

static bool connect_clusters(tp_group_job *job, tp_error *err) {
    const tp_consumer_setup *input = &job->setup->input;
    job->input_cluster = tp_cluster_create(input->url, input->settings, input->context, err);
    if (job->input_cluster == NULL) return false;
    job->cluster = tp_cluster_create(job->setup->output_url, input->settings, input->context, err);
    if (job->cluster == NULL) return false;
    if (strcmp(job->cluster->brokers, job->input_cluster->brokers) == 0) {
        tp_cluster_destroy(job->cluster);
        job->cluster = job->input_cluster;
    }
    job->producer = tp_producer_open(job->cluster, NULL, err);
    return job->producer != NULL;
}

bool tp_group_job_open(tp_group_job *job, const tp_group_setup *setup, tp_error *err) {
    const char *name = setup->input.settings->group;
    *job = (tp_group_job){.setup = setup,
                          .name = name,
                          .shuffle_topic = g_strconcat(name, ".shuffle", NULL),
                          .state_topic = g_strconcat(name, ".state", NULL)};
    if (*name == '\0' || !tp_topic_name_is_valid(job->shuffle_topic))
        return tp_refuse(err, "--group %s also names topics: use letters, digits, . _ and -",
                         tp_quote(tp_text_of(name)).text);
    if (!connect_clusters(job, err)) return false;
    job->trim_answers = rd_kafka_queue_new(job->producer->client.handle);
    size_t partitions;
    return tp_topics_count_inputs(job->input_cluster, &partitions, err) &&
           ensure_topics(job, partitions, err) && tp_group_job_check(job, err);
}

void tp_group_job_close(tp_group_job *job) {
    if (job->trim_answers != NULL) rd_kafka_queue_destroy(job->trim_answers);
    tp_producer_destroy(job->producer);
    if (job->cluster != job->input_cluster) tp_cluster_destroy(job->cluster);
    tp_cluster_destroy(job->input_cluster);
    g_free(job->shuffle_topic);
    g_free(job->state_topic);
    tp_byte_map_clear(&job->facts);
}

static rd_kafka_resp_err_t trim_outcome(rd_kafka_event_t *answer) {
    if (rd_kafka_event_error(answer)) return rd_kafka_event_error(answer);
    const tp_partitions *trimmed = rd_kafka_DeleteRecords_result_offsets(answer);
    return trimmed->cnt > 0 ? trimmed->elems->err : RD_KAFKA_RESP_ERR_NO_ERROR;
}

void tp_group_job_trim(tp_group_job *job, const tp_partitions *offsets) {
    for (rd_kafka_event_t *answer; (answer = rd_kafka_queue_poll(job->trim_answers, 0)) != NULL;) {
        const rd_kafka_resp_err_t code = trim_outcome(answer);
        rd_kafka_event_destroy(answer);
        if (job->trim_refused || (code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED &&
                                  code != RD_KAFKA_RESP_ERR_POLICY_VIOLATION))
            continue;
        job->trim_refused = true;
        tp_notify(job->cluster->context, "the topic %s will grow, as it cannot be trimmed: %s",
                  job->shuffle_topic, rd_kafka_err2str(code));
    }
    rd_kafka_DeleteRecords_t *request = rd_kafka_DeleteRecords_new(offsets);
    rd_kafka_DeleteRecords(job->producer->client.handle, &request, 1, NULL, job->trim_answers);
    rd_kafka_DeleteRecords_destroy(request);
}

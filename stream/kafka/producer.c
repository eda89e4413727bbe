#include "stream/kafka/producer.h"

#define PATIENCE_AFTER_A_STOP_NS (10 * TP_SECOND)

enum { LONGEST_NAP_MS = 100 };

/* Whether the message itself is at fault, so that no retry can deliver it. */
static bool is_refusal(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: return true;
    default: return false;
    }
}

/* One failure makes others follow, in any order. The one to tell is a refusal, if there is one. */
static void note_failure(tp_producer *producer, const rd_kafka_topic_t *topic, size_t size,
                         rd_kafka_resp_err_t code) {
    if (producer->failed && !(producer->interrupted && is_refusal(code))) return;
    producer->failed = true;
    producer->interrupted = producer->transactional && !is_refusal(code);
    char reason[256];
    if (code != RD_KAFKA_RESP_ERR__FATAL ||
        !rd_kafka_fatal_error(producer->client.handle, reason, sizeof reason))
        g_strlcpy(reason, rd_kafka_err2str(code), sizeof reason);
    tp_fail(&producer->failure, "the topic %s did not take a message of %zu bytes: %s%s",
            rd_kafka_topic_name(topic), size, reason,
            code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
                ? "; see the topic's max.message.bytes, and -X message.max.bytes and batch.size"
                : "");
}

static void on_undelivered(G_GNUC_UNUSED rd_kafka_t *handle, const rd_kafka_message_t *message,
                           void *producer) {
    note_failure(producer, message->rkt, message->len, message->err);
}

tp_producer *tp_producer_open(tp_cluster *cluster, const char *transactional_id, tp_error *err) {
    const bool transactional = transactional_id != NULL;
    /* With no transaction to end it, a message waits for as long as an outage lasts. */
    const tp_setting settings[] = {
        {"enable.idempotence", "true"},
        {"partitioner", "murmur2_random"},
        {"delivery.report.only.error", "true"},
        {"message.max.bytes", TP_MAX_MESSAGE_SETTING},
        {"queue.buffering.max.kbytes", "65536"},
        /* A longer one falls out of the CPU's cache. */
        {"queue.buffering.max.messages", transactional ? "5000" : "20000"},
        /* Nobody sees a transaction's messages before its commit, which sends them at once. */
        {"linger.ms", transactional ? "20" : "5"},
        transactional ? (tp_setting){"transaction.timeout.ms", "20000"}
                      : (tp_setting){"message.timeout.ms", "0"},
        {transactional ? "transactional.id" : NULL, transactional_id},
        /* The start of a transaction is often refused while the one before is being marked. */
        {"retry.backoff.ms", "20"},
        {0},
    };
    tp_producer *producer = g_new0(tp_producer, 1);
    producer->transactional = transactional;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_undelivered);
    if (tp_client_open(&producer->client, cluster, RD_KAFKA_PRODUCER, conf, settings, err))
        return producer;
    tp_producer_destroy(producer);
    return NULL;
}

void tp_producer_destroy(tp_producer *producer) {
    if (producer == NULL) return;
    tp_client_close(&producer->client);
    g_free(producer);
}

/* Deliveries make no event: they show as a shrinking queue. */
static void watch_queue(tp_producer *producer) {
    tp_client *client = &producer->client;
    const int64_t now_ns = tp_now_ns(client->cluster->context);
    const int64_t delivered = producer->sent - rd_kafka_outq_len(client->handle);
    if (delivered > producer->delivered) tp_client_note_answer(client);
    if (delivered > producer->delivered || !producer->waiting) producer->progress_ns = now_ns;
    producer->delivered = MAX(producer->delivered, delivered);
    producer->waiting = producer->delivered < producer->sent;
    tp_client_note_silence(client, producer->progress_ns);
}

bool tp_producer_check(tp_producer *producer, tp_error *err) {
    rd_kafka_poll(producer->client.handle, 0);
    if (producer->failed)
        *err = producer->failure;
    else
        watch_queue(producer);
    return !producer->failed;
}

static bool await_deliveries(tp_producer *producer, int most_left, tp_error *err) {
    const tp_client *client = &producer->client;
    for (int left; (left = rd_kafka_outq_len(client->handle)) > most_left;) {
        if (!tp_producer_check(producer, err)) return false;
        const int64_t stuck_ns = tp_now_ns(client->cluster->context) - producer->progress_ns;
        if (stuck_ns > PATIENCE_AFTER_A_STOP_NS && atomic_load(&client->cluster->context->stop))
            return tp_fail(err, "stopped with %d messages not delivered to Kafka at %s", left,
                           client->cluster->brokers);
        rd_kafka_flush(client->handle,
                       (int)CLAMP(stuck_ns / TP_MILLISECOND / 8, 1, LONGEST_NAP_MS));
    }
    return tp_producer_check(producer, err);
}

bool tp_producer_flush(tp_producer *producer, tp_error *err) {
    return await_deliveries(producer, 0, err);
}

bool tp_producer_send_all(tp_producer *producer, rd_kafka_topic_t *topic, int32_t partition,
                          rd_kafka_message_t *messages, size_t count, tp_error *err) {
    for (const rd_kafka_message_t *end = messages + count; messages < end;) {
        producer->sent += rd_kafka_produce_batch(topic, partition, RD_KAFKA_MSG_F_COPY, messages,
                                                 (int)(end - messages));
        while (messages < end && messages->err == RD_KAFKA_RESP_ERR_NO_ERROR) messages++;
        if (messages == end) break;
        /* After a full queue, and only then, none of the later messages was taken. */
        if (messages->err != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            note_failure(producer, topic, messages->len, messages->err);
            return tp_producer_check(producer, err);
        }
        const int queued = rd_kafka_outq_len(producer->client.handle);
        if (!await_deliveries(producer, MAX(queued - 1, 0), err)) return false;
    }
    return true;
}

bool tp_producer_send(tp_producer *producer, rd_kafka_topic_t *topic, int32_t partition,
                      tp_text key, tp_text value, tp_error *err) {
    rd_kafka_message_t message = tp_kafka_message(key, value);
    return tp_producer_send_all(producer, topic, partition, &message, 1, err);
}

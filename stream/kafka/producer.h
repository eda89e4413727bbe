/* Writing messages: each once and in order, or the run fails. Threads: the engine's. */
#pragma once

#include "stream/kafka/topics.h"

/* For topics that must take any row: a record at its limit, escaped. */
#define TP_MAX_MESSAGE_SETTING "50331648"

typedef struct tp_producer {
    tp_client client;
    bool transactional;
    bool has_id;             /* It took its transactional id at the first call. */
    int64_t sent, delivered; /* Messages. */
    bool waiting;
    int64_t progress_ns; /* When a message was last delivered, or none was waiting. */
    /* The last error was one of a transaction that may succeed when it is made again. */
    bool interrupted;
    bool failed; /* A message was not delivered; `failure` says why. */
    tp_error failure;
} tp_producer;

/* With a `transactional_id`, see transaction.h. */
tp_producer *tp_producer_open(tp_cluster *cluster, const char *transactional_id, tp_error *err);
/* Drops what was not delivered. Accepts NULL. */
void tp_producer_destroy(tp_producer *producer);

/* Copies the message, and waits while the queue is full. A key or value whose data is NULL is left
 * out. `partition` may be RD_KAFKA_PARTITION_UA: the key's, as Java's clients choose it. */
TP_NODISCARD bool tp_producer_send(tp_producer *producer, rd_kafka_topic_t *topic,
                                   int32_t partition, tp_text key, tp_text value, tp_error *err);
/* The same for several, and cheaper. Changes their `err`. */
TP_NODISCARD bool tp_producer_send_all(tp_producer *producer, rd_kafka_topic_t *topic,
                                       int32_t partition, rd_kafka_message_t *messages,
                                       size_t count, tp_error *err);

TP_INLINE rd_kafka_message_t tp_kafka_message(tp_text key, tp_text value) {
    return (rd_kafka_message_t){.payload = (void *)value.data,
                                .len = value.size,
                                .key = (void *)key.data,
                                .key_len = key.size};
}

/* Fails if a message has been refused. Never blocks. */
TP_NODISCARD bool tp_producer_check(tp_producer *producer, tp_error *err);
/* Waits until the brokers have every message. */
TP_NODISCARD bool tp_producer_flush(tp_producer *producer, tp_error *err);

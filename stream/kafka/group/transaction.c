#include "stream/kafka/group/transaction.h"

enum { STEP_TIMEOUT_MS = 3000, ABORT_TIMEOUT_MS = 2000, MARKING_TIMEOUT_MS = 10000 };

typedef enum outcome { DONE, AGAIN, FAILED } outcome;

static bool is_lasting(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return true;
    default: return false;
    }
}

/* A call that timed out may yet succeed, so it is made again and never taken to have failed. */
static outcome judge(tp_producer *producer, rd_kafka_error_t *error, tp_error *err) {
    tp_client *client = &producer->client;
    if (error == NULL) {
        tp_client_note_answer(client);
        return DONE;
    }
    const bool again =
        rd_kafka_error_is_retriable(error) && !atomic_load(&client->cluster->context->stop);
    if (again) {
        rd_kafka_poll(client->handle, 0);
        tp_client_note_silence(client, producer->progress_ns);
    } else if (tp_producer_check(producer, err)) {
        producer->interrupted = !is_lasting(rd_kafka_error_code(error));
        tp_fail(err, "a transaction failed: %s", rd_kafka_error_string(error));
    }
    rd_kafka_error_destroy(error);
    return again ? AGAIN : FAILED;
}

static bool begin(tp_producer *producer, tp_error *err) {
    return judge(producer, rd_kafka_begin_transaction(producer->client.handle), err) == DONE;
}

static bool settle(tp_producer *producer, rd_kafka_error_t *(*call)(rd_kafka_t *, int),
                   tp_error *err) {
    outcome result;
    do result = judge(producer, call(producer->client.handle, STEP_TIMEOUT_MS), err);
    while (result == AGAIN);
    return result == DONE;
}

/* Starts taking the id, which as a rule goes on in the background. */
static bool claim(tp_group_job *job, uint32_t share, GPtrArray *producers, tp_error *err) {
    g_autofree char *id = g_strdup_printf("%s.%u", job->name, share);
    tp_producer *producer = tp_producer_open(job->cluster, id, err);
    if (producer == NULL) return false;
    g_ptr_array_add(producers, producer);
    /* Without a connection, librdkafka would not look for the coordinator for half a second. */
    int32_t count;
    if (!tp_topic_count_partitions(&producer->client, job->state_topic, &count, err)) return false;
    producer->progress_ns = tp_now_ns(job->cluster->context);
    rd_kafka_error_t *unfinished = rd_kafka_init_transactions(producer->client.handle, 1);
    producer->has_id = unfinished == NULL;
    if (unfinished != NULL) rd_kafka_error_destroy(unfinished);
    return true;
}

/* librdkafka refuses the call once it has succeeded. */
static bool await_id(tp_producer *producer, tp_error *err) {
    return producer->has_id || settle(producer, rd_kafka_init_transactions, err);
}

static void destroy_producer(void *producer) { tp_producer_destroy(producer); }

bool tp_transactions_take_over(tp_group_job *job, const bool *owned, tp_producer **producer,
                               tp_error *err) {
    g_autoptr(GPtrArray) producers = g_ptr_array_new_with_free_func(destroy_producer);
    for (uint32_t share = 0; share < job->share_count; share++)
        if (owned[share] && !claim(job, share, producers, err)) return false;
    /* The last one settled is the one to keep, or the one that says what went wrong. */
    bool ok = true;
    size_t index = producers->len;
    while (ok && index > 0) ok = await_id(producers->pdata[--index], err);
    *producer = g_ptr_array_steal_index(producers, index);
    int32_t count;
    return ok && tp_topic_count_partitions(&(*producer)->client, job->shuffle_topic, &count, err) &&
           begin(*producer, err);
}

bool tp_transaction_commit(tp_producer *producer, const tp_partitions *offsets,
                           const rd_kafka_consumer_group_metadata_t *generation, tp_error *err) {
    /* The state is in the log before the generation is checked. So a later owner of a share finds
     * it there, and waits to see whether it was committed. */
    if (!tp_producer_flush(producer, err)) return false;
    outcome result;
    do
        result = judge(producer,
                       rd_kafka_send_offsets_to_transaction(producer->client.handle, offsets,
                                                            generation, STEP_TIMEOUT_MS),
                       err);
    while (result == AGAIN);
    return result == DONE && settle(producer, rd_kafka_commit_transaction, err) &&
           begin(producer, err);
}

/* Kafka adds nothing to a transaction until the one before is marked in all its partitions. */
void tp_transaction_await_last(tp_producer *producer, const tp_partitions *offsets,
                               const rd_kafka_consumer_group_metadata_t *generation) {
    rd_kafka_error_t *error = rd_kafka_send_offsets_to_transaction(producer->client.handle, offsets,
                                                                   generation, MARKING_TIMEOUT_MS);
    if (error != NULL) rd_kafka_error_destroy(error);
    tp_transaction_abort(producer);
}

void tp_transaction_abort(tp_producer *producer) {
    rd_kafka_error_t *error = rd_kafka_abort_transaction(producer->client.handle, ABORT_TIMEOUT_MS);
    if (error != NULL) rd_kafka_error_destroy(error);
}

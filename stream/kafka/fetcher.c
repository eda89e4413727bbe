#include "stream/kafka/fetcher.h"

#include <cJSON.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The statistics wake a reader every second. After longer, the process may have stood still. */
#define STALE_AFTER_NS (1250 * TP_MILLISECOND)

enum {
    ALL_FETCHES_BYTES = 6 << 20,
    LEAST_FETCH_BYTES = 64 << 10,
    MOST_FETCH_BYTES = 512 << 10,
    LEAST_MESSAGE_BYTES = 48, /* For sizing queues, which librdkafka counts in messages. */
    ALL_PARCELS = 128,
    PARCELS_AHEAD = 2, /* A feed that has this many takes in no more. */
};

/* The buffers of a chunk to be. */
typedef struct parcel {
    tp_buffer text, messages, keys;
} parcel;

struct tp_feed {
    tp_fetcher *fetcher;
    rd_kafka_topic_t *topic;
    int32_t partition;
    rd_kafka_queue_t *queue;  /* NULL once all up to `until` is in the parcels. */
    rd_kafka_queue_t *strays; /* Where a fetch that was in flight at a stop still lands. */
    GQueue parcels;
    int64_t taken, next, until; /* `next` follows the last message in the parcels. */
    int64_t end;                /* The high watermark, as of the last poll. */
    bool at_end;                /* No message has come since librdkafka said so. */
    bool parked;                /* Fetching is stopped until parcels are taken. */
    bool unsure;                /* Nothing has come since the start, or a lost connection. */
    int64_t unsure_since_ns;
    int64_t drained_messages, drained_bytes;
};

struct tp_fetcher {
    tp_client client;
    int fd;
    rd_kafka_queue_t *events;
    GPtrArray *feeds, *spare_parcels;
    int64_t queue_limit_messages, queue_limit_bytes;
    size_t parcels_to_park;
    cJSON *statistics;
    int64_t polled_ns;
    bool failed;
    tp_error failure;
};

static int on_statistics(G_GNUC_UNUSED rd_kafka_t *handle, char *json, size_t size, void *opaque) {
    tp_fetcher *fetcher = opaque;
    cJSON_Delete(fetcher->statistics);
    fetcher->statistics = cJSON_ParseWithLength(json, size);
    return 0;
}

int32_t tp_fetcher_partition_count(const tp_fetcher *fetcher, const char *topic) {
    const char *const path[] = {"topics", topic, "partitions"};
    const cJSON *found = fetcher->statistics;
    for (size_t i = 0; i < G_N_ELEMENTS(path); i++)
        found = cJSON_GetObjectItemCaseSensitive(found, path[i]);
    /* The list has one more entry, for messages that have no partition yet. */
    return MAX(cJSON_GetArraySize(found) - 1, 0);
}

static void signal_on(const tp_fetcher *fetcher, rd_kafka_queue_t *queue) {
    const eventfd_t one = 1;
    rd_kafka_queue_io_event_enable(queue, fetcher->fd, &one, sizeof one);
}

static void destroy_parcel(void *data) {
    parcel *self = data;
    tp_buffer_free(&self->text);
    tp_buffer_free(&self->messages);
    tp_buffer_free(&self->keys);
    g_free(self);
}

static void discard_all(rd_kafka_queue_t *queue) {
    for (rd_kafka_message_t *left; (left = rd_kafka_consume_queue(queue, 0)) != NULL;)
        rd_kafka_message_destroy(left);
}

static void park(tp_feed *feed) {
    feed->parked = true;
    rd_kafka_consume_stop(feed->topic, feed->partition);
    discard_all(feed->queue);
    feed->strays = rd_kafka_queue_get_partition(feed->fetcher->client.handle,
                                                rd_kafka_topic_name(feed->topic), feed->partition);
}

static void doubt(tp_feed *feed) {
    feed->unsure = true;
    feed->unsure_since_ns = tp_now_ns(feed->fetcher->client.cluster->context);
}

static void start_fetching(tp_feed *feed) {
    doubt(feed);
    feed->parked = false;
    g_clear_pointer(&feed->strays, rd_kafka_queue_destroy);
    rd_kafka_consume_start_queue(feed->topic, feed->partition, feed->next, feed->queue);
}

static void stop_fetching(tp_feed *feed) {
    if (feed->queue == NULL) return;
    if (!feed->parked) park(feed);
    rd_kafka_queue_destroy(g_steal_pointer(&feed->queue));
}

static void destroy_feed(void *data) {
    tp_feed *feed = data;
    stop_fetching(feed);
    g_clear_pointer(&feed->strays, rd_kafka_queue_destroy);
    g_queue_clear_full(&feed->parcels, destroy_parcel);
    g_free(feed);
}

static bool open_client(tp_fetcher *fetcher, tp_cluster *cluster, size_t fetch_bytes,
                        tp_fetch_span span, tp_error *err) {
    g_autofree char *fetch = g_strdup_printf("%zu", fetch_bytes);
    g_autofree char *messages = g_strdup_printf("%zu", fetch_bytes / LEAST_MESSAGE_BYTES);
    g_autofree char *kilobytes = g_strdup_printf("%zu", 2 * fetch_bytes >> 10);
    /* A partition whose queue was full waits for the fetch in flight, so that must be short. */
    const tp_setting settings[] = {
        {"fetch.wait.max.ms", span == TP_FETCH_TO_AN_END ? "2" : "50"},
        {"fetch.error.backoff.ms", "100"},
        {"max.partition.fetch.bytes", fetch},
        {"queued.min.messages", messages},
        {"queued.max.messages.kbytes", kilobytes},
        {"enable.partition.eof", "true"},
        {"enable.auto.offset.store", "false"},
        {"auto.commit.enable", "false"},
        {"auto.offset.reset", "error"},
        {"statistics.interval.ms", "1000"},
        {"topic.metadata.refresh.interval.ms", "2000"},
        {"metadata.max.age.ms", "900000"},
        {0},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_stats_cb(conf, on_statistics);
    return tp_client_open(&fetcher->client, cluster, RD_KAFKA_CONSUMER, conf, settings, err);
}

tp_fetcher *tp_fetcher_open(tp_cluster *cluster, size_t partitions, tp_fetch_span span,
                            tp_error *err) {
    const size_t fetch_bytes =
        CLAMP(ALL_FETCHES_BYTES / MAX(partitions, 1), LEAST_FETCH_BYTES, MOST_FETCH_BYTES);
    tp_fetcher *fetcher = g_new(tp_fetcher, 1);
    *fetcher =
        (tp_fetcher){.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                     .feeds = g_ptr_array_new_with_free_func(destroy_feed),
                     .spare_parcels = g_ptr_array_new_with_free_func(destroy_parcel),
                     .parcels_to_park = MAX(ALL_PARCELS / MAX(partitions, 1), PARCELS_AHEAD)};
    if (fetcher->fd < 0) tp_fail_errno(err, "cannot wait for Kafka");
    if (fetcher->fd < 0 || !open_client(fetcher, cluster, fetch_bytes, span, err)) {
        tp_fetcher_destroy(fetcher);
        return NULL;
    }
    const tp_client *client = &fetcher->client;
    fetcher->queue_limit_messages = tp_client_setting(client, "queued.min.messages");
    fetcher->queue_limit_bytes = tp_client_setting(client, "queued.max.messages.kbytes") * 1000;
    fetcher->events = rd_kafka_queue_get_main(client->handle);
    signal_on(fetcher, fetcher->events);
    return fetcher;
}

void tp_fetcher_destroy(tp_fetcher *fetcher) {
    if (fetcher == NULL) return;
    g_ptr_array_unref(fetcher->feeds);
    g_ptr_array_unref(fetcher->spare_parcels);
    if (fetcher->events != NULL) rd_kafka_queue_destroy(fetcher->events);
    tp_client_close(&fetcher->client);
    cJSON_Delete(fetcher->statistics);
    if (fetcher->fd >= 0) close(fetcher->fd);
    g_free(fetcher);
}

tp_client *tp_fetcher_client(tp_fetcher *fetcher) { return &fetcher->client; }
int tp_fetcher_fd(const tp_fetcher *fetcher) { return fetcher->fd; }

tp_feed *tp_fetcher_add(tp_fetcher *fetcher, const char *topic, int32_t partition, int64_t from,
                        int64_t until) {
    tp_feed *feed = g_new(tp_feed, 1);
    *feed = (tp_feed){.fetcher = fetcher,
                      .topic = tp_client_topic(&fetcher->client, topic),
                      .partition = partition,
                      .taken = from,
                      .next = from,
                      .until = until};
    g_ptr_array_add(fetcher->feeds, feed);
    if (from >= until) return feed;
    feed->queue = rd_kafka_queue_new(fetcher->client.handle);
    signal_on(fetcher, feed->queue);
    start_fetching(feed);
    return feed;
}

static bool is_full(const parcel *self) {
    return self->text.size + self->keys.size >= TP_CHUNK_BYTES ||
           self->messages.size >= 2 * TP_CHUNK_BYTES;
}

static parcel *open_parcel(tp_feed *feed) {
    if (feed->parcels.tail != NULL && !is_full(feed->parcels.tail->data))
        return feed->parcels.tail->data;
    GPtrArray *spares = feed->fetcher->spare_parcels;
    parcel *fresh =
        spares->len > 0 ? g_ptr_array_steal_index(spares, spares->len - 1) : g_new0(parcel, 1);
    g_queue_push_tail(&feed->parcels, fresh);
    return fresh;
}

static void keep(tp_feed *feed, const rd_kafka_message_t *message) {
    parcel *into = open_parcel(feed);
    char *text = tp_buffer_reserve(&into->text, message->len + 1);
    if (message->len > 0) memcpy(text, message->payload, message->len);
    text[message->len] = '\n';
    into->text.size += message->len + 1;
    tp_buffer_append(&into->keys, message->key, message->key_len);
    const tp_message entry = {.end = (uint32_t)into->text.size,
                              .key_end = (uint32_t)into->keys.size,
                              .offset = message->offset,
                              .timestamp_ms = rd_kafka_message_timestamp(message, NULL),
                              .no_value = message->payload == NULL};
    tp_buffer_append(&into->messages, &entry, sizeof entry);
}

bool tp_fail_offset_gone(tp_error *err, const char *topic, int32_t partition, int64_t offset) {
    return tp_fail(err,
                   "topic %s, partition %d: offset %" PRId64 " is gone: retention has removed rows "
                   "that were not read, or the topic was made anew. To go on without them, start "
                   "afresh under a new --group or --checkpoint",
                   topic, partition, offset);
}

static void note_failure(tp_feed *feed, const rd_kafka_message_t *message) {
    tp_fetcher *fetcher = feed->fetcher;
    const char *topic = rd_kafka_topic_name(feed->topic);
    if (fetcher->failed || tp_kafka_code_passes(message->err)) return;
    fetcher->failed = true;
    if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
        tp_fail_offset_gone(&fetcher->failure, topic, feed->partition, feed->next);
    else
        tp_fail(&fetcher->failure, "topic %s, partition %d, offset %" PRId64 ": %s", topic,
                feed->partition, feed->next, rd_kafka_message_errstr(message));
}

static void on_message(rd_kafka_message_t *message, void *opaque) {
    tp_feed *feed = opaque;
    feed->drained_messages++;
    feed->drained_bytes += (int64_t)message->len;
    const bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (G_UNLIKELY(message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end)) {
        note_failure(feed, message);
        return;
    }
    if (G_UNLIKELY(message->offset < feed->next || feed->fetcher->failed)) return;
    feed->at_end = at_end;
    feed->unsure = false;
    feed->next = message->offset + !at_end;
    if (!at_end && message->offset < feed->until) keep(feed, message);
}

/* A seek makes librdkafka fetch at once, and report the partition's end anew. Without one it would
 * rest for up to a second after a full queue. */
static void fetch_afresh(const tp_feed *feed) {
    if (!feed->parked) rd_kafka_seek(feed->topic, feed->partition, feed->next, 0);
}

static void drain(tp_feed *feed) {
    tp_fetcher *fetcher = feed->fetcher;
    if (feed->parked) start_fetching(feed);
    const bool was_unsure = feed->unsure;
    feed->drained_messages = feed->drained_bytes = 0;
    if (rd_kafka_queue_length(feed->queue) > 0)
        rd_kafka_consume_callback_queue(feed->queue, 0, on_message, feed);
    int64_t start;
    rd_kafka_get_watermark_offsets(fetcher->client.handle, rd_kafka_topic_name(feed->topic),
                                   feed->partition, &start, &feed->end);
    if (feed->unsure) tp_client_note_silence(&fetcher->client, feed->unsure_since_ns);
    if (was_unsure && !feed->unsure) tp_client_note_answer(&fetcher->client);
    if (feed->next >= feed->until)
        stop_fetching(feed);
    else if (feed->parcels.length >= fetcher->parcels_to_park)
        park(feed); /* A producer's batches come whole, and take far more room in the queue. */
    else if (feed->drained_messages >= fetcher->queue_limit_messages ||
             feed->drained_bytes >= fetcher->queue_limit_bytes)
        fetch_afresh(feed);
}

bool tp_fetcher_poll(tp_fetcher *fetcher, tp_error *err) {
    eventfd_t signals;
    eventfd_read(fetcher->fd, &signals);
    rd_kafka_poll(fetcher->client.handle, 0);
    const int64_t now_ns = tp_now_ns(fetcher->client.cluster->context);
    const bool stale = fetcher->client.disconnected || now_ns - fetcher->polled_ns > STALE_AFTER_NS;
    fetcher->polled_ns = now_ns;
    for (size_t i = 0; i < fetcher->feeds->len; i++) {
        tp_feed *feed = fetcher->feeds->pdata[i];
        if (feed->strays != NULL) discard_all(feed->strays);
        if (feed->queue == NULL) continue;
        if (stale && !feed->unsure) {
            doubt(feed);
            fetch_afresh(feed);
        }
        if (feed->parcels.length < PARCELS_AHEAD) drain(feed);
    }
    fetcher->client.disconnected = false;
    if (fetcher->failed) *err = fetcher->failure;
    return !fetcher->failed;
}

bool tp_fetcher_wait(tp_fetcher *fetcher, tp_error *err) {
    const tp_cluster *cluster = fetcher->client.cluster;
    const tp_context *context = cluster->context;
    if (atomic_load(&context->stop) && cluster->lost)
        return tp_fail(err, "stopped while waiting for Kafka at %s", cluster->brokers);
    context->clock.wait(context->clock.state, &fetcher->fd, 1, TP_NEVER);
    return tp_fetcher_poll(fetcher, err);
}

static void trade(tp_buffer *filled, tp_buffer *used) {
    const tp_buffer emptied = {.data = used->data, .capacity = used->capacity};
    *used = *filled;
    *filled = emptied;
}

bool tp_feed_take(tp_feed *feed, bool full, tp_chunk *chunk) {
    parcel *first = g_queue_peek_head(&feed->parcels);
    if (first == NULL || (full && feed->queue != NULL && !is_full(first))) return false;
    trade(&first->text, &chunk->text);
    trade(&first->messages, &chunk->messages);
    trade(&first->keys, &chunk->keys);
    g_ptr_array_add(feed->fetcher->spare_parcels, g_queue_pop_head(&feed->parcels));
    chunk->partition = feed->partition;
    feed->taken =
        ((const tp_message *)(chunk->messages.data + chunk->messages.size))[-1].offset + 1;
    /* What was left in librdkafka's queue will not signal again. */
    if (feed->queue != NULL && feed->parcels.length + 1 == PARCELS_AHEAD) drain(feed);
    return true;
}

bool tp_feed_has_backlog(const tp_feed *feed) {
    if (feed->parcels.length > 0) return true;
    return feed->queue != NULL && (feed->unsure || (!feed->at_end && feed->next < feed->end));
}

bool tp_feed_has_ended(const tp_feed *feed) {
    return feed->queue == NULL && feed->parcels.length == 0;
}

int64_t tp_feed_position(const tp_feed *feed) {
    return feed->parcels.length > 0 ? feed->taken : MAX(feed->taken, MIN(feed->next, feed->until));
}

int64_t tp_feed_lag(const tp_feed *feed) {
    return MAX(MIN(feed->end, feed->until) - MAX(tp_feed_position(feed), 0), 0);
}

bool tp_chunk_visit(const tp_chunk *chunk, tp_message_visit *visit, void *state, tp_error *err) {
    const tp_message *messages = (const tp_message *)chunk->messages.data;
    tp_message before = {0};
    for (size_t i = 0; i < chunk->messages.size / sizeof *messages; before = messages[i++]) {
        const tp_text key = {chunk->keys.data + before.key_end,
                             messages[i].key_end - before.key_end};
        const tp_text value = {chunk->text.data + before.end, messages[i].end - before.end - 1};
        if (!visit(state, &messages[i], key, value, err)) return false;
    }
    return true;
}

void tp_chunk_free_buffers(tp_chunk *chunk) {
    tp_buffer_free(&chunk->text);
    tp_buffer_free(&chunk->messages);
    tp_buffer_free(&chunk->keys);
}

bool tp_feed_read_through(tp_feed *feed, tp_message_visit *visit, void *state, tp_error *err) {
    tp_chunk chunk = {0};
    bool ok = true;
    while (ok && !tp_feed_has_ended(feed)) {
        /* The high watermark, unlike the end that the broker tells a reader of committed messages,
         * lies beyond open transactions. */
        if (feed->until == TP_NEVER && !feed->unsure) feed->until = MAX(feed->end, feed->next);
        if (feed->queue != NULL && feed->next >= feed->until)
            stop_fetching(feed);
        else if (tp_feed_take(feed, false, &chunk))
            ok = tp_chunk_visit(&chunk, visit, state, err);
        else
            ok = tp_fetcher_wait(feed->fetcher, err);
    }
    tp_chunk_free_buffers(&chunk);
    return ok;
}

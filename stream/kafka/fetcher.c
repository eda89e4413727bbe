#include "stream/kafka/fetcher.h"

#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "stream/kafka/line.h"
#include "stream/kafka/recycler.h"
#include "stream/kafka/topics.h"

/* The statistics wake a reader every second. After longer, the process may have stood still. */
#define STALE_AFTER_NS (1250 * TP_MILLISECOND)

enum {
    ALL_PARCELS = 32,
    LEAST_PARCELS = 3,
};

struct tp_feed {
    tp_fetcher *fetcher;
    tp_line *line;
    rd_kafka_topic_t *topic;
    int32_t partition;
    rd_kafka_queue_t *queue;  /* NULL once all up to `until` is in the parcels. */
    rd_kafka_queue_t *strays; /* Where a fetch that was in flight at a stop still lands. */
    GQueue parcels;
    tp_parcel *filling;         /* The last of them, unless it is full. */
    int64_t taken, next, until; /* `next` follows the last message in the parcels. */
    int64_t end;                /* The high watermark, as of the last poll. */
    bool at_end;                /* No message has come since librdkafka said so. */
    bool parked;                /* Fetching is stopped until parcels are taken. */
    bool unsure;                /* Nothing has come since the start, or a lost connection. */
    int64_t unsure_since_ns;
    int32_t broker; /* That its last messages came from. */
    bool sought;    /* Since the queue was emptied. A seek leaves one entry in it. */

    /* Of the latest emptying of its queue. */
    int64_t drained_bytes;
    bool broker_is_busy;
};

/* A partition whose queue was full must wait for the request in flight, which the broker holds if
 * the others are idle. So one with a backlog leaves a patient `home` for the `express` line. */
struct tp_fetcher {
    tp_line lines[2], *home, *express;
    int fd;
    GPtrArray *feeds, *spare_parcels;
    size_t parcels_to_park;
    int64_t polled_ns;
    bool failed;
    tp_error failure;
};

static void discard_all(rd_kafka_queue_t *queue) {
    for (rd_kafka_message_t *left; (left = rd_kafka_consume_queue(queue, 0)) != NULL;)
        rd_kafka_message_destroy(left);
}

static void park(tp_feed *feed) {
    feed->parked = true;
    rd_kafka_consume_stop(feed->topic, feed->partition);
    discard_all(feed->queue);
    g_clear_pointer(&feed->strays, rd_kafka_queue_destroy);
    feed->strays = rd_kafka_queue_get_partition(feed->line->client.handle,
                                                rd_kafka_topic_name(feed->topic), feed->partition);
}

static void doubt(tp_feed *feed) {
    feed->unsure = true;
    feed->unsure_since_ns = tp_now_ns(feed->line->client.cluster->context);
}

static void stop_fetching(tp_feed *feed) {
    if (feed->queue == NULL) return;
    if (!feed->parked) park(feed);
    rd_kafka_queue_destroy(g_steal_pointer(&feed->queue));
}

static void fetch_on(tp_feed *feed, tp_line *line, const char *topic) {
    if (line == feed->line) {
        g_clear_pointer(&feed->strays, rd_kafka_queue_destroy);
    } else {
        stop_fetching(feed);
        feed->line = line;
        feed->topic = tp_client_topic(&line->client, topic);
        feed->queue = tp_line_new_queue(line);
    }
    feed->parked = false;
    rd_kafka_consume_start_queue(feed->topic, feed->partition, feed->next, feed->queue);
}

static void move_to(tp_feed *feed, tp_line *line) {
    fetch_on(feed, line, rd_kafka_topic_name(feed->topic));
}

static void destroy_feed(void *data) {
    tp_feed *feed = data;
    stop_fetching(feed);
    g_clear_pointer(&feed->strays, rd_kafka_queue_destroy);
    g_queue_clear_full(&feed->parcels, tp_parcel_destroy);
    g_free(feed);
}

tp_fetcher *tp_fetcher_open(tp_cluster *cluster, size_t partitions, tp_fetch_span span,
                            tp_error *err) {
    tp_fetcher *fetcher = g_new(tp_fetcher, 1);
    *fetcher =
        (tp_fetcher){.express = fetcher->lines,
                     .home = fetcher->lines + (span == TP_FETCH_FOR_EVER),
                     .fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                     .feeds = g_ptr_array_new_with_free_func(destroy_feed),
                     .spare_parcels = g_ptr_array_new_with_free_func(tp_parcel_destroy),
                     .parcels_to_park = MAX(ALL_PARCELS / MAX(partitions, 1), LEAST_PARCELS)};
    bool ok = fetcher->fd >= 0 || tp_fail_errno(err, "cannot wait for Kafka");
    for (tp_line *line = fetcher->lines; ok && line <= fetcher->home; line++)
        ok = tp_line_open(line, cluster, partitions, line != fetcher->express, fetcher->fd, err);
    if (ok) return fetcher;
    tp_fetcher_destroy(fetcher);
    return NULL;
}

void tp_fetcher_destroy(tp_fetcher *fetcher) {
    if (fetcher == NULL) return;
    g_ptr_array_unref(fetcher->feeds);
    g_ptr_array_unref(fetcher->spare_parcels);
    for (tp_line *line = fetcher->lines; line <= fetcher->home; line++) tp_line_close(line);
    if (fetcher->fd >= 0) close(fetcher->fd);
    g_free(fetcher);
}

tp_client *tp_fetcher_client(tp_fetcher *fetcher) { return &fetcher->home->client; }
int tp_fetcher_fd(const tp_fetcher *fetcher) { return fetcher->fd; }

bool tp_fetcher_look_up(tp_fetcher *fetcher, const char *topic, int32_t *count, tp_error *err) {
    for (tp_line *line = fetcher->lines; line <= fetcher->home; line++)
        if (!tp_topic_count_partitions(&line->client, topic, count, err)) return false;
    return true;
}

int32_t tp_fetcher_partition_count(const tp_fetcher *fetcher, const char *topic) {
    const int32_t at_home = tp_line_partition_count(fetcher->home, topic);
    const int32_t on_express = tp_line_partition_count(fetcher->express, topic);
    return MIN(at_home, on_express);
}

tp_feed *tp_fetcher_add(tp_fetcher *fetcher, const char *topic, int32_t partition, int64_t from,
                        int64_t until) {
    tp_feed *feed = g_new(tp_feed, 1);
    *feed = (tp_feed){
        .fetcher = fetcher, .partition = partition, .taken = from, .next = from, .until = until};
    g_ptr_array_add(fetcher->feeds, feed);
    if (from >= until) return feed;
    fetch_on(feed, fetcher->home, topic);
    doubt(feed);
    return feed;
}

static tp_parcel *open_parcel(tp_feed *feed) {
    GPtrArray *spares = feed->fetcher->spare_parcels;
    tp_parcel *fresh =
        spares->len > 0 ? g_ptr_array_steal_index(spares, spares->len - 1) : g_new0(tp_parcel, 1);
    g_queue_push_tail(&feed->parcels, fresh);
    return fresh;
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

/* Whether an answer is still to come from the feed's broker, for another feed. */
static bool is_broker_busy(const tp_feed *feed) {
    const GPtrArray *feeds = feed->fetcher->feeds;
    for (size_t i = 0; i < feeds->len; i++) {
        const tp_feed *other = feeds->pdata[i];
        if (other != feed && other->queue != NULL && !other->parked && !other->unsure &&
            other->line == feed->line && other->broker == feed->broker &&
            rd_kafka_queue_length(other->queue) <= other->sought)
            return true;
    }
    return false;
}

static void on_message(rd_kafka_message_t *message, void *opaque) {
    tp_feed *feed = opaque;
    /* Only now does librdkafka's thread see the queue as empty. */
    if (G_UNLIKELY(feed->drained_bytes == 0 && message->len > 0)) {
        feed->broker = rd_kafka_message_broker_id(message);
        feed->broker_is_busy = is_broker_busy(feed);
        if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) tp_recycler_expect(message);
    }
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
    if (G_UNLIKELY(at_end || message->offset >= feed->until)) return;
    tp_parcel *parcel = feed->filling != NULL ? feed->filling : open_parcel(feed);
    tp_parcel_add(parcel, message);
    feed->filling = tp_parcel_is_full(parcel) ? NULL : parcel;
}

/* A seek makes librdkafka fetch at once, and report the partition's end anew. Without one it would
 * rest after a full queue: until its broker's next answer, or for up to a second. But a seek also
 * throws away a fetch that has begun. */
static void fetch_afresh(tp_feed *feed) {
    feed->sought = !feed->parked;
    if (!feed->parked) rd_kafka_seek(feed->topic, feed->partition, feed->next, 0);
}

/* Returns whether the queue was full. */
static bool empty_queue(tp_feed *feed) {
    if (rd_kafka_queue_length(feed->queue) == 0) return false;
    feed->drained_bytes = 0;
    feed->sought = feed->broker_is_busy = false;
    const int count = rd_kafka_consume_callback_queue(feed->queue, 0, on_message, feed);
    return count >= feed->line->queue_limit_messages ||
           feed->drained_bytes >= feed->line->queue_limit_bytes;
}

static void note_end(tp_feed *feed) {
    int64_t start, end = 0;
    rd_kafka_get_watermark_offsets(feed->line->client.handle, rd_kafka_topic_name(feed->topic),
                                   feed->partition, &start, &end);
    /* A line that the feed has just joined may know only an earlier one. */
    feed->end = MAX(feed->end, end);
    /* The high watermark, unlike the end that the broker tells a reader of committed messages, lies
     * beyond open transactions. */
    if (feed->until == TP_PRESENT_END && !feed->unsure) feed->until = MAX(feed->end, feed->next);
}

static bool is_hungry(const tp_feed *feed) {
    return feed->parcels.head == NULL || !tp_parcel_is_full(feed->parcels.head->data);
}

static void drain(tp_feed *feed) {
    tp_fetcher *fetcher = feed->fetcher;
    if (feed->parked) {
        move_to(feed, fetcher->express);
        doubt(feed);
    }
    const bool was_unsure = feed->unsure, was_full = empty_queue(feed);
    note_end(feed);
    if (feed->unsure) tp_client_note_silence(&feed->line->client, feed->unsure_since_ns);
    if (was_unsure && !feed->unsure) tp_client_note_answer(&feed->line->client);
    if (feed->next >= feed->until)
        stop_fetching(feed);
    else if (feed->parcels.length >= fetcher->parcels_to_park)
        park(feed); /* A producer's batches come whole, and take far more room in the queue. */
    else if (feed->line != fetcher->home && feed->at_end && !feed->unsure)
        move_to(feed, fetcher->home);
    else if (feed->line != fetcher->express && was_full && !feed->at_end && feed->next < feed->end)
        move_to(feed, fetcher->express);
    else if (was_full && !feed->broker_is_busy)
        fetch_afresh(feed);
}

/* Returns whether a connection has failed since the last call. */
static bool poll_lines(tp_fetcher *fetcher) {
    bool disconnected = false;
    for (tp_line *line = fetcher->lines; line <= fetcher->home; line++) {
        rd_kafka_poll(line->client.handle, 0);
        disconnected |= line->client.disconnected;
        line->client.disconnected = false;
    }
    return disconnected;
}

bool tp_fetcher_poll(tp_fetcher *fetcher, tp_error *err) {
    eventfd_t signals;
    eventfd_read(fetcher->fd, &signals);
    const int64_t now_ns = tp_now_ns(fetcher->home->client.cluster->context);
    const bool stale = poll_lines(fetcher) || now_ns - fetcher->polled_ns > STALE_AFTER_NS;
    fetcher->polled_ns = now_ns;
    for (size_t i = 0; i < fetcher->feeds->len; i++) {
        tp_feed *feed = fetcher->feeds->pdata[i];
        if (feed->strays != NULL) discard_all(feed->strays);
        if (feed->queue == NULL) continue;
        if (stale && !feed->unsure) {
            doubt(feed);
            fetch_afresh(feed);
        }
        if (is_hungry(feed)) drain(feed);
    }
    if (fetcher->failed) *err = fetcher->failure;
    return !fetcher->failed;
}

bool tp_fetcher_wait(tp_fetcher *fetcher, tp_error *err) {
    const tp_cluster *cluster = fetcher->home->client.cluster;
    const tp_context *context = cluster->context;
    if (atomic_load(&context->stop) && cluster->lost)
        return tp_fail(err, "stopped while waiting for Kafka at %s", cluster->brokers);
    context->clock.wait(context->clock.state, &fetcher->fd, 1, TP_NEVER);
    return tp_fetcher_poll(fetcher, err);
}

bool tp_feed_take(tp_feed *feed, bool full, tp_chunk *chunk) {
    tp_parcel *first = g_queue_peek_head(&feed->parcels);
    if (first == NULL || (full && feed->queue != NULL && !tp_parcel_is_full(first))) return false;
    if (first == feed->filling) feed->filling = NULL;
    tp_parcel_unload(first, chunk);
    g_ptr_array_add(feed->fetcher->spare_parcels, g_queue_pop_head(&feed->parcels));
    chunk->partition = feed->partition;
    feed->taken =
        ((const tp_message *)(chunk->messages.data + chunk->messages.size))[-1].offset + 1;
    /* What was left in librdkafka's queue will not signal again. */
    if (feed->queue != NULL && is_hungry(feed)) drain(feed);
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

bool tp_feed_read_through(tp_feed *feed, tp_message_visit *visit, void *state, tp_error *err) {
    tp_chunk chunk = {0};
    bool ok = true;
    while (ok && !tp_feed_has_ended(feed))
        ok = tp_feed_take(feed, false, &chunk) ? tp_chunk_visit(&chunk, visit, state, err)
                                               : tp_fetcher_wait(feed->fetcher, err);
    tp_chunk_free_buffers(&chunk);
    return ok;
}

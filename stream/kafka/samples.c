#include "stream/kafka/samples.h"

#include "stream/kafka/fetcher.h"
#include "stream/kafka/topics.h"

enum {
    FOR_SMALL_FETCHES = 1000, /* As a count of partitions. */
    TAIL_OFFSETS = 16,        /* The very last may be the markers of transactions. */
};

/* Visits the first chunk of each partition's last `tail` offsets. */
static bool sample_with(tp_fetcher *fetcher, const char *topic, int64_t tail,
                        tp_message_visit *visit, void *state, tp_error *err) {
    tp_client *client = tp_fetcher_client(fetcher);
    int32_t count;
    if (!tp_topic_count_partitions(client, topic, &count, err)) return false;
    g_autofree int64_t *starts = g_new(int64_t, count), *ends = g_new(int64_t, count);
    g_autofree tp_feed **feeds = g_new(tp_feed *, count);
    if (!tp_topic_find_offsets(client, topic, count, RD_KAFKA_OFFSET_BEGINNING, starts, err) ||
        !tp_topic_find_offsets(client, topic, count, RD_KAFKA_OFFSET_END, ends, err))
        return false;
    for (int32_t i = 0; i < count; i++)
        feeds[i] = tp_fetcher_add(fetcher, topic, i, MAX(starts[i], ends[i] - tail), ends[i]);
    tp_chunk chunk = {0};
    bool ok = true;
    for (int32_t i = 0; ok && i < count;) {
        if (tp_feed_has_ended(feeds[i])) {
            i++;
        } else if (tp_feed_take(feeds[i], false, &chunk)) {
            if (tail == TP_NEVER) chunk.messages.size = sizeof(tp_message);
            ok = tp_chunk_visit(&chunk, visit, state, err);
            i++;
        } else {
            ok = tp_fetcher_wait(fetcher, err);
        }
    }
    tp_chunk_free_buffers(&chunk);
    return ok;
}

static bool sample(tp_cluster *cluster, const char *topic, int64_t tail, tp_message_visit *visit,
                   void *state, tp_error *err) {
    tp_fetcher *fetcher = tp_fetcher_open(cluster, FOR_SMALL_FETCHES, err);
    const bool ok = fetcher != NULL && sample_with(fetcher, topic, tail, visit, state, err);
    tp_fetcher_destroy(fetcher);
    return ok;
}

static bool keep_opening(void *openings, G_GNUC_UNUSED const tp_message *message,
                         G_GNUC_UNUSED tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    const tp_text copy = {g_memdup2(value.data, value.size + TP_PADDING), value.size};
    g_array_append_vals(openings, &copy, 1);
    return true;
}

bool tp_topic_read_openings(tp_cluster *cluster, const char *topic, GArray *openings,
                            tp_error *err) {
    return sample(cluster, topic, TP_NEVER, keep_opening, openings, err);
}

static bool keep_newest(void *state, const tp_message *message, G_GNUC_UNUSED tp_text key,
                        G_GNUC_UNUSED tp_text value, G_GNUC_UNUSED tp_error *err) {
    int64_t *newest_ms = state;
    *newest_ms = MAX(*newest_ms, message->timestamp_ms);
    return true;
}

bool tp_topic_find_newest(tp_cluster *cluster, const char *topic, int64_t *newest_ms,
                          tp_error *err) {
    return sample(cluster, topic, TAIL_OFFSETS, keep_newest, newest_ms, err);
}

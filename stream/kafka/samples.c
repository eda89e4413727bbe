#include "stream/kafka/samples.h"

#include "stream/kafka/fetcher.h"
#include "stream/kafka/topics.h"

/* The very first or last offsets may be the markers of transactions. */
enum { SAMPLE_OFFSETS = 16 };

typedef enum side { FIRST, LAST } side;

/* Visits each partition's first message, or its last few. */
static bool sample_with(tp_fetcher *fetcher, const char *topic, side which, tp_message_visit *visit,
                        void *state, tp_error *err) {
    tp_client *client = tp_fetcher_client(fetcher);
    int32_t count;
    if (!tp_fetcher_look_up(fetcher, topic, &count, err)) return false;
    g_autofree int64_t *starts = g_new(int64_t, count), *ends = g_new(int64_t, count);
    g_autofree tp_feed **feeds = g_new(tp_feed *, count);
    if (!tp_topic_find_offsets(client, topic, count, RD_KAFKA_OFFSET_BEGINNING, starts, err) ||
        !tp_topic_find_offsets(client, topic, count, RD_KAFKA_OFFSET_END, ends, err))
        return false;
    tp_chunk chunk = {0};
    bool ok = true;
    for (int32_t i = 0, added = 0; ok && i < count;) {
        for (; added < MIN(count, i + TP_FEEDS_AHEAD); added++) {
            const int64_t size = MIN(ends[added] - starts[added], SAMPLE_OFFSETS);
            const int64_t from = which == FIRST ? starts[added] : ends[added] - size;
            feeds[added] = tp_fetcher_add(fetcher, topic, added, from, from + size);
        }
        if (tp_feed_has_ended(feeds[i])) {
            i++;
        } else if (tp_feed_take(feeds[i], false, &chunk)) {
            if (which == FIRST) chunk.messages.size = sizeof(tp_message);
            ok = tp_chunk_visit(&chunk, visit, state, err);
            i++;
        } else {
            ok = tp_fetcher_wait(fetcher, err);
        }
    }
    tp_chunk_free_buffers(&chunk);
    return ok;
}

static bool sample(tp_cluster *cluster, const char *topic, side which, tp_message_visit *visit,
                   void *state, tp_error *err) {
    /* As for very many partitions, since the least that can be fetched is enough. */
    tp_fetcher *fetcher = tp_fetcher_open(cluster, SIZE_MAX, TP_FETCH_TO_AN_END, err);
    const bool ok = fetcher != NULL && sample_with(fetcher, topic, which, visit, state, err);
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
    return sample(cluster, topic, FIRST, keep_opening, openings, err);
}

static bool keep_newest(void *state, const tp_message *message, G_GNUC_UNUSED tp_text key,
                        G_GNUC_UNUSED tp_text value, G_GNUC_UNUSED tp_error *err) {
    int64_t *newest_ms = state;
    *newest_ms = MAX(*newest_ms, message->timestamp_ms);
    return true;
}

bool tp_topic_find_newest(tp_cluster *cluster, const char *topic, int64_t *newest_ms,
                          tp_error *err) {
    return sample(cluster, topic, LAST, keep_newest, newest_ms, err);
}

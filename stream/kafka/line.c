#include "stream/kafka/line.h"

#include <sys/eventfd.h>

#include "stream/kafka/recycler.h"

enum {
    ALL_FETCHES_BYTES = 768 << 10,
    LEAST_FETCH_BYTES = 64 << 10,
    USUAL_MESSAGE_BYTES = 96, /* For sizing queues, which librdkafka counts in messages. */
    QUEUE_BACKOFF_VERSION = 0x02020000,
};

static int on_statistics(G_GNUC_UNUSED rd_kafka_t *handle, char *json, size_t size, void *opaque) {
    tp_line *line = opaque;
    cJSON_Delete(line->statistics);
    line->statistics = cJSON_ParseWithLength(json, size);
    return 0;
}

int32_t tp_line_partition_count(const tp_line *line, const char *topic) {
    const char *const path[] = {"topics", topic, "partitions"};
    const cJSON *found = line->statistics;
    for (size_t i = 0; i < G_N_ELEMENTS(path); i++)
        found = cJSON_GetObjectItemCaseSensitive(found, path[i]);
    /* The list has one more entry, for messages that have no partition yet. */
    return MAX(cJSON_GetArraySize(found) - 1, 0);
}

static rd_kafka_queue_t *signalling(const tp_line *line, rd_kafka_queue_t *queue) {
    const eventfd_t one = 1;
    rd_kafka_queue_io_event_enable(queue, line->fd, &one, sizeof one);
    return queue;
}

rd_kafka_queue_t *tp_line_new_queue(const tp_line *line) {
    return signalling(line, rd_kafka_queue_new(line->client.handle));
}

/* librdkafka adds 300 bytes to each message in its queues, so they are kept short. */
bool tp_line_open(tp_line *line, tp_cluster *cluster, size_t partitions, bool patient, int fd,
                  tp_error *err) {
    const size_t fetch_bytes = MAX(ALL_FETCHES_BYTES / MAX(partitions, 1), LEAST_FETCH_BYTES);
    g_autofree char *fetch = g_strdup_printf("%zu", fetch_bytes);
    g_autofree char *messages = g_strdup_printf("%zu", fetch_bytes / USUAL_MESSAGE_BYTES);
    g_autofree char *kilobytes = g_strdup_printf("%zu", 4 * fetch_bytes >> 10);
    const tp_setting settings[] = {
        {"fetch.wait.max.ms", patient ? "50" : "2"},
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
        /* Later versions rest this long after a full queue, even after a seek. */
        {rd_kafka_version() >= QUEUE_BACKOFF_VERSION ? "fetch.queue.backoff.ms" : NULL, "1"},
        {0},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_stats_cb(conf, on_statistics);
    tp_recycler_serve(conf);
    *line = (tp_line){.fd = fd};
    if (!tp_client_open(&line->client, cluster, RD_KAFKA_CONSUMER, conf, settings, err))
        return false;
    line->queue_limit_messages = tp_client_setting(&line->client, "queued.min.messages");
    line->queue_limit_bytes = tp_client_setting(&line->client, "queued.max.messages.kbytes") * 1000;
    line->events = signalling(line, rd_kafka_queue_get_main(line->client.handle));
    return true;
}

void tp_line_close(tp_line *line) {
    if (line->events != NULL) rd_kafka_queue_destroy(line->events);
    tp_client_close(&line->client);
    cJSON_Delete(line->statistics);
}

#include "sinks/kafka.h"

#include "sinks/format/format.h"
#include "stream/kafka/producer.h"

/* In a block, this comes before each message's key and value. */
typedef struct message_sizes {
    uint32_t key, value;
} message_sizes;

typedef struct kafka_sink {
    tp_sink sink;
    tp_output_format to;
    tp_format *format;
    tp_cluster *cluster;
    tp_producer *producer;
    bool owns_producer;
    int32_t partitions;
    rd_kafka_topic_t *topic;
} kafka_sink;

static bool begin(tp_sink *sink, const tp_columns *columns, G_GNUC_UNUSED bool offers_day,
                  tp_error *err) {
    /* A reject holds a whole record, which may have been as large as its own topic allowed. */
    static const tp_setting for_rejects[] = {
        {"max.message.bytes", TP_MAX_MESSAGE_SETTING},
        {0},
    };
    kafka_sink *self = (kafka_sink *)sink;
    const tp_topic_plan plan = {self->cluster->topics[0], self->partitions,
                                self->to == TP_TO_LINES ? for_rejects : NULL};
    int32_t partitions;
    if (!tp_topic_ensure(&self->producer->client, &plan, &partitions, err)) return false;
    self->topic = tp_client_topic(&self->producer->client, plan.name);
    self->format = tp_format_create(self->to, columns);
    return true;
}

static void format(const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    const size_t start = block->size;
    message_sizes sizes = {.key = row->key.size};
    tp_buffer_append(block, &sizes, sizeof sizes);
    tp_buffer_append(block, row->key.data, row->key.size);
    tp_format_row(((const kafka_sink *)sink)->format, row, block);
    block->size -= strlen("\n");
    sizes.value = (uint32_t)(block->size - start - sizeof sizes - sizes.key);
    memcpy(block->data + start, &sizes, sizeof sizes);
}

static rd_kafka_message_t take_message(const char **at) {
    message_sizes sizes;
    memcpy(&sizes, *at, sizeof sizes);
    const char *key = *at + sizeof sizes, *value = key + sizes.key;
    *at = value + sizes.value;
    return tp_kafka_message((tp_text){sizes.key > 0 ? key : NULL, sizes.key},
                            (tp_text){value, sizes.value});
}

static bool write_block(tp_sink *sink, tp_text block, tp_error *err) {
    enum { AT_ONCE = 64 };
    kafka_sink *self = (kafka_sink *)sink;
    rd_kafka_message_t messages[AT_ONCE];
    for (const char *at = block.data, *end = at + block.size; at < end;) {
        size_t count = 0;
        while (count < AT_ONCE && at < end) messages[count++] = take_message(&at);
        if (!tp_producer_send_all(self->producer, self->topic, RD_KAFKA_PARTITION_UA, messages,
                                  count, err))
            return false;
    }
    return tp_producer_check(self->producer, err);
}

static bool flush(tp_sink *sink, tp_error *err) {
    tp_producer *producer = ((kafka_sink *)sink)->producer;
    const bool ok = tp_producer_check(producer, err);
    sink->in_flight = producer->waiting;
    return ok;
}

static bool prepare(tp_sink *sink, tp_error *err) {
    return tp_producer_flush(((kafka_sink *)sink)->producer, err);
}

/* A topic cannot be cut back: a checkpoint only makes sure that it has every row so far. */
static bool save(tp_sink *sink, G_GNUC_UNUSED tp_store *store, tp_error *err) {
    return prepare(sink, err);
}

static void destroy(tp_sink *sink) {
    kafka_sink *self = (kafka_sink *)sink;
    if (self->owns_producer) tp_producer_destroy(self->producer);
    tp_format_destroy(self->format);
    tp_cluster_destroy(self->cluster);
    g_free(self);
}

static bool check_settings(const tp_output_settings *settings, tp_error *err) {
    if (settings->to == TP_TO_TABLE || settings->to == TP_TO_EXCEL)
        return tp_refuse(err, "a Kafka message is one row: use --to jsonl, csv or tsv");
    if (settings->partition_by != NULL)
        return tp_refuse(err, "--partition-by writes folders; a topic is partitioned by stock");
    if (settings->overwrite && settings->to != TP_TO_LINES)
        return tp_refuse(err, "--overwrite cannot empty a topic: rows are added to what it holds");
    if (settings->partitions > INT32_MAX) return tp_refuse(err, "--partitions is too large");
    return true;
}

static bool connect_producer(kafka_sink *self, bool lazy, tp_error *err) {
    if (self->cluster->topics[1] != NULL)
        return tp_refuse(err, "an output is one topic, and %s is a second",
                         self->cluster->topics[1]);
    if (!self->owns_producer) {
        const char *brokers = self->producer->client.cluster->brokers;
        return strcmp(brokers, self->cluster->brokers) == 0 ||
               tp_refuse(err, "--group writes to one cluster: write both %s and %s the same way",
                         brokers, self->cluster->brokers);
    }
    self->producer = tp_producer_open(self->cluster, NULL, err);
    if (self->producer == NULL) return false;
    /* Rejects go where the results do, and that cluster has been reached for them. */
    self->cluster->reached = lazy;
    int32_t count;
    return lazy || tp_topic_count_partitions(&self->producer->client, self->cluster->topics[0],
                                             &count, err);
}

tp_sink *tp_kafka_sink_open(const tp_sink_setup *setup, tp_error *err) {
    static const tp_sink_type type = {.begin = begin,
                                      .format = format,
                                      .write = write_block,
                                      .flush = flush,
                                      .prepare = prepare,
                                      .save = save,
                                      .destroy = destroy};
    const tp_output_settings *settings = setup->settings;
    if (!check_settings(settings, err)) return NULL;
    tp_cluster *cluster = tp_cluster_create(settings->target, setup->kafka, setup->context, err);
    if (cluster == NULL) return NULL;
    const tp_output_format to = settings->to == TP_TO_DEFAULT ? TP_TO_JSONL : settings->to;
    kafka_sink *self = g_new(kafka_sink, 1);
    *self = (kafka_sink){.sink = {.type = &type, .free_form = to == TP_TO_JSONL},
                         .to = to,
                         .cluster = cluster,
                         .producer = setup->producer,
                         .owns_producer = setup->producer == NULL,
                         .partitions = (int32_t)settings->partitions};
    if (connect_producer(self, setup->lazy, err)) return &self->sink;
    destroy(&self->sink);
    return NULL;
}

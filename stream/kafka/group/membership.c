#include "stream/kafka/group/membership.h"

#define LEAVING_NS (3 * TP_SECOND)

enum { LEAVING_POLL_MS = 20 };

static void drop_generation(tp_membership *self) {
    g_clear_pointer(&self->generation, rd_kafka_consumer_group_metadata_destroy);
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t event, tp_partitions *dealt,
                         void *opaque) {
    tp_membership *self = opaque;
    const bool assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    self->deals++;
    drop_generation(self);
    memset(self->owned, 0, self->share_count * sizeof *self->owned);
    for (int i = 0; assigned && i < dealt->cnt; i++) {
        if ((uint32_t)dealt->elems[i].partition >= self->share_count) continue;
        self->owned[dealt->elems[i].partition] = true;
        if (self->generation == NULL) self->generation = rd_kafka_consumer_group_metadata(handle);
    }
    g_autoptr(tp_partitions) none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(handle, assigned ? none : NULL);
    rd_kafka_yield(handle);
}

bool tp_membership_join(tp_membership *self, tp_group_job *job, tp_error *err) {
    /* Six seconds is the least that a broker allows by default. */
    const tp_setting settings[] = {
        {"group.id", job->name},         {"partition.assignment.strategy", "roundrobin"},
        {"session.timeout.ms", "6000"},  {"heartbeat.interval.ms", "500"},
        {"enable.auto.commit", "false"}, {0},
    };
    *self =
        (tp_membership){.share_count = job->share_count, .owned = g_new0(bool, job->share_count)};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    int32_t count;
    if (!tp_client_open(&self->client, job->cluster, RD_KAFKA_CONSUMER, conf, settings, err) ||
        !tp_topic_count_partitions(&self->client, job->shuffle_topic, &count, err))
        return false;
    rd_kafka_poll_set_consumer(self->client.handle);
    g_autoptr(tp_partitions) topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, job->shuffle_topic, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(self->client.handle, topics);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           tp_fail(err, "cannot join --group %s: %s", job->name, rd_kafka_err2str(code));
}

bool tp_membership_poll(tp_membership *self, int timeout_ms, tp_error *err) {
    rd_kafka_message_t *event = rd_kafka_consumer_poll(self->client.handle, timeout_ms);
    if (event == NULL) return true;
    const bool joins_again = event->err == RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED ||
                             event->err == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS;
    const bool ok =
        joins_again || tp_kafka_code_passes(event->err) ||
        tp_fail(err, "cannot take part in the --group: %s", rd_kafka_message_errstr(event));
    rd_kafka_message_destroy(event);
    return ok;
}

/* Leaving in order spares the others the wait for the session to time out. */
static void say_goodbye(tp_membership *self) {
    rd_kafka_t *handle = self->client.handle;
    const tp_context *context = self->client.cluster->context;
    const int64_t deadline_ns = tp_now_ns(context) + LEAVING_NS;
    rd_kafka_queue_t *events = rd_kafka_queue_get_consumer(handle);
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(handle, events);
    tp_error ignored;
    while (error == NULL && !rd_kafka_consumer_closed(handle) && tp_now_ns(context) < deadline_ns)
        if (!tp_membership_poll(self, LEAVING_POLL_MS, &ignored)) break;
    if (error != NULL) rd_kafka_error_destroy(error);
    rd_kafka_queue_destroy(events);
}

void tp_membership_leave(tp_membership *self) {
    if (self->client.handle != NULL) say_goodbye(self);
    tp_client_close(&self->client);
    drop_generation(self);
    g_free(self->owned);
}

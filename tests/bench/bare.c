/* The least that a librdkafka client can do: bare MODE TOPIC COUNT [SETTING=VALUE...]
 *   write  sends each line of stdin, keyed by its first JSON value
 *   read   takes messages and drops them, until COUNT partitions have ended
 *   print  the same, and prints them
 *   follow prints the messages of COUNT partitions until it is ended
 * It is built with tickpipe's calloc and free, which halve the cost of reading. */
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stream/kafka/recycler.h"

typedef struct reader {
    tp_recycler *recycler;
    bool prints;
    int ended;
} reader;

static void require(bool ok, const char *reason) {
    if (ok) return;
    fprintf(stderr, "bare: %s\n", reason);
    exit(1);
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *state) {
    (void)client, (void)state;
    require(message->err == 0, rd_kafka_err2str(message->err));
}

static rd_kafka_t *connect_client(rd_kafka_type_t type, rd_kafka_conf_t *conf, char **settings) {
    char reason[512];
    if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    for (; *settings != NULL; settings++) {
        const char *name = strsep(settings, "=");
        require(rd_kafka_conf_set(conf, name, *settings, reason, sizeof reason) == 0, reason);
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    require(client != NULL, reason);
    return client;
}

static void write_lines(rd_kafka_t *client, rd_kafka_topic_t *topic) {
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, stdin)) > 0;) {
        const char *key = strchr(line, ':') + 2;
        while (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, line,
                                (size_t)size - 1, key, (size_t)(strchr(key, '"') - key), NULL)) {
            const rd_kafka_resp_err_t code = rd_kafka_last_error();
            require(code == RD_KAFKA_RESP_ERR__QUEUE_FULL, rd_kafka_err2str(code));
            rd_kafka_poll(client, 1);
        }
    }
    free(line);
    while (rd_kafka_outq_len(client) > 0) rd_kafka_flush(client, 1);
}

static void on_message(rd_kafka_message_t *message, void *state) {
    reader *self = state;
    if (message->err != 0) {
        require(message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF, rd_kafka_err2str(message->err));
        self->ended++;
        return;
    }
    tp_recycler_expect(self->recycler, message);
    if (!self->prints) return;
    fwrite_unlocked(message->payload, 1, message->len, stdout);
    putchar_unlocked('\n');
}

static void read_messages(rd_kafka_t *client, rd_kafka_topic_t *topic, tp_recycler *recycler,
                          const char *mode, int partitions) {
    reader self = {.recycler = recycler, .prints = strcmp(mode, "read") != 0};
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    for (int i = 0; i < partitions; i++) rd_kafka_consume_start_queue(topic, i, 0, queue);
    while (self.ended < partitions || strcmp(mode, "follow") == 0) {
        rd_kafka_consume_callback_queue(queue, 100, on_message, &self);
        require(fflush(stdout) == 0, "cannot print");
    }
}

int main(int argc, char **argv) {
    require(argc >= 4, "usage: bare write|read|print|follow TOPIC COUNT [SETTING=VALUE...]");
    const bool writes = strcmp(argv[1], "write") == 0;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    tp_recycler *recycler = tp_recycler_create(conf);
    rd_kafka_t *client =
        connect_client(writes ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf, argv + 4);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, argv[2], NULL);
    /* Left to itself, librdkafka may look the topic up a second late. */
    const struct rd_kafka_metadata *metadata;
    require(rd_kafka_metadata(client, 0, topic, &metadata, 60000) == 0, "no answer");
    rd_kafka_metadata_destroy(metadata);
    if (writes)
        write_lines(client, topic);
    else
        read_messages(client, topic, recycler, argv[1], (int)strtol(argv[3], NULL, 10));
    return 0;
}

/* The least that a librdkafka client can do: bare MODE TOPIC COUNT [SETTING=VALUE...]
 *   write  sends each line of stdin, keyed by its first JSON value
 *   read   takes messages and drops them, until COUNT partitions have ended
 *   print  the same, and prints them
 *   follow prints the messages of COUNT partitions until it is ended
 *   relay=N reads as `read`, and writes every Nth message to TOPIC.relayed, in transactions
 * It is built with tickpipe's allocator, which halve the cost of reading. */
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stream/kafka/recycler.h"

enum { COMMIT_MS = 500 }; /* As --group on a backlog. */

typedef struct reader {
    bool prints, has_begun;
    int ended;
    rd_kafka_t *producer; /* NULL unless it relays. */
    rd_kafka_topic_t *relayed;
    long one_in, skipped;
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
        char *name = strdup(*settings), *value = name;
        strsep(&value, "=");
        require(rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == 0, reason);
        free(name);
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    require(client != NULL, reason);
    return client;
}

static void send_message(rd_kafka_t *client, rd_kafka_topic_t *topic, void *value, size_t size,
                         const void *key, size_t key_size) {
    while (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value, size, key,
                            key_size, NULL)) {
        const rd_kafka_resp_err_t code = rd_kafka_last_error();
        require(code == RD_KAFKA_RESP_ERR__QUEUE_FULL, rd_kafka_err2str(code));
        rd_kafka_poll(client, 1);
    }
}

/* Left to itself, librdkafka may look a topic up a second late. */
static rd_kafka_topic_t *open_topic(rd_kafka_t *client, const char *name) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    const struct rd_kafka_metadata *metadata;
    require(rd_kafka_metadata(client, 0, topic, &metadata, 60000) == 0, "no answer");
    rd_kafka_metadata_destroy(metadata);
    return topic;
}

static void write_lines(rd_kafka_t *client, rd_kafka_topic_t *topic) {
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, stdin)) > 0;) {
        const char *key = strchr(line, ':') + 2;
        send_message(client, topic, line, (size_t)size - 1, key, (size_t)(strchr(key, '"') - key));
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
    if (!self->has_begun) tp_recycler_expect(message);
    self->has_begun = true;
    if (self->producer != NULL && ++self->skipped == self->one_in) {
        self->skipped = 0;
        send_message(self->producer, self->relayed, message->payload, message->len, message->key,
                     message->key_len);
    }
    if (!self->prints) return;
    fwrite_unlocked(message->payload, 1, message->len, stdout);
    putchar_unlocked('\n');
}

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void commit(rd_kafka_t *producer) {
    while (rd_kafka_outq_len(producer) > 0) rd_kafka_flush(producer, 1);
    require(rd_kafka_commit_transaction(producer, -1) == NULL &&
                rd_kafka_begin_transaction(producer) == NULL,
            "cannot commit");
}

static void start_relaying(reader *self, const char *topic, char **settings) {
    char name[256];
    (void)snprintf(name, sizeof name, "%s.relayed", topic);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "transactional.id", name, NULL, 0);
    self->producer = connect_client(RD_KAFKA_PRODUCER, conf, settings);
    self->relayed = open_topic(self->producer, name);
    require(rd_kafka_init_transactions(self->producer, -1) == NULL &&
                rd_kafka_begin_transaction(self->producer) == NULL,
            "cannot begin a transaction");
}

static void read_messages(reader *self, rd_kafka_t *client, rd_kafka_topic_t *topic, bool follows,
                          int partitions) {
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    for (int i = 0; i < partitions; i++) rd_kafka_consume_start_queue(topic, i, 0, queue);
    for (long committed_ms = now_ms(); self->ended < partitions || follows;) {
        rd_kafka_consume_callback_queue(queue, 100, on_message, self);
        require(fflush(stdout) == 0, "cannot print");
        if (self->producer == NULL) continue;
        if (self->ended < partitions && now_ms() - committed_ms < COMMIT_MS) continue;
        commit(self->producer);
        committed_ms = now_ms();
    }
}

int main(int argc, char **argv) {
    require(argc >= 4, "usage: bare MODE TOPIC COUNT [SETTING=VALUE...]");
    const char *mode = argv[1];
    const bool writes = strcmp(mode, "write") == 0, follows = strcmp(mode, "follow") == 0;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    tp_recycler_serve(conf);
    reader self = {.prints = follows || strcmp(mode, "print") == 0};
    rd_kafka_t *client =
        connect_client(writes ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf, argv + 4);
    rd_kafka_topic_t *topic = open_topic(client, argv[2]);
    if (strncmp(mode, "relay=", 6) == 0) {
        self.one_in = strtol(mode + 6, NULL, 10);
        start_relaying(&self, argv[2], argv + 4);
    }
    if (writes)
        write_lines(client, topic);
    else
        read_messages(&self, client, topic, follows, (int)strtol(argv[3], NULL, 10));
    return 0;
}

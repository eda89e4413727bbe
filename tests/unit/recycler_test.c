#include "stream/kafka/recycler.h"

#include <glib.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

enum { BLOCKS = 1000, BLOCK_BYTES = 296, MESSAGE_AT = 112 };

typedef struct taker {
    GHashTable *given;
    int taken, faults;
} taker;

static void take_all(taker *self) {
    static const char zeros[BLOCK_BYTES];
    self->faults += tp_recycler_take(BLOCK_BYTES + 64) != NULL;
    self->faults += tp_recycler_take(BLOCK_BYTES / 2) != NULL;
    for (char *block; (block = tp_recycler_take(BLOCK_BYTES)) != NULL; free(block)) {
        self->faults += !g_hash_table_remove(self->given, block);
        self->faults += memcmp(block, zeros, BLOCK_BYTES) != 0;
        self->taken++;
    }
}

static rd_kafka_resp_err_t on_thread_start(G_GNUC_UNUSED rd_kafka_t *client,
                                           rd_kafka_thread_type_t type,
                                           G_GNUC_UNUSED const char *name, void *state) {
    if (type == RD_KAFKA_THREAD_BROKER) take_all(state);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *client, G_GNUC_UNUSED const rd_kafka_conf_t *conf,
                                  void *state, G_GNUC_UNUSED char *reason,
                                  G_GNUC_UNUSED size_t size) {
    return rd_kafka_interceptor_add_on_thread_start(client, "test", on_thread_start, state);
}

static void give(tp_recycler *recycler, GHashTable *given) {
    char *block = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES), *other = malloc(BLOCK_BYTES);
    assert_false(tp_recycler_keep(block));
    tp_recycler_expect(recycler, (rd_kafka_message_t *)(block + MESSAGE_AT));
    assert_false(tp_recycler_keep(NULL));
    assert_false(tp_recycler_keep(other));
    assert_true(tp_recycler_keep(block));
    g_hash_table_add(given, block);
    free(other);
}

/* A client with no brokers connects to nothing, and has one internal broker thread. */
static void a_brokers_thread_gets_each_message_block_once_and_zeroed(G_GNUC_UNUSED void **state) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", NULL, 0);
    tp_recycler *recycler = tp_recycler_create(conf);
    taker self = {.given = g_hash_table_new(NULL, NULL)};
    for (int i = 0; i < BLOCKS; i++) give(recycler, self.given);
    assert_null(tp_recycler_take(BLOCK_BYTES));
    rd_kafka_conf_interceptor_add_on_new(conf, "test", on_new, &self);
    rd_kafka_destroy(rd_kafka_new(RD_KAFKA_CONSUMER, conf, NULL, 0));
    tp_recycler_destroy(recycler);
    assert_int_equal(self.faults, 0);
    assert_in_range(self.taken, BLOCKS / 2, BLOCKS);
    g_hash_table_unref(self.given);
}

static void blocks_that_nobody_takes_do_not_pile_up(G_GNUC_UNUSED void **state) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    tp_recycler *recycler = tp_recycler_create(conf);
    char *block;
    int kept = 0;
    do {
        assert_in_range(kept++, 0, 100 * BLOCKS);
        block = malloc(BLOCK_BYTES);
        tp_recycler_expect(recycler, (rd_kafka_message_t *)(block + MESSAGE_AT));
    } while (tp_recycler_keep(block));
    free(block);
    rd_kafka_conf_destroy(conf);
    tp_recycler_destroy(recycler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_brokers_thread_gets_each_message_block_once_and_zeroed),
        cmocka_unit_test(blocks_that_nobody_takes_do_not_pile_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

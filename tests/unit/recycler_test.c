/* The recycler is one for the whole process, so each test goes on from the one before. */
#include "stream/kafka/recycler.h"

#include <glib.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

enum { BLOCK_BYTES = 296, MESSAGE_AT = 112 };

/* cmocka cannot fail on another thread, so a scene returns its count of faults. */
typedef struct scene {
    int (*play)(void);
    int faults;
} scene;

static rd_kafka_resp_err_t on_thread_start(G_GNUC_UNUSED rd_kafka_t *client,
                                           rd_kafka_thread_type_t type,
                                           G_GNUC_UNUSED const char *name, void *state) {
    scene *self = state;
    if (type == RD_KAFKA_THREAD_BROKER) self->faults = self->play();
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *client, G_GNUC_UNUSED const rd_kafka_conf_t *conf,
                                  void *state, G_GNUC_UNUSED char *reason,
                                  G_GNUC_UNUSED size_t size) {
    return rd_kafka_interceptor_add_on_thread_start(client, "test", on_thread_start, state);
}

/* A client with no brokers connects to nothing, and has one internal broker thread. */
static int on_a_brokers_thread(int (*play)(void)) {
    scene self = {play, .faults = -1};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", NULL, 0);
    tp_recycler_serve(conf);
    rd_kafka_conf_interceptor_add_on_new(conf, "test", on_new, &self);
    rd_kafka_destroy(rd_kafka_new(RD_KAFKA_CONSUMER, conf, NULL, 0));
    return self.faults;
}

static int take_nothing(void) { return tp_recycler_take(BLOCK_BYTES) != NULL; }

static int take_only_the_size_of_messages(void) {
    return (tp_recycler_take(BLOCK_BYTES + 16) != NULL) + (tp_recycler_take(0) != NULL) +
           (tp_recycler_take(BLOCK_BYTES / 2) != NULL) + (tp_recycler_take(SIZE_MAX) != NULL) +
           !tp_recycler_keep(tp_recycler_take(BLOCK_BYTES));
}

static void the_first_message_shows_the_size(G_GNUC_UNUSED void **state) {
    g_autofree char *block = calloc(1, BLOCK_BYTES), *other = malloc(64);
    tp_recycler_expect((rd_kafka_message_t *)(block + MESSAGE_AT));
    assert_false(tp_recycler_keep(NULL));
    assert_false(tp_recycler_keep(other));
    assert_int_equal(on_a_brokers_thread(take_nothing), 0);
    assert_false(tp_recycler_keep(block));
    assert_int_equal(on_a_brokers_thread(take_only_the_size_of_messages), 0);
    assert_int_equal(take_nothing(), 0);
    assert_false(tp_recycler_owns(block));
}

static bool is_filled(const char *block, char byte) {
    return block[0] == byte && memcmp(block, block + 1, BLOCK_BYTES - 1) == 0;
}

enum { HELD = 500, ROUNDS = 2000, LONGEST_RUN = 100 };

static char mark_of(int place) { return (char)(1 + place % 100); }

static int replace_runs_of_blocks(void) {
    char *held[HELD] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int faults = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const int from = g_rand_int_range(random, 0, HELD - LONGEST_RUN);
        for (int i = from + g_rand_int_range(random, 0, LONGEST_RUN); i >= from; i--) {
            faults +=
                held[i] != NULL && !(is_filled(held[i], mark_of(i)) && tp_recycler_keep(held[i]));
            held[i] = tp_recycler_take(BLOCK_BYTES);
            faults += !is_filled(held[i], 0) || (uintptr_t)held[i] % 16 != 0;
            g_hash_table_add(seen, memset(held[i], mark_of(i), BLOCK_BYTES));
        }
    }
    for (int i = 0; i < HELD; i++) tp_recycler_keep(held[i]);
    return faults + (g_hash_table_size(seen) > 2 * HELD);
}

static int replace_runs_as_a_reader(void) {
    tp_recycler_expect(NULL);
    return replace_runs_of_blocks();
}

static void blocks_come_back_zeroed_and_held_ones_are_left_alone(G_GNUC_UNUSED void **state) {
    assert_int_equal(on_a_brokers_thread(replace_runs_of_blocks), 0);
    assert_int_equal(on_a_brokers_thread(replace_runs_as_a_reader), 0);
}

static int resize_blocks(void) {
    g_autofree char *larger =
        tp_recycler_move_out(memset(tp_recycler_take(BLOCK_BYTES), 7, BLOCK_BYTES), 5000);
    g_autofree char *smaller =
        tp_recycler_move_out(memset(tp_recycler_take(BLOCK_BYTES), 9, BLOCK_BYTES), 1);
    return tp_recycler_owns(larger) + !is_filled(larger, 7) + (*smaller != 9);
}

static void a_resized_block_goes_to_the_allocator(G_GNUC_UNUSED void **state) {
    assert_int_equal(on_a_brokers_thread(resize_blocks), 0);
}

static int take_all_and_return_one(void) {
    enum { MOST_BLOCKS = 524288 };
    char *last = NULL, *again = NULL;
    int count = 0;
    for (char *block; (block = tp_recycler_take(BLOCK_BYTES)) != NULL; count++) last = block;
    tp_recycler_keep(last);
    for (int tries = 0; again == NULL && tries < count; tries++)
        again = tp_recycler_take(BLOCK_BYTES);
    return (count > MOST_BLOCKS || count < MOST_BLOCKS - 64) + (again != last);
}

static void a_full_field_leaves_blocks_to_the_allocator_for_a_while(G_GNUC_UNUSED void **state) {
    assert_int_equal(on_a_brokers_thread(take_all_and_return_one), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_message_shows_the_size),
        cmocka_unit_test(blocks_come_back_zeroed_and_held_ones_are_left_alone),
        cmocka_unit_test(a_resized_block_goes_to_the_allocator),
        cmocka_unit_test(a_full_field_leaves_blocks_to_the_allocator_for_a_while)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "stream/io/checkpoint.h"

#include <glib/gstdio.h>

#include "tests/unit/unit.h"

typedef struct place {
    char *folder, *file;
} place;

static int make_place(void **state) {
    place *at = *state = g_new(place, 1);
    at->folder = g_dir_make_tmp(NULL, NULL);
    at->file = g_build_filename(at->folder, "state", NULL);
    return 0;
}

static int clear_place(void **state) {
    place *at = *state;
    const int status = g_remove(at->file) | g_rmdir(at->folder);
    g_free(at->folder);
    g_free(at->file);
    g_free(at);
    return status;
}

static tp_store *open_store(const place *at) {
    tp_error err;
    tp_store *store = tp_checkpoint_open(at->folder, "window=1m\n", &err);
    if (store == NULL) fail_msg("%s", err.message);
    return store;
}

static void put(tp_store *store, const char *key, const char *value) {
    tp_error err;
    assert_true(store->put(store, tp_text_of(key), tp_text_of(value), &err));
}

static void commit(tp_store *store) {
    tp_error err;
    assert_true(tp_checkpoint_commit(store, &err));
}

static goffset size_of(const place *at) {
    GStatBuf status;
    assert_int_equal(g_stat(at->file, &status), 0);
    return status.st_size;
}

enum { KEYS = 40 };

static bool collect(void *state, tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    char **found = state;
    assert_null(found[key.data[0] - 'A']);
    found[key.data[0] - 'A'] = g_strndup(value.data, value.size);
    return true;
}

static void assert_holds(tp_store *store, const char *const *values) {
    char *found[KEYS] = {0};
    tp_error err;
    assert_true(store->each(store, tp_text_of("k/"), collect, found, &err));
    for (size_t i = 0; i < KEYS; i++) {
        assert_true(g_str_equal(found[i] ? found[i] : "", values[i] ? values[i] : ""));
        g_free(found[i]);
    }
}

static void only_what_was_committed_comes_back(void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree char *text = g_malloc0(600000 + 1);
    for (size_t i = 0; i < 600000; i++) text[i] = (char)g_rand_int_range(random, 'a', 'z');
    const char *saved[KEYS] = {0}, *now[KEYS] = {0};
    tp_store *store = open_store(*state);
    for (int step = 0; step < 1500; step++) {
        const int action = g_rand_int_range(random, 0, 30);
        if (action == 0) {
            tp_checkpoint_close(store);
            store = open_store(*state);
            assert_holds(store, memcpy(now, saved, sizeof now));
        } else if (action < 4) {
            commit(store);
            memcpy(saved, now, sizeof now);
            assert_in_range(size_of(*state), 0, 8 << 20);
        } else {
            const int key = g_rand_int_range(random, 0, KEYS);
            now[key] = text + 600000 - g_rand_int_range(random, 0, action < 6 ? 600000 : 20);
            put(store, (char[]){'k', '/', (char)('A' + key), '\0'}, now[key]);
        }
    }
    tp_checkpoint_close(store);
}

static void a_commit_costs_what_changed(void **state) {
    g_autofree char *large = g_strnfill(100000, 'x');
    tp_store *store = open_store(*state);
    put(store, "large", large);
    commit(store);
    const goffset before = size_of(*state);
    put(store, "large", large);
    put(store, "small", "1");
    commit(store);
    assert_in_range(size_of(*state) - before, 1, 32);
    tp_checkpoint_close(store);
}

static void assert_refused(const place *at, const char *bytes, size_t size, const char *words) {
    assert_int_equal(g_remove(at->file), 0);
    assert_true(g_file_set_contents_full(at->file, bytes, (gssize)size, 0, 0600, NULL));
    tp_error err;
    assert_null(tp_checkpoint_open(at->folder, "window=1m\n", &err));
    if (strstr(err.message, words) == NULL) fail_msg("%s", err.message);
}

static void every_cut_and_every_changed_bit_is_refused(void **state) {
    const place *at = *state;
    tp_store *store = open_store(at);
    for (int i = 0; i < 3; i++) {
        put(store, "key", i == 1 ? "" : "value");
        commit(store);
    }
    tp_checkpoint_close(store);
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(at->file, &bytes, &size, NULL));
    for (size_t bit = 0; bit < 8 * size; bit++) {
        if (bit % 8 == 0) assert_refused(at, bytes, bit / 8, "damaged");
        ((uint8_t *)bytes)[bit / 8] ^= 1 << bit % 8;
        assert_refused(at, bytes, size, bit / 64 == 2 ? "reads version 1" : "damaged");
        ((uint8_t *)bytes)[bit / 8] ^= 1 << bit % 8;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_what_was_committed_comes_back, make_place,
                                        clear_place),
        cmocka_unit_test_setup_teardown(a_commit_costs_what_changed, make_place, clear_place),
        cmocka_unit_test_setup_teardown(every_cut_and_every_changed_bit_is_refused, make_place,
                                        clear_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

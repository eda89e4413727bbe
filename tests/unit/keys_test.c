#include "stream/core/keys.h"

#include "tests/unit/unit.h"

enum { KEYS = 40000 };

/* Short and long keys, some of which differ only in length. */
static uint32_t intern(tp_keys *keys, unsigned number) {
    char text[64 + TP_PADDING];
    memset(text, '?', sizeof text);
    const int size = g_snprintf(text, 64, "%0*u", (int)(number % 30), number / 2);
    text[size] = '\0';
    const tp_text key = {text, (size_t)size + number % 2};
    const uint32_t id = tp_keys_intern_one(keys, key);
    assert_true(tp_text_equal(tp_cell_text(tp_keys_cell(keys, id)), key));
    return id;
}

static void keys_keep_their_numbers_as_others_come_and_go(G_GNUC_UNUSED void **state) {
    tp_keys keys = {0};
    for (unsigned i = 0; i < KEYS; i++) assert_int_equal(intern(&keys, i), i);
    for (unsigned i = 0; i < KEYS; i += 3) tp_keys_remove(&keys, i);
    for (unsigned i = 0; i < KEYS; i++)
        if (i % 3 != 0) assert_int_equal(intern(&keys, i), i);
    for (unsigned i = 0; i < KEYS; i += 3) assert_int_equal(intern(&keys, KEYS + i) % 3, 0);
    assert_int_equal(keys.count, KEYS);
    assert_int_equal(tp_keys_limit(&keys), KEYS);
    tp_keys_free(&keys);
}

/* Keys of up to 39 NULs differ in nothing but their size. */
static void a_batch_finds_what_was_added_and_no_more(G_GNUC_UNUSED void **state) {
    enum { SIZES = 40, ROWS = 500 };
    static const char zeros[SIZES + TP_PADDING];
    tp_cell cells[ROWS];
    for (uint32_t row = 0; row < ROWS; row++)
        cells[row] = (tp_cell){.data = zeros, .size = row * 7 % SIZES};
    for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++) {
        tp_keys keys = {0};
        for (size_t size = 1; size < SIZES; size += 2)
            tp_keys_intern_one(&keys, (tp_text){zeros, size});
        keys.kernel = kernel;
        uint32_t ids[ROWS];
        tp_keys_find(&keys, cells, ROWS, ids);
        for (uint32_t row = 0; row < ROWS; row++)
            assert_int_equal(ids[row], cells[row].size % 2 != 0 ? cells[row].size / 2 : TP_NO_KEY);
        tp_keys_intern(&keys, cells, ROWS, ids);
        assert_int_equal(keys.count, SIZES);
        for (uint32_t row = 0; row < ROWS; row++)
            assert_int_equal(tp_keys_cell(&keys, ids[row]).size, cells[row].size);
        tp_keys_free(&keys);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_numbers_as_others_come_and_go),
        cmocka_unit_test(a_batch_finds_what_was_added_and_no_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

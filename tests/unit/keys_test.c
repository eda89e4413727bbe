#include "stream/core/keys.h"

#include "stream/core/key_search.h"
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

enum { TEXT_BYTES = 48 };

static void spell_batch(const char *format, uint32_t first, char (*texts)[TEXT_BYTES],
                        tp_cell *cells) {
    for (uint32_t row = 0; row < TP_BATCH_ROWS; row++)
        cells[row] =
            (tp_cell){.data = texts[row],
                      .size = (uint32_t)g_snprintf(texts[row], TEXT_BYTES, format, first + row)};
}

/* At a quarter full, one key in 230 would be left out of its bucket by chance. */
static void counters_spread_over_the_buckets(G_GNUC_UNUSED void **state) {
    static const char *const formats[] = {"%u",    "%06u",  "%08x",    "%015u",      "%06u.SH",
                                          "tag%u", "%-15u", "SHARE%o", "BTCUSD-%u-C"};
    static char texts[TP_BATCH_ROWS + 2][TEXT_BYTES];
    tp_cell cells[TP_BATCH_ROWS];
    uint32_t ids[TP_BATCH_ROWS];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (uint32_t count = 2048; count <= 1 << 17; count *= 8) {
            tp_keys keys = {0};
            for (uint32_t first = 0; first < count; first += TP_BATCH_ROWS) {
                spell_batch(formats[i], first, texts, cells);
                tp_keys_intern(&keys, cells, TP_BATCH_ROWS, ids);
            }
            uint32_t missed = 0;
            for (uint32_t first = 0; first < count; first += TP_BATCH_ROWS) {
                tp_key_misses misses;
                spell_batch(formats[i], first, texts, cells);
                TP_KERNEL_PICK(keys.kernel, tp_key_search)
                (&keys, cells, TP_BATCH_ROWS, ids, &misses);
                missed += misses.count;
                tp_keys_find(&keys, cells, TP_BATCH_ROWS, ids);
                for (uint32_t row = 0; row < TP_BATCH_ROWS; row++)
                    assert_int_equal(ids[row], first + row);
            }
            assert_in_range(missed, 0, count / 200 + 16);
            tp_keys_free(&keys);
        }
}

/* Sizes go past 256, where their low bytes are those of short keys. */
static void every_kernel_hashes_alike(G_GNUC_UNUSED void **state) {
    enum { ROWS = 301 };
    char text[2 * ROWS + TP_PADDING];
    for (size_t at = 0; at < sizeof text; at++) text[at] = (char)(at * 37);
    tp_cell cells[ROWS];
    uint64_t hashes[ROWS];
    for (uint32_t sizes = TP_KEY_INLINE_BYTES + 1; sizes <= ROWS; sizes += 19) {
        for (uint32_t row = 0; row < ROWS; row++)
            cells[row] = (tp_cell){text + row, row % sizes, .column = 7, .kind = TP_CELL_NUMBER};
        for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++) {
            TP_KERNEL_PICK(kernel, tp_key_hashes)(cells, ROWS, hashes);
            for (uint32_t row = 0; row < ROWS; row++)
                assert_int_equal(hashes[row], tp_key_hash(cells[row]));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_numbers_as_others_come_and_go),
        cmocka_unit_test(a_batch_finds_what_was_added_and_no_more),
        cmocka_unit_test(counters_spread_over_the_buckets),
        cmocka_unit_test(every_kernel_hashes_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

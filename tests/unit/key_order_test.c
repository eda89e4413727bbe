#include "operators/window/finite/key_order.h"

#include "tests/unit/unit.h"

enum { MOST_KEY_BYTES = 60 };

/* Most keys have a common stem and then bytes below `letters`. A few have any bytes, which leaves a
 * code room for only the first places. */
static void add_keys(tp_keys *keys, uint32_t count, int stem_bytes, int letters, bool strays) {
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    for (uint32_t i = 0; i < count; i++) {
        char text[MOST_KEY_BYTES + TP_PADDING] = {0};
        const bool stray = strays && i % 20 == 0;
        for (int at = 0; at < MOST_KEY_BYTES; at++)
            text[at] = (char)(at < stem_bytes && !stray
                                  ? 0
                                  : g_rand_int_range(random, 0, stray ? 256 : letters));
        tp_keys_intern_one(keys,
                           (tp_text){text, (size_t)g_rand_int_range(random, 0, MOST_KEY_BYTES)});
    }
}

static void check_order(uint32_t count, int stem_bytes, int letters, bool strays) {
    tp_keys keys = {0};
    add_keys(&keys, count, stem_bytes, letters, strays);
    g_autofree tp_sorted_key *sorted = tp_key_order(&keys);
    for (uint32_t i = 1; i < keys.count; i++)
        assert_true(tp_text_compare(tp_cell_text(tp_keys_cell(&keys, sorted[i - 1].ref)),
                                    tp_cell_text(tp_keys_cell(&keys, sorted[i].ref))) < 0);
    tp_keys_free(&keys);
}

static void keys_sort_by_their_bytes(G_GNUC_UNUSED void **state) {
    static const int stems[] = {0, 7, 14, 15, 16, 31}, letters[] = {2, 11, 256};
    for (size_t stem = 0; stem < G_N_ELEMENTS(stems); stem++) {
        for (size_t kind = 0; kind < G_N_ELEMENTS(letters); kind++) {
            check_order(900, stems[stem], letters[kind], false);
            check_order(9000, stems[stem], letters[kind], false);
            check_order(9001, stems[stem], letters[kind], true);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_sort_by_their_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

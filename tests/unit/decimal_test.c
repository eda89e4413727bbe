#include "stream/core/decimal.h"

#include "tests/unit/unit.h"

#define LARGEST ((tp_decimal)TP_DECIMAL_ONE * 1000000000000000 - 2)

static void assert_written(char *text, size_t size, const char *want) {
    text[size] = '\0';
    assert_string_equal(text, want);
}

static void halves_round_to_even(G_GNUC_UNUSED void **state) {
    static const struct {
        tp_decimal value;
        const char *want;
    } rows[] = {{0, "0"},
                {1, "0"},
                {-1, "0"},
                {3, "0.000000000002"},
                {-5, "-0.000000000002"},
                {TP_DECIMAL_ONE - 1, "1"},
                {100 * TP_DECIMAL_ONE + TP_DECIMAL_ONE / 10, "100.1"},
                {-LARGEST, "-999999999999999.999999999999"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        char text[TP_DECIMAL_CHARS];
        assert_written(text, tp_decimal_format(rows[i].value, text), rows[i].want);
    }
}

static void counts_of_every_length_match_printf(G_GNUC_UNUSED void **state) {
    for (uint64_t count = UINT64_MAX; count > 0; count /= 3) {
        char text[24], want[24];
        g_snprintf(want, sizeof want, "%" G_GUINT64_FORMAT, count);
        assert_written(text, tp_count_format(count, text), want);
    }
}

static void sums_of_a_trillion_largest_values_do_not_wrap(G_GNUC_UNUSED void **state) {
    tp_sum sum = {0};
    tp_wide products = tp_wide_product(-LARGEST, LARGEST);
    tp_sum_add(&sum, LARGEST);
    for (int i = 0; i < 40; i++) {
        const tp_sum same_sum = sum;
        const tp_wide same_products = products;
        tp_sum_merge(&sum, &same_sum);
        tp_wide_merge(&products, &same_products);
    }
    char text[TP_DECIMAL_CHARS];
    assert_written(text, tp_mean_format(&sum, UINT64_C(1) << 40, text),
                   "999999999999999.999999999999");
    assert_written(text, tp_weighted_mean_format(&products, &sum, text),
                   "-999999999999999.999999999999");
    assert_written(text, tp_products_format(&products, text),
                   "-1099511627775999999999999997800976744448000.000000000001");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_round_to_even),
        cmocka_unit_test(counts_of_every_length_match_printf),
        cmocka_unit_test(sums_of_a_trillion_largest_values_do_not_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

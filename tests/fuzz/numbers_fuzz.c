/* Numbers, one a line: each kernel must read them as tp_number_parse does. */
#include "stream/core/batch.h"
#include "stream/core/text.h"
#include "stream/decode/numbers.h"
#include "tests/fuzz/support/fuzz.h"

static void check_kernel(tp_kernel kernel, const tp_cell *cells, uint32_t count,
                         const tp_number_rules *rules) {
    tp_decimal values[TP_BATCH_ROWS];
    tp_cell currencies[TP_BATCH_ROWS];
    const tp_numbers_seen seen =
        TP_KERNEL_PICK(kernel, tp_numbers_convert)(cells, count, rules, values, currencies);
    tp_numbers_seen expected = {0};
    for (uint32_t i = 0; i < count; i++) {
        tp_decimal value;
        tp_cell currency;
        if (tp_number_parse(cells[i], rules, &value, &currency) != TP_NUMBER_OK)
            value = TP_BAD_VALUE;
        if (values[i] != value)
            fuzz_fail("%s misreads %s", tp_kernel_name(kernel),
                      tp_quote(tp_cell_text(cells[i])).text);
        if (rules->listed && value != TP_BAD_VALUE)
            fuzz_expect_same(tp_cell_text(currency), tp_cell_text(currencies[i]), "the currency");
        expected.none |= value == TP_NO_VALUE;
        expected.bad |= value == TP_BAD_VALUE;
        expected.negative |= value > TP_BAD_VALUE && value < 0;
    }
    g_assert_true(seen.none >= expected.none && seen.bad >= expected.bad &&
                  seen.negative >= expected.negative);
}

/* What is read can be printed, and reads the same again. */
static void check_round_trip(tp_cell cell, const tp_number_rules *rules) {
    static const tp_number_rules printed = {.mark = '.', .scale = 1, .keep_zero = true};
    tp_decimal value, again;
    tp_cell currency;
    if (tp_number_parse(cell, rules, &value, &currency) != TP_NUMBER_OK || value == TP_NO_VALUE ||
        value % 2 != 0)
        return;
    char text[TP_DECIMAL_CHARS + TP_PADDING];
    cell = (tp_cell){.data = text, .size = (uint32_t)tp_decimal_format(value, text)};
    g_assert_true(tp_number_parse(cell, &printed, &again, NULL) == TP_NUMBER_OK && again == value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char marks[] = {'.', ',', 0};
    static const uint64_t scales[] = {1, 10000, 3, 32, 1000000000, 1000000000000, INT64_MAX};
    tp_text input = {(const char *)data, size};
    tp_number_rules rules = {.mark = marks[fuzz_choose(&input, sizeof marks)]};
    rules.scale = scales[fuzz_choose(&input, G_N_ELEMENTS(scales))];
    const size_t flags = fuzz_choose(&input, 8);
    rules.keep_zero = flags & 1;
    rules.listed = flags & 2;

    tp_cell cells[TP_BATCH_ROWS];
    uint32_t count = 0;
    for (; input.size > 0 && count < TP_BATCH_ROWS; count++) {
        cells[count] = fuzz_cell_create(fuzz_take_until(&input, '\n'));
        if (flags & 4 && tp_is_json_number(tp_cell_text(cells[count])))
            cells[count].kind = TP_CELL_NUMBER;
        tp_number_mark_shown(cells[count], rules.listed);
        check_round_trip(cells[count], &rules);
    }
    for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++)
        check_kernel(kernel, cells, count, &rules);
    while (count > 0) fuzz_cell_free(cells[--count]);
    return 0;
}

/* Columns whose numbers are mostly alike: each kernel must read them as tp_number_parse does. */
#include "stream/decode/numbers.h"

#include "stream/core/batch.h"
#include "tests/unit/unit.h"

enum { CELL_ROOM = 48 };

typedef struct column {
    char text[TP_PADDING + TP_BATCH_ROWS * CELL_ROOM + TP_PADDING];
    tp_cell cells[TP_BATCH_ROWS];
    uint32_t count;
} column;

#define ANY_OF(random, choices) (choices)[g_rand_int(random) % G_N_ELEMENTS(choices)]

static char *put_digits(char *at, uint32_t count, bool zeros, GRand *random) {
    while (count-- > 0) *at++ = (char)('0' + (zeros ? 0 : g_rand_int(random) % 10));
    return at;
}

static char *spoil(char *start, char *end, GRand *random) {
    static const char strays[] = {'.', ',', '-', ' ', '/', ':', 'e', '7', 0, '\xB0'};
    const uint32_t size = (uint32_t)(end - start);
    switch (g_rand_int(random) % 4) {
    case 0: return start;
    case 1: return start + g_rand_int(random) % (size + 1);
    case 2: return put_digits(end, g_rand_int(random) % 12, false, random);
    default: start[g_rand_int(random) % (size + 1)] = ANY_OF(random, strays); return end;
    }
}

/* Cells touch one another, so reading past the end of one would find digits. */
static void fill(column *made, uint32_t most_whole, uint32_t places, char mark, GRand *random) {
    static const double odd_shares[] = {0, 0.01, 0.03, 0.3};
    const double odd_share = ANY_OF(random, odd_shares);
    const uint32_t least_whole = g_rand_boolean(random) ? most_whole : 0;
    memset(made->text, '7', sizeof made->text);
    made->count = g_rand_boolean(random) ? TP_BATCH_ROWS : g_rand_int(random) % TP_BATCH_ROWS;
    char *start = made->text + TP_PADDING;
    for (uint32_t row = 0; row < made->count; row++) {
        const bool zeros = g_rand_int(random) % 400 == 0;
        const uint32_t whole = least_whole + g_rand_int(random) % (most_whole - least_whole + 1);
        char *end = put_digits(start, whole, zeros, random);
        if (places > 0) *end++ = mark;
        end = put_digits(end, places, zeros, random);
        if (g_rand_double(random) < odd_share) end = spoil(start, end, random);
        made->cells[row] = (tp_cell){.data = start, .size = (uint32_t)(end - start)};
        start = end;
    }
}

static void check(const column *given, const tp_number_rules *rules, tp_kernel kernel) {
    tp_decimal values[TP_BATCH_ROWS];
    tp_cell currencies[TP_BATCH_ROWS], currency;
    const tp_numbers_seen seen = TP_KERNEL_PICK(kernel, tp_numbers_convert)(
        given->cells, given->count, rules, values, currencies);
    for (uint32_t row = 0; row < given->count; row++) {
        const tp_cell cell = given->cells[row];
        tp_decimal value;
        if (tp_number_parse(cell, rules, &value, &currency) != TP_NUMBER_OK) value = TP_BAD_VALUE;
        if (values[row] != value)
            fail_msg("%s misreads %.*s", tp_kernel_name(kernel), (int)cell.size, cell.data);
        assert_true(seen.none || value != TP_NO_VALUE);
        assert_true(seen.bad || value != TP_BAD_VALUE);
        assert_true(seen.negative || value >= 0 || value <= TP_BAD_VALUE);
    }
}

static void every_width_reads_as_it_would_alone(G_GNUC_UNUSED void **state) {
    static const uint64_t scales[] = {1, 1, 1, 10000, 3, 32, 1000000000000};
    static const char marks[] = {'.', '.', ','};
    static column made;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t whole = 0; whole <= 17; whole++)
        for (uint32_t places = 0; places <= 16; places++)
            for (int round = 0; round < 8; round++) {
                const tp_number_rules rules = {marks[round % sizeof marks], ANY_OF(random, scales),
                                               .keep_zero = round & 1, .listed = round == 7};
                fill(&made, whole, places, rules.mark, random);
                for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++)
                    check(&made, &rules, kernel);
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_width_reads_as_it_would_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "operators/window/finite/squeeze.h"

#include "stream/core/decimal.h"
#include "tests/unit/unit.h"

enum { WORDS = 3, ROWS = 40, BATCHES = 200 };

typedef struct batch {
    uint64_t words[ROWS][WORDS];
    char squeezed[ROWS * (WORDS + 1) * sizeof(uint64_t) + TP_PADDING];
    const tp_mould *mould;
} batch;

static void list_columns(uint64_t (*words)[WORDS], tp_word_column *columns) {
    for (size_t i = 0; i < WORDS; i++) columns[i] = (tp_word_column){&words[0][i], sizeof *words};
}

static void squeeze(tp_squeezer *squeezer, batch *rows) {
    tp_word_column columns[WORDS];
    list_columns(rows->words, columns);
    rows->mould = tp_squeeze(squeezer, columns, ROWS, rows->squeezed);
}

static void check_restored(const tp_squeezer *squeezer, const batch *rows) {
    const tp_mould *mould = tp_squeezer_mould(squeezer, rows->mould->number);
    uint64_t by_row[ROWS][WORDS], by_column[ROWS][WORDS];
    const char *starts[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        starts[row] = rows->squeezed + row * tp_mould_stride(mould);
        tp_unsqueeze_row(mould, starts[row], (char *)by_row[row]);
    }
    tp_word_column columns[WORDS];
    list_columns(by_column, columns);
    tp_unsqueeze(mould, starts, ROWS, columns);
    assert_memory_equal(by_row, rows->words, sizeof by_row);
    assert_memory_equal(by_column, rows->words, sizeof by_column);
}

static uint64_t random_word(GRand *random) {
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

/* The first column's values spread ever further, the second's unit shrinks, and the third is
 * constant but for a rare value at an edge. */
static void fill(batch *rows, unsigned number, uint64_t first, uint64_t unit, GRand *random) {
    static const uint64_t edges[] = {
        1, 127, 128, 129, -127U, UINT64_MAX - 127, UINT64_C(1) << 63, 256, INT64_MAX};
    const unsigned bits = number * 64 / BATCHES;
    for (size_t row = 0; row < ROWS; row++) {
        const uint64_t distance = random_word(random) >> (63 - bits);
        rows->words[row][0] = first + unit * (g_rand_boolean(random) ? distance : -distance);
        rows->words[row][1] = first + (random_word(random) % 3 << (63 - bits));
        rows->words[row][2] = first;
    }
    if (number % 23 == 22)
        rows->words[number % ROWS][2] += edges[g_rand_int(random) % G_N_ELEMENTS(edges)];
}

static void words_come_back_however_the_moulds_change(G_GNUC_UNUSED void **state) {
    static const uint64_t firsts[] = {0, 77, INT64_MAX, UINT64_C(1) << 63, UINT64_MAX};
    static const uint64_t units[] = {1, 3, 1000, TP_DECIMAL_ONE, UINT64_C(1) << 40};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree batch *batches = g_new0(batch, BATCHES);
    for (size_t first = 0; first < G_N_ELEMENTS(firsts); first++)
        for (size_t unit = 0; unit < G_N_ELEMENTS(units); unit++) {
            tp_squeezer *squeezer = tp_squeezer_create(WORDS);
            for (unsigned i = 0; i < BATCHES; i++) {
                fill(&batches[i], i, firsts[first], units[unit], random);
                squeeze(squeezer, &batches[i]);
            }
            for (unsigned i = 0; i < BATCHES; i++) check_restored(squeezer, &batches[i]);
            assert_null(tp_squeezer_mould(squeezer, batches[BATCHES - 1].mould->number + 1));
            tp_squeezer_destroy(squeezer);
        }
}

static void a_word_takes_only_the_bytes_of_its_steps(G_GNUC_UNUSED void **state) {
    batch rows = {0};
    for (uint64_t row = 0; row < ROWS; row++) {
        rows.words[row][0] = (41022 - row * row) * (TP_DECIMAL_ONE / 100);
        rows.words[row][1] = UINT64_MAX;
        rows.words[row][2] = 1709285400 * TP_SECOND + row * TP_MILLISECOND;
    }
    tp_squeezer *squeezer = tp_squeezer_create(WORDS);
    squeeze(squeezer, &rows);
    assert_int_equal(rows.mould->row_bytes, 2 + 0 + 1);
    check_restored(squeezer, &rows);
    tp_squeezer_destroy(squeezer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_come_back_however_the_moulds_change),
                                       cmocka_unit_test(a_word_takes_only_the_bytes_of_its_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

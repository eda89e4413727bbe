#include "operators/window/radix.h"

#include "tests/unit/unit.h"

enum { MOST_TEXT_BYTES = 40 };

typedef struct padded_text {
    uint32_t size;
    char bytes[MOST_TEXT_BYTES + TP_PADDING];
} padded_text;

static tp_cell text_at(const void *texts, uint32_t ref) {
    const padded_text *text = (const padded_text *)texts + ref;
    return (tp_cell){.data = text->bytes, .size = text->size};
}

/* After a common stem, bytes below `letters`. What follows a text's end is as random. */
static void check_sort(uint32_t count, int stem_bytes, int letters) {
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    g_autofree padded_text *texts = g_new0(padded_text, count);
    g_autofree tp_ranked *items = g_new(tp_ranked, 2 * (size_t)count);
    for (uint32_t i = 0; i < count; i++) {
        texts[i].size = (uint32_t)g_rand_int_range(random, 0, MOST_TEXT_BYTES);
        for (int at = 0; at < MOST_TEXT_BYTES; at++)
            texts[i].bytes[at] =
                (char)(at < stem_bytes ? 's' : g_rand_int_range(random, 0, letters));
        items[i] = (tp_ranked){.rank = ~i, .ref = i};
    }
    tp_radix_by_text(items, items + count, count, text_at, texts);
    for (uint32_t i = 1; i < count; i++) {
        const int side = tp_text_compare(tp_cell_text(text_at(texts, items[i - 1].ref)),
                                         tp_cell_text(text_at(texts, items[i].ref)));
        assert_true(side < 0 || (side == 0 && items[i - 1].ref < items[i].ref));
        assert_int_equal(items[i].rank, ~items[i].ref);
    }
}

static void texts_sort_by_bytes_and_equal_ones_keep_their_order(G_GNUC_UNUSED void **state) {
    static const int stems[] = {0, 7, 14, 15, 16}, letters[] = {1, 2, 11, 256};
    for (size_t stem = 0; stem < G_N_ELEMENTS(stems); stem++)
        for (size_t kind = 0; kind < G_N_ELEMENTS(letters); kind++)
            for (uint32_t count = 9; count < 10000; count *= 10)
                check_sort(count, stems[stem], letters[kind]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_sort_by_bytes_and_equal_ones_keep_their_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "operators/tags/split.h"

#include "tests/unit/unit.h"

/* Mostly short cells; some hold more than is cut at a time, and some a tag that does. */
static GString *random_cell(GRand *random, tp_text separator) {
    static const char *const parts[] = {"a",        "tag",          "-",  " ", "\t", ":", "游戏",
                                        "\xC2\xA0", "\xE3\x80\x80", "、", "一"};
    GString *cell = g_string_new("");
    const int most = g_rand_int_range(random, 0, 100) == 0 ? 2 * TP_SPLIT_BYTES : 30;
    for (int left = g_rand_int_range(random, 0, most); left > 0; left--) {
        const int pick = g_rand_int_range(random, 0, G_N_ELEMENTS(parts) + 5);
        if (pick < (int)G_N_ELEMENTS(parts))
            g_string_append(cell, parts[pick]);
        else
            g_string_append_len(cell, separator.data, (gssize)separator.size);
        if (g_rand_int_range(random, 0, 5000) == 0)
            g_string_append_printf(cell, "%*s", TP_SPLIT_BYTES + pick - 8, "");
    }
    /* Separators in the padding must not count. */
    const size_t size = cell->len;
    for (int i = 0; i < TP_PADDING; i++)
        g_string_append_len(cell, separator.data, (gssize)separator.size);
    cell->len = size;
    return cell;
}

static void note(GString *notes, uint32_t row, tp_text tag) {
    g_string_append_printf(notes, "%u %zu %.*s\n", row, tag.size, TP_TEXT_ARGS(tag));
}

static void note_plainly(GString *notes, uint32_t row, tp_text cell, tp_text separator) {
    for (size_t start = 0, end; start < cell.size; start = end + separator.size) {
        const char *found =
            memmem(cell.data + start, cell.size - start, separator.data, separator.size);
        end = found != NULL ? (size_t)(found - cell.data) : cell.size;
        const tp_text tag = tp_text_trim((tp_text){cell.data + start, end - start});
        if (tag.size > 0 && !tp_text_is(tag, "-")) note(notes, row, tag);
    }
}

static void every_kernel_cuts_as_a_plain_search_does(G_GNUC_UNUSED void **state) {
    static const char *const separators[] = {",", " ", "::", "、", ", ", "a:a"};
    static tp_batch batch;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned turn = 0; turn < 60; turn++) {
        const tp_text separator = tp_text_of(separators[turn % G_N_ELEMENTS(separators)]);
        const uint32_t from = turn % 5, until = TP_BATCH_ROWS - turn % 7;
        g_autoptr(GString) expected = g_string_new("");
        GString *cells[TP_BATCH_ROWS];
        for (uint32_t row = from; row < until; row++) {
            const bool is_list = g_rand_int_range(random, 0, 8) == 0;
            const tp_text between = is_list ? (tp_text){"", 1} : separator;
            cells[row] = random_cell(random, between);
            batch.tags[row] = (tp_cell){cells[row]->str, (uint32_t)cells[row]->len,
                                        .kind = is_list ? TP_CELL_JSON : TP_CELL_TEXT};
            note_plainly(expected, row, tp_cell_text(batch.tags[row]), between);
        }
        for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++) {
            g_autoptr(GString) notes = g_string_new("");
            tp_split_cursor cursor = {&batch, separator, .row = from, .until = until};
            for (tp_tag_list list; TP_KERNEL_PICK(kernel, tp_split_next)(&cursor, &list);)
                for (uint32_t i = 0; i < list.count; i++)
                    note(notes, list.rows[i], tp_cell_text(list.tags[i]));
            assert_true(g_string_equal(notes, expected));
        }
        for (uint32_t row = from; row < until; row++) g_string_free(cells[row], true);
    }
}

static void stored_tags_that_would_pass_for_a_cell_end_are_unsound(G_GNUC_UNUSED void **state) {
    const tp_needs needs = {.tags = TP_REQUIRED};
    tp_batch *batch = tp_batch_create();
    batch->count = 1;
    batch->tags[0] = (tp_cell){.data = "a,é\xFE", .size = 4};
    assert_true(tp_batch_is_sound(batch, &needs));
    batch->tags[0].size++;
    assert_false(tp_batch_is_sound(batch, &needs));
    tp_batch_destroy(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_cuts_as_a_plain_search_does),
        cmocka_unit_test(stored_tags_that_would_pass_for_a_cell_end_are_unsound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every kernel writes the bytes that a plain loop does, for cells of every length and content. */
#include "sinks/format/display.h"
#include "sinks/format/format.h"
#include "stream/core/kernel.h"
#include "tests/unit/unit.h"

enum { MOST_CELLS = 6, LONGEST_CELL = 140, ROUNDS = 4000 };

typedef struct sample {
    char space[2 * MOST_CELLS][LONGEST_CELL + TP_PADDING];
    tp_cell cells[MOST_CELLS];
    tp_text names[MOST_CELLS];
    tp_columns columns;
} sample;

/* The padding is random too, as it is in a chunk. */
static tp_text random_text(GRand *random, char *space, bool numeric) {
    const char *common = numeric ? "0012345678" : "abcdefgh \xC3";
    const char *rare = numeric ? "....--+eE " : ",\"\n\r\t\\\x01\x1F/;";
    const int rarity = g_rand_boolean(random) ? 4 : 60;
    for (size_t i = 0; i < LONGEST_CELL + TP_PADDING; i++)
        space[i] =
            (g_rand_int_range(random, 0, rarity) == 0 ? rare : common)[g_rand_int(random) % 10];
    return (tp_text){space, g_rand_int(random) % (g_rand_boolean(random) ? 6 : LONGEST_CELL)};
}

static void fill_sample(sample *self, GRand *random) {
    self->columns = (tp_columns){self->names, .count = 1 + g_rand_int(random) % MOST_CELLS};
    for (uint32_t i = 0; i < self->columns.count; i++) {
        const bool numeric = g_rand_boolean(random);
        const tp_text text = random_text(random, self->space[i], numeric);
        self->cells[i] =
            (tp_cell){text.data, (uint32_t)text.size, i, numeric ? TP_CELL_NUMBER : TP_CELL_TEXT};
        self->names[i] = random_text(random, self->space[MOST_CELLS + i], false);
    }
}

static void want_delimited(GString *out, const sample *self, bool tabs) {
    bool blank = true;
    for (uint32_t i = 0; i < self->columns.count; i++)
        blank &= strspn(self->cells[i].data, " \t\r\n\x01\x1F") >= self->cells[i].size;
    for (uint32_t i = 0; i < self->columns.count; i++) {
        g_autoptr(GString) cell = g_string_new_len(self->cells[i].data, self->cells[i].size);
        const bool quoted = (blank && i == 0) || cell->str[strspn(cell->str, " ")] == '"' ||
                            strpbrk(cell->str, tabs ? "\t\r\n" : ",\"\r\n") != NULL;
        if (quoted) g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_printf(out, quoted ? "\"%s\"%c" : "%s%c", cell->str,
                               i + 1 == self->columns.count ? '\n' : ",\t"[tabs]);
    }
}

static void want_string(GString *out, tp_text text) {
    static const char *const escapes[][2] = {
        {"\\", "\\\\"}, {"\"", "\\\""},      {"\n", "\\n"},      {"\r", "\\r"},
        {"\t", "\\t"},  {"\x01", "\\u0001"}, {"\x1F", "\\u001f"}};
    g_autoptr(GString) escaped = g_string_new_len(text.data, (gssize)text.size);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(escaped, escapes[i][0], escapes[i][1], 0);
    g_string_append_printf(out, "\"%s\"", escaped->str);
}

static void want_json(GString *out, const sample *self, const GRegex *number) {
    for (uint32_t i = 0; i < self->columns.count; i++) {
        const tp_cell cell = self->cells[i];
        g_autofree char *text = g_strndup(cell.data, cell.size);
        g_string_append_c(out, i == 0 ? '{' : ',');
        want_string(out, self->names[i]);
        g_string_append_c(out, ':');
        if (cell.size == 0)
            g_string_append(out, "null");
        else if (cell.kind == TP_CELL_NUMBER && g_regex_match(number, text, 0, NULL))
            g_string_append(out, text);
        else
            want_string(out, tp_cell_text(cell));
    }
    g_string_append(out, "}\n");
}

static void check(const sample *self, tp_output_format to, bool own_columns, const char *want) {
    tp_format *format = tp_format_create(to, own_columns ? NULL : &self->columns);
    const tp_row row = {self->cells, self->columns.count,
                        .columns = own_columns ? &self->columns : NULL};
    tp_buffer got = {0};
    tp_format_row(format, &row, &got);
    assert_true(got.size <= got.capacity);
    tp_buffer_append(&got, "", 1);
    assert_string_equal(got.data, want);
    tp_buffer_free(&got);
    tp_format_destroy(format);
}

static void kernels_agree_with_a_plain_loop(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GRegex) number =
        g_regex_new("^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?$", 0, 0, NULL);
    g_autofree sample *self = g_new0(sample, 1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) csv = g_string_new(NULL);
        g_autoptr(GString) tsv = g_string_new(NULL);
        g_autoptr(GString) json = g_string_new(NULL);
        fill_sample(self, random);
        want_delimited(csv, self, false);
        want_delimited(tsv, self, true);
        want_json(json, self, number);
        for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++) {
            g_setenv("TICKPIPE_KERNEL", tp_kernel_name(kernel), true);
            check(self, TP_TO_CSV, false, csv->str);
            check(self, TP_TO_TSV, false, tsv->str);
            check(self, TP_TO_JSONL, false, json->str);
            check(self, TP_TO_JSONL, true, json->str);
        }
    }
}

static void display_spells_out_what_steers_a_terminal(G_GNUC_UNUSED void **state) {
    static const struct {
        const char *text, *want;
        size_t width;
    } rows[] = {
        {"a\033[2Jb", "a\\u001b[2Jb", 11},
        {"\x7F\xC2\x9B", "\\u007f\\u009b", 12},
        {"\xE2\x80\xAE\xE2\x80\xAC", "\\u202e\\u202c", 12},
        {"\x9B\xE4\xB8", "\\u009b\\u00e4\\u00b8", 18},
        {"浦发e\xCC\x81", "浦发e\xCC\x81", 5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        tp_buffer got = {0};
        tp_display_append(&got, tp_text_of(rows[i].text), "");
        assert_int_equal(tp_display_width(tp_buffer_text(&got)), rows[i].width);
        tp_buffer_append(&got, "", 1);
        assert_string_equal(got.data, rows[i].want);
        tp_buffer_free(&got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_agree_with_a_plain_loop),
                                       cmocka_unit_test(display_spells_out_what_steers_a_terminal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

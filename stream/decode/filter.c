#include "stream/decode/filter.h"

#include "stream/core/batch.h"
#include "stream/decode/numbers.h"

static const tp_number_rules any_number = {.scale = 1, .keep_zero = true};

void tp_filter_of_list(tp_filter *filter, char **values, tp_arena *arena) {
    *filter = (tp_filter){.passing = TP_EQUAL, .is_list = true, .number = TP_NO_VALUE};
    filter->value_count = MAX(g_strv_length(values), 1);
    filter->values = g_new(tp_text, filter->value_count);
    for (size_t i = 0; i < filter->value_count; i++) {
        const tp_text value = tp_text_of(values[i] != NULL ? values[i] : "");
        filter->values[i] = tp_arena_copy(arena, tp_text_trim(value));
        tp_keys_intern_one(&filter->listed, filter->values[i]);
    }
}

static tp_decimal number_of(tp_cell cell) {
    tp_decimal number;
    return tp_number_parse(cell, &any_number, &number, NULL) == TP_NUMBER_OK ? number : TP_NO_VALUE;
}

bool tp_filter_parse(tp_filter *filter, const char *where, tp_arena *arena, tp_error *err) {
    static const struct {
        const char *sign;
        unsigned passing;
        bool is_list;
    } comparisons[] = {
        {"!=", TP_LESS | TP_GREATER, true},
        {"==", TP_EQUAL, true},
        {"=", TP_EQUAL, true},
        {"<=", TP_LESS | TP_EQUAL, false},
        {">=", TP_GREATER | TP_EQUAL, false},
        {"<", TP_LESS, false},
        {">", TP_GREATER, false},
    };
    /* A column may be named like <TICKER>. */
    const char *from =
        where[0] == '<' && strchr(where, '>') != NULL ? strchr(where, '>') + 1 : where;
    const char *sign = from + strcspn(from, "!=<>");
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons) && sign > where; i++) {
        if (!g_str_has_prefix(sign, comparisons[i].sign)) continue;
        const char *rest = sign + strlen(comparisons[i].sign);
        char **values = g_strsplit(rest, ",", comparisons[i].is_list ? 0 : 1);
        tp_filter_of_list(filter, values, arena);
        g_strfreev(values);
        filter->column =
            tp_arena_copy(arena, tp_text_trim((tp_text){where, (size_t)(sign - where)}));
        filter->passing = comparisons[i].passing;
        filter->is_list = comparisons[i].is_list;
        const tp_text value = filter->values[0];
        filter->number = number_of((tp_cell){.data = value.data, .size = (uint32_t)value.size});
        return true;
    }
    return tp_refuse(err, "--where %s is no condition; write COLUMN=A,B, or use !=, <, <=, > or >=",
                     tp_quote(tp_text_of(where)).text);
}

void tp_filter_free(tp_filter *filter) {
    g_free(filter->values);
    tp_keys_free(&filter->listed);
}

static void apply_list(const tp_filter *filter, const tp_cell *cells, uint32_t count,
                       bool *restrict passes) {
    const bool wants_listed = filter->passing == TP_EQUAL;
    uint32_t ids[TP_BATCH_ROWS];
    tp_keys_find(&filter->listed, cells, count, ids);
    for (uint32_t i = 0; i < count; i++) passes[i] = (ids[i] != TP_NO_KEY) == wants_listed;
}

static void apply_comparison(const tp_filter *filter, tp_kernel kernel, const tp_cell *cells,
                             uint32_t count, bool *restrict passes) {
    static_assert(TP_LESS == 1 && TP_EQUAL == 2 && TP_GREATER == 4, "an order picks its bit");
    tp_decimal numbers[TP_BATCH_ROWS];
    const bool by_number = filter->number != TP_NO_VALUE;
    if (by_number)
        TP_KERNEL_PICK(kernel, tp_numbers_convert)(cells, count, &any_number, numbers, NULL);
    for (uint32_t i = 0; i < count; i++) {
        const int order = by_number && numbers[i] > TP_BAD_VALUE
                              ? (numbers[i] > filter->number) - (numbers[i] < filter->number)
                              : tp_text_compare(tp_cell_text(cells[i]), filter->values[0]);
        passes[i] = filter->passing >> ((order >= 0) + (order > 0)) & 1;
    }
}

void tp_filter_apply(const tp_filter *filter, tp_kernel kernel, const tp_cell *cells,
                     uint32_t count, bool *passes) {
    if (filter->is_list)
        apply_list(filter, cells, count, passes);
    else
        apply_comparison(filter, kernel, cells, count, passes);
}

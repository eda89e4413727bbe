#include "stream/decode/filter.h"

#include <stdlib.h>

#include "stream/decode/numbers.h"

static const tp_number_rules any_number = {.scale = 1, .keep_zero = true};

/* Any order would do. This one seldom needs more than a word of each text, which is padded. */
TP_INLINE int compare_values(tp_text a, tp_text b) {
    if (a.size != b.size) return a.size < b.size ? -1 : 1;
    const uint64_t left = tp_text_word(a), right = tp_text_word(b);
    if (left != right || a.size <= 8) return (left > right) - (left < right);
    return memcmp(a.data, b.data, a.size);
}

static int compare_entries(const void *a, const void *b) {
    return compare_values(*(const tp_text *)a, *(const tp_text *)b);
}

void tp_filter_of_list(tp_filter *filter, char **values, tp_arena *arena) {
    *filter = (tp_filter){.passing = TP_EQUAL, .is_list = true, .number = TP_NO_VALUE};
    filter->value_count = MAX(g_strv_length(values), 1);
    filter->values = g_new(tp_text, filter->value_count);
    for (size_t i = 0; i < filter->value_count; i++) {
        const tp_text value = tp_text_of(values[i] != NULL ? values[i] : "");
        filter->values[i] = tp_arena_copy(arena, tp_text_trim(value));
    }
    qsort(filter->values, filter->value_count, sizeof(tp_text), compare_entries);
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

void tp_filter_free(tp_filter *filter) { g_free(filter->values); }

TP_INLINE bool is_listed(const tp_filter *filter, tp_text text) {
    for (size_t from = 0, until = filter->value_count; from < until;) {
        const size_t middle = (from + until) / 2;
        const int order = compare_values(text, filter->values[middle]);
        if (order == 0) return true;
        if (order < 0)
            until = middle;
        else
            from = middle + 1;
    }
    return false;
}

static tp_outcome compare(const tp_filter *filter, tp_cell cell) {
    const tp_decimal number = filter->number != TP_NO_VALUE ? number_of(cell) : TP_NO_VALUE;
    const int order = number != TP_NO_VALUE
                          ? (number > filter->number) - (number < filter->number)
                          : tp_text_compare(tp_cell_text(cell), filter->values[0]);
    return order < 0 ? TP_LESS : order == 0 ? TP_EQUAL : TP_GREATER;
}

void tp_filter_apply(const tp_filter *filter, const tp_cell *cells, uint32_t count, bool *passes) {
    const bool wants_listed = filter->passing == TP_EQUAL;
    for (uint32_t i = 0; i < count; i++)
        passes[i] = filter->is_list ? is_listed(filter, tp_cell_text(cells[i])) == wants_listed
                                    : (compare(filter, cells[i]) & filter->passing) != 0;
}

#include "stream/core/text.h"

#include "stream/core/civil.h"

const char tp_padded_nothing[2 * TP_PADDING];

static const char *const wide_spaces[] = {"\xC2\xA0", "\xE2\x80\xAF", "\xE3\x80\x80",
                                          "\xEF\xBB\xBF"};

/* The length of the space at one end of `text`, or 0. */
static size_t space_size(tp_text text, bool at_end) {
    if (text.size == 0) return 0;
    const char edge = text.data[at_end ? text.size - 1 : 0];
    if ((uint8_t)edge < 0x80) return g_ascii_isspace(edge) || edge == '\0' ? 1 : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(wide_spaces); i++) {
        const size_t size = strlen(wide_spaces[i]);
        if (size > text.size || edge != wide_spaces[i][at_end ? size - 1 : 0]) continue;
        if (memcmp(text.data + (at_end ? text.size - size : 0), wide_spaces[i], size) == 0)
            return size;
    }
    return 0;
}

tp_text tp_text_trim(tp_text text) {
    for (size_t size; (size = space_size(text, false)) > 0; text.size -= size) text.data += size;
    for (size_t size; (size = space_size(text, true)) > 0;) text.size -= size;
    return text;
}

static bool skip_digits(tp_text *text) {
    const size_t count = tp_count_digits(*text);
    *text = (tp_text){text->data + count, text->size - count};
    return count > 0;
}

bool tp_is_json_number(tp_text text) {
    tp_take_char(&text, '-');
    if (!tp_take_char(&text, '0') && !skip_digits(&text)) return false;
    if (tp_take_char(&text, '.') && !skip_digits(&text)) return false;
    if (!tp_take_word(&text, "e")) return text.size == 0;
    if (!tp_take_char(&text, '+')) tp_take_char(&text, '-');
    return skip_digits(&text) && text.size == 0;
}

static size_t skip_ornaments(tp_text name, size_t at) {
    while (at < name.size && (name.data[at] == ' ' || name.data[at] == '_' ||
                              name.data[at] == '<' || name.data[at] == '>'))
        at++;
    return at;
}

bool tp_name_resembles(tp_text a, tp_text b) {
    if (a.size <= 1 || b.size <= 1) return tp_text_equal(a, b);
    for (size_t i = 0, j = 0;; i++, j++) {
        i = skip_ornaments(a, i);
        j = skip_ornaments(b, j);
        if (i == a.size || j == b.size) return i == a.size && j == b.size;
        if (a.data[i] != b.data[j] && g_ascii_tolower(a.data[i]) != g_ascii_tolower(b.data[j]))
            return false;
    }
}

int tp_columns_find(const tp_columns *columns, tp_text name) {
    for (uint32_t i = 0; i < columns->count; i++)
        if (tp_text_equal(columns->names[i], name)) return (int)i;
    for (uint32_t i = 0; i < columns->count; i++)
        if (tp_name_resembles(columns->names[i], name)) return (int)i;
    return -1;
}

enum { LONGEST_COMPARED = 48 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(tp_text a, tp_text b) {
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            const bool differs = g_ascii_tolower(a.data[i - 1]) != g_ascii_tolower(b.data[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.size][b.size];
}

int tp_nearest_name(const tp_text *names, size_t count, tp_text typed) {
    int nearest = -1;
    size_t least = (typed.size + 1) / 3 + 1;
    for (size_t i = 0; i < count && typed.size <= LONGEST_COMPARED; i++) {
        if (names[i].size > LONGEST_COMPARED) continue;
        const size_t distance = edit_distance(names[i], typed);
        if (distance >= least) continue;
        least = distance;
        nearest = (int)i;
    }
    return nearest;
}

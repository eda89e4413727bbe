/* Learning links from the parser. */
#include "stream/decode/framing/json.h"

/* Bounds the search, and the memory, where keys are ever new. */
enum { MOST_IN_LIST = 12, LINK_ALIGNMENT = 64 };

bool tp_json_link_leads(const tp_json_link *link, const char *at, const char *end) {
    const size_t size = link->text.size;
    return (ptrdiff_t)size <= end - at && (int8_t)at[size] >= link->least_first &&
           (int8_t)at[size] <= link->most_first && memcmp(at, link->text.data, size) == 0;
}

/* Returns how many there are. */
static uint32_t find_keys(tp_text text, size_t *first_end) {
    uint32_t quotes = 0;
    *first_end = 0;
    for (size_t at = 0; at < text.size; at += text.data[at] == '\\' ? 2 : 1)
        if (text.data[at] == '"' && ++quotes == 2) *first_end = at + 1;
    return quotes / 2;
}

TP_INLINE uint64_t bit_of(uint32_t field) { return UINT64_C(1) << field % 64; }

static void lead_to_value(tp_json_link *link, char first, uint32_t field) {
    const bool is_word = first == 't' || first == 'f' || first == 'n';
    const bool is_plain_number = first == '-' || g_ascii_isdigit(first);
    link->least_first = is_plain_number ? '-' : is_word && field == 0 ? 'f' : first;
    link->most_first = is_plain_number ? '9' : is_word && field == 0 ? 't' : first;
    link->token_bytes += sizeof(uint32_t);
    if (field == 0) return;

    const uint64_t kind = tp_json_kind_of(first);
    const size_t left_out = first == '"' ? strlen("\"\"") : first == 'n' ? strlen("null") : 0;
    link->label = ((uint64_t)field << 32 | kind << 48) - link->text.size - left_out;
    link->fields |= bit_of(field);
    link->cell_offset = link->text.size + (left_out > 0);
    link->cell_bytes = sizeof(tp_cell);
    link->flags |= first == '"' ? TP_LINK_TO_STRING : 0;
}

static void set_edges(tp_json_link *link, const tp_json_gap *gap, tp_arena *arena) {
    if (gap->edge_count == 0) return;
    tp_json_edge *edges = tp_arena_new(arena, tp_json_edge, gap->edge_count);
    for (uint32_t i = 0; i < gap->edge_count; i++) {
        edges[i] = gap->edges[i];
        link->fields |= edges[i].ends ? bit_of(edges[i].field) : 0;
    }
    link->edges = edges;
    link->edge_count = gap->edge_count;
    link->flags |= TP_LINK_HAS_EDGES;
}

static void set_pattern(tp_json_link *link) {
    const size_t size = link->text.size;
    tp_json_pattern_set(&link->pattern, link->text);
    if (size >= TP_JSON_LINK_BYTES) {
        link->flags |= TP_LINK_LONG;
        return;
    }
    link->pattern.most[size] = link->most_first;
    link->pattern.span[size] = (char)(link->most_first - link->least_first);
}

void tp_json_learn_link(tp_json_scan *scan, const char *end, uint32_t field, bool ends_record) {
    const tp_json_gap *gap = &scan->gap;
    const tp_text text = {gap->begin, (size_t)(end - gap->begin)};
    const uint64_t from = tp_json_context_number(gap->from);
    size_t first_key_end;
    const uint32_t keys = find_keys(text, &first_key_end), tokens = keys + !ends_record;
    /* A record's tokens are what bounds its members, and the number of records. */
    if (scan->members - gap->members > tokens ||
        (tokens == 0 && gap->from.position == TP_JSON_BEFORE_RECORD))
        return;

    tp_json_link **last = tp_json_link_list(&scan->fields->links, from, text.data, first_key_end);
    for (int count = 1; *last != NULL; last = &(*last)->sibling, count++)
        if (count == MOST_IN_LIST || ((*last)->from == from && (*last)->text.size == text.size &&
                                      tp_json_link_leads(*last, text.data, end)))
            return;

    tp_arena *arena = scan->fields->arena;
    char *room = tp_arena_take(arena, sizeof(tp_json_link) + LINK_ALIGNMENT);
    tp_json_link *link = *last = (tp_json_link *)(room + -(uintptr_t)room % LINK_ALIGNMENT);
    *link = (tp_json_link){.token_bytes = keys * sizeof(uint32_t),
                           .lines = tp_count_byte(text, '\n'),
                           .flags = ends_record ? TP_LINK_ENDS_RECORD : 0,
                           .from = from,
                           .to = tp_json_context_number(scan->context),
                           .text = tp_arena_copy(arena, text),
                           .least_first = INT8_MIN,
                           .most_first = INT8_MAX};
    if (!ends_record) lead_to_value(link, *end, field);
    set_edges(link, gap, arena);
    set_pattern(link);
}

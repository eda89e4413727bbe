/* Parses one JSON value, strictly but for the NaN and Infinity that Python writes. The NUL after
 * the text fails every loop, so none checks for the end. Within a record it notes the links that
 * it reads, which spare it the records that are alike. */
#include "stream/core/block.h"
#include "stream/decode/framing/json.h"

static const char *skip_value(tp_json_scan *scan, const char *at, unsigned depth);

TP_INLINE const char *fail(tp_json_scan *scan, const char *at) {
    return tp_json_fail(scan, at, TP_FLAW_SYNTAX);
}

TP_INLINE const char *skip_space(tp_json_scan *scan, const char *at) {
    return tp_json_skip_space(at, &scan->lines);
}

/* The first quote, backslash or control character. */
TP_INLINE const char *find_string_stop(const char *at) {
    for (;; at += TP_NEAR_BYTES) {
        const tp_near bytes = tp_near_load(at);
        const uint32_t stops =
            tp_near_mask((bytes == '"') | (bytes == '\\') | ((bytes & -32) == 0));
        if (G_LIKELY(stops != 0)) return at + __builtin_ctz(stops);
    }
}

TP_INLINE bool is_short_escape(char letter) {
    switch (letter) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't': return true;
    default: return false;
    }
}

/* From a stop that is no quote, to the closing quote. Escapes tend to come close together. */
static const char *skip_escapes(tp_json_scan *scan, const char *at) {
    for (; *at != '"'; at = *at == '\\' || *at == '"' ? at : find_string_stop(at)) {
        if (*at++ != '\\') return fail(scan, at - 1);
        if (*at == 'u') {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++)
                if (!g_ascii_isxdigit(*++at)) return fail(scan, at);
        } else if (!is_short_escape(*at)) {
            return fail(scan, at);
        }
        at++;
    }
    return at;
}

TP_INLINE const char *skip_string(tp_json_scan *scan, const char *at, bool *escaped) {
    at = find_string_stop(at + 1);
    *escaped = *at != '"';
    if (G_UNLIKELY(*escaped) && (at = skip_escapes(scan, at)) == NULL) return NULL;
    return at + 1;
}

static const char *skip_word(tp_json_scan *scan, const char *at, const char *word) {
    for (; *word != '\0'; at++, word++)
        if (*at != *word) return fail(scan, at);
    return at;
}

TP_INLINE bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

TP_INLINE const char *skip_digits(tp_json_scan *scan, const char *at) {
    if (!is_digit(*at)) return fail(scan, at);
    while (is_digit(*at)) at++;
    return at;
}

static const char *skip_number(tp_json_scan *scan, const char *at) {
    if (*at == 'N') return skip_word(scan, at, "NaN");
    at += *at == '-';
    if (*at == 'I') return skip_word(scan, at, "Infinity");
    at = *at == '0' ? at + 1 : skip_digits(scan, at);
    if (at != NULL && *at == '.') at = skip_digits(scan, at + 1);
    if (at == NULL || (*at | 0x20) != 'e') return at;
    return skip_digits(scan, at + 1 + (at[1] == '+' || at[1] == '-'));
}

/* From a key to its value. */
TP_INLINE const char *skip_key(tp_json_scan *scan, const char *at, tp_text *key, bool *escaped) {
    if (*at != '"') return fail(scan, at);
    const char *end = skip_string(scan, at, escaped);
    if (end == NULL) return NULL;
    *key = (tp_text){at + 1, (size_t)(end - at) - 2};
    at = skip_space(scan, end);
    return *at == ':' ? skip_space(scan, at + 1) : fail(scan, at);
}

/* Ends the gap at a value, or at the end of the record if that is empty, and begins the next. */
TP_INLINE void end_gap(tp_json_scan *scan, const char *at, const char *end, uint32_t field) {
    tp_json_gap *gap = &scan->gap;
    if (gap->begin == NULL || end == NULL) return;
    if (gap->begin >= scan->unknown) tp_json_learn_link(scan, at, field, at == end);
    gap->begin = end;
    gap->from = scan->context;
    gap->members = scan->members;
    gap->edge_count = 0;
}

static void note_edge(tp_json_gap *gap, const char *at, uint32_t field, bool ends) {
    if (gap->edge_count == TP_JSON_MOST_EDGES) gap->begin = NULL;
    if (gap->begin != NULL)
        gap->edges[gap->edge_count++] =
            (tp_json_edge){(uint32_t)(at - gap->begin), (uint16_t)field, ends};
}

static const char *skip_members(tp_json_scan *scan, const char *at, unsigned depth) {
    const char closer = *at == '{' ? '}' : ']';
    at = skip_space(scan, at + 1);
    if (*at == closer) return at + 1;
    for (;; at = skip_space(scan, at + 1)) {
        tp_text key;
        bool escaped;
        if (closer == '}' && (at = skip_key(scan, at, &key, &escaped)) == NULL) return NULL;
        if ((at = skip_value(scan, at, depth + 1)) == NULL) return NULL;
        at = skip_space(scan, at);
        if (*at != ',') return *at == closer ? at + 1 : fail(scan, at);
    }
}

static const char *skip_container(tp_json_scan *scan, const char *at, unsigned depth) {
    if (depth >= TP_MAX_NESTING) return tp_json_fail(scan, at, TP_FLAW_NESTING);
    const tp_json_context outer = scan->context;
    if (outer.containers >> TP_JSON_MOST_CONTAINERS != 0) scan->gap.begin = NULL;
    scan->context.containers = MAX((uint32_t)outer.containers, 1) << 1 | (*at == '{');
    at = skip_members(scan, at, depth);
    scan->context = outer;
    return at;
}

TP_INLINE const char *skip_scalar(tp_json_scan *scan, const char *at, bool *escaped) {
    if (*at == '"') return skip_string(scan, at, escaped);
    switch (*at) {
    case 't': return skip_word(scan, at, "true");
    case 'f': return skip_word(scan, at, "false");
    case 'n': return skip_word(scan, at, "null");
    default: return skip_number(scan, at);
    }
}

static const char *skip_value(tp_json_scan *scan, const char *at, unsigned depth) {
    if (*at == '{' || *at == '[') return skip_container(scan, at, depth);
    bool escaped;
    const char *end = skip_scalar(scan, at, &escaped);
    end_gap(scan, at, end, 0);
    return end;
}

/* A repeated key keeps its first place and its last value. Room was made for a whole record. */
TP_INLINE void keep(tp_json_scan *scan, uint32_t number, tp_text text, tp_cell_kind kind) {
    tp_json_field *field = tp_json_field_in(scan->fields, number);
    tp_buffer *entries = &scan->frame->entries;
    if (G_LIKELY(field->record != scan->fields->records)) {
        field->record = scan->fields->records;
        field->cell = (uint32_t)entries->size;
        entries->size += sizeof(tp_cell);
    }
    *(tp_cell *)(entries->data + field->cell) =
        (tp_cell){text.data, (uint32_t)text.size, (uint16_t)number, (uint16_t)kind};
}

static const char *parse_object(tp_json_scan *scan, const char *at, unsigned depth);

static char first_inside(const char *container) {
    uint32_t lines = 0;
    return *tp_json_skip_space(container + 1, &lines);
}

/* The members of an object stand in for it, unless it is wanted by name. */
static const char *parse_container(tp_json_scan *scan, const char *at, uint32_t number,
                                   uint32_t use, unsigned depth) {
    const bool is_cell = (use & TP_FIELD_WANTED) != 0 &&
                         (*at == '[' || (use & TP_FIELD_WHOLE) != 0 || first_inside(at) == '}');
    const uint32_t column = tp_json_field_in(scan->fields, number)->column;
    if (is_cell) note_edge(&scan->gap, at, column, false);
    const tp_json_context outer = scan->context;
    scan->context.field = number;
    const char *end = (*at == '{' ? parse_object : skip_container)(scan, at, depth);
    scan->context = outer;
    if (end == NULL || !is_cell) return end;
    note_edge(&scan->gap, end, column, true);
    keep(scan, column, tp_json_join_lines((tp_text){at, (size_t)(end - at)}, scan->fields->arena),
         TP_CELL_JSON);
    return end;
}

/* False at an array of records. */
static bool note_reply_field(tp_json_scan *scan, const char *value, uint32_t use) {
    if (*value == '[' && (first_inside(value) == '{' || first_inside(value) == ']'))
        scan->records = value;
    scan->has_more_of_reply |= scan->records == NULL || (use & TP_FIELD_DATA) == 0;
    if (*value == '{') return true; /* Feeds often wrap each record in `data`. */
    scan->may_be_reply = true;
    scan->gap.begin = NULL;
    return scan->records == NULL;
}

/* Any value of a field. */
TP_INLINE const char *parse_value(tp_json_scan *scan, const char *at, uint32_t number,
                                  unsigned depth) {
    if (++scan->members > TP_MAX_COLUMNS) return tp_json_fail(scan, at, TP_FLAW_COLUMNS);
    const uint32_t use = tp_json_field_in(scan->fields, number)->use;
    if ((use & (TP_FIELD_DATA | TP_FIELD_CODE)) != 0 && scan->top_level &&
        !note_reply_field(scan, at, use))
        return NULL;
    if (*at == '{' || *at == '[') return parse_container(scan, at, number, use, depth);

    bool escaped = false;
    const char *end = skip_scalar(scan, at, &escaped);
    const uint32_t column = tp_json_field_in(scan->fields, number)->column;
    end_gap(scan, at, end, (use & TP_FIELD_WANTED) != 0 ? column : 0);
    if (end == NULL || (use & TP_FIELD_WANTED) == 0) return end;
    const tp_cell_kind kind = tp_json_kind_of(*at);
    tp_text text = {at, (size_t)(end - at)};
    if (kind == TP_CELL_TEXT) text = (tp_text){at + 1, *at == '"' ? text.size - 2 : 0};
    keep(scan, column, escaped ? tp_json_unescape(text, scan->fields->arena) : text, kind);
    return end;
}

static const char *parse_object(tp_json_scan *scan, const char *at, unsigned depth) {
    if (depth >= TP_MAX_NESTING) return tp_json_fail(scan, at, TP_FLAW_NESTING);
    at = skip_space(scan, at + 1);
    if (*at == '}') return at + 1;
    for (const uint32_t parent = scan->context.field;; at = skip_space(scan, at + 1)) {
        tp_text key;
        bool escaped;
        if ((at = skip_key(scan, at, &key, &escaped)) == NULL) return NULL;
        if (escaped) key = tp_json_unescape(key, scan->fields->arena);
        const uint32_t number = tp_json_field_of(scan->fields, parent, key, &scan->flaw);
        if (number == 0) return tp_json_fail(scan, at, scan->flaw);
        if ((at = parse_value(scan, at, number, depth + 1)) == NULL) return NULL;
        at = skip_space(scan, at);
        if (*at != ',') return *at == '}' ? at + 1 : fail(scan, at);
    }
}

static const char *parse_array(tp_json_scan *scan, const char *at, unsigned depth) {
    at = skip_space(scan, at + 1);
    if (*at == ']') return at + 1;
    for (uint32_t position = 0;; position++, at = skip_space(scan, at + 1)) {
        const uint32_t number = tp_json_field_at(scan->fields, position, &scan->flaw);
        if (number == 0) return tp_json_fail(scan, at, scan->flaw);
        scan->context.position = position + 1;
        if ((at = parse_value(scan, at, number, depth + 1)) == NULL) return NULL;
        at = skip_space(scan, at);
        if (*at != ',') return *at == ']' ? at + 1 : fail(scan, at);
    }
}

static const char *parse_record(tp_json_scan *scan, const char *at, unsigned depth) {
    tp_buffer_reserve(&scan->frame->entries, TP_MAX_COLUMNS * sizeof(tp_cell));
    scan->fields->records++;
    scan->members = scan->gap.members = scan->gap.edge_count = 0;
    scan->may_be_reply = scan->has_more_of_reply = false;
    scan->records = NULL;
    scan->context = (tp_json_context){.depth = depth};
    scan->gap.from = (tp_json_context){.depth = depth, .position = TP_JSON_BEFORE_RECORD};
    scan->gap.begin = scan->unknown < scan->end ? at : NULL;
    at = (*at == '{' ? parse_object : parse_array)(scan, at, depth);
    end_gap(scan, at, at, 0);
    scan->gap.begin = NULL;
    return at;
}

const tp_json_parser TP_PER_TARGET(tp_json_parse) = {parse_record, skip_value};

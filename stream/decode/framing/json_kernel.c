/* Parses one JSON value, strictly but for the NaN and Infinity that Python writes. The NUL after
 * the text fails every loop, so none checks for the end. */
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

/* From a stop that is no quote, to the closing quote. */
static const char *skip_escapes(tp_json_scan *scan, const char *at) {
    for (; *at != '"'; at = find_string_stop(at)) {
        if (*at++ != '\\') return fail(scan, at - 1);
        if (*at == 'u') {
            for (int i = 0; i < 4; i++)
                if (!g_ascii_isxdigit(*++at)) return fail(scan, at);
        } else if (*at == '\0' || strchr("\"\\/bfnrt", *at) == NULL) {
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

static const char *skip_digits(tp_json_scan *scan, const char *at) {
    if (!g_ascii_isdigit(*at)) return fail(scan, at);
    while (g_ascii_isdigit(*at)) at++;
    return at;
}

static const char *skip_any_number(tp_json_scan *scan, const char *at) {
    if (*at == 'N') return skip_word(scan, at, "NaN");
    at += *at == '-';
    if (*at == 'I') return skip_word(scan, at, "Infinity");
    at = *at == '0' ? at + 1 : skip_digits(scan, at);
    if (at != NULL && *at == '.') at = skip_digits(scan, at + 1);
    if (at == NULL || (*at | 0x20) != 'e') return at;
    return skip_digits(scan, at + 1 + (at[1] == '+' || at[1] == '-'));
}

/* From a digit. Most numbers are digits with at most one point among them. */
TP_INLINE const char *skip_number(tp_json_scan *scan, const char *at) {
    const tp_near bytes = tp_near_load(at);
    const tp_near is_point = bytes == '.';
    const uint64_t others = ~(uint64_t)tp_near_mask(((bytes >= '0') & (bytes <= '9')) | is_point);
    const unsigned size = (unsigned)__builtin_ctzll(others);
    const uint64_t points = tp_near_mask(is_point) & ~others & (others - 1);
    const bool odd = ((points & (points - 1)) != 0) | ((points << 1 & others) != 0) |
                     ((at[0] == '0') & (size > 1) & (points != 2)) | ((at[size] | 0x20) == 'e') |
                     (size == TP_NEAR_BYTES);
    return G_UNLIKELY(odd) ? skip_any_number(scan, at) : at + size;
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

static const char *skip_container(tp_json_scan *scan, const char *at, unsigned depth) {
    if (depth >= TP_MAX_NESTING) return tp_json_fail(scan, at, TP_FLAW_NESTING);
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

static const char *skip_value(tp_json_scan *scan, const char *at, unsigned depth) {
    bool escaped;
    if (*at == '"') return skip_string(scan, at, &escaped);
    if (*at >= '0' && *at <= '9') return skip_number(scan, at);
    switch (*at) {
    case '{':
    case '[': return skip_container(scan, at, depth);
    case 't': return skip_word(scan, at, "true");
    case 'f': return skip_word(scan, at, "false");
    case 'n': return skip_word(scan, at, "null");
    default: return skip_any_number(scan, at);
    }
}

TP_INLINE tp_json_field *field_at(const tp_json_scan *scan, uint32_t number) {
    return (tp_json_field *)scan->fields->fields.data + number;
}

/* A repeated key keeps its first place and its last value. Room was made for a whole record. */
TP_INLINE void keep(tp_json_scan *scan, uint32_t number, tp_text text, tp_cell_kind kind) {
    tp_json_field *field = field_at(scan, number);
    tp_buffer *entries = &scan->frame->entries;
    if (G_LIKELY(field->record != scan->fields->records)) {
        field->record = scan->fields->records;
        field->cell = (uint32_t)entries->size;
        entries->size += sizeof(tp_cell);
    }
    *(tp_cell *)(entries->data + field->cell) =
        (tp_cell){text.data, (uint32_t)text.size, (uint16_t)number, (uint16_t)kind};
}

static const char *parse_object(tp_json_scan *scan, const char *at, uint32_t parent,
                                unsigned depth);

static bool opens_records(const char *at) {
    uint32_t lines = 0;
    if (*at != '[') return false;
    at = tp_json_skip_space(at + 1, &lines);
    return *at == '{' || *at == ']';
}

/* Any value but a plain string or number. */
static const char *parse_other(tp_json_scan *scan, const char *at, uint32_t number,
                               unsigned depth) {
    const uint32_t use = field_at(scan, number)->use;
    at = skip_space(scan, at);
    if ((use & TP_FIELD_OF_REPLY) != 0 && scan->top_level) {
        scan->may_be_reply = true;
        scan->is_envelope = opens_records(at);
        if (scan->is_envelope) return NULL;
    }
    const uint32_t lines = scan->lines, members = scan->members;
    const char *end =
        *at == '{' ? parse_object(scan, at, number, depth) : skip_value(scan, at, depth);
    const bool flattened = *at == '{' && scan->members > members && (use & TP_FIELD_WHOLE) == 0;
    if (end == NULL || (use & TP_FIELD_WANTED) == 0 || flattened) return end;

    tp_text text = {at, (size_t)(end - at)};
    tp_arena *arena = scan->fields->arena;
    if (*at == '"')
        keep(scan, number, tp_json_unescape((tp_text){at + 1, text.size - 2}, arena), TP_CELL_TEXT);
    else if (*at == 'n')
        keep(scan, number, (tp_text){at, 0}, TP_CELL_TEXT);
    else if (*at == '{' || *at == '[' || *at == 't' || *at == 'f')
        keep(scan, number, scan->lines > lines ? tp_json_join_lines(text, arena) : text,
             TP_CELL_JSON);
    else
        keep(scan, number, text, TP_CELL_NUMBER);
    return end;
}

TP_INLINE const char *parse_member(tp_json_scan *scan, const char *at, uint32_t number,
                                   unsigned depth) {
    if (G_UNLIKELY(++scan->members > TP_MAX_COLUMNS))
        return tp_json_fail(scan, at, TP_FLAW_COLUMNS);
    const uint32_t use = field_at(scan, number)->use;
    if (G_UNLIKELY((use & TP_FIELD_OF_REPLY) != 0)) return parse_other(scan, at, number, depth);
    if (*at == '"') {
        const char *stop = find_string_stop(at + 1);
        if (G_UNLIKELY(*stop != '"')) return parse_other(scan, at, number, depth);
        if (use != 0) keep(scan, number, (tp_text){at + 1, (size_t)(stop - at) - 1}, TP_CELL_TEXT);
        return stop + 1;
    }
    if (G_UNLIKELY(*at < '0' || *at > '9')) return parse_other(scan, at, number, depth);
    const char *end = skip_number(scan, at);
    if (use != 0 && end != NULL)
        keep(scan, number, (tp_text){at, (size_t)(end - at)}, TP_CELL_NUMBER);
    return end;
}

TP_INLINE bool follows(const tp_json_link *link, const char *at) {
    for (uint32_t from = 0;; from += TP_NEAR_BYTES) {
        const uint64_t same =
            tp_near_mask(tp_near_load(at + from) == tp_near_load(link->bytes + from));
        const uint32_t agree = from + (uint32_t)__builtin_ctzll(~same);
        if (agree >= link->size) return link->size > 0;
        if (agree < from + TP_NEAR_BYTES) return false;
    }
}

TP_INLINE tp_json_link *link_after(const tp_json_scan *scan, uint32_t parent, uint32_t previous) {
    return previous != 0 ? &field_at(scan, previous)->next : &field_at(scan, parent)->child;
}

/* Reads from the end of the member before up to the next value, and expects the same next time.
 * Leaves `number` 0 at the end of the object. */
static const char *learn_link(tp_json_scan *scan, const char *from, uint32_t parent,
                              uint32_t previous, uint32_t *number) {
    const uint32_t lines = scan->lines;
    const char *at = skip_space(scan, from);
    *number = 0;
    if (*at == '}') return at;
    if (previous != 0) {
        if (*at != ',') return fail(scan, at);
        at = skip_space(scan, at + 1);
    }
    tp_text key;
    bool escaped;
    if ((at = skip_key(scan, at, &key, &escaped)) == NULL) return NULL;
    if (escaped) key = tp_json_unescape(key, scan->fields->arena);
    *number = tp_json_field_of(scan->fields, parent, key, &scan->flaw);
    if (*number == 0) return tp_json_fail(scan, at, scan->flaw);

    tp_json_link *link = link_after(scan, parent, previous);
    const size_t size = (size_t)(at - from);
    link->size = size <= sizeof link->bytes ? (uint16_t)size : 0;
    link->lines = (uint16_t)(scan->lines - lines);
    link->field = *number;
    memcpy(link->bytes, from, sizeof link->bytes);
    return at;
}

static const char *parse_object(tp_json_scan *scan, const char *at, uint32_t parent,
                                unsigned depth) {
    if (depth >= TP_MAX_NESTING) return tp_json_fail(scan, at, TP_FLAW_NESTING);
    at++;
    for (uint32_t previous = 0, number; *at != '}'; previous = number) {
        const tp_json_link *link = link_after(scan, parent, previous);
        if (G_LIKELY(follows(link, at))) {
            at += link->size;
            number = link->field;
            scan->lines += link->lines;
        } else {
            uint32_t found;
            if ((at = learn_link(scan, at, parent, previous, &found)) == NULL) return NULL;
            if ((number = found) == 0) break;
        }
        if ((at = parse_member(scan, at, number, depth + 1)) == NULL) return NULL;
    }
    return at + 1;
}

static const char *parse_array(tp_json_scan *scan, const char *at, unsigned depth) {
    at = skip_space(scan, at + 1);
    if (*at == ']') return at + 1;
    for (uint32_t position = 0;; position++, at = skip_space(scan, at + 1)) {
        const uint32_t number = tp_json_field_at(scan->fields, position, &scan->flaw);
        if (number == 0) return tp_json_fail(scan, at, scan->flaw);
        if ((at = parse_member(scan, at, number, depth + 1)) == NULL) return NULL;
        at = skip_space(scan, at);
        if (*at != ',') return *at == ']' ? at + 1 : fail(scan, at);
    }
}

static const char *parse_record(tp_json_scan *scan, const char *at, unsigned depth) {
    tp_buffer_reserve(&scan->frame->entries, TP_MAX_COLUMNS * sizeof(tp_cell));
    scan->fields->records++;
    scan->members = 0;
    scan->may_be_reply = scan->is_envelope = false;
    return *at == '{' ? parse_object(scan, at, 0, depth) : parse_array(scan, at, depth);
}

const tp_json_parser TP_PER_TARGET(tp_json_parse) = {parse_record, skip_value};

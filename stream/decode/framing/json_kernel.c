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
    switch (*at) {
    case '{':
    case '[': return skip_container(scan, at, depth);
    case 't': return skip_word(scan, at, "true");
    case 'f': return skip_word(scan, at, "false");
    case 'n': return skip_word(scan, at, "null");
    default: return skip_number(scan, at);
    }
}

TP_INLINE tp_json_field *field_at(const tp_json_scan *scan, uint32_t number) {
    return (tp_json_field *)scan->fields->fields.data + number;
}

/* A repeated key keeps its first place and its last value. Room was made for a whole record. */
TP_INLINE void keep(tp_buffer *entries, uint32_t record, tp_json_field *field, uint32_t number,
                    tp_text text, tp_cell_kind kind) {
    size_t place = entries->size;
    if (G_UNLIKELY(field->record == record))
        place = field->cell;
    else
        entries->size += sizeof(tp_cell);
    field->record = record;
    field->cell = (uint32_t)place;
    const uint64_t rest = text.size | (uint64_t)number << 32 | (uint64_t)kind << 48;
    tp_cell *cell = (tp_cell *)(entries->data + place);
    cell->data = text.data;
    memcpy((char *)cell + offsetof(tp_cell, size), &rest, sizeof rest);
}

static const char *parse_object(tp_json_scan *scan, const char *at, uint32_t parent,
                                unsigned depth);

static bool opens_records(const char *at) {
    uint32_t lines = 0;
    if (*at != '[') return false;
    at = tp_json_skip_space(at + 1, &lines);
    return *at == '{' || *at == ']';
}

/* Any value of a field. */
static const char *parse_value(tp_json_scan *scan, const char *at, uint32_t number,
                               unsigned depth) {
    if (++scan->members > TP_MAX_COLUMNS) return tp_json_fail(scan, at, TP_FLAW_COLUMNS);
    const uint32_t use = field_at(scan, number)->use;
    at = skip_space(scan, at);
    if ((use & TP_FIELD_OF_REPLY) != 0 && scan->top_level) {
        scan->may_be_reply |= *at != '{'; /* Feeds often wrap each record in `data`. */
        scan->is_envelope = opens_records(at);
        if (scan->is_envelope) return NULL;
    }
    const uint32_t lines = scan->lines, members = scan->members;
    const char *end =
        *at == '{' ? parse_object(scan, at, number, depth) : skip_value(scan, at, depth);
    const bool flattened = *at == '{' && scan->members > members && (use & TP_FIELD_WHOLE) == 0;
    if (end == NULL || (use & TP_FIELD_WANTED) == 0 || flattened) return end;

    tp_text text = {at, (size_t)(end - at)};
    tp_cell_kind kind = TP_CELL_NUMBER;
    if (*at == '"' || *at == 'n') {
        kind = TP_CELL_TEXT;
        text = (tp_text){at + 1, *at == '"' ? text.size - 2 : 0};
        if (memchr(text.data, '\\', text.size) != NULL)
            text = tp_json_unescape(text, scan->fields->arena);
    } else if (*at == '{' || *at == '[' || *at == 't' || *at == 'f') {
        kind = TP_CELL_JSON;
        if (scan->lines > lines) text = tp_json_join_lines(text, scan->fields->arena);
    }
    keep(&scan->frame->entries, scan->fields->records, field_at(scan, number), number, text, kind);
    return end;
}

/* What the loop over a record's members keeps in registers. */
typedef struct runner {
    const char *text;
    const char *string_stops, *digit_stops;
    tp_buffer *entries;
    uint32_t record;
} runner;

TP_INLINE runner runner_of(const tp_json_scan *scan) {
    tp_frame *frame = scan->frame;
    return (runner){frame->text, frame->stops.data, frame->stops.data + frame->stops.size / 2,
                    &frame->entries, scan->fields->records};
}

/* The bits of at least 57 bytes, and zeros after them. */
TP_INLINE uint64_t stops_from(const char *stops, size_t at) {
    return tp_load64(stops + at / 8) >> at % 8;
}

/* Takes a short string with no escape, or digits with at most one point among them. Returns where
 * it ends, or 0 for any other value. A mask gives the end sooner than a look at the bytes would. */
TP_INLINE size_t take_plain_value(const runner *run, size_t at, tp_json_field *field,
                                  uint32_t number) {
    const char *value = run->text + at;
    if (G_UNLIKELY((field->use & TP_FIELD_OF_REPLY) != 0)) return 0;
    if (*value == '"') {
        const uint64_t stops = stops_from(run->string_stops, at + 1);
        const size_t size = tp_mask_first(stops);
        if (G_UNLIKELY(stops == 0 || value[size + 1] != '"')) return 0;
        if (field->use != 0)
            keep(run->entries, run->record, field, number, (tp_text){value + 1, size},
                 TP_CELL_TEXT);
        return at + size + 2;
    }
    uint64_t stops = stops_from(run->digit_stops, at);
    size_t size = tp_mask_first(stops);
    if (G_UNLIKELY(size == 0 || (*value == '0' && size > 1))) return 0;
    if (value[size] == '.') {
        const size_t point = size;
        size = tp_mask_first(stops &= stops - 1);
        if (G_UNLIKELY(size <= point + 1)) return 0;
    }
    if (G_UNLIKELY(stops == 0 || (value[size] | 0x20) == 'e')) return 0;
    if (field->use != 0)
        keep(run->entries, run->record, field, number, (tp_text){value, size}, TP_CELL_NUMBER);
    return at + size;
}

TP_INLINE bool follows(const tp_json_link *link, const char *at) {
    uint64_t same = 0;
    for (size_t from = 0; from < sizeof link->bytes; from += TP_NEAR_BYTES)
        same |= (uint64_t)tp_near_mask(tp_near_load(at + from) == tp_near_load(link->bytes + from))
                << from;
    return (link->mask & ~same) == 0;
}

/* An object's first member has no comma in front, so its links never share a place with others'. */
TP_INLINE tp_json_link *recent_link(const tp_json_scan *scan, const char *at, bool is_first) {
    const uint64_t hash = (tp_load64(at) << 24) * UINT64_C(0x9E3779B97F4A7C15) >> 58;
    static_assert(TP_RECENT_LINKS == 2 << (64 - 58), "the hash has six bits");
    return &scan->fields->recent[2 * hash + is_first];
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

    tp_json_link *link =
        previous != 0 ? &field_at(scan, previous)->next : &field_at(scan, parent)->child;
    const size_t size = (size_t)(at - from);
    link->mask = size <= sizeof link->bytes ? (UINT64_C(1) << size) - 1 : UINT64_MAX;
    link->size = (uint16_t)size;
    link->lines = (uint16_t)(scan->lines - lines);
    link->field = (uint16_t)*number;
    link->parent = (uint16_t)parent;
    memcpy(link->bytes, from, sizeof link->bytes);
    *recent_link(scan, from, previous == 0) = *link;
    return at;
}

/* Takes members for as long as they are the expected ones, with plain values. Returns where it
 * stopped: after the value of `*previous` or, if `*pending` is set, at the value of that field. */
G_GNUC_NO_INLINE static const char *take_expected(tp_json_scan *scan, const char *from,
                                                  uint32_t parent, uint32_t *previous,
                                                  uint32_t *pending) {
    const runner run = runner_of(scan);
    tp_json_field *const fields = field_at(scan, 0);
    uint32_t last = *previous, number = *pending, members = scan->members;
    tp_json_link *link = last != 0 ? &fields[last].next : &fields[parent].child;
    size_t at = (size_t)(from - run.text);
    for (;; last = number, link = &fields[number].next, number = 0) {
        if (G_LIKELY(number == 0)) {
            if (G_UNLIKELY(!follows(link, run.text + at))) {
                if (run.text[at] == '}') break;
                tp_json_link *expected = link;
                link = recent_link(scan, run.text + at, last == 0);
                if (link->parent != parent || !follows(link, run.text + at)) break;
                if (expected->mask == UINT64_MAX) *expected = *link;
            }
            at += link->size;
            number = link->field;
            if (G_UNLIKELY(link->lines != 0)) scan->lines += link->lines;
        }
        const size_t end =
            members < TP_MAX_COLUMNS ? take_plain_value(&run, at, &fields[number], number) : 0;
        if (G_UNLIKELY(end == 0)) break;
        at = end;
        members++;
    }
    scan->members = members;
    *previous = last;
    *pending = number;
    return run.text + at;
}

static const char *parse_object(tp_json_scan *scan, const char *at, uint32_t parent,
                                unsigned depth) {
    if (depth >= TP_MAX_NESTING) return tp_json_fail(scan, at, TP_FLAW_NESTING);
    at++;
    for (uint32_t previous = 0, pending = 0;;) {
        at = take_expected(scan, at, parent, &previous, &pending);
        if (pending != 0) {
            if ((at = parse_value(scan, at, pending, depth + 1)) == NULL) return NULL;
            previous = pending;
            pending = 0;
            continue;
        }
        if (*at != '}' && (at = learn_link(scan, at, parent, previous, &pending)) == NULL)
            return NULL;
        if (pending == 0) return at + 1;
    }
}

static const char *parse_array(tp_json_scan *scan, const char *at, unsigned depth) {
    const runner run = runner_of(scan);
    at = skip_space(scan, at + 1);
    if (*at == ']') return at + 1;
    for (uint32_t position = 0;; position++, at = skip_space(scan, at + 1)) {
        const uint32_t number = tp_json_field_at(scan->fields, position, &scan->flaw);
        if (number == 0) return tp_json_fail(scan, at, scan->flaw);
        const size_t end =
            scan->members < TP_MAX_COLUMNS
                ? take_plain_value(&run, (size_t)(at - run.text), field_at(scan, number), number)
                : 0;
        scan->members += end != 0;
        if ((at = end != 0 ? run.text + end : parse_value(scan, at, number, depth + 1)) == NULL)
            return NULL;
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

static void survey(tp_frame *frame, size_t size) {
    /* All from the end on stops both, as the NUL there does; a look may start just past it. */
    const size_t whole = size / TP_BLOCK_BYTES, words = whole + 3;
    frame->stops.size = 0;
    uint64_t *strings = (uint64_t *)tp_buffer_reserve(&frame->stops, 2 * words * sizeof *strings);
    uint64_t *digits = strings + words;
    frame->stops.size = 2 * words * sizeof *strings;
    tp_bytes all = {0};
    const char *text = frame->text;
    for (size_t i = 0; i <= whole; i++, text += TP_BLOCK_BYTES) {
        uint64_t stops = 0, others = 0;
#pragma GCC unroll 4
        for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES) {
            const tp_bytes bytes = tp_bytes_load(text + at);
            stops |= tp_bytes_mask((tp_bytes)((bytes == '"') | (bytes == '\\') | (bytes < ' ')))
                     << at;
            others |= tp_bytes_at_least(bytes - '0', 10) << at;
            all |= bytes;
        }
        strings[i] = stops;
        digits[i] = others;
    }
    for (size_t i = whole; i < words; i++) {
        const uint64_t past_end = UINT64_MAX << (i == whole ? size % TP_BLOCK_BYTES : 0);
        strings[i] = i == whole ? strings[i] | past_end : past_end;
        digits[i] = i == whole ? digits[i] | past_end : past_end;
    }
    frame->wide = tp_bytes_mask(all) != 0;
}

const tp_json_parser TP_PER_TARGET(tp_json_parse) = {survey, parse_record, skip_value};

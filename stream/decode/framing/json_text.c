/* The text of JSON values that are known to be valid. */
#include "stream/decode/framing/json.h"

static gunichar read_hex(const char *digits) {
    const uint32_t bytes = (uint32_t)tp_load64(digits);
    const uint32_t values = (bytes & 0x0F0F0F0F) + (bytes >> 6 & 0x01010101) * 9;
    const uint32_t pairs = values << 4 | values >> 8;
    return (pairs & 0xFF) << 8 | (pairs >> 16 & 0xFF);
}

/* Reads the \u escape at `*at`, and its other half if it has one. */
static gunichar read_character(const char **at, const char *end) {
    const gunichar code = read_hex(*at + 2);
    *at += 6;
    if (code < 0xD800 || code > 0xDFFF) return code;
    const bool paired = code < 0xDC00 && end - *at >= 6 && (*at)[0] == '\\' && (*at)[1] == 'u';
    const gunichar low = paired ? read_hex(*at + 2) : 0;
    if (low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
    *at += 6;
    return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
}

static char escaped_byte(char letter) {
    switch (letter) {
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return letter;
    }
}

/* GLib's is general, and slow for the three bytes that most such characters take. */
TP_INLINE char *put_character(char *out, gunichar code) {
    if (code < 0x800 || code > 0xFFFF) return out + g_unichar_to_utf8(code, out);
    out[0] = (char)(0xE0 | code >> 12);
    out[1] = (char)(0x80 | (code >> 6 & 0x3F));
    out[2] = (char)(0x80 | (code & 0x3F));
    return out + 3;
}

/* Copies a word at a time, so both sides are padded. */
static char *unescape_into(char *out, tp_text inside) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (const char *at = inside.data, *end = at + inside.size; at < end;) {
        if (*at != '\\') {
            const uint64_t others = tp_load64(at) ^ '\\' * ones;
            const uint64_t backslashes = (others - ones) & ~others & ones << 7;
            const size_t plain = backslashes != 0 ? (size_t)__builtin_ctzll(backslashes) / 8 : 8;
            const size_t size = MIN(plain, (size_t)(end - at));
            memcpy(out, at, 8);
            out += size;
            at += size;
        } else if (at[1] == 'u') {
            out = put_character(out, read_character(&at, end));
        } else {
            *out++ = escaped_byte(at[1]);
            at += 2;
        }
    }
    return out;
}

tp_text tp_json_unescape(tp_text inside, tp_arena *arena) {
    if (memchr(inside.data, '\\', inside.size) == NULL) return inside;
    char *text = tp_arena_take(arena, inside.size);
    return (tp_text){text, (size_t)(unescape_into(text, inside) - text)};
}

tp_text tp_json_join_lines(tp_text value, tp_arena *arena) {
    if (memchr(value.data, '\n', value.size) == NULL) return value;
    char *text = tp_arena_take(arena, value.size);
    size_t size = 0;
    uint32_t lines = 0;
    for (const char *at = value.data; at < value.data + value.size;) {
        if (*at == '\n' || *at == '\r')
            at = tp_json_skip_space(at, &lines);
        else
            text[size++] = *at++;
    }
    return (tp_text){text, size};
}

bool tp_json_list(tp_text text, tp_kernel kernel, tp_arena *arena, tp_text *list) {
    const tp_json_parser *parser = TP_KERNEL_PICK(kernel, tp_json_parse);
    tp_json_scan scan;
    scan.gap.begin = NULL; /* That is all that a scalar looks at. */
    const char *const copy = tp_arena_copy(arena, text).data;
    if (*copy != '[') return false;
    char *start = tp_arena_take(arena, text.size), *out = start;
    uint32_t lines = 0;
    const char *at = tp_json_skip_space(copy + 1, &lines);
    for (bool more = *at != ']'; more; at = more ? tp_json_skip_space(at + 1, &lines) : at) {
        const char *end = *at != '[' && *at != '{' ? parser->skip(&scan, at, 0) : NULL;
        if (end == NULL) return false;
        if (*at == '"')
            out = unescape_into(out, (tp_text){at + 1, (size_t)(end - at) - 2});
        else if (*at != 'n')
            out = mempcpy(out, at, (size_t)(end - at));
        *out++ = '\0';
        at = tp_json_skip_space(end, &lines);
        more = *at == ',';
    }
    if (*at != ']' || at + 1 != copy + text.size) return false;
    *list = (tp_text){start, (size_t)(out - start)};
    return true;
}

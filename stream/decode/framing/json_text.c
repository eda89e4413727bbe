/* The text of JSON values that are known to be valid. */
#include "stream/decode/framing/json.h"

static gunichar read_hex(const char *digits) {
    gunichar code = 0;
    for (int i = 0; i < 4; i++)
        code = code * 16 + (gunichar)(digits[i] & 15) + (digits[i] > '9' ? 9 : 0);
    return code;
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

static char *unescape_into(char *out, tp_text inside) {
    for (const char *at = inside.data, *end = at + inside.size; at < end;) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (at[1] == 'u') {
            out += g_unichar_to_utf8(read_character(&at, end), out);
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
    tp_json_scan scan = {0};
    const char *at = tp_arena_copy(arena, text).data;
    if (*at != '[' || parser->skip(&scan, at, 0) != at + text.size) return false;

    char *start = tp_arena_take(arena, text.size), *out = start;
    while (*at != ']' && *(at = tp_json_skip_space(at + 1, &scan.lines)) != ']') {
        if (*at == '[' || *at == '{') return false;
        const char *end = parser->skip(&scan, at, 0);
        if (*at == '"')
            out = unescape_into(out, (tp_text){at + 1, (size_t)(end - at) - 2});
        else if (*at != 'n')
            out = mempcpy(out, at, (size_t)(end - at));
        *out++ = '\0';
        at = tp_json_skip_space(end, &scan.lines);
    }
    *list = (tp_text){start, (size_t)(out - start)};
    return true;
}

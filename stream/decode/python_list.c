#include "stream/decode/python_list.h"

/* `rest` follows a backslash. */
static char *put_escape(char *out, tp_text *rest) {
    const char letter = *rest->data;
    const size_t digits = letter == 'x' ? 2 : letter == 'U' ? 8 : 0;
    gunichar code = 0;
    size_t size = 1;
    for (; size <= digits && size < rest->size && g_ascii_isxdigit(rest->data[size]); size++)
        code = code << 4 | (gunichar)g_ascii_xdigit_value(rest->data[size]);
    const bool is_code = digits > 0 && size > digits && g_unichar_validate(code);
    if (!is_code) size = 1;
    *rest = (tp_text){rest->data + size, rest->size - size};
    if (is_code && code > 0xFF) return out + g_unichar_to_utf8(code, out);
    if (is_code) return out + g_snprintf(out, sizeof "\\u0000", "\\u%04x", code);
    if (letter != '\'') *out++ = '\\';
    *out++ = letter;
    return out;
}

/* `rest` follows the opening quote. */
static char *put_string(char *out, tp_text *rest, char quote) {
    *out++ = '"';
    for (char byte; tp_text_take(rest, &byte, 1);) {
        if (byte == quote) {
            *out++ = '"';
            break;
        }
        if (byte == '\\' && rest->size > 0) {
            out = put_escape(out, rest);
            continue;
        }
        if (byte == '"') *out++ = '\\';
        *out++ = byte;
    }
    return out;
}

/* Puts the word that `rest` starts with, or else one byte. */
static char *put_other(char *out, tp_text *rest) {
    static const char *const words[][2] = {{"None", "null"},
                                           {"nan", "null"},
                                           {"<NA>", "null"},
                                           {"True", "\"True\""},
                                           {"False", "\"False\""}};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        const size_t size = strlen(words[i][0]);
        if (size > rest->size || memcmp(rest->data, words[i][0], size) != 0) continue;
        *rest = (tp_text){rest->data + size, rest->size - size};
        return stpcpy(out, words[i][1]);
    }
    return out + tp_text_take(rest, out, 1);
}

tp_text tp_python_list_as_json(tp_text text, tp_arena *arena) {
    /* Nothing grows by more than its own size, with a comma before it. */
    char *const start = tp_arena_take(arena, 2 * text.size + 1), *out = start;
    bool after_value = false, after_space = false;
    for (tp_text rest = text; rest.size > 0;) {
        const char first = *rest.data;
        const bool is_space = g_ascii_isspace(first), is_sign = memchr("[],", first, 3) != NULL;
        if (after_value && after_space && !is_space && !is_sign) *out++ = ',';
        if (first == '\'' || first == '"') {
            rest = (tp_text){rest.data + 1, rest.size - 1};
            out = put_string(out, &rest, first);
        } else {
            out = put_other(out, &rest);
        }
        after_space = is_space;
        if (!is_space) after_value = !is_sign;
    }
    return (tp_text){start, (size_t)(out - start)};
}

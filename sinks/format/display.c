#include "sinks/format/display.h"

static bool steers_display(gunichar character) {
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

void tp_display_append(tp_buffer *out, tp_text text, const char *kept) {
    const char *end = text.data + text.size, *copied = text.data;
    for (const char *at = text.data; at < end;) {
        if ((*at >= ' ' && *at <= '~') || (*at != '\0' && strchr(kept, *at) != NULL)) {
            at++;
            continue;
        }
        const gunichar character = g_utf8_get_char_validated(at, end - at);
        const bool valid = g_unichar_validate(character);
        const char *next = valid ? g_utf8_next_char(at) : at + 1;
        if (!valid || steers_display(character)) {
            tp_buffer_append(out, copied, (size_t)(at - copied));
            out->size += (size_t)g_snprintf(tp_buffer_reserve(out, 7), 7, "\\u%04x",
                                            valid ? character : (uint8_t)*at);
            copied = next;
        }
        at = next;
    }
    tp_buffer_append(out, copied, (size_t)(end - copied));
}

static size_t places_of(const char *at) {
    if ((uint8_t)*at < 0x80) return 1;
    const gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

tp_text tp_display_fit(tp_text text, size_t *width) {
    const char *at = text.data;
    size_t taken = 0;
    for (; at < text.data + text.size; at = g_utf8_next_char(at)) {
        const size_t places = places_of(at);
        if (taken + places > *width) break;
        taken += places;
    }
    *width = taken;
    return (tp_text){text.data, (size_t)(at - text.data)};
}

size_t tp_display_width(tp_text text) {
    size_t width = SIZE_MAX;
    tp_display_fit(text, &width);
    return width;
}

#include "stream/core/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* Writes the formatted text, then `joint` and `tail`. */
G_GNUC_PRINTF(2, 0)
static bool compose(tp_error *err, const char *format, va_list args, const char *joint,
                    const char *tail) {
    char message[sizeof err->message];
    g_vsnprintf(message, sizeof message, format, args);
    g_strlcat(message, joint, sizeof message);
    g_strlcat(message, tail, sizeof message);
    g_strlcpy(err->message, message, sizeof err->message);
    return false;
}

#define COMPOSE(joint, tail)                                                                       \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    compose(err, format, args, joint, tail);                                                       \
    va_end(args)

bool tp_fail(tp_error *err, const char *format, ...) {
    err->fault = TP_FAILED;
    COMPOSE("", "");
    return false;
}

bool tp_fail_errno(tp_error *err, const char *format, ...) {
    err->fault = TP_FAILED;
    COMPOSE(": ", g_strerror(errno));
    return false;
}

bool tp_refuse(tp_error *err, const char *format, ...) {
    err->fault = TP_WRONG_CALL;
    COMPOSE("", "");
    return false;
}

bool tp_error_prefix(tp_error *err, const char *format, ...) {
    COMPOSE("", err->message);
    return false;
}

bool tp_error_place(tp_error *err, const char *input, int32_t partition, int64_t place) {
    if (partition < 0) return tp_error_prefix(err, "%s:%" PRId64 ": ", input, place);
    return tp_error_prefix(err, "%s partition %d offset %" PRId64 ": ", input, partition, place);
}

tp_quoted tp_quote(tp_text text) {
    tp_quoted quoted = {"'"};
    size_t size = 1, at = 0;
    while (at < text.size && size < sizeof quoted.text - 16) {
        const gunichar code = g_utf8_get_char_validated(text.data + at, (gssize)(text.size - at));
        if (!g_unichar_validate(code) || g_unichar_iscntrl(code)) {
            size += (size_t)snprintf(quoted.text + size, 5, "\\x%02X", (uint8_t)text.data[at++]);
            continue;
        }
        const size_t length = (size_t)g_unichar_to_utf8(code, quoted.text + size);
        size += length;
        at += length;
    }
    g_strlcpy(quoted.text + size, at < text.size ? "...'" : "'", sizeof quoted.text - size);
    return quoted;
}

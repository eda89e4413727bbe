/* Checks UTF-8 a vector at a time, by looking at each byte beside the three before it. */
#include "stream/core/block.h"
#include "stream/decode/framing/frame.h"

TP_INLINE uint64_t wrong_bytes(const char *text) {
    const tp_bytes byte = tp_bytes_load(text), back1 = tp_bytes_load(text - 1);
    const tp_bytes back2 = tp_bytes_load(text - 2), back3 = tp_bytes_load(text - 3);
    const uint64_t must_continue = tp_bytes_at_least(back1, 0xC0) | tp_bytes_at_least(back2, 0xE0) |
                                   tp_bytes_at_least(back3, 0xF0);
    const uint64_t continues = tp_bytes_match(byte & 0xC0, (char)0x80);
    const uint64_t never = tp_bytes_match(byte & 0xFE, (char)0xC0) | tp_bytes_at_least(byte, 0xF5);
    const uint64_t from_a0 = tp_bytes_at_least(byte, 0xA0), from_90 = tp_bytes_at_least(byte, 0x90);
    const uint64_t overlong = (tp_bytes_match(back1, (char)0xE0) & ~from_a0) |
                              (tp_bytes_match(back1, (char)0xF0) & ~from_90);
    const uint64_t no_character = (tp_bytes_match(back1, (char)0xED) & from_a0) |
                                  (tp_bytes_match(back1, (char)0xF4) & from_90);
    return (must_continue ^ continues) | never | overlong | no_character;
}

/* The same for a vector that reaches past either end of the text, where zeros stand in. */
static uint64_t wrong_edge_bytes(tp_text text, size_t at) {
    char copy[3 + TP_VECTOR_BYTES] = {0};
    const size_t before = MIN(at, 3);
    memcpy(copy + 3 - before, text.data + at - before,
           before + MIN(text.size - at, TP_VECTOR_BYTES));
    return wrong_bytes(copy + 3);
}

bool TP_PER_TARGET(tp_is_utf8)(tp_text text) {
    uint64_t wrong = wrong_edge_bytes(text, 0);
    size_t at = TP_VECTOR_BYTES;
    for (; at + TP_VECTOR_BYTES <= text.size; at += TP_VECTOR_BYTES) {
        const char *bytes = text.data + at;
        if (tp_bytes_mask(tp_bytes_load(bytes) | tp_bytes_load(bytes - 3)) != 0)
            wrong |= wrong_bytes(bytes);
    }
    if (at <= text.size) wrong |= wrong_edge_bytes(text, at);
    return wrong == 0;
}

/* Checks UTF-8 a vector at a time, by looking at each byte beside the three before it. */
#include "stream/core/lanes.h"
#include "stream/decode/framing/frame.h"

/* First bytes that some second bytes must not follow. The tables go by bytes less 0x80. */
enum { C0_C1 = 1, E0 = 2, ED = 4, F0 = 8, F4 = 16, F5_UP = 32, NEVER = C0_C1 | F5_UP };
static const uint8_t first_by_high[16] = {[4] = C0_C1, [6] = E0 | ED, [7] = F0 | F4 | F5_UP};
static const uint8_t first_by_low[16] = {C0_C1 | E0 | F0, C0_C1, [4] = F4, [5 ... 12] = F5_UP,
                                         F5_UP | ED,      F5_UP, F5_UP};
static const uint8_t second_by_high[16] = {NEVER | E0 | F0, NEVER | E0 | F4, NEVER | ED | F4,
                                           NEVER | ED | F4};
static const uint8_t second_by_low[16] = {[0 ... 15] = UINT8_MAX};

/* Not 0 if some byte is wrong. Shifts bring each byte's leading ones to its top bit. */
TP_INLINE tp_words wrong_bytes(const char *text) {
    const tp_words byte = tp_words_load(text), back1 = tp_words_load(text - 1);
    const tp_words back2 = tp_words_load(text - 2), back3 = tp_words_load(text - 3);
    const tp_words two3 = back3 & back3 << 1;
    const tp_words must_continue =
        (back1 & back1 << 1) | (back2 & back2 << 1 & back2 << 2) | (two3 & two3 << 2);
    const tp_bytes misplaced = (tp_bytes)(must_continue ^ (byte & ~(byte << 1))) & 0x80;
    return (tp_words)(misplaced |
                      (tp_bytes_kinds((tp_bytes)back1 ^ 0x80, first_by_high, first_by_low) &
                       tp_bytes_kinds((tp_bytes)byte ^ 0x80, second_by_high, second_by_low)));
}

/* The same for a vector that reaches past either end of the text, where zeros stand in. */
static tp_words wrong_edge_bytes(tp_text text, size_t at) {
    char copy[3 + TP_VECTOR_BYTES] = {0};
    const size_t before = MIN(at, 3);
    memcpy(copy + 3 - before, text.data + at - before,
           before + MIN(text.size - at, TP_VECTOR_BYTES));
    return wrong_bytes(copy + 3);
}

bool TP_PER_TARGET(tp_is_utf8)(tp_text text) {
    /* Passing over single vectors of ASCII would be a branch that is hard to predict. */
    enum { STEP = 4 * TP_BLOCK_BYTES };
    tp_words wrong = wrong_edge_bytes(text, 0);
    size_t at = TP_VECTOR_BYTES;
    for (; at + STEP <= text.size; at += STEP) {
        const char *bytes = text.data + at;
        tp_bytes all = tp_bytes_load(bytes - 3);
        for (int i = 0; i < STEP; i += TP_BLOCK_BYTES) all |= tp_block_union(bytes + i);
        if (tp_bytes_mask(all) == 0) continue;
        for (int i = 0; i < STEP; i += TP_VECTOR_BYTES) wrong |= wrong_bytes(bytes + i);
    }
    for (; at + TP_VECTOR_BYTES <= text.size; at += TP_VECTOR_BYTES)
        wrong |= wrong_bytes(text.data + at);
    if (at <= text.size) wrong |= wrong_edge_bytes(text, at);
    return tp_words_none(wrong);
}

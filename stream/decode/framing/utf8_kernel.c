/* Checks UTF-8 a vector at a time, by looking at each byte beside the three before it, after
 * Keiser and Lemire. */
#include "stream/core/lanes.h"
#include "stream/decode/framing/frame.h"

/* What can be wrong with two bytes in a row. A pair has a fault if three tables all give it: by the
 * halves of the first byte, and by the high half of the second. */
enum {
    CUT_SHORT = 1,
    AFTER_ASCII = 2,
    C0_C1 = 4,
    E0_LOW = 8,
    ED_HIGH = 16,
    F_THEN_8 = 32, /* But for F1 to F4. */
    F4_UP_HIGH = 64,
    TWO_TAILS = 128, /* Right only as the end of a longer character. */
    ANY_FIRST = CUT_SHORT | AFTER_ASCII | TWO_TAILS,
    ANY_TAIL = AFTER_ASCII | C0_C1 | TWO_TAILS,
    F5_UP = ANY_FIRST | F_THEN_8 | F4_UP_HIGH,
};
static const uint8_t first_by_high[16] = {[0 ... 7] = AFTER_ASCII,
                                          [8 ... 11] = TWO_TAILS,
                                          [12] = CUT_SHORT | C0_C1,
                                          [13] = CUT_SHORT,
                                          [14] = CUT_SHORT | E0_LOW | ED_HIGH,
                                          [15] = CUT_SHORT | F_THEN_8 | F4_UP_HIGH};
static const uint8_t first_by_low[16] = {[0] = ANY_FIRST | C0_C1 | E0_LOW | F_THEN_8,
                                         [1] = ANY_FIRST | C0_C1,
                                         [2 ... 3] = ANY_FIRST,
                                         [4] = ANY_FIRST | F4_UP_HIGH,
                                         [5 ... 12] = F5_UP,
                                         [13] = F5_UP | ED_HIGH,
                                         [14 ... 15] = F5_UP};
static const uint8_t second_by_high[16] = {[0 ... 7] = CUT_SHORT,
                                           [8] = ANY_TAIL | E0_LOW | F_THEN_8,
                                           [9] = ANY_TAIL | E0_LOW | F4_UP_HIGH,
                                           [10 ... 11] = ANY_TAIL | ED_HIGH | F4_UP_HIGH,
                                           [12 ... 15] = CUT_SHORT};

/* Not 0 if some byte is wrong. */
TP_INLINE tp_words wrong_bytes(const char *text) {
    const tp_bytes first = tp_bytes_load(text - 1);
    const tp_bytes faults = tp_bytes_look_up(first_by_high, first >> 4) &
                            tp_bytes_look_up(first_by_low, first & 15) &
                            tp_bytes_look_up(second_by_high, tp_bytes_load(text) >> 4);
    const tp_words late_tails =
        tp_words_excess(tp_words_load(text - 2), (tp_words)((tp_bytes){0} + 0xDF)) |
        tp_words_excess(tp_words_load(text - 3), (tp_words)((tp_bytes){0} + 0xEF));
    return (tp_words)(faults ^ ((tp_bytes)((tp_bytes)late_tails != 0) & TWO_TAILS));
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
#pragma GCC unroll 4
        for (int i = 0; i < STEP; i += TP_BLOCK_BYTES) all |= tp_block_union(bytes + i);
        if (tp_bytes_mask(all) == 0) continue;
        for (int i = 0; i < STEP; i += TP_VECTOR_BYTES) wrong |= wrong_bytes(bytes + i);
    }
    for (; at + TP_VECTOR_BYTES <= text.size; at += TP_VECTOR_BYTES)
        wrong |= wrong_bytes(text.data + at);
    if (at <= text.size) wrong |= wrong_edge_bytes(text, at);
    return tp_words_none(wrong);
}

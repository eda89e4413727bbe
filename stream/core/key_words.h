/* The start of a text in two words, as a short key lies in its table: up to 15 bytes, zeros, and in
 * the last byte the size plus one. All longer texts have one more there than any short one. */
#pragma once

#include "stream/core/text.h"

enum { TP_KEY_INLINE_BYTES = 15 };

typedef struct tp_key_words {
    uint64_t words[2];
} tp_key_words;

/* `text` is padded. */
TP_INLINE tp_key_words tp_key_words_of(tp_text text) {
    /* Read from the right place, these mask a short key. */
    static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX};
    const char *mask = (const char *)(ones_then_zeros + 2) - MIN(text.size, TP_KEY_INLINE_BYTES);
    const uint64_t second = tp_load64(text.data + 8) & tp_load64(mask + 8);
    return (tp_key_words){{tp_load64(text.data) & tp_load64(mask),
                           second | (MIN(text.size, TP_KEY_INLINE_BYTES + 1) + 1) << 56}};
}

/* Numbers in the order of their texts. Of short texts, only equal ones have the same. */
TP_INLINE unsigned __int128 tp_key_words_number(const uint64_t *words) {
    return (unsigned __int128)GUINT64_FROM_BE(words[0]) << 64 | GUINT64_FROM_BE(words[1]);
}

/* The last byte of a longer text's number. */
enum { TP_KEY_WORDS_CUT = TP_KEY_INLINE_BYTES + 2 };

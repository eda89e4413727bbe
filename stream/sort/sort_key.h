/* Building keys whose bytes order as their parts do, part by part. */
#pragma once

#include "stream/core/buffer.h"

TP_INLINE void tp_sort_key_add_count(tp_buffer *key, uint64_t count) {
    const uint64_t bytes = GUINT64_TO_BE(count);
    tp_buffer_append(key, &bytes, sizeof bytes);
}

TP_INLINE uint64_t tp_sort_key_count(const char *part) { return GUINT64_FROM_BE(tp_load64(part)); }

TP_INLINE void tp_sort_key_add_signed(tp_buffer *key, int64_t number) {
    tp_sort_key_add_count(key, (uint64_t)number ^ (uint64_t)INT64_MIN);
}

TP_INLINE int64_t tp_sort_key_signed(const char *part) {
    return (int64_t)(tp_sort_key_count(part) ^ (uint64_t)INT64_MIN);
}

/* UTF-8 has no byte 0xFF, so adding one to each leaves 0 free to end the text. */
TP_INLINE void tp_sort_key_add_text(tp_buffer *key, tp_text text) {
    char *end = tp_buffer_reserve(key, text.size + 1);
    for (size_t i = 0; i < text.size; i++) end[i] = (char)((uint8_t)text.data[i] + 1);
    end[text.size] = 0;
    key->size += text.size + 1;
}

/* A growing run of bytes with TP_PADDING readable and writable bytes on both sides of its
 * capacity. Starts zeroed; `data` is NULL until something is reserved. */
#pragma once

#include "stream/core/text.h"

typedef struct tp_buffer {
    char *data;
    size_t size;
    size_t capacity;
} tp_buffer;

/* Asks for huge pages under a large block from the allocator, before it is first written: they take
 * far fewer faults and address misses. Returns `block`. */
void *tp_prefer_huge_pages(void *block);
/* The allocator keeps what growing buffers have left behind, which counts against --memory. */
void tp_return_freed_memory(void);

void tp_buffer_grow(tp_buffer *buffer, size_t extra);
void tp_buffer_free(tp_buffer *buffer);

/* Makes room for `extra` more bytes and returns where they go. Leaves `size` as it is. */
TP_INLINE char *tp_buffer_reserve(tp_buffer *buffer, size_t extra) {
    if (G_UNLIKELY(buffer->capacity - buffer->size <= extra)) tp_buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

TP_INLINE void tp_buffer_append(tp_buffer *buffer, const void *bytes, size_t size) {
    char *end = tp_buffer_reserve(buffer, size);
    if (size > 0) memcpy(end, bytes, size);
    buffer->size += size;
}

TP_INLINE void tp_buffer_append_cell(tp_buffer *buffer, tp_cell cell) {
    tp_cell_copy(tp_buffer_reserve(buffer, cell.size), cell);
    buffer->size += cell.size;
}

/* Brings `size` up to at least this, with zeros. */
TP_INLINE void tp_buffer_extend(tp_buffer *buffer, size_t size) {
    if (G_LIKELY(size <= buffer->size)) return;
    memset(tp_buffer_reserve(buffer, size - buffer->size), 0, size - buffer->size);
    buffer->size = size;
}

TP_INLINE void tp_buffer_swap(tp_buffer *a, tp_buffer *b) {
    const tp_buffer held = *a;
    *a = *b;
    *b = held;
}

TP_INLINE tp_text tp_buffer_text(const tp_buffer *buffer) {
    return (tp_text){buffer->data, buffer->size};
}

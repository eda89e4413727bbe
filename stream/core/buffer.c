#include "stream/core/buffer.h"

void tp_buffer_grow(tp_buffer *buffer, size_t extra) {
    const size_t capacity = MAX(buffer->size + extra + 1, 2 * buffer->capacity);
    char *block = buffer->data != NULL ? buffer->data - TP_PADDING : NULL;
    block = g_realloc(block, TP_PADDING + capacity + TP_PADDING);
    memset(block, 0, TP_PADDING);
    buffer->data = block + TP_PADDING;
    buffer->capacity = capacity;
}

void tp_buffer_free(tp_buffer *buffer) {
    if (buffer->data != NULL) g_free(buffer->data - TP_PADDING);
    *buffer = (tp_buffer){0};
}

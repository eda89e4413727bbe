#include "stream/core/buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 4 << 20 };

/* Takes in the allocator's header too, as a mapping that is split could not grow in place. */
void *tp_prefer_huge_pages(void *block) {
    const size_t size = malloc_usable_size(block);
    if (size < LARGE_BYTES) return block;
    const size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
    return block;
}

void tp_buffer_grow(tp_buffer *buffer, size_t extra) {
    const size_t capacity = MAX(buffer->size + extra + 1, 2 * buffer->capacity);
    char *block = buffer->data != NULL ? buffer->data - TP_PADDING : NULL;
    block = tp_prefer_huge_pages(g_realloc(block, TP_PADDING + capacity + TP_PADDING));
    memset(block, 0, TP_PADDING);
    buffer->data = block + TP_PADDING;
    buffer->capacity = capacity;
}

void tp_buffer_free(tp_buffer *buffer) {
    if (buffer->data != NULL) g_free(buffer->data - TP_PADDING);
    *buffer = (tp_buffer){0};
}

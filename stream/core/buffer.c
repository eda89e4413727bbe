#include "stream/core/buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 4 << 20, LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20, HEADER_BYTES = 64 };

/* Takes in the allocator's header too, as a mapping that is split could not grow in place. */
void *tp_prefer_huge_pages(void *block) {
    const size_t size = malloc_usable_size(block);
    if (size < LARGE_BYTES) return block;
    const size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
    return block;
}

void tp_return_freed_memory(void) { malloc_trim(0); }

/* The data starts a cache line. The byte before its padding says how far it was moved for that. */
static char *block_of(const tp_buffer *buffer) {
    return buffer->data != NULL ? buffer->data - TP_PADDING - buffer->data[-TP_PADDING - 1] : NULL;
}

/* The system aligns a mapping of whole huge pages. Any other has them broken up when it moves. */
static size_t in_whole_pages(size_t size) {
    if (size < LARGE_BYTES) return size;
    return ((size + HEADER_BYTES - 1) | (HUGE_PAGE_BYTES - 1)) + 1 - HEADER_BYTES;
}

void tp_buffer_grow(tp_buffer *buffer, size_t extra) {
    const size_t capacity = MAX(buffer->size + extra + 1, 2 * buffer->capacity);
    char *block = block_of(buffer);
    const size_t old_start = (size_t)(buffer->data - block);
    block = tp_prefer_huge_pages(
        g_realloc(block, in_whole_pages(LINE_BYTES + TP_PADDING + capacity + TP_PADDING)));
    const size_t shift = LINE_BYTES - (uintptr_t)block % LINE_BYTES;
    char *data = block + shift + TP_PADDING;
    if (data != block + old_start) memmove(data, block + old_start, buffer->capacity);
    memset(data - TP_PADDING, 0, TP_PADDING);
    data[-TP_PADDING - 1] = (char)shift;
    buffer->data = data;
    buffer->capacity = capacity;
}

void tp_buffer_free(tp_buffer *buffer) {
    g_free(block_of(buffer));
    *buffer = (tp_buffer){0};
}

#include "cli/run/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, HASTENED_BYTES = 32 * MIB };

/* Left to itself, glibc moves ever larger blocks into heaps that it cannot shrink, and a run then
 * holds far more than --memory. */
void tp_heap_bound(void) {
    mallopt(M_MMAP_THRESHOLD, 2 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
}

void tp_heap_hasten(size_t memory_bytes) {
    /* An arena of a thread's own keeps its free top, which adds up past a small --memory. */
    mallopt(M_ARENA_MAX, 1);
    /* This part of the heap is never given back. */
    if (memory_bytes < 8 * (size_t)HASTENED_BYTES) return;
    mallopt(M_TRIM_THRESHOLD, HASTENED_BYTES + 8 * MIB);
    mallopt(M_TOP_PAD, HASTENED_BYTES);
    char *from = (char *)sbrk(0) + MIB;
    void *volatile extension = malloc(MIB);
    free(extension);
    mallopt(M_TOP_PAD, MIB);
    from -= (uintptr_t)from % (size_t)getpagesize();
    const char *until = sbrk(0);
    if (until > from) madvise(from, (size_t)(until - from), MADV_HUGEPAGE);
}

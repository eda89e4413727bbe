/* A row of bytes that is read and rewritten anywhere: its front in memory, and the rest in a
 * temporary file. Threads: one at a time appends; after that any, each on its own stretch. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/sort/scratch.h"

typedef struct tp_stash {
    size_t memory_bytes;
    uint64_t size;
    tp_buffer front;
    tp_scratch rest;
} tp_stash;

#define TP_EMPTY_STASH(bytes) ((tp_stash){.memory_bytes = (bytes), .rest = TP_EMPTY_SCRATCH})

void tp_stash_free(tp_stash *stash);

/* Adds bytes that are yet to be written. */
TP_NODISCARD bool tp_stash_extend(tp_stash *stash, uint64_t size, tp_error *err);
TP_NODISCARD bool tp_stash_append(tp_stash *stash, tp_text bytes, tp_error *err);
/* Appends too, but may keep the buffer and leave an empty one. */
TP_NODISCARD bool tp_stash_take(tp_stash *stash, tp_buffer *bytes, tp_error *err);
TP_NODISCARD bool tp_stash_write(const tp_stash *stash, uint64_t offset, const void *bytes,
                                 size_t size, tp_error *err);
TP_NODISCARD bool tp_stash_read(const tp_stash *stash, uint64_t offset, void *bytes, size_t size,
                                tp_error *err);

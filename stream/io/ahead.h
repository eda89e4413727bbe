/* Unpacks the start of the compressed files to come, on the pool, while an earlier one is read.
 * What goes wrong there is forgotten: the file is then read in its turn, and fails in its place.
 * Threads: the engine's. */
#pragma once

#include "stream/io/content.h"

typedef struct tp_ahead tp_ahead;

/* Borrows `setup`. */
tp_ahead *tp_ahead_create(const tp_files_setup *setup);
void tp_ahead_destroy(tp_ahead *ahead);

/* Announces a regular file that will be read after those announced so far. Borrows `path`. */
void tp_ahead_expect(tp_ahead *ahead, const char *path, uint64_t size);

/* A file that is open, and has been moved to its first text. */
typedef struct tp_begun_file {
    int fd;
    tp_content *content;
    const char *member;
} tp_begun_file;

/* Call for every file in its turn, with the very pointer that announced it, if any did. If the file
 * was begun, it is the caller's from here on. */
bool tp_ahead_take(tp_ahead *ahead, const char *path, tp_begun_file *file);
/* Fills the empty `text` with the next chunk of the file in hand, begun or not. */
tp_flow tp_ahead_read(tp_ahead *ahead, tp_content *content, tp_buffer *text, tp_error *err);

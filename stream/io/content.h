/* What a file or pipe holds: one text, or one for each member of a zip archive, unpacked and in
 * UTF-8. Compression is recognised by the first bytes. */
#pragma once

#include "stream/io/bytes/bytes.h"
#include "stream/io/files.h"

typedef struct tp_content tp_content;

typedef enum tp_packing {
    TP_PLAIN,
    TP_GZIP,
    TP_ZSTD_OR_XZ,
    TP_ZIP,
    TP_UNDECIDED, /* Too few bytes to tell. */
} tp_packing;
enum { TP_MAGIC_BYTES = 6 };
tp_packing tp_packing_of(tp_text head);

/* Borrows `fd` and `setup`. */
tp_content *tp_content_create(int fd, const char *path, const tp_files_setup *setup);
void tp_content_destroy(tp_content *content); /* Accepts NULL. */

/* Moves to the next text. `member` is its path in the archive, until the next call, or NULL. */
tp_flow tp_content_next(tp_content *content, const char **member, tp_error *err);
/* Adds to `out` until it holds `size` bytes. */
tp_flow tp_content_read(tp_content *content, tp_buffer *out, size_t size, tp_error *err);

/* After tp_content_next: whether the text is the bytes of a regular file, just as they are. */
bool tp_content_is_verbatim(const tp_content *content);
/* How far the file or pipe has been read. */
uint64_t tp_content_offset(const tp_content *content);

/* Whether this is a regular file with one text in it. */
bool tp_content_is_single(const char *path);

/* Opens a file or pipe without waiting for a writer; "-" is stdin. Returns -1 on failure. */
int tp_open_input(const char *path, tp_error *err);
void tp_close_input(int fd); /* Accepts -1, and leaves stdin open. */

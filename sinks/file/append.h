/* Adding rows to a file that has some. */
#pragma once

#include "sinks/format/format.h"

/* Refuses a file whose first line shows another format, or other columns, than these rows have.
 * `columns` may be NULL. */
TP_NODISCARD bool tp_append_check(const char *path, tp_output_format to, const tp_columns *columns,
                                  bool bare, tp_error *err);

/* Ends the last line of a file of `*size` bytes, if nothing does yet, and counts that in. Writes at
 * the position of `fd`, and sets errno. */
TP_NODISCARD bool tp_append_end_line(int fd, uint64_t *size);

/* Adds the first `size` bytes of `from` on new lines: all or none, even if this process is killed.
 * Hold signals meanwhile. Sets errno. */
TP_NODISCARD bool tp_append_whole(int fd, int from, uint64_t size);

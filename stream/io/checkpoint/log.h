/* The checkpoint's file: a header, then records that are only ever added. Numbers are
 * little-endian.
 *
 *   header   "tickpipe state\n\0" | version | length | hash of the records | hash of the header
 *   record   key size | value size | key | value                     (each number has 64 bits)
 *
 * A commit syncs the records and then rewrites the header, which lies within one disk sector. So
 * whatever follows `length` was torn by a crash, and any fault before it is damage. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/error.h"

enum { TP_LOG_RECORD_BYTES = 16 }; /* Besides the key and the value. */

typedef struct tp_log tp_log;
typedef void tp_log_visit(void *state, tp_text key, tp_text value, uint64_t value_offset);

/* Starts an empty log, in place of any file at `path`. Messages call it `name`, which is borrowed.
 */
tp_log *tp_log_create(const char *path, const char *name, tp_error *err);
/* Visits the committed records in order, and cuts off any others. They count only if it succeeds.
 */
tp_log *tp_log_open(const char *path, const char *name, tp_log_visit *visit, void *state,
                    tp_error *err);
void tp_log_close(tp_log *log); /* Accepts NULL. */

/* The value is the last `value.size` bytes of the log. */
TP_NODISCARD bool tp_log_add(tp_log *log, tp_text key, tp_text value, tp_error *err);
uint64_t tp_log_length(const tp_log *log);
/* Replaces what `out` holds. */
TP_NODISCARD bool tp_log_read(tp_log *log, uint64_t offset, size_t size, tp_buffer *out,
                              tp_error *err);
TP_NODISCARD bool tp_log_commit(tp_log *log, tp_error *err);

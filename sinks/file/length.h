/* What a checkpoint keeps of a live file: how much of it counts. */
#pragma once

#include "stream/core/store.h"

TP_NODISCARD bool tp_length_save(tp_store *store, const char *key, uint64_t size, tp_error *err);
TP_NODISCARD bool tp_length_parse(tp_text value, uint64_t *size, tp_error *err);
/* Cuts a file back to its saved length, and refuses one that is gone or shorter. */
TP_NODISCARD bool tp_length_restore(const char *path, uint64_t size, tp_error *err);

/* Adds lines to a file, and gives its new `size`. Leaves no half line if that fails,
 * and sets errno. */
TP_NODISCARD bool tp_length_extend(int fd, tp_text lines, uint64_t *size);

/* System calls that are seen through to their end. Each sets errno when it fails. */
#pragma once

#include <sys/types.h>

#include "stream/core/text.h"

/* Returns how many bytes there were, or -1. */
ssize_t tp_read_at(int fd, void *bytes, size_t size, uint64_t offset);
TP_NODISCARD bool tp_write_all(int fd, tp_text bytes);
/* Takes a file or a folder. */
TP_NODISCARD bool tp_sync_path(const char *path);
/* Before a file is written up to `end`: writing into space that is set aside takes a third less
 * time. If there is none, no harm is done. `allotted` starts at 0. */
void tp_allot_ahead(int fd, uint64_t end, uint64_t *allotted);

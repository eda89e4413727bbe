/* A temporary file in TMPDIR that has no name, so that nothing is left however the run ends. It is
 * made on first use. Threads: any, each on its own stretch of the file. */
#pragma once

#include <pthread.h>

#include "stream/core/error.h"

typedef struct tp_scratch {
    pthread_mutex_t lock;
    int fd;
    uint64_t size, allotted;
} tp_scratch;

#define TP_EMPTY_SCRATCH ((tp_scratch){PTHREAD_MUTEX_INITIALIZER, .fd = -1})

void tp_scratch_close(tp_scratch *scratch);

/* Sets aside `size` bytes at the end. */
TP_NODISCARD bool tp_scratch_claim(tp_scratch *scratch, uint64_t size, uint64_t *offset,
                                   tp_error *err);
TP_NODISCARD bool tp_scratch_write(const tp_scratch *scratch, uint64_t offset, tp_text bytes,
                                   tp_error *err);
TP_NODISCARD bool tp_scratch_read(const tp_scratch *scratch, uint64_t offset, char *bytes,
                                  size_t size, tp_error *err);
/* Gives back the disk space of a stretch that will not be read again. */
void tp_scratch_release(const tp_scratch *scratch, uint64_t offset, uint64_t size);
/* For bytes read back that make no sense. Returns false. */
bool tp_scratch_fail_damaged(tp_error *err);

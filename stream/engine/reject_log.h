/* Copies of one task's bad rows, kept until it is their turn to be written.
 * Threads: one at a time. */
#pragma once

#include "stream/engine/engine.h"

typedef struct tp_bad_row {
    char *source, *reason;
    int32_t partition; /* -1 for files. */
    int64_t place;
    bool has_place;
    GString *record; /* For a row that was already decoded, its columns in use as JSON. */
} tp_bad_row;

typedef struct tp_reject_log {
    const tp_task *task;
    bool first_only;
    GArray *rows; /* Of tp_bad_row; NULL while there are none. */
} tp_reject_log;

tp_rejecter tp_reject_log_rejecter(tp_reject_log *log);
void tp_reject_log_clear(tp_reject_log *log);
/* NULL past the last. */
const tp_bad_row *tp_reject_log_row(const tp_reject_log *log, size_t index);

/* Fills `err` with the row's place and reason. Returns false. */
bool tp_bad_row_fail(const tp_bad_row *row, tp_error *err);

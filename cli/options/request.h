/* What the user asked for, from the command line or a job file. A single command is a job of one
 * operator. */
#pragma once

#include "stream/core/error.h"
#include "stream/core/settings.h"

typedef struct tp_command tp_command;

/* One operator, what it sees and where its rows go. */
typedef struct tp_task_request {
    const tp_command *command;
    tp_view_settings view;
    tp_operator_settings op;
    tp_output_settings output;
} tp_task_request;

/* Lists end with NULL. */
typedef struct tp_request {
    const tp_command *command;
    char **inputs; /* The words that are not options; never empty. */
    const char *job_file;
    tp_read_settings read;
    tp_kafka_settings kafka;
    tp_replay_settings replay; /* `speed` is 0 if not given. */
    bool follow, plain, drop;
    const char *checkpoint, *rejects, *stats, *metrics;
    uint64_t threads, memory_bytes;
    uint64_t rows, seed; /* Of a sample. */

    tp_task_request *tasks;
    size_t task_count;
    GPtrArray *owned;
} tp_request;

/* Fills `request` with the defaults. Free it whatever happens next. */
void tp_request_init(tp_request *request, const tp_command *command, size_t task_count);
void tp_request_free(tp_request *request);
/* Has `memory`, which g_free releases, live as long as the request. Returns it. */
void *tp_request_keep(tp_request *request, void *memory);
/* Gives a task its command and that command's defaults. */
void tp_request_init_task(tp_request *request, size_t task, const tp_command *command);
/* Says, in a job, which operator the error is about. Returns false. */
bool tp_request_blame(const tp_request *request, size_t task, tp_error *err);

/* A line "name=value" for each setting that saved state depends on. Free with g_free. */
char *tp_request_fingerprint(const tp_request *request);

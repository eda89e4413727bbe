/* A run: one source, decoded once, through any number of operators into their sinks. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/operator.h"
#include "stream/decode/decoder.h"

/* One operator and where its rows go. Task n reads view n of the plan. */
typedef struct tp_task {
    const char *name;
    tp_operator *op;
    tp_sink *sink;
    const tp_calendar *calendar;
    int64_t lateness_ns;
    tp_ledger ledger; /* Kept by the engine. */
} tp_task;

/* How a run stands, for the progress line, the monitor and metrics. Borrowed for the call. */
typedef struct tp_report {
    const tp_task *tasks;
    size_t task_count;
    uint64_t bytes_done, bytes_total;
    const tp_track *tracks;
    uint32_t track_count;
    int64_t event_ns;    /* TP_NO_TIME if unknown. */
    bool zoned;          /* How to print it. */
    const char *held_by; /* The track that holds the event clock back, or NULL. */
    bool finishing;      /* No more input is taken, and the last rows are being written. */
} tp_report;

/* Called on the engine's thread at most ten times a second, and after the last change before the
 * run falls idle. */
typedef struct tp_observer {
    void (*report)(void *state, const tp_report *report);
    void *state;
} tp_observer;

/* A store whose changes the engine makes durable, between chunks, with `commit`. */
typedef struct tp_checkpointer {
    tp_store *store; /* NULL: no checkpoints. */
    bool (*commit)(tp_store *store, tp_error *err);
} tp_checkpointer;

/* All is borrowed. */
typedef struct tp_run {
    tp_context *context;
    tp_pool *pool;
    tp_plan *plan;
    tp_source *source;
    tp_task *tasks;
    size_t task_count;
    /* Takes TP_TO_LINES rows. NULL: the first bad row ends the run. */
    tp_sink *rejects;
    /* The user named no place for rejects: that sink is begun only when there is one. */
    bool rejects_by_default;
    /* They go to stderr: leave out a record that can be found by its place. */
    bool rejects_brief;
    const tp_observer *observers;
    size_t observer_count;
    tp_checkpointer checkpointer;
} tp_run;

/* Runs until the source ends or a stop is requested, then commits the sinks. */
TP_NODISCARD bool tp_engine_run(tp_run *run, tp_error *err);

/* The text of --stats, and the one line for stderr. Free with g_free. */
char *tp_ledger_json(const tp_task *tasks, size_t task_count);
char *tp_ledger_line(const tp_task *task);

/* Operators turn batches into rows. They read no clock, start no thread and open no file.
 * Threads: all calls are made on the engine's thread, but see `parallel`. */
#pragma once

#include "stream/core/calendar.h"
#include "stream/core/output.h"

typedef struct tp_operator_setup {
    const tp_operator_settings *settings;
    const tp_view_settings *view;
    const tp_output_settings *output; /* May be NULL. */
    const tp_calendar *calendar;
    const struct tp_context *context; /* For notices. */
    bool live;
    bool one_input; /* The run has a single input, so delimited rows all have the same columns. */
    unsigned lanes;
    size_t memory_bytes; /* This operator's share of --memory. */
} tp_operator_setup;

/* Where a live run stands. */
typedef struct tp_moment {
    int64_t event_ns; /* The event clock, before --lateness. May go back. TP_NO_TIME if unknown. */
    int64_t wall_ns;  /* Monotonic, as a batch's `arrival_ns`. */
    bool caught_up;   /* No input has a backlog, so wall time moves event time. */
    int64_t complete_from_ns; /* A window that began earlier is never `closed`. Or TP_NO_TIME. */
} tp_moment;

typedef struct tp_operator tp_operator;

/* All but `add`, `finish` and `destroy` may be NULL. */
typedef struct tp_operator_type {
    /* After `load` and before any batch. An operator calls its sink's `begin` here or, if the
     * columns depend on the input, in a later call on the engine's thread. */
    bool (*start)(tp_operator *op, tp_output *out, tp_error *err);
    /* May change the batch. */
    bool (*add)(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out, tp_error *err);
    /* Takes, in input order, what `add` left in its output's `notes` for a chunk. */
    bool (*review)(tp_operator *op, tp_text notes, tp_error *err);
    /* Live: after every chunk, and when the time from `due_ns` has come. */
    bool (*advance)(tp_operator *op, const tp_moment *moment, tp_output *out, tp_error *err);
    /* Live: the wall time at which `advance` next has work if all stays silent, or TP_NEVER. */
    int64_t (*due_ns)(const tp_operator *op);
    /* The input has ended or, if `stopped`, the run was stopped before it did. */
    bool (*finish)(tp_operator *op, bool stopped, tp_output *out, tp_error *err);
    /* Live: `save` puts what has changed since the last one. Wall times do not survive. */
    bool (*save)(tp_operator *op, tp_store *store, tp_error *err);
    bool (*load)(tp_operator *op, tp_store *store, tp_error *err);
    void (*destroy)(tp_operator *op);
} tp_operator_type;

/* The first member of each operator. */
struct tp_operator {
    const tp_operator_type *type;
    tp_needs needs;
    /* While false, `add` gets batches in input order, on lane 0. Once set (in a call on the
     * engine's thread), chunks taken in from then on are added inside jobs, on any lane and in any
     * order; their rows are still written in input order. */
    bool parallel;
};

typedef tp_operator *tp_operator_create(const tp_operator_setup *setup, tp_error *err);

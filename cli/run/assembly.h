/* Putting a run together from a request, a step at a time. A command calls the steps that it
 * needs, in the order below, and tp_assembly_close whatever they return. Whatever is put in `run`
 * between the steps, such as a task's sink, is released with the rest. */
#pragma once

#include "cli/options/table.h"
#include "cli/run/mode.h"
#include "cli/run/progress.h"
#include "stream/engine/metrics.h"

enum { TP_MOST_OBSERVERS = 4 };

typedef struct tp_assembly {
    const tp_request *request;
    tp_mode mode;
    tp_run run;
    tp_operator_setup *setups; /* One for each task. */
    char *rejects_place;       /* NULL: none are kept or, live, they go to stderr. */
    size_t ahead_bytes;        /* Of --memory, for the source. */
    char **file_inputs;
    tp_output_settings rejects_settings, stats_settings;
    tp_sink *stats;
    tp_metrics *metrics;
    tp_observer observers[TP_MOST_OBSERVERS];
    tp_progress progress;
} tp_assembly;

/* Refuses what cannot work, then makes the pool, the calendars, each task's operator and the plan,
 * and serves --metrics. A live run stops in order on signals from here on. */
TP_NODISCARD bool tp_assembly_start(tp_assembly *assembly, const tp_request *request,
                                    tp_context *context, tp_error *err);
/* Another operator like a task's, for the caller to destroy. `setup` is the task's or a changed
 * copy, and outlives the operator. */
tp_operator *tp_assembly_new_operator(const tp_assembly *assembly, size_t task,
                                      const tp_operator_setup *setup, tp_error *err);
/* The time that --offset names, or TP_NO_TIME. */
TP_NODISCARD bool tp_assembly_offset(const tp_assembly *assembly, int64_t *offset_ns,
                                     tp_error *err);
/* tp_plan_skips, for a source's set-up. */
bool tp_assembly_skips(const void *plan, const tp_constant *folder);

TP_NODISCARD bool tp_assembly_open_source(tp_assembly *assembly, tp_error *err);
TP_NODISCARD bool tp_assembly_open_checkpoint(tp_assembly *assembly, tp_error *err);
/* Opens the sinks that are still NULL, of the tasks and the rejects, and that of --stats. */
TP_NODISCARD bool tp_assembly_open_sinks(tp_assembly *assembly, tp_error *err);
/* The same one at a time, for the caller to destroy. `producer` is NULL but under --group. */
struct tp_producer;
tp_sink *tp_assembly_new_sink(const tp_assembly *assembly, size_t task,
                              struct tp_producer *producer, tp_error *err);
tp_sink *tp_assembly_new_rejects(tp_assembly *assembly, struct tp_producer *producer,
                                 tp_error *err);
TP_NODISCARD bool tp_assembly_open_stats(tp_assembly *assembly, tp_error *err);

void tp_assembly_observe(tp_assembly *assembly, tp_observer observer);
/* If stderr is a terminal that results will not be scrolling over. */
void tp_assembly_show_progress(tp_assembly *assembly);

/* Runs the engine, or the replay. */
TP_NODISCARD bool tp_assembly_drive(tp_assembly *assembly, tp_error *err);
/* Runs under --group, which opens its own source and sinks. */
TP_NODISCARD bool tp_assembly_drive_group(tp_assembly *assembly, tp_error *err);
/* After a run that went well: --stats and the ledger's line. */
TP_NODISCARD bool tp_assembly_account(tp_assembly *assembly, tp_error *err);
void tp_assembly_close(tp_assembly *assembly);

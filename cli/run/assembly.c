#include "cli/run/assembly.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/options/job.h"
#include "cli/run/places.h"
#include "operators/operators.h"
#include "replay/replay.h"
#include "stream/core/cores.h"
#include "stream/io/checkpoint.h"

/* librdkafka's own thread keeps a core busy while a topic is read. */
static unsigned wanted_lanes(const tp_request *request) {
    if (request->threads > 0) return (unsigned)request->threads;
    const unsigned cores = tp_count_cores(TP_CPU_QUOTA_PATH);
    return cores > 1 && tp_mode_of(request).reads_topic ? cores - 1 : cores;
}

/* Each lane has buffers and tables of its own. More would pass --memory, or spill in crumbs. */
static unsigned count_lanes(const tp_request *request) {
    enum { BYTES_A_LANE = 12 << 20, ALWAYS_AFFORDED = 4 };
    const size_t afforded = MAX(request->memory_bytes / BYTES_A_LANE, ALWAYS_AFFORDED);
    return (unsigned)MIN(wanted_lanes(request), afforded);
}

/* The part of --memory in which the files to come may be unpacked. */
static size_t count_ahead_bytes(const tp_assembly *assembly) {
    enum { SHARE = 16 };
    const tp_mode mode = assembly->mode;
    const bool of_use = tp_pool_lanes(assembly->run.pool) > 1 && !mode.live && !mode.reads_topic &&
                        !tp_inputs_are_one(assembly->request);
    return of_use ? assembly->request->memory_bytes / SHARE : 0;
}

static tp_calendar *open_calendar(const tp_operator_settings *settings, tp_error *err) {
    size_t size = 0;
    g_autofree char *holidays = NULL;
    if (settings->holidays != NULL) {
        holidays = tp_settings_file_read(settings->holidays, &size, err);
        if (holidays == NULL) return NULL;
    }
    return tp_calendar_create(settings->zone, settings->sessions, (tp_text){holidays, size},
                              settings->holidays, err);
}

tp_operator *tp_assembly_new_operator(const tp_assembly *assembly, size_t task,
                                      const tp_operator_setup *setup, tp_error *err) {
    tp_operator *op = assembly->request->tasks[task].command->create(setup, err);
    if (op == NULL || setup->view->roles[TP_ROLE_ID] == NULL) return op;
    return tp_dedup_wrap(op, setup, err);
}

static bool start_task(tp_assembly *assembly, size_t index, tp_error *err) {
    const tp_request *request = assembly->request;
    const tp_task_request *wanted = &request->tasks[index];
    tp_task *task = &assembly->run.tasks[index];
    *task = (tp_task){.name = wanted->command->name,
                      .calendar = open_calendar(&wanted->op, err),
                      .lateness_ns = wanted->op.lateness_ns};
    if (task->calendar == NULL) return false;
    /* --dedup takes as much memory as the operator behind it. */
    const size_t sharers = wanted->view.roles[TP_ROLE_ID] != NULL ? 2 : 1;
    assembly->setups[index] = (tp_operator_setup){
        .settings = &wanted->op,
        .view = &wanted->view,
        .output = &wanted->output,
        .calendar = task->calendar,
        .context = assembly->run.context,
        .live = assembly->mode.live,
        .one_input = tp_inputs_are_one(request),
        .lanes = tp_pool_lanes(assembly->run.pool),
        .memory_bytes =
            (request->memory_bytes - assembly->ahead_bytes) / request->task_count / sharers,
    };
    task->op = tp_assembly_new_operator(assembly, index, &assembly->setups[index], err);
    return task->op != NULL;
}

static bool make_plan(tp_assembly *assembly, tp_error *err) {
    const tp_request *request = assembly->request;
    g_autofree tp_view *views = g_new(tp_view, request->task_count);
    for (size_t i = 0; i < request->task_count; i++) {
        const tp_task *task = &assembly->run.tasks[i];
        views[i] = (tp_view){
            .settings = &request->tasks[i].view,
            .calendar = task->calendar,
            .needs = assembly->mode.paced ? tp_replay_needs(task->op->needs) : task->op->needs,
            .context = assembly->run.context,
            .tag_separator = request->tasks[i].op.separator,
        };
        views[i].needs.daily |= tp_is_partitioned_by(&request->tasks[i].output, "date");
        views[i].needs.spares_tags = request->command->bit == TP_WATCH && !request->plain &&
                                     task->op->needs.price != TP_UNUSED;
    }
    assembly->run.plan =
        tp_plan_create(&request->read, views, request->task_count, assembly->mode.live_source, err);
    return assembly->run.plan != NULL;
}

static bool serve_metrics(tp_assembly *assembly, tp_error *err) {
    if (assembly->request->metrics == NULL) return true;
    assembly->metrics = tp_metrics_open(assembly->request->metrics, err);
    if (assembly->metrics != NULL)
        tp_assembly_observe(assembly, tp_metrics_observer(assembly->metrics));
    return assembly->metrics != NULL;
}

/* The rows of `replay` come from finite files, so that a bad one stops it. */
static bool keeps_rejects_by_default(const tp_assembly *assembly) {
    return assembly->mode.live && assembly->request->rejects == NULL &&
           assembly->request->command->bit != TP_REPLAY;
}

bool tp_assembly_start(tp_assembly *assembly, const tp_request *request, tp_context *context,
                       tp_error *err) {
    *assembly = (tp_assembly){.request = request, .mode = tp_mode_of(request)};
    tp_run *run = &assembly->run;
    *run = (tp_run){.context = context,
                    .pool = tp_pool_create(count_lanes(request)),
                    .tasks = g_new0(tp_task, request->task_count),
                    .task_count = request->task_count,
                    .rejects_by_default = keeps_rejects_by_default(assembly),
                    .observers = assembly->observers};
    assembly->setups = g_new0(tp_operator_setup, request->task_count);
    assembly->rejects_place =
        run->rejects_by_default ? tp_default_rejects(request) : g_strdup(request->rejects);
    if (!tp_places_check(request, assembly->rejects_place, err) || !tp_mode_check(request, err))
        return false;
    if (assembly->mode.live && !tp_stop_on_signals(context, err)) return false;
    assembly->ahead_bytes = count_ahead_bytes(assembly);
    for (size_t i = 0; i < request->task_count; i++)
        if (!start_task(assembly, i, err)) return tp_request_blame(request, i, err);
    return make_plan(assembly, err) && serve_metrics(assembly, err);
}

bool tp_assembly_open_checkpoint(tp_assembly *assembly, tp_error *err) {
    if (assembly->request->checkpoint == NULL) return true;
    g_autofree char *settings = tp_request_fingerprint(assembly->request);
    tp_store *store = tp_checkpoint_open(assembly->request->checkpoint, settings, err);
    assembly->run.checkpointer = (tp_checkpointer){store, tp_checkpoint_commit};
    return store != NULL;
}

void tp_assembly_observe(tp_assembly *assembly, tp_observer observer) {
    assert(assembly->run.observer_count < TP_MOST_OBSERVERS);
    assembly->observers[assembly->run.observer_count++] = observer;
}

void tp_assembly_show_progress(tp_assembly *assembly) {
    if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0) return;
    /* What goes down a pipe often ends up on the terminal too. */
    const bool stdout_may_show = isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0;
    for (size_t i = 0; i < assembly->request->task_count; i++) {
        const tp_task_request *task = &assembly->request->tasks[i];
        const bool writes_early = assembly->mode.live || task->command->bit == TP_CAT;
        if (writes_early && stdout_may_show && tp_is_stdout(task->output.target)) return;
    }
    tp_assembly_observe(assembly, tp_progress_start(&assembly->progress, assembly->run.context));
}

bool tp_assembly_drive(tp_assembly *assembly, tp_error *err) {
    const tp_request *request = assembly->request;
    if (!assembly->mode.paced) return tp_engine_run(&assembly->run, err);
    return tp_replay_run(&assembly->run, &request->replay, request->memory_bytes, err);
}

static void close_sink(tp_sink *sink) {
    if (sink != NULL) sink->type->destroy(sink);
}

void tp_assembly_close(tp_assembly *assembly) {
    tp_run *run = &assembly->run;
    tp_progress_erase(&assembly->progress);
    tp_metrics_close(assembly->metrics);
    for (tp_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
        if (task->op != NULL) task->op->type->destroy(task->op);
        close_sink(task->sink);
    }
    close_sink(run->rejects);
    close_sink(assembly->stats);
    if (run->source != NULL) run->source->type->destroy(run->source);
    if (run->plan != NULL) tp_plan_destroy(run->plan);
    if (run->checkpointer.store != NULL) tp_checkpoint_close(run->checkpointer.store);
    for (tp_task *task = run->tasks; task < run->tasks + run->task_count; task++)
        if (task->calendar != NULL) tp_calendar_destroy((tp_calendar *)task->calendar);
    tp_pool_destroy(run->pool);
    g_free(run->tasks);
    g_free(assembly->setups);
    g_free(assembly->file_inputs);
    g_free(assembly->rejects_place);
}

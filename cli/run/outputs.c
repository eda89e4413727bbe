/* The assembly's sinks, and the account that it gives at the end. */
#include <unistd.h>

#include "cli/run/assembly.h"
#include "sinks/sinks.h"

static tp_sink_setup sink_setup(const tp_assembly *assembly, const tp_output_settings *settings,
                                struct tp_producer *producer) {
    const tp_request *request = assembly->request;
    return (tp_sink_setup){.settings = settings,
                           .kafka = &request->kafka,
                           .context = assembly->run.context,
                           .live = assembly->mode.live,
                           .checkpointed = request->checkpoint != NULL,
                           .memory_bytes = request->memory_bytes / request->task_count,
                           .producer = producer};
}

tp_sink *tp_assembly_new_sink(const tp_assembly *assembly, size_t task,
                              struct tp_producer *producer, tp_error *err) {
    const tp_sink_setup setup =
        sink_setup(assembly, &assembly->request->tasks[task].output, producer);
    tp_sink *sink = tp_sink_open(&setup, err);
    if (sink == NULL) tp_request_blame(assembly->request, task, err);
    return sink;
}

tp_sink *tp_assembly_new_rejects(tp_assembly *assembly, struct tp_producer *producer,
                                 tp_error *err) {
    const tp_run *run = &assembly->run;
    tp_sink_setup setup = sink_setup(assembly, &assembly->rejects_settings, producer);
    /* A live run adds to earlier rejects, unless its results replace the earlier ones too. */
    const tp_output_settings *results = &assembly->request->tasks[0].output;
    const bool overwrite = results->overwrite && !run->rejects_by_default;
    assembly->rejects_settings = (tp_output_settings){
        .target = assembly->rejects_place,
        .to = TP_TO_LINES,
        .overwrite = overwrite,
        .append = results->append || (setup.live && !overwrite),
    };
    setup.lazy = run->rejects_by_default;
    tp_sink *sink = tp_sink_open(&setup, err);
    if (sink == NULL) tp_error_prefix(err, "--rejects: ");
    return sink;
}

static bool open_rejects(tp_assembly *assembly, tp_error *err) {
    tp_run *run = &assembly->run;
    if (assembly->rejects_place == NULL) {
        run->rejects_brief = run->rejects_by_default;
        if (run->rejects_by_default) run->rejects = tp_stderr_sink_open(run->context);
        return true;
    }
    run->rejects = tp_assembly_new_rejects(assembly, NULL, err);
    return run->rejects != NULL;
}

/* Opened early, so that a place that cannot be written is found before the work is done. */
bool tp_assembly_open_stats(tp_assembly *assembly, tp_error *err) {
    if (assembly->request->stats == NULL) return true;
    assembly->stats_settings =
        (tp_output_settings){.target = assembly->request->stats, .to = TP_TO_LINES};
    const tp_sink_setup setup = {.settings = &assembly->stats_settings,
                                 .context = assembly->run.context};
    assembly->stats = tp_sink_open(&setup, err);
    return assembly->stats != NULL || tp_error_prefix(err, "--stats: ");
}

bool tp_assembly_open_sinks(tp_assembly *assembly, tp_error *err) {
    if (!tp_assembly_open_stats(assembly, err)) return false;
    for (size_t i = 0; i < assembly->run.task_count; i++) {
        tp_task *task = &assembly->run.tasks[i];
        if (task->sink == NULL) task->sink = tp_assembly_new_sink(assembly, i, NULL, err);
        if (task->sink == NULL) return false;
    }
    return assembly->run.rejects != NULL || open_rejects(assembly, err);
}

static bool write_stats(tp_sink *sink, const tp_run *run, tp_error *err) {
    g_autofree char *json = g_strchomp(tp_ledger_json(run->tasks, run->task_count));
    tp_buffer text = {0}, block = {0};
    tp_buffer_append(&text, json, strlen(json));
    const tp_cell cell = {.data = text.data, .size = (uint32_t)text.size};
    const tp_sink_type *type = sink->type;
    bool ok = type->begin(sink, NULL, false, err);
    if (ok) type->format(sink, &(tp_row){.cells = &cell, .count = 1, .day = TP_NO_DAY}, &block);
    ok = ok && type->write(sink, tp_buffer_text(&block), err) &&
         (type->prepare == NULL || type->prepare(sink, err)) &&
         (type->commit == NULL || type->commit(sink, err));
    tp_buffer_free(&text);
    tp_buffer_free(&block);
    return ok;
}

static bool left_rows_out(const tp_ledger *ledger) {
    return ledger->short_filtered > 0 || tp_ledger_rows(ledger) > ledger->used + ledger->filtered;
}

bool tp_assembly_account(tp_assembly *assembly, tp_error *err) {
    const tp_run *run = &assembly->run;
    tp_progress_erase(&assembly->progress);
    for (const tp_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
        if (!isatty(STDERR_FILENO) && !left_rows_out(&task->ledger)) continue;
        g_autofree char *line = tp_ledger_line(task);
        tp_notify(run->context, "%s", line);
    }
    return assembly->stats == NULL || write_stats(assembly->stats, run, err);
}

#include "stream/engine/recovery.h"

typedef enum direction { LOAD, SAVE } direction;

static bool visit_source(tp_run *run, direction way, tp_error *err) {
    const tp_source_type *type = run->source->type;
    bool (*call)(tp_source *, tp_store *, tp_error *) = way == LOAD ? type->load : type->save;
    tp_store_scope scope;
    return call == NULL ||
           call(run->source, tp_store_scoped(&scope, run->checkpointer.store, "source/"), err);
}

static bool visit_sink(tp_sink *sink, direction way, tp_store *store, tp_error *err) {
    if (sink == NULL) return true;
    bool (*call)(tp_sink *, tp_store *, tp_error *) =
        way == LOAD ? sink->type->load : sink->type->save;
    return call == NULL || call(sink, store, err);
}

static bool visit_sinks(tp_run *run, direction way, tp_error *err) {
    tp_store *store = run->checkpointer.store;
    tp_store_scope scope;
    for (size_t i = 0; i < run->task_count; i++)
        if (!visit_sink(run->tasks[i].sink, way, tp_store_scoped(&scope, store, "sink/%zu/", i),
                        err))
            return false;
    return visit_sink(run->rejects, way, tp_store_scoped(&scope, store, "rejects/"), err);
}

static bool commit_outputs(tp_run *run, tp_error *err) {
    return visit_sinks(run, SAVE, err) && run->checkpointer.commit(run->checkpointer.store, err);
}

/* Where the outputs stand is durable before anything is written to them. */
bool tp_recovery_cut_outputs(tp_run *run, tp_error *err) {
    return visit_sinks(run, LOAD, err) && commit_outputs(run, err);
}

bool tp_recovery_start_stage(tp_run *run, tp_stage *stage, tp_error *err) {
    tp_store_scope scope;
    return tp_stage_start(stage, tp_store_scoped(&scope, run->checkpointer.store, "stage/"), err);
}

bool tp_recovery_save_stage(tp_run *run, tp_stage *stage, tp_error *err) {
    tp_store_scope scope;
    return tp_stage_save(stage, tp_store_scoped(&scope, run->checkpointer.store, "stage/"), err) &&
           commit_outputs(run, err);
}

bool tp_recovery_takes_back_final_rows(const tp_run *run) {
    for (size_t task = 0; task < run->task_count; task++)
        if (run->tasks[task].sink->type->load == NULL) return false;
    return true;
}

bool tp_recovery_start(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err) {
    tp_store *store = run->checkpointer.store;
    tp_store_scope scope;
    return visit_source(run, LOAD, err) &&
           tp_intake_load(intake, tp_store_scoped(&scope, store, "intake/"), err) &&
           tp_recovery_cut_outputs(run, err) && tp_recovery_start_stage(run, stage, err);
}

bool tp_recovery_save(tp_run *run, tp_intake *intake, tp_stage *stage, tp_error *err) {
    tp_store *store = run->checkpointer.store;
    tp_store_scope scope;
    return visit_source(run, SAVE, err) &&
           tp_intake_save(intake, tp_store_scoped(&scope, store, "intake/"), err) &&
           tp_recovery_save_stage(run, stage, err);
}

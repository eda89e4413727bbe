#include "tests/simulation/parts.h"

static tp_operator *create_operator(const sim_stream *stream, const sim_source *source,
                                    tp_pool *pool, tp_error *err) {
    static tp_operator_create *const creators[] = {tp_avg_create,   tp_highlow_create,
                                                   tp_bars_create,  tp_tags_create,
                                                   tp_tiers_create, tp_cat_create};
    const sim_job *job = &stream->job;
    const tp_operator_setup setup = {.settings = &job->settings,
                                     .view = &job->view,
                                     .calendar = job->calendar,
                                     .context = &source->context,
                                     .live = source->source.live,
                                     .one_input = stream->track_count == 1,
                                     .lanes = tp_pool_lanes(pool),
                                     .memory_bytes = job->memory_bytes};
    tp_operator *op = creators[job->kind](&setup, err);
    if (op == NULL || job->view.roles[TP_ROLE_ID] == NULL) return op;
    return tp_dedup_wrap(op, &setup, err);
}

/* One life of the process. */
static void run_once(sim_source *source, tp_pool *pool, tp_checkpointer checkpointer,
                     sim_result *result) {
    static const tp_read_settings read_settings = {0};
    const sim_stream *stream = source->world->stream;
    const sim_job *job = &stream->job;
    sim_sink rows, rejects;
    sim_sink_init(&rows, source->world, &result->rows, true);
    sim_sink_init(&rejects, source->world, &result->rejects, false);
    rows.slow = source->source.live && stream->slow_sink;
    tp_task task = {.name = "job",
                    .op = create_operator(stream, source, pool, &result->err),
                    .sink = &rows.sink,
                    .calendar = job->calendar,
                    .lateness_ns = job->settings.lateness_ns};
    result->ok = false;
    if (task.op == NULL) return;
    const tp_view view = {.settings = &job->view,
                          .calendar = job->calendar,
                          .needs = task.op->needs,
                          .tag_separator = job->settings.separator};
    tp_run run = {.context = &source->context,
                  .pool = pool,
                  .plan =
                      tp_plan_create(&read_settings, &view, 1, source->source.live, &result->err),
                  .source = &source->source,
                  .tasks = &task,
                  .task_count = 1,
                  .rejects = source->source.live ? &rejects.sink : NULL,
                  .checkpointer = checkpointer};
    result->ok = run.plan != NULL && tp_engine_run(&run, &result->err);
    result->ledger = task.ledger;
    task.op->type->destroy(task.op);
    if (run.plan != NULL) tp_plan_destroy(run.plan);
}

static sim_output empty_output(void) {
    return (sim_output){g_string_new(NULL), g_array_new(false, false, sizeof(int64_t))};
}

sim_result sim_run_live(const sim_stream *stream, tp_pool *pool, const sim_probe *probe) {
    sim_result result = {.rows = empty_output(), .rejects = empty_output()};
    sim_world world = {stream, g_rand_new_with_seed(stream->seed), .probe = probe};
    sim_store store;
    const tp_checkpointer checkpointer = sim_store_open(&store);
    for (unsigned left = stream->kills;; left--) {
        sim_source source;
        sim_source_init(&source, &world, true);
        if (left > 0 && world.now_ns < stream->end_ns) {
            const double share = g_rand_double(world.random) / left;
            source.break_ns =
                world.now_ns + (int64_t)(share * (double)(stream->end_ns - world.now_ns));
            source.orderly = g_rand_int_range(world.random, 0, 3) == 0;
        }
        run_once(&source, pool, stream->kills > 0 ? checkpointer : (tp_checkpointer){0}, &result);
        if (!source.broken || (!result.ok && strcmp(result.err.message, "killed") != 0)) break;
        sim_store_crash(&store);
        world.feed_resumes_ns = 0;
        world.now_ns += g_rand_int_range(world.random, 0, 3) * stream->step_ns;
    }
    sim_store_close(&store);
    g_rand_free(world.random);
    return result;
}

sim_result sim_run_finite(const sim_stream *stream, tp_pool *pool) {
    sim_result result = {.rows = empty_output(), .rejects = empty_output()};
    sim_world world = {.stream = stream};
    sim_source source;
    sim_source_init(&source, &world, false);
    run_once(&source, pool, (tp_checkpointer){0}, &result);
    return result;
}

static void free_output(sim_output *output) {
    g_string_free(output->text, true);
    g_array_unref(output->written_ns);
}

void sim_result_free(sim_result *result) {
    free_output(&result->rows);
    free_output(&result->rejects);
}

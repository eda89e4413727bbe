#include "stream/engine/engine.h"

#include <poll.h>

#include "stream/engine/recovery.h"
#include "stream/engine/rejects.h"
#include "stream/engine/reporter.h"

typedef struct engine {
    tp_run *run;
    tp_intake *intake;
    tp_stage *stage;
    tp_reporter reporter;
    GArray *tracks;            /* The source's, with what the engine holds of them as backlog. */
    int64_t checkpoint_due_ns; /* TP_NEVER while nothing has changed. */
} engine;

static void note_change(engine *self) {
    if (self->run->checkpointer.store != NULL && self->checkpoint_due_ns == TP_NEVER)
        self->checkpoint_due_ns = tp_now_ns(self->run->context) + TP_CHECKPOINT_EVERY_NS;
}

static bool checkpoint(engine *self, tp_error *err) {
    if (self->checkpoint_due_ns == TP_NEVER) return true;
    self->checkpoint_due_ns = TP_NEVER;
    return tp_recovery_save(self->run, self->intake, self->stage, err);
}

/* The track of the chunk in hand counts as behind: more may have come while that was worked on. So
 * the run is caught up only right after the source was found empty. */
static bool advance(engine *self, const tp_chunk *in_hand, tp_error *err) {
    tp_source *source = self->run->source;
    const uint32_t count = source->track_count;
    g_array_append_vals(g_array_set_size(self->tracks, 0), source->tracks, count);
    tp_track *tracks = (tp_track *)self->tracks->data;
    tp_intake_mark_held(self->intake, tracks, count);
    if (in_hand != NULL && in_hand->track < count) tracks[in_hand->track].backlog = true;
    if (!tp_stage_advance(self->stage, tracks, count, source->skipped_before_ns, err)) return false;
    for (uint32_t i = 0; i < count; i++) source->tracks[i].position_ns = tracks[i].position_ns;
    return tp_stage_flush(self->stage, err);
}

static bool work_on(engine *self, const tp_decoded *decoded, tp_error *err) {
    for (size_t task = 0; task < self->run->task_count; task++) {
        const tp_decoded_view *view = &decoded->views[task];
        for (size_t i = 0; i < view->batch_count; i++)
            if (!tp_stage_add(self->stage, task, view->batches[i], err)) return false;
        tp_stage_hear(self->stage, task, decoded->chunk->track, view->recent_times,
                      view->recent_count);
    }
    if (self->run->source->live && !advance(self, decoded->chunk, err)) return false;
    note_change(self);
    tp_reporter_note(&self->reporter);
    return true;
}

static int output_pipe(const tp_run *run) {
    for (size_t task = 0; task < run->task_count; task++)
        if (run->tasks[task].sink->pipe_fd > 0) return run->tasks[task].sink->pipe_fd;
    return -1;
}

/* On a quiet input, no write would show that `head` has had enough. */
static bool check_reader(int pipe_fd, tp_error *err) {
    if (pipe_fd < 0 || poll(&(struct pollfd){.fd = pipe_fd}, 1, 0) <= 0) return true;
    tp_fail(err, "the output has no reader");
    err->fault = TP_READER_GONE;
    return false;
}

static int64_t next_due_ns(const engine *self) {
    const int64_t dues[] = {tp_stage_due_ns(self->stage), tp_stage_flush_due_ns(self->stage),
                            tp_intake_due_ns(self->intake), tp_reporter_due_ns(&self->reporter)};
    int64_t due_ns = self->checkpoint_due_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(dues); i++) due_ns = MIN(due_ns, dues[i]);
    return due_ns;
}

/* The source is empty: lets time pass until it has more, or until something is due. */
static bool idle(engine *self, tp_error *err) {
    const tp_context *context = self->run->context;
    if (tp_now_ns(context) >= tp_stage_due_ns(self->stage)) note_change(self);
    if (!advance(self, NULL, err)) return false;
    tp_reporter_note(&self->reporter);
    const int pipe_fd = output_pipe(self->run);
    const int fds[] = {self->run->source->wait_fd, context->stop_fd, pipe_fd};
    context->clock.wait(context->clock.state, fds, G_N_ELEMENTS(fds), next_due_ns(self));
    return check_reader(pipe_fd, err);
}

/* Returns TP_YIELD_END, TP_YIELD_ERROR or, after a stop, TP_YIELD_NOTHING. */
static tp_yield pump(engine *self, tp_error *err) {
    tp_context *context = self->run->context;
    for (;;) {
        const bool stopping = atomic_load(&context->stop);
        const bool draining = stopping || tp_now_ns(context) >= self->checkpoint_due_ns;
        tp_decoded *decoded;
        const tp_yield yield = tp_intake_next(self->intake, !draining, &decoded, err);
        bool ok;
        if (yield == TP_YIELD_CHUNK)
            ok = work_on(self, decoded, err);
        else if (yield != TP_YIELD_NOTHING || stopping)
            return yield;
        else
            ok = draining ? checkpoint(self, err) : idle(self, err);
        if (!ok) return TP_YIELD_ERROR;
    }
}

static bool start(engine *self, tp_error *err) {
    if (self->run->checkpointer.store == NULL) return tp_stage_start(self->stage, NULL, err);
    /* Where the source begins, as under --offset end, must be saved even if no row comes. */
    note_change(self);
    if (!tp_recovery_start(self->run, self->intake, self->stage, err)) return false;
    /* The first tick may revise a window, so operators must know by then what --offset skipped. */
    tp_track unread = {.name = "", .backlog = true};
    return tp_stage_advance(self->stage, &unread, 1, self->run->source->skipped_before_ns, err);
}

static bool finish(engine *self, bool stopped, tp_error *err) {
    if (stopped && !self->run->source->live)
        return tp_fail(err, "stopped before the end of the input");
    self->reporter.finishing = true;
    tp_reporter_send(&self->reporter);
    if (!tp_plan_finish(self->run->plan, err)) {
        if (!stopped) return false;
        tp_notify(self->run->context, "%s", err->message);
    }
    if (stopped || tp_recovery_takes_back_final_rows(self->run))
        return checkpoint(self, err) && tp_stage_finish(self->stage, stopped, err);
    note_change(self);
    return tp_stage_finish(self->stage, false, err) && checkpoint(self, err);
}

bool tp_engine_run(tp_run *run, tp_error *err) {
    tp_rejects *rejects = tp_rejects_create(run);
    engine self = {.run = run,
                   .intake = tp_intake_create(run, rejects),
                   .stage = tp_stage_create(run, rejects),
                   .tracks = g_array_new(false, false, sizeof(tp_track)),
                   .checkpoint_due_ns = TP_NEVER};
    self.reporter = (tp_reporter){.run = run, .stage = self.stage};
    const tp_yield yield = start(&self, err) ? pump(&self, err) : TP_YIELD_ERROR;
    const bool ok = yield != TP_YIELD_ERROR && finish(&self, yield != TP_YIELD_END, err) &&
                    tp_run_commit(run, rejects, err);
    if (ok) tp_reporter_send(&self.reporter);
    tp_intake_destroy(self.intake);
    tp_stage_destroy(self.stage);
    tp_rejects_destroy(rejects);
    g_array_unref(self.tracks);
    return ok;
}

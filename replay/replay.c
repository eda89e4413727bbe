#include "replay/replay.h"

#include "replay/bookmark.h"
#include "replay/pace.h"
#include "stream/engine/recovery.h"

/* Ticks that are due within one step go out together. */
#define STEP_NS (500 * TP_MICROSECOND)
/* How often event time moves on in a pause, if any operator follows it. */
#define PAUSE_STEP_NS (10 * TP_MILLISECOND)

enum { STEP_ROWS = 4096, HELD_BYTES = 128 << 10 };

/* Rows that a task is about to get. */
typedef struct hand {
    tp_batch *batch;
    uint32_t origin, rows;
    tp_buffer held; /* The rows, packed. */
} hand;

typedef struct player {
    tp_run *run;
    tp_stage *stage;
    tp_reporter reporter;
    tp_tape *tape;
    hand *hands;
    tp_pace pace;
    tp_tape_row next;
    int64_t due_ns;
    bool follows_clock;
    tp_bookmark mark;
    int64_t checkpoint_due_ns; /* TP_NEVER while nothing has been played since the last. */
} player;

tp_needs tp_replay_needs(tp_needs needs) {
    needs.time = TP_REQUIRED;
    needs.time_unless_dated = false;
    needs.order = true;
    return needs;
}

static bool deal(player *self, uint32_t task, tp_error *err) {
    hand *own = &self->hands[task];
    const uint32_t rows = own->rows;
    const tp_text packed = tp_buffer_text(&own->held);
    if (rows == 0) return true;
    own->rows = own->held.size = 0;
    self->run->tasks[task].ledger.used += rows;
    tp_tape_reopen(self->tape, task, own->origin, own->batch);
    return tp_tape_unpack(self->tape, task, packed, rows, own->batch, err) &&
           tp_stage_add(self->stage, task, own->batch, err);
}

static bool take_up(player *self, const tp_tape_row *row, tp_error *err) {
    hand *own = &self->hands[row->task];
    const bool full = own->rows == TP_BATCH_ROWS || own->held.size >= HELD_BYTES;
    if ((full || own->origin != row->origin) && !deal(self, row->task, err)) return false;
    own->origin = row->origin;
    own->batch->time[own->rows] = row->time_ns;
    own->batch->order[own->rows++] = row->order;
    tp_buffer_append(&own->held, row->packed.data, row->packed.size);
    return true;
}

/* Feeds the ticks that are due, but few enough that a stop is seen soon. */
static bool play_due(player *self, int64_t now_ns, tp_error *err) {
    for (int rows = 0; rows < STEP_ROWS && self->due_ns <= now_ns; rows++) {
        if (!take_up(self, &self->next, err) || !tp_tape_next(self->tape, &self->next, err))
            return false;
        self->mark.played++;
        self->checkpoint_due_ns = MIN(self->checkpoint_due_ns, now_ns + TP_CHECKPOINT_EVERY_NS);
        self->due_ns = self->next.time_ns != TP_NEVER
                           ? tp_pace_next(&self->pace, self->next.time_ns)
                           : TP_NEVER;
    }
    for (uint32_t task = 0; task < self->run->task_count; task++)
        if (!deal(self, task, err)) return false;
    return tp_stage_advance_to(self->stage, tp_pace_event_ns(&self->pace, now_ns), err) &&
           tp_stage_flush(self->stage, err);
}

static bool checkpoint(player *self, tp_error *err) {
    self->checkpoint_due_ns = TP_NEVER;
    return self->run->checkpointer.store == NULL || self->mark.played == TP_NO_BOOKMARK ||
           tp_bookmark_save(&self->mark, self->run, self->stage, err);
}

static void pause_after(player *self, int64_t step_began_ns) {
    const tp_context *context = self->run->context;
    int64_t until_ns = MIN(self->due_ns, tp_reporter_due_ns(&self->reporter));
    const int64_t flush_due_ns = tp_stage_flush_due_ns(self->stage);
    until_ns = MIN(until_ns, MIN(flush_due_ns, self->checkpoint_due_ns));
    if (self->follows_clock) until_ns = MIN(until_ns, step_began_ns + PAUSE_STEP_NS);
    context->clock.wait(context->clock.state, &context->stop_fd, 1,
                        MAX(until_ns, step_began_ns + STEP_NS));
}

/* An input with a header and no rows still gives its columns. */
static bool deal_headings(player *self, tp_error *err) {
    for (uint32_t task = 0; task < self->run->task_count; task++) {
        tp_batch *batch = self->hands[task].batch;
        if (self->run->tasks[task].op->needs.cells && tp_tape_reopen(self->tape, task, 0, batch) &&
            !tp_stage_add(self->stage, task, batch, err))
            return false;
    }
    return true;
}

static bool play(player *self, const tp_replay_settings *settings, tp_error *err) {
    tp_context *context = self->run->context;
    if (atomic_load(&context->stop)) return true;
    if (!deal_headings(self, err) || !tp_bookmark_seek(&self->mark, self->tape, err) ||
        !tp_tape_next(self->tape, &self->next, err))
        return false;
    self->due_ns = tp_now_ns(context);
    self->pace = tp_pace_start(settings, self->next.time_ns, self->due_ns);
    while (self->next.time_ns != TP_NEVER && !atomic_load(&context->stop)) {
        const int64_t now_ns = tp_now_ns(context);
        if (!play_due(self, now_ns, err)) return false;
        if (now_ns >= self->checkpoint_due_ns && !checkpoint(self, err)) return false;
        tp_reporter_note(&self->reporter);
        if (self->due_ns > now_ns && self->due_ns != TP_NEVER) pause_after(self, now_ns);
    }
    return true;
}

/* A restart meets the bad rows again, but they were kept before the first checkpoint. */
static bool start(player *self, tp_rejects *rejects, tp_error *err) {
    tp_run *run = self->run;
    if (run->checkpointer.store == NULL)
        return tp_tape_record(self->tape, rejects, &self->reporter, err) &&
               tp_stage_start(self->stage, NULL, err);
    if (!tp_bookmark_load(&self->mark, run, err)) return false;
    tp_rejects_mute(rejects, self->mark.played != TP_NO_BOOKMARK);
    const bool recorded = tp_tape_record(self->tape, rejects, &self->reporter, err);
    tp_rejects_mute(rejects, false);
    return recorded && tp_recovery_start_stage(run, self->stage, err);
}

static bool finish(player *self, tp_error *err) {
    const bool stopped = self->next.time_ns != TP_NEVER;
    if (stopped || tp_recovery_takes_back_final_rows(self->run))
        return checkpoint(self, err) && tp_stage_finish(self->stage, stopped, err);
    return tp_stage_finish(self->stage, false, err) && checkpoint(self, err);
}

bool tp_replay_run(tp_run *run, const tp_replay_settings *settings, size_t memory_bytes,
                   tp_error *err) {
    tp_rejects *rejects = tp_rejects_create(run);
    player self = {.run = run,
                   .stage = tp_stage_create(run, rejects),
                   .tape = tp_tape_create(run, memory_bytes / 2), /* The rest is the operators'. */
                   .hands = g_new0(hand, run->task_count),
                   .mark = {TP_NO_BOOKMARK, 0},
                   .checkpoint_due_ns = TP_NEVER};
    self.reporter = (tp_reporter){.run = run, .stage = self.stage};
    for (size_t task = 0; task < run->task_count; task++) {
        self.hands[task].batch = tp_batch_create();
        self.follows_clock |= run->tasks[task].op->type->advance != NULL;
    }
    const bool ok = start(&self, rejects, err) && play(&self, settings, err) &&
                    finish(&self, err) && tp_run_commit(run, rejects, err);
    if (ok) tp_reporter_send(&self.reporter);
    for (size_t task = 0; task < run->task_count; task++) {
        tp_batch_destroy(self.hands[task].batch);
        tp_buffer_free(&self.hands[task].held);
    }
    g_free(self.hands);
    tp_tape_destroy(self.tape);
    tp_stage_destroy(self.stage);
    tp_rejects_destroy(rejects);
    return ok;
}

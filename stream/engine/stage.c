#include "stream/engine/stage.h"

#include "stream/engine/event_clock.h"
#include "stream/engine/rejects.h"
#include "stream/engine/saved.h"

/* A call that takes longer was held up, as a rule by a sink. */
#define STALL_NS (20 * TP_MILLISECOND)
#define FLUSH_AGAIN_NS (250 * TP_MILLISECOND)

typedef struct seat {
    tp_task *task;
    tp_event_clock *clock;
    tp_buffer block;
    tp_reject_log log;
    tp_output out;
} seat;

struct tp_stage {
    const tp_context *context;
    tp_rejects *rejects;
    /* Operators and clocks get a wall time that stands still during stalls: nobody was listening
     * then, so the inputs were not silent. */
    int64_t stalled_ns;
    int64_t clock_due_ns;
    int64_t event_ns;
    bool zoned;
    GString *held_by;
    const tp_task *tasks;
    size_t seat_count;
    seat seats[];
};

static int64_t wall_ns(const tp_stage *stage) {
    return tp_now_ns(stage->context) - stage->stalled_ns;
}

static void discount_stall(tp_stage *stage, int64_t began_ns) {
    const int64_t took_ns = wall_ns(stage) - began_ns;
    if (took_ns > STALL_NS) stage->stalled_ns += took_ns;
}

tp_stage *tp_stage_create(tp_run *run, tp_rejects *rejects) {
    tp_stage *stage = g_malloc(sizeof *stage + run->task_count * sizeof(seat));
    *stage = (tp_stage){.context = run->context,
                        .rejects = rejects,
                        .clock_due_ns = TP_NEVER,
                        .event_ns = TP_NO_TIME,
                        .held_by = g_string_new(NULL),
                        .tasks = run->tasks,
                        .seat_count = run->task_count};
    for (size_t i = 0; i < run->task_count; i++) {
        tp_task *task = &run->tasks[i];
        seat *at = &stage->seats[i];
        *at = (seat){.task = task,
                     .clock = tp_event_clock_create(task->lateness_ns, wall_ns(stage)),
                     .log = tp_rejects_log(rejects, task),
                     .out = {.sink = task->sink,
                             .block = &at->block,
                             .ledger = &task->ledger,
                             .rejecter = tp_reject_log_rejecter(&at->log),
                             .pool = run->pool}};
    }
    return stage;
}

void tp_stage_destroy(tp_stage *stage) {
    if (stage == NULL) return;
    for (size_t i = 0; i < stage->seat_count; i++) {
        tp_event_clock_destroy(stage->seats[i].clock);
        tp_buffer_free(&stage->seats[i].block);
        tp_reject_log_clear(&stage->seats[i].log);
    }
    g_string_free(stage->held_by, true);
    g_free(stage);
}

/* Passes on what an operator's call left behind. */
static bool deliver(tp_stage *stage, seat *at, tp_error *err) {
    return tp_rejects_take(stage->rejects, &at->log, 1, err) && tp_output_write(&at->out, err);
}

typedef struct seat_stores {
    tp_store_scope task, op;
} seat_stores;

static void scope_seat(seat_stores *stores, tp_store *store, size_t index) {
    tp_store_scoped(&stores->op, tp_store_scoped(&stores->task, store, "%zu/", index), "op/");
}

static bool load_seat(seat *at, seat_stores *stores, tp_error *err) {
    tp_operator *op = at->task->op;
    tp_ledger *ledger = &at->task->ledger;
    return tp_saved_get(&stores->task.store, "ledger", ledger, sizeof *ledger, err) &&
           (tp_ledger_is_sound(ledger) || tp_fail(err, "the saved ledger is damaged")) &&
           tp_event_clock_load(at->clock, &stores->task.store, err) &&
           (op->type->load == NULL || op->type->load(op, &stores->op.store, err));
}

static bool save_seat(seat *at, seat_stores *stores, tp_error *err) {
    tp_operator *op = at->task->op;
    const tp_ledger *ledger = &at->task->ledger;
    return tp_saved_put(&stores->task.store, "ledger", ledger, sizeof *ledger, err) &&
           tp_event_clock_save(at->clock, &stores->task.store, err) &&
           (op->type->save == NULL || op->type->save(op, &stores->op.store, err));
}

static bool each_seat_in(tp_stage *stage, tp_store *store,
                         bool (*visit)(seat *, seat_stores *, tp_error *), tp_error *err) {
    for (size_t i = 0; i < stage->seat_count; i++) {
        seat_stores stores;
        scope_seat(&stores, store, i);
        if (!visit(&stage->seats[i], &stores, err)) return false;
    }
    return true;
}

bool tp_stage_save(tp_stage *stage, tp_store *store, tp_error *err) {
    return each_seat_in(stage, store, save_seat, err);
}

bool tp_stage_start(tp_stage *stage, tp_store *store, tp_error *err) {
    const int64_t began_ns = wall_ns(stage);
    if (store != NULL && !each_seat_in(stage, store, load_seat, err)) return false;
    if (!tp_rejects_start(stage->rejects, err)) return false;
    for (size_t i = 0; i < stage->seat_count; i++) {
        seat *at = &stage->seats[i];
        tp_operator *op = at->task->op;
        if (op->type->start != NULL && !op->type->start(op, &at->out, err)) return false;
        if (!deliver(stage, at, err)) return false;
    }
    discount_stall(stage, began_ns);
    return true;
}

bool tp_stage_add(tp_stage *stage, size_t task, tp_batch *batch, tp_error *err) {
    seat *at = &stage->seats[task];
    tp_operator *op = at->task->op;
    const int64_t began_ns = batch->arrival_ns = wall_ns(stage);
    if (op->needs.time && batch->count > 0) {
        tp_event_clock_begin(at->clock, batch->time, batch->count);
        stage->zoned = batch->zoned;
    }
    const bool ok = op->type->add(op, 0, batch, &at->out, err) && deliver(stage, at, err);
    discount_stall(stage, began_ns);
    return ok;
}

void tp_stage_hear_first(tp_stage *stage, size_t task, const int64_t *times, size_t count) {
    tp_event_clock_begin(stage->seats[task].clock, times, count);
}

void tp_stage_hear(tp_stage *stage, size_t task, uint32_t track, const int64_t *times,
                   size_t count) {
    tp_event_clock_hear(stage->seats[task].clock, track, times, count, wall_ns(stage));
}

static bool advance_seat(tp_stage *stage, seat *at, const tp_moment *moment, tp_error *err) {
    tp_operator *op = at->task->op;
    return op->type->advance == NULL ||
           (op->type->advance(op, moment, &at->out, err) && deliver(stage, at, err));
}

static void publish(tp_stage *stage, const seat *at, const tp_clock_reading *reading,
                    tp_track *tracks, uint32_t track_count) {
    stage->event_ns = reading->moment.event_ns;
    g_string_assign(stage->held_by, reading->held_by >= 0 ? tracks[reading->held_by].name : "");
    for (uint32_t i = 0; i < track_count; i++)
        tracks[i].position_ns = tp_event_clock_position(at->clock, i);
}

bool tp_stage_advance(tp_stage *stage, tp_track *tracks, uint32_t track_count,
                      int64_t skipped_before_ns, tp_error *err) {
    const int64_t began_ns = wall_ns(stage);
    stage->clock_due_ns = TP_NEVER;
    stage->event_ns = TP_NO_TIME;
    for (size_t i = 0; i < stage->seat_count; i++) {
        seat *at = &stage->seats[i];
        const tp_clock_reading reading =
            tp_event_clock_read(at->clock, tracks, track_count, skipped_before_ns, began_ns);
        stage->clock_due_ns = MIN(stage->clock_due_ns, reading.due_ns);
        /* Tasks may read different time columns. The first that has a time speaks for the run. */
        if (at->task->op->needs.time && stage->event_ns == TP_NO_TIME)
            publish(stage, at, &reading, tracks, track_count);
        if (!advance_seat(stage, at, &reading.moment, err)) return false;
    }
    discount_stall(stage, began_ns);
    return true;
}

bool tp_stage_advance_to(tp_stage *stage, int64_t event_ns, tp_error *err) {
    const tp_moment moment = {
        .event_ns = event_ns, .wall_ns = wall_ns(stage), .complete_from_ns = TP_NO_TIME};
    stage->event_ns = event_ns;
    for (size_t i = 0; i < stage->seat_count; i++)
        if (!advance_seat(stage, &stage->seats[i], &moment, err)) return false;
    return true;
}

int64_t tp_stage_due_ns(const tp_stage *stage) {
    int64_t due_ns = stage->clock_due_ns;
    for (size_t i = 0; i < stage->seat_count; i++) {
        const tp_operator *op = stage->seats[i].task->op;
        if (op->type->due_ns == NULL) continue;
        const int64_t operator_due_ns = op->type->due_ns(op);
        due_ns = MIN(due_ns, operator_due_ns);
    }
    return due_ns > TP_NEVER - stage->stalled_ns ? TP_NEVER : due_ns + stage->stalled_ns;
}

bool tp_stage_flush(tp_stage *stage, tp_error *err) {
    const int64_t began_ns = wall_ns(stage);
    for (size_t i = 0; i < stage->seat_count; i++) {
        tp_sink *sink = stage->seats[i].task->sink;
        if (sink->type->flush != NULL && !sink->type->flush(sink, err)) return false;
    }
    const bool ok = tp_rejects_flush(stage->rejects, err);
    discount_stall(stage, began_ns);
    return ok;
}

int64_t tp_stage_flush_due_ns(const tp_stage *stage) {
    bool in_flight = tp_rejects_are_in_flight(stage->rejects);
    for (size_t i = 0; i < stage->seat_count; i++) in_flight |= stage->tasks[i].sink->in_flight;
    return in_flight ? tp_now_ns(stage->context) + FLUSH_AGAIN_NS : TP_NEVER;
}

bool tp_stage_finish(tp_stage *stage, bool stopped, tp_error *err) {
    for (size_t i = 0; i < stage->seat_count; i++) {
        seat *at = &stage->seats[i];
        tp_operator *op = at->task->op;
        if (!op->type->finish(op, stopped, &at->out, err) || !deliver(stage, at, err)) return false;
    }
    return true;
}

void tp_stage_report(const tp_stage *stage, tp_report *report) {
    report->tasks = stage->tasks;
    report->task_count = stage->seat_count;
    report->event_ns = stage->event_ns;
    report->zoned = stage->zoned;
    report->held_by = stage->held_by->len > 0 ? stage->held_by->str : NULL;
}

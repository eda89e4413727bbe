#include "stream/core/output.h"

enum { DRAIN_BYTES = 128 << 10, PARTS_A_LANE = 3 };

void tp_output_reject(tp_output *out, const tp_batch *batch, uint32_t row, const char *reason) {
    out->ledger->used--;
    out->ledger->rejected++;
    const tp_reject reject = {.input = batch->input,
                              .partition = batch->partition,
                              .place = batch->place[row],
                              .reason = reason,
                              .batch = batch,
                              .row = row};
    out->rejecter.reject(out->rejecter.state, &reject);
}

static bool write_block(tp_sink *sink, tp_buffer *block, tp_error *err) {
    const tp_text text = tp_buffer_text(block);
    block->size = 0;
    return text.size == 0 || sink->type->write(sink, text, err);
}

bool tp_output_write(tp_output *out, tp_error *err) {
    return write_block(out->sink, out->block, err);
}

bool tp_output_drain(tp_output *out, tp_error *err) {
    return out->pool == NULL || out->block->size < DRAIN_BYTES || tp_output_write(out, err);
}

typedef struct part_job {
    tp_job job;
    tp_output_part *make;
    void *state;
    size_t part;
    tp_sink *sink;
    tp_buffer block;
    tp_ledger ledger;
    bool ok;
    tp_error err;
} part_job;

static void run_part(tp_job *job, unsigned lane) {
    part_job *self = (part_job *)job;
    self->ledger = (tp_ledger){0};
    tp_output out = {.sink = self->sink, .block = &self->block, .ledger = &self->ledger};
    self->ok = self->make(self->state, self->part, lane, &out, &self->err);
}

static bool retire_part(tp_output *out, part_job *job, tp_error *err) {
    if (!job->ok) {
        *err = job->err;
        return false;
    }
    tp_ledger_add(out->ledger, &job->ledger);
    return write_block(out->sink, &job->block, err);
}

typedef struct chore_job {
    tp_job job;
    tp_output_chore *chore;
    void *state;
} chore_job;

static void run_chore(tp_job *job, G_GNUC_UNUSED unsigned lane) {
    const chore_job *self = (chore_job *)job;
    self->chore(self->state);
}

bool tp_output_parts(tp_output *out, size_t count, tp_output_part *make, void *state,
                     tp_error *err) {
    return tp_output_parts_tidily(out, count, make, NULL, state, err);
}

bool tp_output_parts_tidily(tp_output *out, size_t count, tp_output_part *make,
                            tp_output_chore *chore, void *state, tp_error *err) {
    chore_job tidying = {{run_chore, .done = true}, chore, state};
    bool ok = tp_output_write(out, err);
    const size_t slots = MIN(count, (size_t)PARTS_A_LANE * tp_pool_lanes(out->pool));
    part_job *jobs = g_new(part_job, slots);
    for (size_t i = 0; i < slots; i++)
        jobs[i] = (part_job){{.run = run_part}, make, state, .sink = out->sink};
    for (size_t submitted = 0, retired = 0; retired < (ok ? count : submitted); retired++) {
        for (; ok && submitted < MIN(count, retired + slots); submitted++) {
            jobs[submitted % slots].part = submitted;
            tp_pool_submit(out->pool, &jobs[submitted % slots].job);
        }
        part_job *oldest = &jobs[retired % slots];
        tp_pool_wait(out->pool, &oldest->job);
        ok = ok && retire_part(out, oldest, err);
        if (chore != NULL && retired % slots == 0 && tidying.job.done)
            tp_pool_submit(out->pool, &tidying.job);
    }
    tp_pool_wait(out->pool, &tidying.job);
    for (size_t i = 0; i < slots; i++) tp_buffer_free(&jobs[i].block);
    g_free(jobs);
    return ok;
}

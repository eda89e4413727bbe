/*   time | order | row number  ->  u32 task | u32 origin | packed row, less its time and order */
#include "replay/tape.h"

#include <xxhash.h>

#include "stream/core/pack.h"
#include "stream/engine/intake.h"
#include "stream/sort/keeper.h"
#include "stream/sort/scratch.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

typedef struct tape_task {
    tp_keeper *keeper;
    tp_needs packed;
} tape_task;

struct tp_tape {
    tp_run *run;
    tp_sorter *sorter;
    uint64_t rows, digest;
    tp_buffer key, value;
    tape_task tasks[];
};

tp_tape *tp_tape_create(tp_run *run, size_t memory_bytes) {
    tp_tape *tape = g_malloc(sizeof *tape + run->task_count * sizeof(tape_task));
    *tape = (tp_tape){.run = run, .sorter = tp_sorter_create(memory_bytes, 1)};
    for (size_t i = 0; i < run->task_count; i++) {
        const tp_needs *needs = &run->tasks[i].op->needs;
        tape->tasks[i] = (tape_task){tp_keeper_create(needs), *needs};
        tape->tasks[i].packed.time = TP_UNUSED;
        tape->tasks[i].packed.order = false;
    }
    return tape;
}

void tp_tape_destroy(tp_tape *tape) {
    for (size_t i = 0; i < tape->run->task_count; i++) tp_keeper_destroy(tape->tasks[i].keeper);
    tp_sorter_destroy(tape->sorter);
    tp_buffer_free(&tape->key);
    tp_buffer_free(&tape->value);
    g_free(tape);
}

static void digest_batch(tp_tape *tape, uint32_t task, const tp_batch *batch) {
    const bool priced = tape->tasks[task].packed.price != TP_UNUSED;
    for (uint32_t row = 0; row < batch->count; row++)
        tape->digest += XXH3_64bits_withSeed(&batch->time[row], sizeof batch->time[row],
                                             priced ? (uint64_t)batch->price[row] : 0);
}

uint64_t tp_tape_digest(const tp_tape *tape) { return tape->digest; }

static bool record_batch(tp_tape *tape, uint32_t task, tp_batch *batch, tp_error *err) {
    uint32_t head[2] = {task};
    if (!tp_keeper_admit(tape->tasks[task].keeper, batch, &head[1], err)) return false;
    tape->run->tasks[task].ledger.used -= batch->count;
    if (tape->run->checkpointer.store != NULL) digest_batch(tape, task, batch);
    for (uint32_t row = 0; row < batch->count; row++) {
        tape->key.size = tape->value.size = 0;
        tp_sort_key_add_signed(&tape->key, batch->time[row]);
        tp_sort_key_add_count(&tape->key, batch->order[row]);
        tp_sort_key_add_count(&tape->key, tape->rows++);
        tp_buffer_append(&tape->value, head, sizeof head);
        tp_pack_row(batch, row, &tape->tasks[task].packed, &tape->value);
        if (!tp_sorter_add(tape->sorter, 0, tp_buffer_text(&tape->key),
                           tp_buffer_text(&tape->value), err))
            return false;
    }
    return true;
}

static bool record_chunk(tp_tape *tape, const tp_decoded *decoded, tp_error *err) {
    for (uint32_t task = 0; task < tape->run->task_count; task++)
        for (size_t i = 0; i < decoded->views[task].batch_count; i++)
            if (!record_batch(tape, task, decoded->views[task].batches[i], err)) return false;
    return true;
}

bool tp_tape_record(tp_tape *tape, tp_rejects *rejects, tp_reporter *reporter, tp_error *err) {
    tp_run *run = tape->run;
    tp_intake *intake = tp_intake_create(run, rejects);
    tp_yield yield = TP_YIELD_CHUNK;
    while (yield == TP_YIELD_CHUNK && !atomic_load(&run->context->stop)) {
        tp_decoded *decoded;
        yield = tp_intake_next(intake, true, &decoded, err);
        if (yield == TP_YIELD_CHUNK && !record_chunk(tape, decoded, err)) yield = TP_YIELD_ERROR;
        tp_reporter_note(reporter);
    }
    tp_intake_destroy(intake);
    if (yield != TP_YIELD_END) return yield != TP_YIELD_ERROR;
    return tp_plan_finish(run->plan, err) && tp_sorter_sort(tape->sorter, run->pool, err);
}

bool tp_tape_next(tp_tape *tape, tp_tape_row *row, tp_error *err) {
    tp_text key;
    row->time_ns = TP_NEVER;
    if (!tp_sorter_next(tape->sorter, &key, &row->packed, err)) return false;
    if (key.data == NULL) return true;
    row->time_ns = tp_sort_key_signed(key.data);
    row->order = tp_sort_key_count(key.data + 8);
    return (tp_text_take(&row->packed, &row->task, sizeof row->task) &&
            tp_text_take(&row->packed, &row->origin, sizeof row->origin)) ||
           tp_scratch_fail_damaged(err);
}

bool tp_tape_reopen(const tp_tape *tape, uint32_t task, uint32_t origin, tp_batch *batch) {
    if (!tp_keeper_has_any(tape->tasks[task].keeper)) return false;
    tp_keeper_reopen(tape->tasks[task].keeper, origin, batch);
    return true;
}

bool tp_tape_unpack(const tp_tape *tape, const tp_tape_row *row, tp_text packed, tp_batch *batch,
                    tp_error *err) {
    batch->time[batch->count] = row->time_ns;
    batch->order[batch->count] = row->order;
    return tp_unpack_row(&packed, &tape->tasks[row->task].packed, batch) ||
           tp_scratch_fail_damaged(err);
}

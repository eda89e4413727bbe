/*   time | order | task | row number  ->  u32 origin | packed row, less its time and order
 *
 * Only rows of one message can share an order, so only a topic's have a row number. */
#include "replay/tape.h"

#include <xxhash.h>

#include "stream/core/pack.h"
#include "stream/engine/intake.h"
#include "stream/sort/keeper.h"
#include "stream/sort/scratch.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { TASK_AT = 16 };

/* Stands in for a task's operator while the source is read. */
typedef struct recorder {
    tp_operator op;
    tp_operator *replaced;
    tp_tape *tape;
    tp_keeper *keeper;
    tp_needs packed;
} recorder;

typedef struct tape_lane {
    tp_buffer key, value;
    char apart[64]; /* From the next lane's cache line. */
} tape_lane;

struct tp_tape {
    tp_run *run;
    tp_sorter *sorter;
    tape_lane *lanes;
    _Atomic uint64_t digest;
    recorder tasks[];
};

static uint64_t digest_of(const recorder *self, const tp_batch *batch) {
    const bool priced = self->packed.price != TP_UNUSED;
    uint64_t digest = 0;
    for (uint32_t row = 0; row < batch->count; row++)
        digest += XXH3_64bits_withSeed(&batch->time[row], sizeof batch->time[row],
                                       priced ? (uint64_t)batch->price[row] : 0);
    return digest;
}

uint64_t tp_tape_digest(const tp_tape *tape) { return tape->digest; }

static bool record_batch(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out,
                         tp_error *err) {
    const recorder *self = (recorder *)op;
    tp_tape *tape = self->tape;
    uint32_t origin;
    if (!tp_keeper_admit(self->keeper, batch, &origin, err)) return false;
    out->ledger->used -= batch->count;
    if (tape->run->checkpointer.store != NULL) tape->digest += digest_of(self, batch);
    tp_buffer *key = &tape->lanes[lane].key, *value = &tape->lanes[lane].value;
    const uint32_t task = (uint32_t)(self - tape->tasks);
    for (uint32_t row = 0; row < batch->count; row++) {
        key->size = value->size = 0;
        tp_sort_key_add_signed(key, batch->time[row]);
        tp_sort_key_add_count(key, batch->order[row]);
        tp_buffer_append(key, &task, sizeof task);
        if (batch->input->is_topic) tp_sort_key_add_count(key, tp_row_number(batch->number, row));
        tp_buffer_append(value, &origin, sizeof origin);
        tp_pack_row(batch, row, &self->packed, value);
        if (!tp_sorter_add(tape->sorter, lane, tp_buffer_text(key), tp_buffer_text(value), err))
            return false;
    }
    return true;
}

tp_tape *tp_tape_create(tp_run *run, size_t memory_bytes) {
    static const tp_operator_type type = {.add = record_batch};
    const unsigned lanes = tp_pool_lanes(run->pool);
    tp_tape *tape = g_malloc(sizeof *tape + run->task_count * sizeof(recorder));
    *tape =
        (tp_tape){run, tp_sorter_create(memory_bytes, lanes), .lanes = g_new0(tape_lane, lanes)};
    for (size_t i = 0; i < run->task_count; i++) {
        tp_operator *op = run->tasks[i].op;
        tape->tasks[i] = (recorder){{&type, op->needs, .parallel = !op->needs.cells},
                                    op,
                                    tape,
                                    tp_keeper_create(&op->needs),
                                    op->needs};
        tape->tasks[i].packed.time = TP_UNUSED;
        tape->tasks[i].packed.order = false;
    }
    return tape;
}

void tp_tape_destroy(tp_tape *tape) {
    for (size_t i = 0; i < tape->run->task_count; i++) tp_keeper_destroy(tape->tasks[i].keeper);
    for (unsigned i = 0; i < tp_pool_lanes(tape->run->pool); i++) {
        tp_buffer_free(&tape->lanes[i].key);
        tp_buffer_free(&tape->lanes[i].value);
    }
    g_free(tape->lanes);
    tp_sorter_destroy(tape->sorter);
    g_free(tape);
}

/* Batches come this way, in input order, while they may bring new columns. */
static bool record_chunk(tp_tape *tape, const tp_decoded *decoded, tp_error *err) {
    for (uint32_t task = 0; task < tape->run->task_count; task++) {
        tp_operator *op = &tape->tasks[task].op;
        tp_output out = {.ledger = &tape->run->tasks[task].ledger};
        for (size_t i = 0; i < decoded->views[task].batch_count; i++) {
            tp_batch *batch = decoded->views[task].batches[i];
            op->parallel |= !batch->sparse && batch->input->only_file;
            if (!record_batch(op, 0, batch, &out, err)) return false;
        }
    }
    return true;
}

bool tp_tape_record(tp_tape *tape, tp_rejects *rejects, tp_reporter *reporter, tp_error *err) {
    tp_run *run = tape->run;
    for (size_t i = 0; i < run->task_count; i++) run->tasks[i].op = &tape->tasks[i].op;
    tp_intake *intake = tp_intake_create(run, rejects);
    tp_yield yield = TP_YIELD_CHUNK;
    while (yield == TP_YIELD_CHUNK && !atomic_load(&run->context->stop)) {
        tp_decoded *decoded;
        yield = tp_intake_next(intake, true, &decoded, err);
        if (yield == TP_YIELD_CHUNK && !record_chunk(tape, decoded, err)) yield = TP_YIELD_ERROR;
        tp_reporter_note(reporter);
    }
    tp_intake_destroy(intake);
    for (size_t i = 0; i < run->task_count; i++) run->tasks[i].op = tape->tasks[i].replaced;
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
    memcpy(&row->task, key.data + TASK_AT, sizeof row->task);
    return tp_text_take(&row->packed, &row->origin, sizeof row->origin) ||
           tp_scratch_fail_damaged(err);
}

bool tp_tape_reopen(const tp_tape *tape, uint32_t task, uint32_t origin, tp_batch *batch) {
    if (!tp_keeper_has_any(tape->tasks[task].keeper)) return false;
    tp_keeper_reopen(tape->tasks[task].keeper, origin, batch);
    return true;
}

bool tp_tape_unpack(const tp_tape *tape, uint32_t task, tp_text packed, uint32_t rows,
                    tp_batch *batch, tp_error *err) {
    return tp_unpack_rows(&packed, rows, &tape->tasks[task].packed, batch) ||
           tp_scratch_fail_damaged(err);
}

#include "stream/engine/chunk_job.h"

enum { BAD_ROW_BYTES = 400, BATCH_NUMBER_BITS = 20, MOST_HELD_BYTES = 48 << 20 };

void tp_lane_space_free(tp_lane_space *space) {
    if (space->decoder != NULL) tp_decoder_destroy(space->decoder);
    tp_batch_destroy(space->batch);
    tp_buffer_free(&space->text);
}

static tp_batch *lane_batch(tp_lane_space *space) {
    if (space->batch == NULL) space->batch = tp_batch_create();
    return space->batch;
}

static tp_batch *kept_batch(tp_chunk_share *share, size_t index) {
    if (index == share->batches->len) g_ptr_array_add(share->batches, tp_batch_create());
    return share->batches->pdata[index];
}

/* Called with a chunk's first batch. Rows that were filtered or had no price leave no place. */
static int64_t count_bad_before(const tp_batch *batch, const tp_reject_log *log,
                                const tp_ledger *ledger) {
    if (!log->task->op->needs.place || ledger->filtered + ledger->no_price > 0) return 0;
    size_t count = 0;
    for (const tp_bad_row *row; (row = tp_reject_log_row(log, count)) != NULL; count++)
        if (row->place >= batch->place[0]) break;
    return (int64_t)count;
}

static bool decode_view(tp_chunk_job *job, tp_decoder *decoder, size_t task, unsigned lane) {
    tp_operator *op = job->run->tasks[task].op;
    tp_chunk_share *share = &job->shares[task];
    tp_decoded_view *view = &job->views[task];
    tp_output out = {.sink = job->run->tasks[task].sink,
                     .block = &share->block,
                     .notes = &share->notes,
                     .ledger = &share->ledger,
                     .rejecter = tp_reject_log_rejecter(&job->logs[task])};
    bool had_rows = false;
    for (uint64_t number = job->number << BATCH_NUMBER_BITS;; number++) {
        tp_batch *batch =
            share->parallel ? lane_batch(&job->lanes[lane]) : kept_batch(share, view->batch_count);
        if (!tp_decoder_next(decoder, task, batch, out.ledger, &out.rejecter)) break;
        batch->arrival_ns = job->arrival_ns;
        batch->number = number;
        if (!had_rows && batch->count > 0) {
            had_rows = true;
            share->leading_bad = count_bad_before(batch, &job->logs[task], out.ledger);
        }
        if (!share->parallel)
            view->batch_count++;
        else if (!op->type->add(op, lane, batch, &out, &job->err))
            return false;
    }
    if (tp_ledger_rows(out.ledger) == out.ledger->rejected)
        share->leading_bad = out.ledger->rejected;
    view->batches = (tp_batch **)share->batches->pdata;
    if (job->run->source->live && op->needs.time)
        view->recent_count = tp_decoder_recent_times(decoder, task, view->recent_times);
    return true;
}

static bool decode(tp_chunk_job *job, tp_decoder **decoder, unsigned lane) {
    tp_source *source = job->run->source;
    if (job->chunk.unread > 0 && !source->type->fill(source, &job->chunk, &job->err)) {
        tp_reader_give_up(job->reader, job->turn);
        return false;
    }
    if (*decoder == NULL) *decoder = tp_decoder_create(job->run->plan);
    if (!tp_decoder_frame(*decoder, job->reader, job->turn, &job->chunk, &job->err)) return false;
    for (size_t task = 0; task < job->run->task_count; task++)
        if (!decode_view(job, *decoder, task, lane)) return false;
    return true;
}

void tp_leash_move(tp_leash *leash, uint64_t oldest) {
    atomic_store(&leash->oldest, oldest);
    tp_signal_raise(&leash->moved);
}

static void await_leash(const tp_chunk_job *job) {
    const size_t reach = tp_chunk_job_affordable(job);
    for (;;) {
        const uint32_t seen = tp_signal_read(&job->leash->moved);
        if (job->number < atomic_load(&job->leash->oldest) + reach) return;
        tp_signal_wait(&job->leash->moved, seen);
    }
}

static void run_job(tp_job *base, unsigned lane) {
    tp_chunk_job *job = (tp_chunk_job *)base;
    tp_lane_space *space = &job->lanes[lane];
    bool keeps_nothing = true;
    for (size_t task = 0; task < job->run->task_count; task++)
        keeps_nothing &= job->shares[task].parallel;
    const bool lends_text = keeps_nothing && job->chunk.unread > 0 && job->chunk.text.size == 0;
    space->text.size = 0;
    if (lends_text) tp_buffer_swap(&job->chunk.text, &space->text);
    job->ok = decode(job, keeps_nothing ? &space->decoder : &job->decoder, lane);
    if (lends_text) tp_buffer_swap(&job->chunk.text, &space->text);
    /* Lane 0 moves the leash, and runs a later job only while the oldest is being run. */
    if (lane > 0) await_leash(job);
}

void tp_chunk_job_submit(tp_chunk_job *job, tp_reader *reader) {
    job->reader = reader;
    job->turn = tp_reader_take_turn(reader);
    job->arrival_ns = tp_now_ns(job->run->context);
    for (size_t task = 0; task < job->run->task_count; task++) {
        tp_chunk_share *share = &job->shares[task];
        share->parallel = job->run->tasks[task].op->parallel;
        share->ledger = (tp_ledger){0};
        share->leading_bad = 0;
        share->notes.size = 0;
        job->views[task] = (tp_decoded_view){0};
    }
    tp_pool_submit(job->run->pool, &job->job);
}

size_t tp_chunk_job_bytes(const tp_chunk_job *job) {
    size_t bytes = sizeof *job + job->chunk.text.size;
    for (size_t task = 0; task < job->run->task_count; task++) {
        const tp_decoded_view *view = &job->views[task];
        bytes += job->shares[task].block.size + job->shares[task].notes.size +
                 (size_t)job->shares[task].ledger.rejected * BAD_ROW_BYTES;
        for (size_t i = 0; i < view->batch_count; i++)
            bytes += sizeof(tp_batch) + view->batches[i]->cell_space.size;
    }
    return bytes;
}

size_t tp_chunk_job_affordable(const tp_chunk_job *job) {
    return MAX(MOST_HELD_BYTES / tp_chunk_job_bytes(job), 2);
}

static void destroy_batch(void *batch) { tp_batch_destroy(batch); }

tp_chunk_job *tp_chunk_job_create(const tp_run *run, tp_lane_space *lanes, tp_leash *leash,
                                  const tp_rejects *rejects) {
    tp_chunk_job *job = g_new0(tp_chunk_job, 1);
    job->job.run = run_job;
    job->run = run;
    job->lanes = lanes;
    job->leash = leash;
    job->shares = g_new0(tp_chunk_share, run->task_count);
    job->logs = g_new(tp_reject_log, run->task_count);
    job->views = g_new(tp_decoded_view, run->task_count);
    for (size_t task = 0; task < run->task_count; task++) {
        job->shares[task].batches = g_ptr_array_new_with_free_func(destroy_batch);
        job->logs[task] = tp_rejects_log(rejects, &run->tasks[task]);
    }
    return job;
}

void tp_chunk_job_destroy(tp_chunk_job *job) {
    if (job == NULL) return;
    for (size_t task = 0; task < job->run->task_count; task++) {
        g_ptr_array_unref(job->shares[task].batches);
        tp_buffer_free(&job->shares[task].block);
        tp_buffer_free(&job->shares[task].notes);
        tp_reject_log_clear(&job->logs[task]);
    }
    if (job->decoder != NULL) tp_decoder_destroy(job->decoder);
    tp_buffer_free(&job->chunk.text);
    tp_buffer_free(&job->chunk.messages);
    tp_buffer_free(&job->chunk.keys);
    g_free(job->shares);
    g_free(job->logs);
    g_free(job->views);
    g_free(job);
}

#include "stream/engine/intake.h"

#include "stream/engine/chunk_job.h"
#include "stream/engine/open_quotes.h"
#include "stream/engine/readers.h"
#include "stream/engine/saved.h"

/* A live job keeps its batches, and fewer of those stay nearer in the caches. */
enum { JOBS_A_LANE = 3, LIVE_JOBS_A_LANE = 2, MOST_JOBS = 96, FAR_BYTES = 2 << 20 };
enum { BAD_ROWS_OF_A_WRONG_SET_UP = 1000, SET_UP_WORKS = -1 };

struct tp_intake {
    tp_run *run;
    tp_rejects *rejects;
    tp_readers *readers;
    tp_lane_space *lanes;
    tp_open_quotes quotes;

    GQueue flying;        /* Of tp_chunk_job, oldest first. */
    GPtrArray *idle;      /* The one used last is on top, as its memory is the warmest. */
    tp_chunk_job *handed; /* Its results are with the caller. */
    size_t window;        /* How many jobs may be in flight. */
    /* Jobs that hold little go further, so that a lane has work while another is held up. */
    size_t far_window;
    bool mid_range; /* The last chunk was left to its lane to read, and its file goes on. */
    tp_leash leash;
    uint64_t chunks;
    tp_decoded decoded;

    /* The end, or an error: it waits for the chunks that came before it. Else TP_YIELD_NOTHING. */
    tp_yield outcome;
    tp_error err;

    int64_t *opening_bad; /* For each task: its rows so far, all bad; or SET_UP_WORKS. */
};

static void destroy_job(void *job) { tp_chunk_job_destroy(job); }

tp_intake *tp_intake_create(tp_run *run, tp_rejects *rejects) {
    const unsigned lanes = tp_pool_lanes(run->pool);
    tp_intake *intake = g_new(tp_intake, 1);
    *intake = (tp_intake){
        .run = run,
        .rejects = rejects,
        .readers = tp_readers_create(run->plan),
        .lanes = g_aligned_alloc0(lanes, sizeof(tp_lane_space), _Alignof(tp_lane_space)),
        .idle = g_ptr_array_new_with_free_func(destroy_job),
        .window = MIN(lanes, 2),
        .outcome = TP_YIELD_NOTHING,
        .opening_bad = g_new0(int64_t, run->task_count)};
    return intake;
}

static void release_handed(tp_intake *intake) {
    tp_chunk_job *job = g_steal_pointer(&intake->handed);
    if (job == NULL) return;
    tp_source *source = intake->run->source;
    if (job->chunk.last && !job->chunk.may_grow) tp_readers_end(intake->readers, job->chunk.input);
    tp_open_quotes_note(&intake->quotes, &job->chunk, tp_now_ns(intake->run->context));
    if (source->type->retire != NULL && !job->chunk.gives_up_quote)
        source->type->retire(source, &job->chunk);
    if (intake->flying.length + intake->idle->len > MAX(intake->window, intake->far_window))
        tp_chunk_job_destroy(job);
    else
        g_ptr_array_add(intake->idle, job);
}

/* A chunk of very short or bad rows swells a hundredfold, so the window opens a job at a time, and
 * only as far as jobs like the last one fit in memory. */
static void fit_window(tp_intake *intake, const tp_chunk_job *last) {
    const size_t lanes = tp_pool_lanes(intake->run->pool);
    if (lanes == 1) return;
    const size_t a_lane = intake->run->source->live ? LIVE_JOBS_A_LANE : JOBS_A_LANE;
    const size_t useful = MIN(a_lane * lanes + 1, MOST_JOBS);
    intake->window = MIN(intake->window + 1, MIN(useful, tp_chunk_job_affordable(last)));
    intake->far_window =
        MIN(intake->far_window + 2, MIN(FAR_BYTES / tp_chunk_job_bytes(last), MOST_JOBS));
}

void tp_intake_destroy(tp_intake *intake) {
    if (intake == NULL) return;
    tp_leash_move(&intake->leash, intake->chunks);
    for (GList *link = intake->flying.head; link != NULL; link = link->next)
        tp_pool_wait(intake->run->pool, link->data);
    g_queue_clear_full(&intake->flying, destroy_job);
    tp_chunk_job_destroy(intake->handed);
    g_ptr_array_unref(intake->idle);
    for (unsigned lane = 0; lane < tp_pool_lanes(intake->run->pool); lane++)
        tp_lane_space_free(&intake->lanes[lane]);
    g_aligned_free(intake->lanes);
    tp_readers_destroy(intake->readers);
    tp_open_quotes_clear(&intake->quotes);
    g_free(intake->opening_bad);
    g_free(intake);
}

int64_t tp_intake_due_ns(const tp_intake *intake) { return tp_open_quotes_due_ns(&intake->quotes); }

/* A stop ends the wait, unless a restart will take it up. */
static bool is_quote_overdue(const tp_intake *intake) {
    const tp_run *run = intake->run;
    if (intake->flying.length > 0 || tp_intake_due_ns(intake) == TP_NEVER) return false;
    return tp_now_ns(run->context) >= tp_intake_due_ns(intake) ||
           (atomic_load(&run->context->stop) && run->checkpointer.store == NULL);
}

/* From the source, or else the one that gives up a quote. False if the source had none. */
static bool take_in(tp_intake *intake, bool from_source) {
    GPtrArray *idle = intake->idle;
    if (idle->len == 0)
        g_ptr_array_add(
            idle, tp_chunk_job_create(intake->run, intake->lanes, &intake->leash, intake->rejects));
    tp_chunk_job *job = idle->pdata[idle->len - 1];
    tp_source *source = intake->run->source;
    if (!from_source) tp_open_quotes_give_up(&intake->quotes, &job->chunk);
    const tp_yield yield =
        from_source ? source->type->next(source, &job->chunk, &intake->err) : TP_YIELD_CHUNK;
    if (yield != TP_YIELD_CHUNK) {
        intake->outcome = yield;
        return false;
    }
    tp_reader *reader = tp_readers_use(intake->readers, job->chunk.input, &intake->err);
    if (reader == NULL) {
        intake->outcome = TP_YIELD_ERROR;
        return false;
    }
    g_queue_push_tail(&intake->flying, g_ptr_array_steal_index(idle, idle->len - 1));
    job->number = intake->chunks++;
    intake->mid_range = job->chunk.unread > 0 && !job->chunk.last;
    tp_chunk_job_submit(job, reader);
    return true;
}

/* A live run never stops for bad rows, unless they are all that it has had. */
static bool check_set_up(tp_intake *intake, const tp_chunk_job *job, size_t task, tp_error *err) {
    int64_t *bad = &intake->opening_bad[task];
    const tp_run *run = intake->run;
    if (*bad == SET_UP_WORKS || !(run->source->live || run->rejects_by_default)) return true;
    const tp_chunk_share *share = &job->shares[task];
    *bad += share->leading_bad;
    const tp_bad_row *example = tp_reject_log_row(&job->logs[task], 0);
    if (*bad >= BAD_ROWS_OF_A_WRONG_SET_UP && example != NULL) {
        tp_bad_row_fail(example, err);
        return tp_error_prefix(err, "the first 1,000 rows are all bad, so %s is wrongly set up: ",
                               run->tasks[task].name);
    }
    if (tp_ledger_rows(&share->ledger) > share->leading_bad) *bad = SET_UP_WORKS;
    return true;
}

static bool retire(tp_intake *intake, tp_chunk_job *job, tp_error *err) {
    tp_run *run = intake->run;
    for (size_t task = 0; job->ok && task < run->task_count; task++)
        job->ok = check_set_up(intake, job, task, &job->err);
    /* Rows that were refused before a job failed come before its error. */
    if (!tp_rejects_take(intake->rejects, job->logs, run->task_count, err)) return false;
    if (!job->ok) {
        if (tp_rejects_flush(intake->rejects, err)) *err = job->err;
        return false;
    }
    for (size_t task = 0; task < run->task_count; task++) {
        tp_ledger_add(&run->tasks[task].ledger, &job->shares[task].ledger);
        tp_output out = {.sink = run->tasks[task].sink, .block = &job->shares[task].block};
        if (!tp_output_write(&out, err)) return false;
        tp_operator *op = run->tasks[task].op;
        const tp_text notes = tp_buffer_text(&job->shares[task].notes);
        if (notes.size > 0 && !op->type->review(op, notes, err)) return false;
    }
    return true;
}

static bool has_room(const tp_intake *intake) {
    return intake->flying.length < intake->window ||
           (intake->mid_range && intake->flying.length < intake->far_window);
}

tp_yield tp_intake_next(tp_intake *intake, bool read_more, tp_decoded **decoded, tp_error *err) {
    release_handed(intake);
    /* Only a source that was just asked is known not to hold the closing quote. */
    const bool may_give_up = read_more || atomic_load(&intake->run->context->stop);
    tp_leash_move(&intake->leash, intake->chunks - intake->flying.length);
    while (read_more && intake->outcome == TP_YIELD_NOTHING && has_room(intake))
        read_more = take_in(intake, true);
    if (may_give_up && is_quote_overdue(intake)) take_in(intake, false);
    tp_chunk_job *job = intake->handed = g_queue_pop_head(&intake->flying);
    if (job == NULL) {
        if (intake->outcome == TP_YIELD_ERROR) *err = intake->err;
        return intake->outcome;
    }
    tp_pool_wait(intake->run->pool, &job->job);
    fit_window(intake, job);
    if (!retire(intake, job, err)) return TP_YIELD_ERROR;
    intake->decoded = (tp_decoded){&job->chunk, job->views};
    *decoded = &intake->decoded;
    return TP_YIELD_CHUNK;
}

static uint32_t track_of(const GList *link) {
    return ((const tp_chunk_job *)link->data)->chunk.track;
}

bool tp_intake_holds(const tp_intake *intake, uint32_t track) {
    for (const GList *link = intake->flying.head; link != NULL; link = link->next)
        if (track_of(link) == track) return true;
    return false;
}

void tp_intake_mark_held(const tp_intake *intake, tp_track *tracks, uint32_t track_count) {
    for (const GList *link = intake->flying.head; link != NULL; link = link->next) {
        if (track_of(link) >= track_count) continue;
        tracks[track_of(link)].backlog = true;
        tracks[track_of(link)].ended = false;
    }
}

static size_t opening_size(const tp_intake *intake) {
    return intake->run->task_count * sizeof *intake->opening_bad;
}

bool tp_intake_save(tp_intake *intake, tp_store *store, tp_error *err) {
    assert(intake->flying.length == 0);
    tp_store_scope scope;
    return tp_saved_put(store, "opening", intake->opening_bad, opening_size(intake), err) &&
           tp_readers_save(intake->readers, tp_store_scoped(&scope, store, "reader/"), err);
}

bool tp_intake_load(tp_intake *intake, tp_store *store, tp_error *err) {
    tp_store_scope scope;
    return tp_saved_get(store, "opening", intake->opening_bad, opening_size(intake), err) &&
           tp_readers_load(intake->readers, tp_store_scoped(&scope, store, "reader/"), err);
}

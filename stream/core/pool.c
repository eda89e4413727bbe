#include "stream/core/pool.h"

#include <ck_ring.h>
#include <pthread.h>
#include <signal.h>

#include "stream/core/cores.h"
#include "stream/core/signal_count.h"

enum { RING_SLOTS = 1024 };

typedef struct worker {
    tp_pool *pool;
    unsigned lane;
    pthread_t thread;
} worker;

struct tp_pool {
    ck_ring_t ring;
    ck_ring_buffer_t slots[RING_SLOTS];
    tp_signal_count submitted, finished;
    atomic_uint unfinished;
    atomic_bool closing;
    unsigned lanes, started;
    worker workers[];
};

static bool run_one(tp_pool *pool, unsigned lane) {
    tp_job *job;
    if (!ck_ring_dequeue_spmc(&pool->ring, pool->slots, &job)) return false;
    /* Pairs with the store in tp_pool_submit, which orders the job's fields in C11's terms. */
    (void)atomic_load(&job->done);
    job->run(job, lane);
    atomic_fetch_sub(&pool->unfinished, 1);
    atomic_store(&job->done, true);
    tp_signal_raise(&pool->finished);
    return true;
}

static void *work(void *state) {
    const worker *self = state;
    tp_pool *pool = self->pool;
    if (pool->lanes > tp_count_cores(TP_CPU_QUOTA_PATH)) tp_signal_never_spin();
    for (;;) {
        const uint32_t seen = tp_signal_read(&pool->submitted);
        if (run_one(pool, self->lane)) continue;
        if (atomic_load(&pool->closing)) return NULL;
        tp_signal_wait(&pool->submitted, seen);
    }
}

/* If the system gives no more threads, those that there are do the work. */
static void start_worker(tp_pool *pool) {
    worker *next = &pool->workers[pool->started];
    *next = (worker){.pool = pool, .lane = pool->started + 1};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&next->thread, NULL, work, next) == 0) pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

tp_pool *tp_pool_create(unsigned lanes) {
    assert(lanes > 0);
    tp_pool *pool = g_malloc0(sizeof *pool + lanes * sizeof(worker));
    ck_ring_init(&pool->ring, RING_SLOTS);
    pool->lanes = lanes;
    return pool;
}

void tp_pool_destroy(tp_pool *pool) {
    if (pool == NULL) return;
    atomic_store(&pool->closing, true);
    tp_signal_raise(&pool->submitted);
    for (unsigned i = 0; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    g_free(pool);
}

unsigned tp_pool_lanes(const tp_pool *pool) { return pool->lanes; }

void tp_pool_submit(tp_pool *pool, tp_job *job) {
    atomic_store(&job->done, false);
    const unsigned others = atomic_fetch_add(&pool->unfinished, 1);
    while (!ck_ring_enqueue_spmc(&pool->ring, pool->slots, job)) run_one(pool, 0);
    if (others == 0) return;
    if (pool->started < MIN(others, pool->lanes - 1)) start_worker(pool);
    tp_signal_raise(&pool->submitted);
}

void tp_pool_wait(tp_pool *pool, tp_job *job) {
    for (;;) {
        const uint32_t seen = tp_signal_read(&pool->finished);
        if (atomic_load(&job->done)) return;
        if (!run_one(pool, 0)) tp_signal_wait(&pool->finished, seen);
    }
}

typedef struct share {
    tp_job job;
    atomic_size_t *next;
    size_t count;
    void (*work)(void *state, size_t part, unsigned lane);
    void *state;
} share;

static void run_share(tp_job *job, unsigned lane) {
    const share *self = (share *)job;
    for (size_t part; (part = atomic_fetch_add(self->next, 1)) < self->count;)
        self->work(self->state, part, lane);
}

void tp_pool_each(tp_pool *pool, size_t count,
                  void (*work_on)(void *state, size_t part, unsigned lane), void *state) {
    if (count == 1) {
        work_on(state, 0, 0);
        return;
    }
    atomic_size_t next = 0;
    const size_t share_count = MIN(count, pool->lanes);
    share *shares = g_new(share, share_count);
    for (size_t i = 0; i < share_count; i++) {
        shares[i] = (share){{.run = run_share}, &next, count, work_on, state};
        tp_pool_submit(pool, &shares[i].job);
    }
    for (size_t i = 0; i < share_count; i++) tp_pool_wait(pool, &shares[i].job);
    g_free(shares);
}

typedef struct attempt {
    bool (*work)(void *state, size_t part, tp_error *err);
    void *state;
    atomic_bool failed;
    tp_error *err;
} attempt;

static void try_part(void *state, size_t part, G_GNUC_UNUSED unsigned lane) {
    attempt *self = state;
    tp_error err;
    if (!self->work(self->state, part, &err) && !atomic_exchange(&self->failed, true))
        *self->err = err;
}

bool tp_pool_try_each(tp_pool *pool, size_t count,
                      bool (*work_on)(void *state, size_t part, tp_error *err), void *state,
                      tp_error *err) {
    attempt self = {work_on, state, .err = err};
    tp_pool_each(pool, count, try_part, &self);
    return !self.failed;
}

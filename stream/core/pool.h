/* The run's threads. The engine's thread hands out jobs through a bounded ring, and runs them too
 * while it waits; so a pool of one has no other thread. Jobs start in the order given.
 * Threads: all calls are made on the engine's thread, which is lane 0. */
#pragma once

#include <stdatomic.h>

#include "stream/core/error.h"

typedef struct tp_pool tp_pool;

/* The first member of the caller's own job, which must stay until tp_pool_wait returns. */
typedef struct tp_job {
    void (*run)(struct tp_job *job, unsigned lane); /* No two run at once on a lane. */
    atomic_bool done;
} tp_job;

/* Threads are started when first needed, with all signals blocked. */
tp_pool *tp_pool_create(unsigned lanes);
void tp_pool_destroy(tp_pool *pool); /* No job may be left. Accepts NULL. */
unsigned tp_pool_lanes(const tp_pool *pool);

/* A lone job wakes no thread: it runs in tp_pool_wait, or when a second one comes. */
void tp_pool_submit(tp_pool *pool, tp_job *job);
void tp_pool_wait(tp_pool *pool, tp_job *job);

/* Runs `work` for each part from 0 up to `count`, and returns when all are done. A single part
 * needs no pool. */
void tp_pool_each(tp_pool *pool, size_t count,
                  void (*work)(void *state, size_t part, unsigned lane), void *state);
/* The same for work that may fail. Gives one of the errors. */
TP_NODISCARD bool tp_pool_try_each(tp_pool *pool, size_t count,
                                   bool (*work)(void *state, size_t part, tp_error *err),
                                   void *state, tp_error *err);

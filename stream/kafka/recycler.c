#include "stream/kafka/recycler.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CRATE_BLOCKS = 256, MOST_BLOCK_BYTES = 1024, MOST_SLACK_BYTES = 48 };
/* Past this, blocks are freed as usual: another librdkafka might never take them. */
enum { MOST_CRATES = 128 };
enum { BLOCKS_AHEAD = 6, LINE_BYTES = 64 };

typedef struct crate {
    struct crate *next;
    size_t block_bytes; /* Of the smallest. */
    size_t taken, count;
    char *blocks[CRATE_BLOCKS];
} crate;

struct tp_recycler {
    crate *filling; /* The reader's. */
    pthread_mutex_t lock;
    crate *full;
    atomic_uint full_count; /* Changed only under the lock. */
};

/* calloc and free have no argument that could carry these. */
static _Thread_local struct {
    tp_recycler *giving_to, *taking_from;
    uintptr_t expected;
    crate *opened;
} thread;

static void free_crates(crate *first) {
    for (crate *next; first != NULL; first = next) {
        next = first->next;
        for (size_t i = first->taken; i < first->count; i++) free(first->blocks[i]);
        free(first);
    }
}

static void hand_over(tp_recycler *recycler) {
    pthread_mutex_lock(&recycler->lock);
    recycler->filling->next = recycler->full;
    recycler->full = recycler->filling;
    recycler->full_count++;
    pthread_mutex_unlock(&recycler->lock);
    recycler->filling = NULL;
}

static crate *pick_up(tp_recycler *recycler) {
    if (recycler == NULL || recycler->full_count == 0) return NULL;
    pthread_mutex_lock(&recycler->lock);
    crate *first = recycler->full;
    if (first != NULL) {
        recycler->full = first->next;
        recycler->full_count--;
        first->next = NULL;
    }
    pthread_mutex_unlock(&recycler->lock);
    return first;
}

void tp_recycler_expect(tp_recycler *recycler, const rd_kafka_message_t *message) {
    thread.giving_to = recycler;
    thread.expected = (uintptr_t)message;
}

bool tp_recycler_keep(void *block) {
    tp_recycler *recycler = thread.giving_to;
    const uintptr_t offset = thread.expected - (uintptr_t)block;
    if (recycler == NULL || offset >= MOST_BLOCK_BYTES) return false;
    const size_t size = malloc_usable_size(block);
    if (offset >= size) return false;
    thread.giving_to = NULL;
    crate *into = recycler->filling;
    if (into == NULL) {
        if (recycler->full_count >= MOST_CRATES) return false;
        if ((into = recycler->filling = malloc(sizeof *into)) == NULL) return false;
        *into = (crate){.block_bytes = size};
    }
    if (size < into->block_bytes) into->block_bytes = size;
    into->blocks[into->count++] = block;
    if (into->count == CRATE_BLOCKS) hand_over(recycler);
    return true;
}

/* A block was last written on the reader's core. A line of it that is missed here holds up
 * librdkafka's next atomic operation. */
static inline __attribute__((always_inline)) void claim_lines(const char *block, size_t size) {
    for (size_t at = 0; at < size; at += LINE_BYTES) __builtin_prefetch(block + at, 1);
    __builtin_prefetch(block + size - 1, 1);
}

void *tp_recycler_take(size_t size) {
    if (thread.opened == NULL && (thread.opened = pick_up(thread.taking_from)) == NULL) return NULL;
    crate *from = thread.opened;
    if (from->block_bytes - size > MOST_SLACK_BYTES || size > from->block_bytes) return NULL;
    char *block = from->blocks[from->taken++];
    if (from->taken + BLOCKS_AHEAD < from->count)
        claim_lines(from->blocks[from->taken + BLOCKS_AHEAD], size);
    if (from->taken == from->count) {
        thread.opened = NULL;
        free(from);
    }
    return memset(block, 0, size);
}

static rd_kafka_resp_err_t on_thread_start(rd_kafka_t *client, rd_kafka_thread_type_t type,
                                           const char *name, void *recycler) {
    (void)client, (void)name;
    if (type == RD_KAFKA_THREAD_BROKER) thread.taking_from = recycler;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_thread_exit(rd_kafka_t *client, rd_kafka_thread_type_t type,
                                          const char *name, void *recycler) {
    (void)client, (void)type, (void)name, (void)recycler;
    free_crates(thread.opened);
    thread.opened = NULL;
    thread.taking_from = NULL;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *client, const rd_kafka_conf_t *conf, void *recycler,
                                  char *reason, size_t reason_size) {
    (void)conf, (void)reason, (void)reason_size;
    rd_kafka_interceptor_add_on_thread_exit(client, "recycler", on_thread_exit, recycler);
    return rd_kafka_interceptor_add_on_thread_start(client, "recycler", on_thread_start, recycler);
}

tp_recycler *tp_recycler_create(rd_kafka_conf_t *conf) {
    tp_recycler *recycler = malloc(sizeof *recycler);
    if (recycler == NULL) abort();
    *recycler = (tp_recycler){.lock = PTHREAD_MUTEX_INITIALIZER};
    rd_kafka_conf_interceptor_add_on_new(conf, "recycler", on_new, recycler);
    return recycler;
}

void tp_recycler_destroy(tp_recycler *recycler) {
    if (recycler == NULL) return;
    thread.giving_to = NULL;
    free_crates(recycler->filling);
    free_crates(recycler->full);
    free(recycler);
}

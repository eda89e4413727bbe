/* Blocks lie side by side, and are given out in order of address. So both threads walk through
 * memory in a line, which the CPU fetches ahead, and they meet only once for a row of 64. */
#include "stream/kafka/recycler.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ROW_BLOCKS = 64, MOST_ROWS = 8192, MOST_BLOCK_BYTES = 1024, ALIGNMENT = 16 };
/* The allocator may have given the first message more than was asked for. */
enum { MOST_SLACK_BYTES = 48 };
/* A search that finds every block in use is not repeated for this many. */
enum { REST_BLOCKS = 4096 };
enum { AHEAD_BLOCKS = 8, LINE_BYTES = 64 };

/* Some blocks of one row, a bit for each. */
typedef struct handful {
    char *row;
    uint64_t blocks;
} handful;

/* calloc and free have no argument that could carry these two. */
static struct {
    atomic_flag sized;
    _Atomic(char *) start; /* NULL until the next three are set. */
    size_t largest_request, block_bytes, bytes;
    _Alignas(64) atomic_size_t rows_in_use;
    _Alignas(64) _Atomic(uint64_t) free_blocks[MOST_ROWS];
} field;

static _Thread_local struct {
    bool takes, reads;
    uintptr_t expected;
    handful taken, kept;
    size_t next_row, rest;
} thread;

static size_t row_bytes(void) { return ROW_BLOCKS * field.block_bytes; }

static void lay_out(size_t usable_bytes) {
    if (usable_bytes > MOST_BLOCK_BYTES || atomic_flag_test_and_set(&field.sized)) return;
    field.largest_request = usable_bytes;
    field.block_bytes = (usable_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    field.bytes = MOST_ROWS * row_bytes();
    char *start = mmap(NULL, field.bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED) field.start = start;
}

static void give_back(handful *some) {
    if (some->blocks == 0) return;
    field.free_blocks[(size_t)(some->row - field.start) / row_bytes()] |= some->blocks;
    some->blocks = 0;
}

void tp_recycler_expect(const rd_kafka_message_t *message) {
    thread.reads = true;
    if (field.start == NULL) thread.expected = (uintptr_t)message;
}

bool tp_recycler_owns(const void *block) {
    const uintptr_t start = (uintptr_t)field.start;
    return start != 0 && (uintptr_t)block - start < field.bytes;
}

static void learn_size(void *block) {
    const uintptr_t offset = thread.expected - (uintptr_t)block;
    if (offset >= MOST_BLOCK_BYTES || offset >= malloc_usable_size(block)) return;
    thread.expected = 0;
    lay_out(malloc_usable_size(block));
}

bool tp_recycler_keep(void *block) {
    if (!tp_recycler_owns(block)) {
        if (thread.expected != 0) learn_size(block);
        return false;
    }
    if ((uintptr_t)block - (uintptr_t)thread.kept.row >= row_bytes()) {
        give_back(&thread.kept);
        thread.kept.row = (char *)block - (size_t)((char *)block - field.start) % row_bytes();
    }
    const uint32_t offset = (uint32_t)((char *)block - thread.kept.row);
    thread.kept.blocks |= UINT64_C(1) << offset / (uint32_t)field.block_bytes;
    /* Another thread may end at any time. */
    if (!thread.reads) give_back(&thread.kept);
    return true;
}

void *tp_recycler_move_out(void *block, size_t size) {
    void *moved = malloc(size);
    if (moved == NULL) return NULL;
    memcpy(moved, block, size < field.block_bytes ? size : field.block_bytes);
    tp_recycler_keep(block);
    return moved;
}

static handful find_free_blocks(void) {
    const size_t in_use = field.rows_in_use;
    for (size_t tries = 0; tries < in_use; tries++) {
        if (thread.next_row >= in_use) thread.next_row = 0;
        const size_t row = thread.next_row++;
        if (field.free_blocks[row] == 0) continue;
        const uint64_t blocks = atomic_exchange(&field.free_blocks[row], 0);
        if (blocks != 0) return (handful){field.start + row * row_bytes(), blocks};
    }
    for (size_t row = in_use; row < MOST_ROWS;)
        if (atomic_compare_exchange_weak(&field.rows_in_use, &row, row + 1))
            return (handful){field.start + row * row_bytes(), UINT64_MAX};
    thread.rest = REST_BLOCKS;
    return (handful){0};
}

static bool refill(void) {
    if (thread.rest > 0) {
        thread.rest--;
        return false;
    }
    thread.taken = find_free_blocks();
    return thread.taken.blocks != 0;
}

void *tp_recycler_take(size_t size) {
    if (!thread.takes || field.start == NULL || size > field.largest_request ||
        size + MOST_SLACK_BYTES < field.largest_request || (thread.taken.blocks == 0 && !refill()))
        return NULL;
    const size_t first = (size_t)__builtin_ctzll(thread.taken.blocks);
    thread.taken.blocks &= thread.taken.blocks - 1;
    char *block = thread.taken.row + first * field.block_bytes;
    /* The reader's core has the blocks to come. They cross while this message is parsed. */
    for (size_t at = 0; at < field.block_bytes; at += LINE_BYTES)
        __builtin_prefetch(block + AHEAD_BLOCKS * field.block_bytes + at, 1);
    return memset(block, 0, field.block_bytes);
}

static rd_kafka_resp_err_t on_thread_start(rd_kafka_t *client, rd_kafka_thread_type_t type,
                                           const char *name, void *state) {
    (void)client, (void)name, (void)state;
    thread.takes = type == RD_KAFKA_THREAD_BROKER;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_thread_exit(rd_kafka_t *client, rd_kafka_thread_type_t type,
                                          const char *name, void *state) {
    (void)client, (void)type, (void)name, (void)state;
    thread.takes = false;
    give_back(&thread.taken);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *client, const rd_kafka_conf_t *conf, void *state,
                                  char *reason, size_t reason_size) {
    (void)conf, (void)state, (void)reason, (void)reason_size;
    rd_kafka_interceptor_add_on_thread_exit(client, "recycler", on_thread_exit, NULL);
    return rd_kafka_interceptor_add_on_thread_start(client, "recycler", on_thread_start, NULL);
}

void tp_recycler_serve(rd_kafka_conf_t *conf) {
    rd_kafka_conf_interceptor_add_on_new(conf, "recycler", on_new, NULL);
}

/* Returns the memory of read messages to librdkafka's threads, in bulk.
 *
 * librdkafka calls calloc for each message on a broker's thread, and free on the reader's. Left to
 * glibc, the two then fight for one lock, which costs more than all the rest of reading. A program
 * whose calloc and free ask `take` and `keep` first is spared that; any other works as before.
 * The blocks stay the allocator's own, so any of them may be freed or resized as usual.
 * Threads: one reads; those of librdkafka take. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>

typedef struct tp_recycler tp_recycler;

/* Serves the client that will be made from `conf`. Destroy it after that client. */
tp_recycler *tp_recycler_create(rd_kafka_conf_t *conf);
void tp_recycler_destroy(tp_recycler *recycler); /* Accepts NULL. */
/* librdkafka is about to free this message on the calling thread. */
void tp_recycler_expect(tp_recycler *recycler, const rd_kafka_message_t *message);

/* For calloc: a zeroed block, or NULL if the thread has none of about that size. */
void *tp_recycler_take(size_t size);
/* For free: true if the block holds the expected message, and is now the recycler's. */
bool tp_recycler_keep(void *block);

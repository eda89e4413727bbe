/* Memory for the messages that librdkafka reads.
 *
 * librdkafka calls calloc for each message on a broker's thread, and free on the reader's. Left to
 * glibc, the two then fight for one lock, which costs more than all the rest of reading. A program
 * whose calloc, realloc and free ask here first is spared that; any other works as before.
 * Threads: any. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>

/* Lets the broker threads of the client that will be made from `conf` take blocks. */
void tp_recycler_serve(rd_kafka_conf_t *conf);
/* The calling thread is a reader, and librdkafka is about to free this message on it. The first
 * such message shows the size of the blocks to serve. */
void tp_recycler_expect(const rd_kafka_message_t *message);

/* For calloc: a zeroed block, or NULL if the allocator is to make it. */
void *tp_recycler_take(size_t size);
/* For free: false if the block is the allocator's. */
bool tp_recycler_keep(void *block);
bool tp_recycler_owns(const void *block);
/* realloc for a block that the recycler owns. The new one is the allocator's. */
void *tp_recycler_move_out(void *block, size_t size);

/* A store in one partition of a compacted topic. What is put goes into the producer's transaction.
 * A large value is cut into pieces, each a message. */
#pragma once

#include "stream/core/store.h"
#include "stream/kafka/fetcher.h"
#include "stream/kafka/producer.h"

/* Reads the feed through. Free it with tp_state_destroy. */
tp_store *tp_state_restore(tp_feed *feed, tp_producer *producer, const char *topic,
                           int32_t partition, tp_error *err);
/* Frees what was restored: `each` finds nothing from now on. */
void tp_state_forget(tp_store *store);
void tp_state_destroy(tp_store *store); /* Accepts NULL. */

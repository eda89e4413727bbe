/* Lanes that share a pane would each keep a state for every stock in it, so memory would grow with
 * the threads. Instead the first to leave a busy pane keeps it, and the others hand theirs over.
 * Threads: each lane calls with its own table. */
#pragma once

#include "operators/window/finite/table.h"
#include "operators/window/fold.h"

typedef struct tp_exchange tp_exchange;

/* States that are on their way take no more than `memory_bytes`. */
tp_exchange *tp_exchange_create(const tp_fold *fold, unsigned lanes, size_t memory_bytes);
void tp_exchange_destroy(tp_exchange *self); /* Accepts NULL. */

/* For a table that is about to leave its open pane. May also receive. */
void tp_exchange_leave(tp_exchange *self, unsigned lane, tp_table *table);
/* Takes in what was handed to the lane, which may add keys and close the open pane. */
void tp_exchange_receive(tp_exchange *self, unsigned lane, tp_table *table);

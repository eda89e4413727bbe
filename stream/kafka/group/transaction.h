/* The transactions of one instance. After a failure, the producer's `interrupted` says whether the
 * work may succeed when it is done again from the last commit. */
#pragma once

#include "stream/kafka/group/membership.h"

/* Each share has a transactional id. This takes those of all owned shares, which aborts at once
 * whatever their last holders left open, and begins a transaction under the first. Destroy
 * `*producer` even if this fails. */
TP_NODISCARD bool tp_transactions_take_over(tp_group_job *job, const bool *owned,
                                            tp_producer **producer, tp_error *err);
/* Commits all that was sent, if the group still has this generation, and begins the next. */
TP_NODISCARD bool tp_transaction_commit(tp_producer *producer, const tp_partitions *offsets,
                                        const rd_kafka_consumer_group_metadata_t *generation,
                                        tp_error *err);
/* A commit is answered a moment before readers can see it. This waits for that, in place of any
 * further work. `offsets` are left as they were. */
void tp_transaction_await_last(tp_producer *producer, const tp_partitions *offsets,
                               const rd_kafka_consumer_group_metadata_t *generation);
/* Tries briefly, so that readers need not wait for the transaction to expire. */
void tp_transaction_abort(tp_producer *producer);

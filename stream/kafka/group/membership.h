/* This instance's place in the consumer group. It subscribes to the shuffle topic only to be dealt
 * partitions, each of which stands for a share; it reads none of them. */
#pragma once

#include "stream/kafka/group/job.h"

typedef struct tp_membership {
    tp_client client;
    uint32_t share_count;
    bool *owned;    /* For each share. */
    uint64_t deals; /* Counts the changes to `owned`. */
    /* As it was at the deal, so that work on shares that were taken away cannot be committed.
     * NULL while none are owned. */
    rd_kafka_consumer_group_metadata_t *generation;
} tp_membership;

/* Leave it even if this fails. */
TP_NODISCARD bool tp_membership_join(tp_membership *self, tp_group_job *job, tp_error *err);
/* Gives up all shares at once if asked to, so call it only with nothing left to commit. */
TP_NODISCARD bool tp_membership_poll(tp_membership *self, int timeout_ms, tp_error *err);
void tp_membership_leave(tp_membership *self);

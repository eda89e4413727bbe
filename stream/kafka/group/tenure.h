/* One stretch of work on the shares that were dealt to this instance. It starts from what was last
 * committed, and all that it holds in memory ends with it. */
#pragma once

#include "stream/engine/rejects.h"
#include "stream/kafka/group/membership.h"

/* What the sender and the shares of a tenure have in common. */
typedef struct tp_tenure {
    tp_group_job *job;
    uint64_t id, settings_hash;
    uint32_t owned_count;
    /* It owns every share, so no other can write to the shuffle topic. It reads what is left there,
     * and from then on its sender hands blocks straight to the shares. */
    bool alone;
    tp_producer *producer;
    tp_run run; /* The job's, with this tenure's source and rejects. */
    tp_rejects *rejects;
    bool outvoted; /* The job agreed on other layouts than those that were used. */
} tp_tenure;

typedef enum tp_tenure_end {
    TP_TENURE_DONE,        /* The input has ended, or the run was stopped. */
    TP_TENURE_REVOKED,     /* All is committed, and the shares are dealt anew. */
    TP_TENURE_INTERRUPTED, /* Work since the last commit must be done again; `err` says why. */
    TP_TENURE_FAILED,
} tp_tenure_end;

tp_tenure_end tp_tenure_serve(tp_group_job *job, tp_membership *membership, tp_error *err);

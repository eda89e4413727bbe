#include "stream/kafka/group/group.h"

#include "stream/kafka/group/tenure.h"

/* Long enough for a heartbeat to show whether the shares are still this instance's. */
#define PAUSE_AFTER_TROUBLE_NS TP_SECOND

enum { POLL_MS = 50 };

static bool serve(tp_group_job *job, tp_membership *membership, tp_error *err) {
    const tp_context *context = job->setup->run->context;
    for (int64_t resume_ns = 0; !atomic_load(&context->stop);) {
        if (!tp_membership_poll(membership, POLL_MS, err)) return false;
        if (membership->generation == NULL || tp_now_ns(context) < resume_ns) continue;
        const uint64_t outages = job->cluster->outages - job->cluster->lost;
        const tp_tenure_end end = tp_tenure_serve(job, membership, err);
        if (end == TP_TENURE_DONE) return true;
        /* A stop during an outage loses nothing: the next start goes on from the last commit. */
        if (end == TP_TENURE_FAILED)
            return atomic_load(&context->stop) && (job->cluster->lost || job->input_cluster->lost);
        if (end != TP_TENURE_INTERRUPTED) continue;
        if (job->cluster->outages == outages)
            tp_notify(context, "going back to the last commit: %s", err->message);
        resume_ns = tp_now_ns(context) + PAUSE_AFTER_TROUBLE_NS;
    }
    return true;
}

bool tp_group_run(const tp_group_setup *setup, tp_error *err) {
    tp_group_job job;
    tp_membership membership = {0};
    const bool ok = tp_group_job_open(&job, setup, err) &&
                    tp_membership_join(&membership, &job, err) && serve(&job, &membership, err);
    tp_membership_leave(&membership);
    tp_group_job_close(&job);
    return ok;
}

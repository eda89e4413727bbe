#include "stream/kafka/group/group.h"

#include "stream/kafka/group/tenure.h"

/* Long enough for a heartbeat to show whether the shares are still this instance's. */
#define PAUSE_AFTER_TROUBLE_NS TP_SECOND

enum { POLL_MS = 50 };

/* A stop during an outage loses nothing: the next start goes on from the last commit. */
static bool is_stopped_in_outage(const tp_group_job *job) {
    return atomic_load(&job->cluster->context->stop) &&
           (job->cluster->lost || job->input_cluster->lost);
}

/* An instance with no shares makes no request of its own that would show an outage. */
static bool await_cluster(tp_group_job *job, tp_membership *membership, tp_error *err) {
    if (membership->client.all_down_ns == 0) return true;
    membership->client.all_down_ns = 0;
    int32_t count;
    return tp_topic_count_partitions(&job->producer->client, job->state_topic, &count, err);
}

static bool serve(tp_group_job *job, tp_membership *membership, tp_error *err) {
    const tp_context *context = job->setup->run->context;
    for (int64_t resume_ns = 0; !atomic_load(&context->stop);) {
        if (!tp_membership_poll(membership, POLL_MS, err) || !await_cluster(job, membership, err))
            return false;
        if (membership->generation == NULL || tp_now_ns(context) < resume_ns) continue;
        const uint64_t outages = job->cluster->outages - job->cluster->lost;
        const tp_tenure_end end = tp_tenure_serve(job, membership, err);
        if (end == TP_TENURE_DONE || end == TP_TENURE_FAILED) return end == TP_TENURE_DONE;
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
                    tp_membership_join(&membership, &job, err) &&
                    (serve(&job, &membership, err) || is_stopped_in_outage(&job));
    tp_membership_leave(&membership);
    tp_group_job_close(&job);
    return ok;
}

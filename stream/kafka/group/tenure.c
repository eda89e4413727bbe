#include "stream/kafka/group/tenure.h"

#include <xxhash.h>

#include "stream/kafka/group/sender.h"
#include "stream/kafka/group/share.h"
#include "stream/kafka/group/state.h"
#include "stream/kafka/group/transaction.h"

/* Of waiting for commits, between a tick and its result. */
#define COMMIT_DELAY_NS (100 * TP_MILLISECOND)
#define HEARTBEAT_EVERY_NS (500 * TP_MILLISECOND)
#define TRIM_EVERY_NS (5 * TP_SECOND)
#define DRAIN_AFTER_A_STOP_NS (5 * TP_SECOND)

typedef struct worker {
    tp_tenure tenure;
    tp_membership *membership;
    tp_context *context;
    bool *owned;
    tp_store **stores;   /* For each share; NULL for those of other instances. */
    tp_share **shares;   /* Those owned, and then NULL. */
    tp_fetcher *fetcher; /* Of the state topic, and then the shuffle topic. */
    tp_sender *sender;
    bool sending; /* An instance that is alone waits until it has read the shuffle topic. */
    int64_t committed_ns, pause_ns, trimmed_ns;
    int64_t sent_when_committed;
} worker;

/* A tick that goes through the shuffle topic passes two commits. */
static int64_t least_pause_ns(const tp_tenure *tenure) {
    return tenure->alone ? COMMIT_DELAY_NS : COMMIT_DELAY_NS / 2;
}

static bool open_fetcher(worker *self, const char *topic, tp_fetch_span span, tp_error *err) {
    tp_fetcher_destroy(self->fetcher);
    self->fetcher = tp_fetcher_open(self->tenure.job->cluster, self->tenure.owned_count, span, err);
    int32_t count;
    return self->fetcher != NULL && tp_fetcher_look_up(self->fetcher, topic, &count, err);
}

static bool restore_state(worker *self, tp_error *err) {
    const tp_group_job *job = self->tenure.job;
    if (!open_fetcher(self, job->state_topic, TP_FETCH_TO_AN_END, err)) return false;
    g_autofree tp_feed **feeds = g_new(tp_feed *, job->share_count);
    for (uint32_t i = 0; i < job->share_count; i++)
        if (self->owned[i])
            feeds[i] = tp_fetcher_add(self->fetcher, job->state_topic, (int32_t)i,
                                      RD_KAFKA_OFFSET_BEGINNING, TP_PRESENT_END);
    for (uint32_t i = 0; i < job->share_count; i++) {
        if (!self->owned[i]) continue;
        self->stores[i] =
            tp_state_restore(feeds[i], self->tenure.producer, job->state_topic, (int32_t)i, err);
        if (self->stores[i] == NULL) return false;
    }
    return true;
}

static bool open_input_and_rejects(worker *self, tp_error *err) {
    tp_tenure *tenure = &self->tenure;
    const tp_group_setup *setup = tenure->job->setup;
    tp_consumer_setup input = setup->input;
    input.share_count = tenure->job->share_count;
    input.owned = self->owned;
    input.cluster = tenure->job->input_cluster;
    tenure->run.source = tp_consumer_open(&input, err);
    if (tenure->run.source == NULL) return false;
    tenure->run.rejects = setup->factory.new_rejects(setup->factory.state, tenure->producer, err);
    if (tenure->run.rejects == NULL) return false;
    tenure->rejects = tp_rejects_create(&tenure->run);
    return true;
}

static bool start(worker *self, tp_error *err) {
    tp_tenure *tenure = &self->tenure;
    if (!tp_transactions_take_over(tenure->job, self->owned, &tenure->producer, err) ||
        !restore_state(self, err) || !tp_group_job_check(tenure->job, err) ||
        !open_fetcher(self, tenure->job->shuffle_topic,
                      tenure->alone ? TP_FETCH_TO_AN_END : TP_FETCH_FOR_EVER, err) ||
        !open_input_and_rejects(self, err))
        return false;
    self->sender = tp_sender_open(tenure, self->stores, self->shares, err);
    if (self->sender == NULL) return false;
    tp_share **share = self->shares;
    for (uint32_t i = 0; i < tenure->job->share_count; i++) {
        if (!self->owned[i]) continue;
        *share = tp_share_open(tenure, i, self->stores[i], self->fetcher, err);
        if (*share++ == NULL) return false;
        tp_state_forget(self->stores[i]);
    }
    self->sending = !tenure->alone;
    self->pause_ns = least_pause_ns(tenure);
    self->committed_ns = self->trimmed_ns = tp_now_ns(self->context);
    return true;
}

static void add_to_report(const tp_share *share, tp_task *totals, tp_report *report) {
    tp_report own;
    tp_stage_report(tp_share_stage(share), &own);
    for (size_t i = 0; i < own.task_count; i++)
        tp_ledger_add(&totals[i].ledger, &own.tasks[i].ledger);
    report->zoned |= own.zoned;
    if (own.event_ns >= report->event_ns) return;
    report->event_ns = own.event_ns;
    report->held_by = own.held_by;
}

/* Made after a commit, so that it counts nothing that may be undone. */
static void report_standing(const worker *self) {
    const tp_run *run = &self->tenure.run;
    const tp_source *source = run->source;
    g_autofree tp_track *tracks = g_new(tp_track, source->track_count);
    tp_report report = {.tasks = run->tasks,
                        .task_count = run->task_count,
                        .bytes_done = source->bytes_done,
                        .tracks = tracks,
                        .event_ns = TP_NEVER};
    for (uint32_t i = 0; i < source->track_count; i++)
        if (tp_consumer_owns(source, i)) tracks[report.track_count++] = source->tracks[i];
    for (size_t i = 0; i < run->task_count; i++) run->tasks[i].ledger = (tp_ledger){0};
    for (tp_share **share = self->shares; *share != NULL; share++)
        add_to_report(*share, run->tasks, &report);
    for (size_t i = 0; i < run->observer_count; i++)
        run->observers[i].report(run->observers[i].state, &report);
}

static tp_partitions *shuffle_offsets(const worker *self) {
    const tp_group_job *job = self->tenure.job;
    tp_partitions *offsets = rd_kafka_topic_partition_list_new((int)job->share_count);
    tp_share **share = self->shares;
    for (uint32_t i = 0; i < job->share_count; i++)
        if (self->owned[i])
            rd_kafka_topic_partition_list_add(offsets, job->shuffle_topic, (int32_t)i)->offset =
                tp_share_offset(*share++);
    return offsets;
}

/* Only for tools that watch a group's lag: a restart goes by the state topic. */
static void add_input_offsets(const worker *self, tp_partitions *offsets) {
    const tp_group_job *job = self->tenure.job;
    const tp_source *source = self->tenure.run.source;
    for (uint32_t i = 0; job->cluster == job->input_cluster && i < source->track_count; i++) {
        if (!tp_consumer_owns(source, i)) continue;
        const uint32_t rank = tp_consumer_rank(source, i);
        rd_kafka_topic_partition_list_add(offsets, job->cluster->topics[tp_rank_topic(rank)],
                                          tp_rank_partition(rank))
            ->offset = tp_consumer_offset(source, i);
    }
}

static bool commit(worker *self, tp_error *err) {
    tp_producer *producer = self->tenure.producer;
    if (self->sending && !tp_sender_save(self->sender, err)) return false;
    for (tp_share **share = self->shares; *share != NULL; share++)
        if (!tp_share_save(*share, err)) return false;
    g_autoptr(tp_partitions) read = shuffle_offsets(self);
    g_autoptr(tp_partitions) offsets = rd_kafka_topic_partition_list_copy(read);
    add_input_offsets(self, offsets);
    if (!tp_transaction_commit(producer, offsets, self->membership->generation, err)) return false;
    self->committed_ns = tp_now_ns(self->context);
    self->sent_when_committed = producer->sent;
    self->pause_ns = HEARTBEAT_EVERY_NS; /* Until the input is found to have no backlog. */
    if (self->committed_ns - self->trimmed_ns >= TRIM_EVERY_NS) {
        self->trimmed_ns = self->committed_ns;
        tp_group_job_trim(self->tenure.job, read);
    }
    report_standing(self);
    return true;
}

/* A share's news are committed soon, as other shares may be waiting for the reports that follow. */
static int64_t commit_due_ns(const worker *self) {
    const bool to_send = self->sending && tp_sender_has_news(self->sender);
    if (to_send && tp_sender_has_ended(self->sender)) return self->committed_ns;
    bool news = to_send || self->tenure.producer->sent > self->sent_when_committed;
    for (tp_share **share = self->shares; *share != NULL; share++)
        news = news || tp_share_has_news(*share);
    return self->committed_ns + (news ? self->pause_ns : HEARTBEAT_EVERY_NS);
}

static bool read_shuffle(worker *self, bool *worked, tp_error *err) {
    *worked = false;
    if (!tp_fetcher_poll(self->fetcher, err)) return false;
    bool read_all = true;
    for (tp_share **share = self->shares; *share != NULL; share++) {
        if (!tp_share_read(*share, worked, err)) return false;
        read_all &= tp_share_has_read_all(*share);
    }
    self->sending |= read_all;
    return true;
}

static bool has_backlog(const tp_source *source) {
    for (uint32_t i = 0; i < source->track_count; i++)
        if (source->tracks[i].backlog) return true;
    return false;
}

static bool idle(worker *self, tp_error *err) {
    if (!has_backlog(self->tenure.run.source)) self->pause_ns = least_pause_ns(&self->tenure);
    int64_t due_ns = TP_NEVER;
    for (tp_share **share = self->shares; *share != NULL; share++) {
        if (!tp_share_advance(*share, err)) return false;
        const int64_t stage_due_ns = tp_stage_due_ns(tp_share_stage(*share));
        due_ns = MIN(due_ns, stage_due_ns);
    }
    const int fds[] = {tp_fetcher_fd(self->fetcher),
                       self->sending ? tp_sender_fd(self->sender) : -1, self->context->stop_fd};
    const int64_t commit_ns = commit_due_ns(self);
    self->context->clock.wait(self->context->clock.state, fds, G_N_ELEMENTS(fds),
                              MIN(due_ns, commit_ns));
    return true;
}

static bool all_ended(const worker *self) {
    for (tp_share **share = self->shares; *share != NULL; share++)
        if (!tp_share_has_ended(*share)) return false;
    return true;
}

/* Reads no more input, but sees what was read through to the operators. */
static bool drain(worker *self, tp_error *err) {
    const int64_t stopped_ns = tp_now_ns(self->context);
    if (!commit(self, err)) return false;
    const int64_t deadline_ns = self->committed_ns + DRAIN_AFTER_A_STOP_NS;
    const int fd = tp_fetcher_fd(self->fetcher);
    for (tp_share **share = self->shares; *share != NULL;) {
        bool worked;
        if (!read_shuffle(self, &worked, err)) return false;
        if (tp_share_has_read_until(*share, stopped_ns) || tp_now_ns(self->context) >= deadline_ns)
            share++;
        else if (!worked)
            self->context->clock.wait(self->context->clock.state, &fd, 1, deadline_ns);
    }
    return true;
}

static bool finish(worker *self, bool stopped, tp_error *err) {
    if (stopped && self->sending && !drain(self, err)) return false;
    for (tp_share **share = self->shares; *share != NULL; share++)
        if (!tp_stage_finish(tp_share_stage(*share), stopped, err)) return false;
    if (!commit(self, err)) return false;
    g_autoptr(tp_partitions) offsets = shuffle_offsets(self);
    tp_transaction_await_last(self->tenure.producer, offsets, self->membership->generation);
    return true;
}

/* The shuffle topic comes before new input, so that it stays short. */
static bool step(worker *self, tp_error *err) {
    bool worked;
    if (!read_shuffle(self, &worked, err)) return false;
    if (!worked && self->sending && !tp_sender_read(self->sender, &worked, err)) return false;
    if (tp_now_ns(self->context) >= commit_due_ns(self))
        return commit(self, err) && tp_membership_poll(self->membership, 0, err);
    return worked || idle(self, err);
}

static tp_tenure_end work(worker *self, tp_error *err) {
    const uint64_t deal = self->membership->deals;
    while (self->membership->deals == deal) {
        const bool ended = all_ended(self);
        if (ended || atomic_load(&self->context->stop))
            return finish(self, !ended, err) ? TP_TENURE_DONE : TP_TENURE_FAILED;
        if (!step(self, err)) return TP_TENURE_FAILED;
    }
    return TP_TENURE_REVOKED;
}

static void release(worker *self) {
    tp_tenure *tenure = &self->tenure;
    tp_sender_destroy(self->sender);
    for (tp_share **share = self->shares; *share != NULL; share++) tp_share_destroy(*share);
    for (uint32_t i = 0; i < tenure->job->share_count; i++) tp_state_destroy(self->stores[i]);
    tp_rejects_destroy(tenure->rejects);
    if (tenure->run.rejects != NULL) tenure->run.rejects->type->destroy(tenure->run.rejects);
    if (tenure->run.source != NULL) tenure->run.source->type->destroy(tenure->run.source);
    tp_fetcher_destroy(self->fetcher);
    tp_producer_destroy(tenure->producer);
    g_free(self->shares);
    g_free(self->stores);
    g_free(self->owned);
}

tp_tenure_end tp_tenure_serve(tp_group_job *job, tp_membership *membership, tp_error *err) {
    const char *settings = job->setup->fingerprint;
    worker self = {.tenure = {.job = job,
                              .id = (uint64_t)g_random_int() << 32 | g_random_int(),
                              .settings_hash = XXH3_64bits(settings, strlen(settings)),
                              .run = *job->setup->run},
                   .membership = membership,
                   .context = job->setup->run->context,
                   .owned = g_memdup2(membership->owned, job->share_count * sizeof(bool)),
                   .stores = g_new0(tp_store *, job->share_count),
                   .shares = g_new0(tp_share *, job->share_count + 1)};
    for (uint32_t i = 0; i < job->share_count; i++) self.tenure.owned_count += self.owned[i];
    self.tenure.alone = self.tenure.owned_count == job->share_count;
    tp_tenure_end end = start(&self, err) ? work(&self, err) : TP_TENURE_FAILED;
    tp_producer *producer = self.tenure.producer;
    if (end == TP_TENURE_FAILED && producer != NULL) {
        if (producer->interrupted) end = TP_TENURE_INTERRUPTED;
        if (self.tenure.outvoted) end = TP_TENURE_REVOKED;
        tp_transaction_abort(producer);
    }
    release(&self);
    return end;
}

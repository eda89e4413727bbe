#include "stream/kafka/group/share.h"

#include <inttypes.h>

#include "stream/engine/saved.h"
#include "stream/kafka/group/standings.h"

struct tp_share {
    tp_tenure *tenure;
    uint32_t number;
    tp_store *store;
    tp_run run;
    tp_stage *stage;
    tp_standings *standings;
    tp_feed *feed;
    tp_chunk chunk;
    tp_unpacker unpacker;
    /* As saved. Operators are saved only once they were used, and so the settings agreed on. */
    struct {
        int64_t offset, used;
    } position;
    bool has_news;
};

static bool make_tasks(tp_share *share, tp_error *err) {
    const tp_tenure *tenure = share->tenure;
    const tp_group_factory *factory = &tenure->job->setup->factory;
    for (size_t i = 0; i < share->run.task_count; i++) {
        tp_task *task = &share->run.tasks[i];
        const tp_task *model = &tenure->run.tasks[i];
        *task = (tp_task){
            .name = model->name, .calendar = model->calendar, .lateness_ns = model->lateness_ns};
        task->op = factory->new_operator(factory->state, i, tenure->owned_count, err);
        if (task->op == NULL) return false;
        task->sink = factory->new_sink(factory->state, i, tenure->producer, err);
        if (task->sink == NULL) return false;
    }
    return true;
}

static bool start(tp_share *share, tp_error *err) {
    tp_store_scope scope;
    share->stage = tp_stage_create(&share->run, share->tenure->rejects);
    return tp_saved_get(share->store, "position", &share->position, sizeof share->position, err) &&
           tp_standings_load(share->standings, share->store, share->run.task_count, err) &&
           tp_stage_start(share->stage, tp_store_scoped(&scope, share->store, "stage/"), err);
}

tp_share *tp_share_open(tp_tenure *tenure, uint32_t number, tp_store *store, tp_fetcher *fetcher,
                        tp_error *err) {
    tp_share *share = g_new(tp_share, 1);
    *share = (tp_share){.tenure = tenure,
                        .number = number,
                        .store = store,
                        .run = tenure->run,
                        .standings = tp_standings_create(tenure->run.source)};
    share->run.tasks = g_new0(tp_task, share->run.task_count);
    if (!make_tasks(share, err) || !start(share, err)) {
        tp_share_destroy(share);
        return NULL;
    }
    share->feed = tp_fetcher_add(fetcher, tenure->job->shuffle_topic, (int32_t)number,
                                 share->position.offset, tenure->alone ? TP_PRESENT_END : TP_NEVER);
    return share;
}

void tp_share_destroy(tp_share *share) {
    if (share == NULL) return;
    tp_stage_destroy(share->stage);
    for (tp_task *task = share->run.tasks; task < share->run.tasks + share->run.task_count;
         task++) {
        if (task->op != NULL) task->op->type->destroy(task->op);
        if (task->sink != NULL) task->sink->type->destroy(task->sink);
    }
    g_free(share->run.tasks);
    tp_standings_destroy(share->standings);
    tp_chunk_free_buffers(&share->chunk);
    tp_unpacker_free(&share->unpacker);
    g_free(share);
}

bool tp_share_advance(tp_share *share, tp_error *err) {
    return tp_standings_advance(share->standings, share->stage, tp_now_ns(share->run.context), err);
}

static bool fail_block(const tp_share *share, const char *fault, tp_error *err) {
    return tp_fail(err, "topic %s, partition %u, offset %" PRId64 ": the block %s",
                   share->tenure->job->shuffle_topic, share->number, share->position.offset, fault);
}

static bool fail_damaged(const tp_share *share, tp_error *err) {
    return fail_block(share, "is damaged", err);
}

static const tp_input *input_of(const tp_share *share, uint32_t rank) {
    return tp_consumer_input(share->run.source, tp_rank_topic(rank));
}

bool tp_share_take_rows(tp_share *share, const tp_entry *entry, tp_batch *batch, tp_error *err) {
    batch->input = input_of(share, entry->rank);
    batch->partition = tp_rank_partition(entry->rank);
    share->run.tasks[entry->task].ledger.used += batch->count;
    return tp_stage_add(share->stage, entry->task, batch, err);
}

static bool add_rows(tp_share *share, const tp_entry *entry, tp_text body, tp_error *err) {
    if (!tp_entry_unpack(entry, body, &share->run.tasks[entry->task].op->needs, &share->unpacker))
        return fail_damaged(share, err);
    return tp_share_take_rows(share, entry, share->unpacker.batch, err);
}

static bool read_entry(tp_share *share, tp_text *bytes, tp_error *err) {
    tp_entry entry;
    tp_text body;
    tp_ledger counts;
    if (!tp_entry_take(bytes, &entry, &body) || entry.task >= share->run.task_count ||
        input_of(share, entry.rank) == NULL)
        return fail_damaged(share, err);
    if (entry.kind == TP_ENTRY_ROWS) return add_rows(share, &entry, body, err);
    if (entry.kind == TP_ENTRY_COUNTS && tp_block_take(&body, &counts, sizeof counts) &&
        tp_ledger_is_sound(&counts)) {
        tp_ledger_add(&share->run.tasks[entry.task].ledger, &counts);
        return true;
    }
    int64_t times[TP_RECENT_TIMES];
    if (entry.count > TP_RECENT_TIMES ||
        !tp_block_take(&body, times, entry.count * sizeof *times) ||
        !tp_times_are_sound(times, entry.count))
        return fail_damaged(share, err);
    if (entry.kind == TP_ENTRY_FIRST_TIMES) {
        tp_stage_hear_first(share->stage, entry.task, times, entry.count);
        return true;
    }
    if (entry.kind != TP_ENTRY_TIMES) return fail_damaged(share, err);
    tp_standings_take_times(share->standings, &entry, times);
    return entry.task + 1U < share->run.task_count || tp_share_advance(share, err);
}

static bool read_reports(tp_share *share, uint32_t count, tp_text *bytes, tp_error *err) {
    for (tp_block_report report; count > 0; count--) {
        if (!tp_block_take(bytes, &report, sizeof report) || input_of(share, report.rank) == NULL)
            return fail_damaged(share, err);
        tp_standings_take_report(share->standings, &report);
    }
    return true;
}

bool tp_share_take_block(tp_share *share, tp_text bytes, tp_error *err) {
    tp_block_head head;
    if (!tp_block_take(&bytes, &head, sizeof head)) return fail_damaged(share, err);
    if (head.version != TP_BLOCK_VERSION || head.pack_version != TP_PACK_VERSION) {
        g_autofree char *fault =
            g_strdup_printf("has version %u.%u, and this tickpipe reads version %d.%d",
                            head.version, head.pack_version, TP_BLOCK_VERSION, TP_PACK_VERSION);
        return fail_block(share, fault, err);
    }
    /* Until a job has had rows, its settings may still be put right. */
    if (head.settings_hash != share->tenure->settings_hash)
        return bytes.size == head.report_count * sizeof(tp_block_report) ||
               (tp_group_job_check(share->tenure->job, err) &&
                fail_block(share, "was made with other settings", err));
    tp_standings_begin_block(share->standings, share->position.offset,
                             head.sender == share->tenure->id ? head.sent_ns : TP_NO_TIME);
    if (!read_reports(share, head.report_count, &bytes, err)) return false;
    if (bytes.size > 0) share->position.used = share->has_news = true;
    while (bytes.size > 0)
        if (!read_entry(share, &bytes, err)) return false;
    tp_standings_end_block(share->standings);
    return tp_share_advance(share, err);
}

static bool read_block(void *state, const tp_message *message, G_GNUC_UNUSED tp_text key,
                       tp_text bytes, tp_error *err) {
    tp_share *share = state;
    share->position.offset = message->offset;
    return tp_share_take_block(share, bytes, err);
}

bool tp_share_read(tp_share *share, bool *worked, tp_error *err) {
    if (!tp_feed_take(share->feed, false, &share->chunk)) return true;
    *worked = true;
    if (!tp_chunk_visit(&share->chunk, read_block, share, err)) return false;
    share->position.offset++;
    return true;
}

bool tp_share_save(tp_share *share, tp_error *err) {
    tp_store_scope scope;
    share->has_news = false;
    return tp_saved_put(share->store, "position", &share->position, sizeof share->position, err) &&
           tp_standings_save(share->standings, share->store, err) &&
           (!share->position.used ||
            tp_stage_save(share->stage, tp_store_scoped(&scope, share->store, "stage/"), err));
}

tp_stage *tp_share_stage(const tp_share *share) { return share->stage; }
bool tp_share_has_read_all(const tp_share *share) { return tp_feed_has_ended(share->feed); }
bool tp_share_has_news(const tp_share *share) { return share->has_news; }
bool tp_share_has_ended(const tp_share *share) { return tp_standings_has_ended(share->standings); }
int64_t tp_share_offset(const tp_share *share) { return share->position.offset; }

bool tp_share_has_read_until(const tp_share *share, int64_t time_ns) {
    return tp_standings_echo_ns(share->standings) >= time_ns;
}

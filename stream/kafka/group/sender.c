#include "stream/kafka/group/sender.h"

#include "stream/engine/event_clock.h"
#include "stream/kafka/group/block.h"
#include "stream/kafka/group/layouts.h"
#include "stream/kafka/group/router.h"

enum { BLOCK_BYTES = 192 << 10 };

/* What is gathered for one share. */
typedef struct outbox {
    tp_buffer entries;
    int64_t first_chunk; /* The number of the first chunk that it has entries of. */
} outbox;

typedef struct track_notes {
    int64_t chunks_until; /* The number after that of its latest chunk. */
    bool told_backlog, told_ended;
} track_notes;

struct tp_sender {
    tp_tenure *tenure;
    tp_store **stores;
    tp_share **shares;
    uint32_t share_count;
    tp_run run;
    tp_operator *stand_ins; /* They have the operators' needs, and take no rows. */
    tp_intake *intake;
    tp_layouts *layouts;
    tp_event_clock *clock; /* Only to know which partition is furthest behind. */
    rd_kafka_topic_t *topic;
    tp_router *router;
    outbox *outboxes;
    GArray *tracks, *notes;
    tp_buffer block;
    int64_t chunks, chunks_saved;
    int64_t looked_ns; /* The reports are no older. */
    bool ended;
};

static bool load(tp_sender *sender, tp_error *err) {
    tp_store_scope scope;
    for (uint32_t i = 0; i < sender->share_count; i++)
        if (sender->stores[i] != NULL &&
            !tp_consumer_load_share(sender->run.source, i,
                                    tp_store_scoped(&scope, sender->stores[i], "source/"), err))
            return false;
    return tp_layouts_load(sender->layouts, sender->intake, err);
}

tp_sender *tp_sender_open(tp_tenure *tenure, tp_store **stores, tp_share **shares, tp_error *err) {
    const tp_group_job *job = tenure->job;
    const size_t task_count = tenure->run.task_count;
    tp_sender *sender = g_new(tp_sender, 1);
    *sender = (tp_sender){.tenure = tenure,
                          .stores = stores,
                          .shares = shares,
                          .share_count = job->share_count,
                          .run = tenure->run,
                          .stand_ins = g_new0(tp_operator, task_count),
                          .layouts = tp_layouts_create(tenure, stores),
                          .clock = tp_event_clock_create(0, 0),
                          .topic = tp_client_topic(&tenure->producer->client, job->shuffle_topic),
                          .router = tp_router_create(job->share_count),
                          .outboxes = g_new0(outbox, job->share_count),
                          .tracks = g_array_new(false, false, sizeof(tp_track)),
                          .notes = g_array_new(false, true, sizeof(track_notes))};
    sender->run.tasks = g_memdup2(tenure->run.tasks, task_count * sizeof(tp_task));
    for (size_t i = 0; i < task_count; i++) {
        tp_task *task = &sender->run.tasks[i];
        sender->stand_ins[i].needs = task->op->needs;
        task->op = &sender->stand_ins[i];
        task->ledger = (tp_ledger){0};
    }
    sender->intake = tp_intake_create(&sender->run, tenure->rejects);
    if (load(sender, err)) return sender;
    tp_sender_destroy(sender);
    return NULL;
}

void tp_sender_destroy(tp_sender *sender) {
    if (sender == NULL) return;
    tp_intake_destroy(sender->intake);
    tp_layouts_destroy(sender->layouts);
    tp_event_clock_destroy(sender->clock);
    for (uint32_t i = 0; i < sender->share_count; i++) tp_buffer_free(&sender->outboxes[i].entries);
    g_free(sender->outboxes);
    tp_router_destroy(sender->router);
    g_free(sender->run.tasks);
    g_free(sender->stand_ins);
    g_array_unref(sender->tracks);
    g_array_unref(sender->notes);
    tp_buffer_free(&sender->block);
    g_free(sender);
}

static track_notes *notes_on(const tp_sender *sender, uint32_t track) {
    if (track >= sender->notes->len) g_array_set_size(sender->notes, track + 1);
    return &g_array_index(sender->notes, track_notes, track);
}

static uint32_t append_reports(tp_sender *sender, const outbox *box, bool before_commit) {
    const tp_source *source = sender->run.source;
    g_array_append_vals(g_array_set_size(sender->tracks, 0), source->tracks, source->track_count);
    tp_track *tracks = (tp_track *)sender->tracks->data;
    tp_intake_mark_held(sender->intake, tracks, source->track_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < source->track_count; i++) {
        if (!tp_consumer_owns(source, i)) continue;
        track_notes *notes = notes_on(sender, i);
        const tp_block_report report = {.rank = tp_consumer_rank(source, i),
                                        .backlog = tracks[i].backlog,
                                        .ended = tracks[i].ended,
                                        .has_entries = notes->chunks_until > box->first_chunk};
        if (before_commit)
            *notes = (track_notes){notes->chunks_until, report.backlog, report.ended};
        tp_buffer_append(&sender->block, &report, sizeof report);
        count++;
    }
    return count;
}

static bool send_block(tp_sender *sender, uint32_t share, bool before_commit, tp_error *err) {
    const tp_tenure *tenure = sender->tenure;
    outbox *box = &sender->outboxes[share];
    tp_buffer *block = &sender->block;
    tp_block_head head = {.version = TP_BLOCK_VERSION,
                          .pack_version = TP_PACK_VERSION,
                          .settings_hash = tenure->settings_hash,
                          .sender = tenure->id,
                          .sent_ns = sender->looked_ns};
    block->size = 0;
    tp_buffer_append(block, &head, sizeof head);
    head.report_count = append_reports(sender, box, before_commit);
    memcpy(block->data, &head, sizeof head);
    tp_buffer_append(block, box->entries.data, box->entries.size);
    box->entries.size = 0;
    box->first_chunk = sender->chunks;
    if (tenure->alone)
        return tp_share_take_block(sender->shares[share], tp_buffer_text(block), err);
    return tp_producer_send(tenure->producer, sender->topic, (int32_t)share, (tp_text){0},
                            tp_buffer_text(block), err);
}

typedef struct delivery {
    tp_sender *sender;
    tp_entry entry;
} delivery;

/* An instance that is alone need not pack rows. They go ahead of their chunk's block, unless that
 * has the first times. */
static bool deliver_rows(void *state, uint32_t share, tp_batch *batch, tp_error *err) {
    const delivery *self = state;
    const tp_sender *sender = self->sender;
    if (sender->tenure->alone && sender->chunks > 0)
        return tp_share_take_rows(sender->shares[share], &self->entry, batch, err);
    tp_entry_append_rows(batch, &sender->stand_ins[self->entry.task].needs, self->entry,
                         &sender->outboxes[share].entries);
    return true;
}

/* A task whose keys are not independent has all of its rows in one share. */
static bool route_rows(tp_sender *sender, const tp_decoded_view *view, tp_entry entry,
                       tp_error *err) {
    const tp_needs *needs = &sender->stand_ins[entry.task].needs;
    const tp_route route = {.needs = needs,
                            .by_key = needs->key && sender->tenure->job->setup->by_key[entry.task],
                            .share = entry.task % sender->share_count,
                            .take = deliver_rows,
                            .state = &(delivery){sender, entry}};
    return tp_router_deal(sender->router, view->batches, view->batch_count, &route, err);
}

/* A share counts the rows that reach it. The others are counted by their partition's share. */
static void route_counts(tp_sender *sender, tp_entry entry) {
    tp_ledger *ledger = &sender->run.tasks[entry.task].ledger;
    ledger->used = 0;
    entry.kind = TP_ENTRY_COUNTS;
    entry.size = sizeof *ledger;
    if (tp_ledger_rows(ledger) != 0)
        tp_entry_append(entry, ledger,
                        &sender->outboxes[tp_rank_share(entry.rank, sender->share_count)].entries);
    *ledger = (tp_ledger){0};
}

static void route_times(tp_sender *sender, tp_entry_kind kind, const int64_t *times, size_t count,
                        tp_entry entry) {
    entry.kind = kind;
    entry.count = (uint32_t)MIN(count, TP_RECENT_TIMES);
    entry.size = entry.count * sizeof *times;
    for (uint32_t i = 0; i < sender->share_count; i++)
        tp_entry_append(entry, times, &sender->outboxes[i].entries);
}

static void note_position(tp_sender *sender, const tp_decoded *decoded) {
    const uint32_t track = decoded->chunk->track;
    size_t task = 0;
    while (task + 1 < sender->run.task_count && !sender->stand_ins[task].needs.time) task++;
    const tp_decoded_view *view = &decoded->views[task];
    tp_event_clock_hear(sender->clock, track, view->recent_times, view->recent_count, 0);
    sender->run.source->tracks[track].position_ns = tp_event_clock_position(sender->clock, track);
    notes_on(sender, track)->chunks_until = ++sender->chunks;
}

static bool route_chunk(tp_sender *sender, const tp_decoded *decoded, tp_error *err) {
    for (size_t task = 0; task < sender->run.task_count; task++) {
        const tp_decoded_view *view = &decoded->views[task];
        const tp_entry entry = {.task = (uint16_t)task, .rank = decoded->chunk->rank};
        if (sender->chunks == 0 && view->batch_count > 0 && sender->stand_ins[task].needs.time)
            route_times(sender, TP_ENTRY_FIRST_TIMES, view->batches[0]->time,
                        view->batches[0]->count, entry);
        if (!route_rows(sender, view, entry, err)) return false;
        route_counts(sender, entry);
        route_times(sender, TP_ENTRY_TIMES, view->recent_times, view->recent_count, entry);
    }
    note_position(sender, decoded);
    /* Where rows go ahead, their times must follow before the next chunk's rows. */
    const size_t least_bytes = sender->tenure->alone ? 0 : BLOCK_BYTES;
    for (uint32_t i = 0; i < sender->share_count; i++)
        if (sender->outboxes[i].entries.size >= least_bytes && !send_block(sender, i, false, err))
            return false;
    return true;
}

static bool take_chunk(tp_sender *sender, bool read_more, bool *worked, tp_error *err) {
    tp_decoded *decoded;
    if (read_more) sender->looked_ns = tp_now_ns(sender->run.context);
    const tp_yield yield = tp_intake_next(sender->intake, read_more, &decoded, err);
    sender->ended = yield == TP_YIELD_END;
    *worked = yield == TP_YIELD_CHUNK;
    return *worked ? route_chunk(sender, decoded, err) : yield != TP_YIELD_ERROR;
}

bool tp_sender_read(tp_sender *sender, bool *worked, tp_error *err) {
    return take_chunk(sender, true, worked, err);
}

bool tp_sender_save(tp_sender *sender, tp_error *err) {
    /* One more look at the source, so that the reports say how it stands now. */
    for (bool worked = true, first = true; worked; first = false)
        if (!take_chunk(sender, first, &worked, err)) return false;
    if (sender->chunks > sender->chunks_saved &&
        !tp_layouts_save(sender->layouts, sender->intake, err))
        return false;
    sender->chunks_saved = sender->chunks;
    tp_store_scope scope;
    for (uint32_t i = 0; i < sender->share_count; i++) {
        if (!send_block(sender, i, true, err)) return false;
        if (sender->stores[i] != NULL &&
            !tp_consumer_save_share(sender->run.source, i,
                                    tp_store_scoped(&scope, sender->stores[i], "source/"), err))
            return false;
    }
    return true;
}

bool tp_sender_has_news(const tp_sender *sender) {
    const tp_source *source = sender->run.source;
    for (uint32_t i = 0; i < source->track_count; i++) {
        const track_notes *notes = notes_on(sender, i);
        if (tp_consumer_owns(source, i) && (notes->told_backlog != source->tracks[i].backlog ||
                                            notes->told_ended != source->tracks[i].ended))
            return true;
    }
    return sender->chunks > sender->chunks_saved;
}

bool tp_sender_has_ended(const tp_sender *sender) { return sender->ended; }

int tp_sender_fd(const tp_sender *sender) {
    return sender->ended ? -1 : sender->run.source->wait_fd;
}

/* A share of a --group: the messages of its state topic, and a block of its shuffle topic. Sound
 * ones are made and then edited. The linker puts the functions below in place of Kafka. */
#include "stream/kafka/group/block.h"
#include "stream/kafka/group/share.h"
#include "stream/kafka/group/state.h"
#include "tests/fuzz/support/saved.h"

static const tp_input topic = {.name = "ticks", .stem = "ticks", .id = "ticks"};

/* Both topics: the block has this key, and all else is state. */
static const char block_key[] = "block";
struct tp_feed {
    tp_store *messages;
    tp_message_visit *visit;
    void *state;
};

typedef struct producer {
    tp_producer producer;
    tp_store *messages;
} producer;

#define WRAP(type, name, ...)                                                                      \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)
#pragma GCC diagnostic ignored "-Wunused-parameter"

WRAP(void *, tp_client_topic, tp_client *client, const char *name) { return NULL; }
WRAP(const char *, rd_kafka_topic_name, const rd_kafka_topic_t *handle) { return "state"; }
WRAP(bool, tp_group_job_check, tp_group_job *job, tp_error *err) { return true; }
WRAP(uint32_t, tp_consumer_rank, const tp_source *source, uint32_t track) { return track; }

WRAP(const tp_input *, tp_consumer_input, const tp_source *source, uint32_t number) {
    return number == 0 ? &topic : NULL;
}

WRAP(void *, tp_fetcher_add, tp_fetcher *feed, const char *name, int32_t partition, int64_t from,
     int64_t until) {
    return feed;
}

WRAP(bool, tp_producer_send, producer *self, rd_kafka_topic_t *handle, int32_t partition,
     tp_text key, tp_text value, tp_error *err) {
    return self->messages->put(self->messages, key, value, err);
}

static bool visit_state(void *state, tp_text key, tp_text value, tp_error *err) {
    const tp_feed *feed = state;
    return tp_text_is(key, block_key) ||
           feed->visit(feed->state, &(tp_message){0}, key, value, err);
}

WRAP(bool, tp_feed_read_through, tp_feed *feed, tp_message_visit *visit, void *state,
     tp_error *err) {
    *feed = (tp_feed){feed->messages, visit, state};
    return feed->messages->each(feed->messages, tp_text_of(""), visit_state, feed, err);
}

static bool fill_chunk(void *state, tp_text rest, tp_text block, tp_error *err) {
    tp_chunk *chunk = state;
    const tp_message message = {.end = (uint32_t)block.size + 1, .offset = 1};
    tp_buffer_reserve(&chunk->keys, 0);
    tp_buffer_reserve(&chunk->text, message.end);
    tp_buffer_append(&chunk->text, block.data, block.size);
    tp_buffer_append(&chunk->messages, &message, sizeof message);
    return true;
}

WRAP(bool, tp_feed_take, tp_feed *feed, bool full, tp_chunk *chunk) {
    return feed->messages->each(feed->messages, tp_text_of(block_key), fill_chunk, chunk, NULL);
}

static tp_operator *new_operator(void *state, size_t task, uint32_t shares, tp_error *err) {
    const tp_assembly *assembly = state;
    return tp_assembly_new_operator(assembly, task, &assembly->setups[task], err);
}

static bool begin(tp_sink *sink, const tp_columns *columns, bool offers_day, tp_error *err) {
    return true;
}

static void format(const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    for (uint32_t i = 0; i < row->count; i++)
        tp_buffer_append(block, row->cells[i].data, row->cells[i].size + TP_PADDING);
}

static bool discard(tp_sink *sink, tp_text block, tp_error *err) { return true; }
static void keep(tp_sink *sink) {}

static tp_sink *new_sink(void *state, size_t task, tp_producer *unused, tp_error *err) {
    static const tp_sink_type type = {begin, format, discard, .destroy = keep};
    static tp_sink sink = {.type = &type};
    return &sink;
}

/* Restores the share, has it read the block, and saves it. */
static bool run_share(size_t job, tp_store *messages, tp_error *err) {
    tp_assembly assembly;
    fuzz_job_start(job, &assembly);
    const tp_group_setup setup = {.factory = {new_operator, new_sink, .state = &assembly}};
    tp_group_job group = {.setup = &setup, .shuffle_topic = "shuffle"};
    tp_source source = {.live = true, .track_count = 2, .skipped_before_ns = TP_NO_TIME};
    producer out = {.messages = messages};
    tp_tenure tenure = {.job = &group, .owned_count = 1, .run = assembly.run};
    tenure.run.source = &source;
    tenure.run.rejects = new_sink(NULL, 0, NULL, err);
    tenure.rejects = tp_rejects_create(&tenure.run);

    tp_feed feed = {.messages = messages};
    tp_store *store = tp_state_restore(&feed, &out.producer, "state", 0, err);
    tp_share *share = store ? tp_share_open(&tenure, 0, store, (tp_fetcher *)&feed, err) : NULL;
    bool worked;
    const bool ok = share != NULL && tp_share_read(share, &worked, err) &&
                    tp_share_save(share, err) && tp_stage_finish(tp_share_stage(share), false, err);
    tp_share_destroy(share);
    tp_state_destroy(store);
    tp_rejects_destroy(tenure.rejects);
    fuzz_job_close(&assembly);
    return ok;
}

static void append_entries(tp_decoder *decoder, const tp_needs *needs, uint32_t count,
                           tp_buffer *block) {
    tp_batch *batch = tp_batch_create();
    tp_ledger ledger = {0};
    uint16_t rows[TP_BATCH_ROWS];
    g_assert_true(tp_decoder_next(decoder, 0, batch, &ledger, NULL));
    for (uint32_t i = 0; i < count; i++) rows[i] = (uint16_t)(batch->count - count + i);
    tp_batch_keep(batch, needs, rows, count);
    tp_entry_append_rows(batch, needs, (tp_entry){0}, block);
    tp_entry_append((tp_entry){.kind = TP_ENTRY_COUNTS, .size = sizeof ledger}, &ledger, block);
    int64_t times[TP_RECENT_TIMES];
    count = needs->time ? (uint32_t)tp_decoder_recent_times(decoder, 0, times) : 0;
    tp_entry_append((tp_entry){.kind = TP_ENTRY_TIMES, .count = count, .size = count * 8}, times,
                    block);
    tp_batch_destroy(batch);
}

/* A block of the last rows of either half of the job's input. */
static void put_block(size_t job, bool second, tp_store *messages) {
    tp_assembly assembly;
    fuzz_job_start(job, &assembly);
    g_autofree char *text = fuzz_job_input(job, second);
    tp_chunk chunk = {.input = &topic, .partition = -1, .last = true};
    tp_buffer_append(&chunk.text, text, strlen(text));
    tp_reader *reader = tp_reader_create(assembly.run.plan, &topic);
    tp_decoder *decoder = tp_decoder_create(assembly.run.plan);
    tp_error err;
    g_assert_true(tp_decoder_frame(decoder, reader, tp_reader_take_turn(reader), &chunk, &err));

    const tp_block_head head = {TP_BLOCK_VERSION, TP_PACK_VERSION, .report_count = 2};
    /* The first block leaves its times held, as it has no report on one partition. */
    const tp_block_report reports[] = {{.rank = 0, .has_entries = true}, {.rank = second}};
    tp_buffer block = {0};
    tp_buffer_append(&block, &head, sizeof head);
    tp_buffer_append(&block, reports, sizeof reports);
    append_entries(decoder, &assembly.run.tasks[0].op->needs, 8, &block);
    messages->put(messages, tp_text_of(block_key), tp_buffer_text(&block), &err);
    tp_buffer_free(&block);
    tp_buffer_free(&chunk.text);
    tp_decoder_destroy(decoder);
    tp_reader_destroy(reader);
    fuzz_job_close(&assembly);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static fuzz_store sound[FUZZ_JOBS];
    tp_text edits = {(const char *)data, size};
    const size_t job = fuzz_choose(&edits, FUZZ_JOBS);
    tp_error err;
    if (sound[job].values == NULL) {
        sound[job] = fuzz_store_create();
        put_block(job, false, &sound[job].store);
        if (!run_share(job, &sound[job].store, &err)) fuzz_fail("%s", err.message);
        put_block(job, true, &sound[job].store);
    }
    fuzz_store edited = fuzz_store_edit(&sound[job], edits);
    if (!run_share(job, &edited.store, &err) && edits.size == 0) fuzz_fail("%s", err.message);
    g_tree_unref(edited.values);
    return 0;
}

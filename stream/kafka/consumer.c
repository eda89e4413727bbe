#include "stream/kafka/consumer.h"

#include "stream/engine/saved.h"
#include "stream/kafka/fetcher.h"
#include "stream/kafka/samples.h"
#include "stream/kafka/topics.h"

enum { UNSAVED = -1 };

typedef struct topic {
    tp_input input;
    int32_t partition_count;
    GArray *openings; /* NULL while it is empty. */
    bool finished;    /* Its `last` chunk has been yielded. */
} topic;

typedef struct partition {
    uint32_t rank;
    int64_t first, end; /* What it held when it was found. */
    int64_t from, saved;
    tp_feed *feed; /* NULL until it is read, and if it is another instance's. */
} partition;

typedef struct consumer {
    tp_source source;
    tp_consumer_setup setup;
    tp_cluster *cluster;
    tp_fetcher *fetcher;
    topic *topics;
    uint32_t topic_count;
    GArray *partitions, *tracks; /* In step with each other. */
    GStringChunk *names;
    uint32_t started; /* Partitions before this one are being read. */
    uint32_t turn;    /* Finite: the partition being read. Live: the first choice among equals. */
} consumer;

static partition *partition_at(const consumer *self, uint32_t track) {
    return &g_array_index(self->partitions, partition, track);
}

static const char *topic_name(const consumer *self, const partition *part) {
    return self->cluster->topics[tp_rank_topic(part->rank)];
}

static bool add_partition(consumer *self, uint32_t number, partition part, tp_error *err) {
    topic *of = &self->topics[number];
    if (of->partition_count == 1 << TP_PARTITION_BITS)
        return tp_fail(err, "the topic %s has more than %d partitions", of->input.name,
                       1 << TP_PARTITION_BITS);
    g_autofree char *name = g_strdup_printf("%s/%d", of->input.name, of->partition_count);
    part.rank = number << TP_PARTITION_BITS | (uint32_t)of->partition_count++;
    part.saved = UNSAVED;
    const tp_track track = {.name = g_string_chunk_insert(self->names, name),
                            .backlog = true,
                            .position_ns = TP_NO_TIME};
    g_array_append_val(self->partitions, part);
    g_array_append_val(self->tracks, track);
    self->source.tracks = (tp_track *)self->tracks->data;
    self->source.track_count = self->setup.live ? self->tracks->len : 0;
    return true;
}

/* At the start, or at the first chunk of a topic that was empty then. */
static bool read_openings(consumer *self, topic *of, tp_error *err) {
    if (of->openings != NULL) return true;
    of->openings = g_array_new(false, false, sizeof(tp_text));
    if (!tp_topic_read_openings(self->cluster, of->input.name, of->openings, err)) return false;
    of->input.openings = (tp_text *)of->openings->data;
    of->input.opening_count = of->openings->len;
    return true;
}

/* `time_ms` is where to start, as tp_topic_find_offsets takes it. */
static bool add_partitions(consumer *self, uint32_t number, int64_t time_ms, tp_error *err) {
    tp_client *client = tp_fetcher_client(self->fetcher);
    const char *name = self->cluster->topics[number];
    int32_t count;
    if (!tp_fetcher_look_up(self->fetcher, name, &count, err)) return false;
    g_autofree int64_t *firsts = g_new(int64_t, count), *ends = g_new(int64_t, count),
                       *froms = g_new(int64_t, count);
    if (!tp_topic_find_offsets(client, name, count, RD_KAFKA_OFFSET_BEGINNING, firsts, err) ||
        !tp_topic_find_offsets(client, name, count, RD_KAFKA_OFFSET_END, ends, err) ||
        !tp_topic_find_offsets(client, name, count, time_ms, froms, err))
        return false;
    for (int32_t i = 0; i < count; i++) {
        const partition part = {.first = firsts[i],
                                .end = ends[i],
                                .from = froms[i] < 0 ? ends[i] : MIN(froms[i], ends[i])};
        if (self->setup.latest_day != NULL && part.from > part.first)
            self->source.skipped_before_ns = TP_NEVER;
        if (!add_partition(self, number, part, err)) return false;
        if (part.end > part.first && !read_openings(self, &self->topics[number], err)) return false;
    }
    return true;
}

static bool add_new_partitions(consumer *self, tp_error *err) {
    const partition whole = {.from = RD_KAFKA_OFFSET_BEGINNING};
    for (uint32_t i = 0; i < self->topic_count && !self->setup.settings->stop_at_end; i++) {
        const int32_t count = tp_fetcher_partition_count(self->fetcher, self->cluster->topics[i]);
        while (self->topics[i].partition_count < count)
            if (!add_partition(self, i, whole, err)) return false;
    }
    return true;
}

static uint32_t share_of(const consumer *self, const partition *part) {
    return tp_rank_share(part->rank, MAX(self->setup.share_count, 1));
}

bool tp_consumer_owns(const tp_source *source, uint32_t track) {
    const consumer *self = (const consumer *)source;
    return self->setup.owned == NULL ||
           self->setup.owned[share_of(self, partition_at(self, track))];
}

static void start_feeds(consumer *self, uint32_t until) {
    for (; self->started < MIN(until, self->partitions->len); self->started++) {
        partition *part = partition_at(self, self->started);
        if (!tp_consumer_owns(&self->source, self->started)) continue;
        part->feed =
            tp_fetcher_add(self->fetcher, topic_name(self, part), tp_rank_partition(part->rank),
                           part->from, self->setup.settings->stop_at_end ? part->end : TP_NEVER);
    }
}

static void update_track(consumer *self, uint32_t index) {
    tp_track *track = &self->source.tracks[index];
    const tp_feed *feed = partition_at(self, index)->feed;
    track->ended = feed == NULL || tp_feed_has_ended(feed);
    /* A partition that is to end is not left behind for being silent just before. */
    track->backlog =
        !track->ended && (self->setup.settings->stop_at_end || tp_feed_has_backlog(feed));
    track->lag = feed != NULL ? tp_feed_lag(feed) : 0;
}

static tp_yield label_chunk(consumer *self, uint32_t track, tp_chunk *chunk, tp_error *err) {
    const uint32_t rank = partition_at(self, track)->rank;
    topic *of = &self->topics[tp_rank_topic(rank)];
    if (!read_openings(self, of, err)) return TP_YIELD_ERROR;
    const tp_clock *clock = &self->setup.context->clock;
    *chunk = (tp_chunk){.input = &of->input,
                        .track = track,
                        .rank = rank,
                        .text = chunk->text,
                        .last = of->finished,
                        .arrival_unix_ns = clock->unix_ns(clock->state),
                        .fd = -1,
                        .partition = tp_rank_partition(rank),
                        .messages = chunk->messages,
                        .keys = chunk->keys,
                        .plain_messages = chunk->plain_messages};
    self->source.bytes_done += chunk->text.size;
    return TP_YIELD_CHUNK;
}

/* Partitions are read one after another, so that every run gives the same chunks. */
static tp_yield next_finite(tp_source *source, tp_chunk *chunk, tp_error *err) {
    consumer *self = (consumer *)source;
    if (!tp_fetcher_poll(self->fetcher, err)) return TP_YIELD_ERROR;
    while (self->turn < self->partitions->len) {
        start_feeds(self, self->turn + TP_FEEDS_AHEAD);
        const partition *part = partition_at(self, self->turn);
        if (tp_feed_take(part->feed, true, chunk)) return label_chunk(self, self->turn, chunk, err);
        if (!tp_feed_has_ended(part->feed)) {
            if (!tp_fetcher_wait(self->fetcher, err)) return TP_YIELD_ERROR;
            continue;
        }
        self->turn++;
        topic *of = &self->topics[tp_rank_topic(part->rank)];
        of->finished = tp_rank_partition(part->rank) == of->partition_count - 1;
        if (!of->finished) continue;
        chunk->text.size = chunk->messages.size = chunk->keys.size = 0;
        tp_buffer_reserve(&chunk->text, 0);
        return label_chunk(self, self->turn - 1, chunk, err);
    }
    return TP_YIELD_END;
}

static tp_yield next_live(tp_source *source, tp_chunk *chunk, tp_error *err) {
    consumer *self = (consumer *)source;
    if (!tp_fetcher_poll(self->fetcher, err) || !add_new_partitions(self, err))
        return TP_YIELD_ERROR;
    start_feeds(self, source->track_count);
    const uint32_t count = source->track_count;
    uint32_t lowest = count;
    for (uint32_t step = 0; step < count; step++) {
        const uint32_t i = (self->turn + step) % count;
        update_track(self, i);
        if (source->tracks[i].backlog &&
            (lowest == count || source->tracks[i].position_ns < source->tracks[lowest].position_ns))
            lowest = i;
    }
    if (lowest == count) return self->setup.settings->stop_at_end ? TP_YIELD_END : TP_YIELD_NOTHING;
    if (!tp_feed_take(partition_at(self, lowest)->feed, false, chunk)) return TP_YIELD_NOTHING;
    self->turn = lowest + 1;
    update_track(self, lowest);
    return label_chunk(self, lowest, chunk, err);
}

uint32_t tp_consumer_rank(const tp_source *source, uint32_t track) {
    return partition_at((const consumer *)source, track)->rank;
}

int64_t tp_consumer_offset(const tp_source *source, uint32_t track) {
    const partition *part = partition_at((const consumer *)source, track);
    return part->feed != NULL ? tp_feed_position(part->feed) : part->from;
}

const tp_input *tp_consumer_input(const tp_source *source, uint32_t number) {
    const consumer *self = (const consumer *)source;
    return number < self->topic_count ? &self->topics[number].input : NULL;
}

static char *offset_key(const consumer *self, const partition *part) {
    return g_strdup_printf("offset of %s/%d.", topic_name(self, part),
                           tp_rank_partition(part->rank));
}

bool tp_consumer_save_share(tp_source *source, uint32_t share, tp_store *store, tp_error *err) {
    consumer *self = (consumer *)source;
    for (uint32_t i = 0; i < self->partitions->len; i++) {
        partition *part = partition_at(self, i);
        const int64_t offset = tp_consumer_offset(source, i);
        if (share_of(self, part) != share || offset == part->saved || offset < 0) continue;
        g_autofree char *key = offset_key(self, part);
        part->saved = offset;
        if (!tp_saved_put(store, key, &offset, sizeof offset, err)) return false;
    }
    const int64_t begun = true;
    return tp_saved_put(store, "begun", &begun, sizeof begun, err);
}

bool tp_consumer_load_share(tp_source *source, uint32_t share, tp_store *store, tp_error *err) {
    consumer *self = (consumer *)source;
    int64_t begun = false;
    if (!tp_saved_get(store, "begun", &begun, sizeof begun, err)) return false;
    for (uint32_t i = 0; begun && i < self->partitions->len; i++) {
        partition *part = partition_at(self, i);
        if (share_of(self, part) != share) continue;
        g_autofree char *key = offset_key(self, part);
        if (!tp_saved_get(store, key, &part->saved, sizeof part->saved, err)) return false;
        /* One that was not saved has been added since, and all that it holds is new. */
        part->from = part->saved != UNSAVED ? part->saved : part->first;
        if (part->from < part->first || part->from > part->end)
            return tp_fail_offset_gone(err, topic_name(self, part), tp_rank_partition(part->rank),
                                       part->from);
    }
    return true;
}

static bool save(tp_source *source, tp_store *store, tp_error *err) {
    return tp_consumer_save_share(source, 0, store, err);
}

static bool load(tp_source *source, tp_store *store, tp_error *err) {
    return tp_consumer_load_share(source, 0, store, err);
}

static void destroy(tp_source *source) {
    consumer *self = (consumer *)source;
    tp_fetcher_destroy(self->fetcher);
    for (uint32_t i = 0; i < self->topic_count; i++) {
        GArray *openings = self->topics[i].openings;
        if (openings == NULL) continue;
        for (size_t j = 0; j < openings->len; j++)
            g_free((char *)g_array_index(openings, tp_text, j).data);
        g_array_unref(openings);
    }
    g_free(self->topics);
    g_array_unref(self->partitions);
    g_array_unref(self->tracks);
    g_string_chunk_free(self->names);
    if (self->setup.cluster == NULL) tp_cluster_destroy(self->cluster);
    g_free(self);
}

static bool find_latest_day(consumer *self, int64_t *time_ms, tp_error *err) {
    int64_t newest_ms = 0;
    for (char **name = self->cluster->topics; *name != NULL; name++)
        if (!tp_topic_find_newest(self->cluster, *name, &newest_ms, err)) return false;
    const tp_calendar *calendar = self->setup.latest_day;
    const int64_t newest_ns = MIN(newest_ms, TP_NEVER / TP_MILLISECOND / 2) * TP_MILLISECOND;
    const int64_t local_ns = newest_ns + tp_calendar_span(calendar, newest_ns).offset_ns;
    int64_t midnight_ns;
    tp_calendar_instant(calendar, tp_floor_divide(local_ns, TP_DAY) * TP_DAY, &midnight_ns);
    *time_ms = MAX(midnight_ns / TP_MILLISECOND, 0);
    return true;
}

static bool choose_start(consumer *self, int64_t *time_ms, tp_error *err) {
    const char *offset = self->setup.settings->offset;
    *time_ms = RD_KAFKA_OFFSET_BEGINNING;
    if (offset == NULL)
        return self->setup.latest_day == NULL || find_latest_day(self, time_ms, err);
    const bool at_end = strcmp(offset, "end") == 0;
    *time_ms = at_end ? RD_KAFKA_OFFSET_END : MAX(self->setup.offset_ns / TP_MILLISECOND, 0);
    self->source.skipped_before_ns = at_end ? TP_NEVER : self->setup.offset_ns;
    self->setup.latest_day = NULL;
    return true;
}

static void describe_topics(consumer *self) {
    self->topic_count = g_strv_length(self->cluster->topics);
    self->topics = g_new0(topic, self->topic_count);
    for (uint32_t i = 0; i < self->topic_count; i++) {
        const char *name = self->cluster->topics[i];
        /* The instances of a group may reach one cluster by different brokers. */
        g_autofree char *id = g_strdup_printf(
            "kafka://%s/%s", self->setup.owned != NULL ? "" : self->cluster->brokers, name);
        self->topics[i].input = (tp_input){.name = name,
                                           .stem = name,
                                           .id = g_string_chunk_insert(self->names, id),
                                           .is_topic = true,
                                           .has_place = true};
    }
}

static bool connect_topics(consumer *self, tp_error *err) {
    describe_topics(self);
    if (self->topic_count > TP_MAX_TOPICS)
        return tp_refuse(err, "a kafka:// address names at most %d topics", TP_MAX_TOPICS);
    size_t partitions;
    if (!tp_topics_count_inputs(self->cluster, &partitions, err)) return false;
    self->fetcher = tp_fetcher_open(
        self->cluster, self->setup.live ? partitions : 1,
        self->setup.settings->stop_at_end ? TP_FETCH_TO_AN_END : TP_FETCH_FOR_EVER, err);
    int64_t time_ms;
    if (self->fetcher == NULL || !choose_start(self, &time_ms, err)) return false;
    if (self->setup.live) self->source.wait_fd = tp_fetcher_fd(self->fetcher);
    for (uint32_t i = 0; i < self->topic_count; i++)
        if (!add_partitions(self, i, time_ms, err)) return false;
    return true;
}

tp_source *tp_consumer_open(const tp_consumer_setup *setup, tp_error *err) {
    static const tp_source_type finite = {.next = next_finite, .destroy = destroy};
    static const tp_source_type live = {
        .next = next_live, .save = save, .load = load, .destroy = destroy};
    assert(setup->live || setup->settings->stop_at_end);
    tp_cluster *cluster = setup->cluster != NULL
                              ? setup->cluster
                              : tp_cluster_create(setup->url, setup->settings, setup->context, err);
    if (cluster == NULL) return NULL;
    consumer *self = g_new(consumer, 1);
    *self = (consumer){.source = {.type = setup->live ? &live : &finite,
                                  .live = setup->live,
                                  .wait_fd = -1,
                                  .skipped_before_ns = TP_NO_TIME},
                       .setup = *setup,
                       .cluster = cluster,
                       .partitions = g_array_new(false, false, sizeof(partition)),
                       .tracks = g_array_new(false, false, sizeof(tp_track)),
                       .names = g_string_chunk_new(TP_MAX_KEY_BYTES)};
    if (connect_topics(self, err)) return &self->source;
    destroy(&self->source);
    return NULL;
}

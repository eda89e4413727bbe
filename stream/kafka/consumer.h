/* Topics as a source, without a consumer group. Each partition is a track. */
#pragma once

#include "stream/core/calendar.h"
#include "stream/core/source.h"
#include "stream/kafka/cluster.h"

typedef struct tp_consumer_setup {
    const char *url; /* kafka://HOST:PORT[,...]/TOPIC[,...] */
    const tp_kafka_settings *settings;
    const tp_context *context;
    bool live;
    int64_t offset_ns; /* The time that --offset names, if it names one. */
    /* If set, and --offset is not, starts on the day of the newest message by this calendar. */
    const tp_calendar *latest_day;
    /* Under --group, partitions are dealt into this many shares, and only those owned are read.
     * The tracks of the others have `ended`. */
    uint32_t share_count;
    const bool *owned;
    tp_cluster *cluster; /* The group's own for `url`, so that an outage is told once. */
} tp_consumer_setup;

tp_source *tp_consumer_open(const tp_consumer_setup *setup, tp_error *err);

/* A partition's rank is its topic's number above its own. */
enum { TP_PARTITION_BITS = 13, TP_MAX_TOPICS = 128 };

static inline uint32_t tp_rank_topic(uint32_t rank) { return rank >> TP_PARTITION_BITS; }
static inline int32_t tp_rank_partition(uint32_t rank) {
    return (int32_t)(rank & ((1U << TP_PARTITION_BITS) - 1));
}
static inline uint32_t tp_rank_share(uint32_t rank, uint32_t share_count) {
    return (tp_rank_topic(rank) + (uint32_t)tp_rank_partition(rank)) % share_count;
}

bool tp_consumer_owns(const tp_source *source, uint32_t track);
uint32_t tp_consumer_rank(const tp_source *source, uint32_t track);
/* The offset after every chunk yielded so far. */
int64_t tp_consumer_offset(const tp_source *source, uint32_t track);
/* NULL if there is no topic of that number. */
const tp_input *tp_consumer_input(const tp_source *source, uint32_t topic);

/* As the source's `save` and `load`, for one share. */
TP_NODISCARD bool tp_consumer_save_share(tp_source *source, uint32_t share, tp_store *store,
                                         tp_error *err);
TP_NODISCARD bool tp_consumer_load_share(tp_source *source, uint32_t share, tp_store *store,
                                         tp_error *err);

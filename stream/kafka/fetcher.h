/* Reads partitions side by side, each into a short queue of chunks. One that is not taken from
 * stops being fetched, so the reader chooses the order and memory stays bounded.
 * Threads: the engine's. */
#pragma once

#include "stream/kafka/client.h"
#include "stream/kafka/parcel.h"

typedef struct tp_fetcher tp_fetcher;
typedef struct tp_feed tp_feed; /* One partition. */

/* Who reads partitions one after another fetches this many at a time. */
enum { TP_FEEDS_AHEAD = 3 };

/* Each end of a partition costs a wait at the broker, which only spares requests when idle. */
typedef enum tp_fetch_span { TP_FETCH_TO_AN_END, TP_FETCH_FOR_EVER } tp_fetch_span;

/* `partitions` is about how many will be read at a time: they share the memory. */
tp_fetcher *tp_fetcher_open(tp_cluster *cluster, size_t partitions, tp_fetch_span span,
                            tp_error *err);
void tp_fetcher_destroy(tp_fetcher *fetcher); /* With its feeds. Accepts NULL. */
tp_client *tp_fetcher_client(tp_fetcher *fetcher);
/* Readable when tp_fetcher_poll may have work. */
int tp_fetcher_fd(const tp_fetcher *fetcher);

/* Comes before any feed of the topic. Blocks as tp_client_ask does. */
TP_NODISCARD bool tp_fetcher_look_up(tp_fetcher *fetcher, const char *topic, int32_t *count,
                                     tp_error *err);

/* As `until`: the end that the partition has now, past any transactions that are open. */
#define TP_PRESENT_END (TP_NEVER - 1)

/* Reads from `from`, which may be RD_KAFKA_OFFSET_BEGINNING, up to `until` or TP_NEVER. */
tp_feed *tp_fetcher_add(tp_fetcher *fetcher, const char *topic, int32_t partition, int64_t from,
                        int64_t until);
/* Takes in what has arrived. Never blocks. */
TP_NODISCARD bool tp_fetcher_poll(tp_fetcher *fetcher, tp_error *err);
/* Waits until something may have arrived, then polls. Fails if the run is stopped in an outage. */
TP_NODISCARD bool tp_fetcher_wait(tp_fetcher *fetcher, tp_error *err);
/* As of a few seconds ago, for a topic that was looked up; 0 at first. */
int32_t tp_fetcher_partition_count(const tp_fetcher *fetcher, const char *topic);

/* Gives the chunk its text, messages, keys and partition, if any are there. With `full`, chunks
 * are cut by size alone, however the messages arrived. */
bool tp_feed_take(tp_feed *feed, bool full, tp_chunk *chunk);
/* Whether more is waiting, or that is not known. */
bool tp_feed_has_backlog(const tp_feed *feed);
bool tp_feed_has_ended(const tp_feed *feed);
/* The offset after all that was taken. */
int64_t tp_feed_position(const tp_feed *feed);
int64_t tp_feed_lag(const tp_feed *feed);

/* Visits a feed's messages until it ends. */
TP_NODISCARD bool tp_feed_read_through(tp_feed *feed, tp_message_visit *visit, void *state,
                                       tp_error *err);

/* Returns false. */
bool tp_fail_offset_gone(tp_error *err, const char *topic, int32_t partition, int64_t offset);

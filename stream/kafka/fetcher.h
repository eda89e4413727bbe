/* Reads partitions side by side, each into a short queue of chunks. One that is not taken from
 * stops being fetched, so the reader chooses the order and memory stays bounded.
 * Threads: the engine's. */
#pragma once

#include "stream/core/source.h"
#include "stream/kafka/client.h"

typedef struct tp_fetcher tp_fetcher;
typedef struct tp_feed tp_feed; /* One partition. */

/* Who reads partitions one after another fetches this many at a time. */
enum { TP_FEEDS_AHEAD = 3 };

/* Each end of a partition costs a wait at the broker, which only spares requests when idle. */
typedef enum tp_fetch_span { TP_FETCH_TO_AN_END, TP_FETCH_FOR_EVER } tp_fetch_span;

/* `partitions` is about how many will be read: they share the memory. */
tp_fetcher *tp_fetcher_open(tp_cluster *cluster, size_t partitions, tp_fetch_span span,
                            tp_error *err);
void tp_fetcher_destroy(tp_fetcher *fetcher); /* With its feeds. Accepts NULL. */
tp_client *tp_fetcher_client(tp_fetcher *fetcher);
/* Readable when tp_fetcher_poll may have work. */
int tp_fetcher_fd(const tp_fetcher *fetcher);

/* Reads from `from`, which may be RD_KAFKA_OFFSET_BEGINNING, up to `until` or TP_NEVER. Look the
 * topic up through this fetcher's client first. */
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

/* Visits each message of a chunk. The value is empty if it has none, and stays padded. */
typedef bool tp_message_visit(void *state, const tp_message *message, tp_text key, tp_text value,
                              tp_error *err);
TP_NODISCARD bool tp_chunk_visit(const tp_chunk *chunk, tp_message_visit *visit, void *state,
                                 tp_error *err);
/* Visits a feed's messages up to the end that the partition has now, waiting for transactions that
 * are open. Then the feed ends. */
TP_NODISCARD bool tp_feed_read_through(tp_feed *feed, tp_message_visit *visit, void *state,
                                       tp_error *err);
void tp_chunk_free_buffers(tp_chunk *chunk);

/* Returns false. */
bool tp_fail_offset_gone(tp_error *err, const char *topic, int32_t partition, int64_t offset);

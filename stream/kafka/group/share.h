/* The second stage: one partition of the shuffle topic, through a set of operators of its own. */
#pragma once

#include "stream/engine/stage.h"
#include "stream/kafka/fetcher.h"
#include "stream/kafka/group/block.h"
#include "stream/kafka/group/tenure.h"

typedef struct tp_share tp_share;

/* Starts from what `store` has, and reads the shuffle topic through `fetcher`. */
tp_share *tp_share_open(tp_tenure *tenure, uint32_t number, tp_store *store, tp_fetcher *fetcher,
                        tp_error *err);
void tp_share_destroy(tp_share *share); /* Accepts NULL. */

/* Works on some blocks, if any have been fetched, and then sets `*worked`. */
TP_NODISCARD bool tp_share_read(tp_share *share, bool *worked, tp_error *err);
/* Whether it is alone, and has read all that the shuffle topic has for it. */
bool tp_share_has_read_all(const tp_share *share);
/* From then on: works on a block as if it came next in the topic. */
TP_NODISCARD bool tp_share_take_block(tp_share *share, tp_text bytes, tp_error *err);
/* And on the rows of an entry that was never packed. The rest of their block must follow. */
TP_NODISCARD bool tp_share_take_rows(tp_share *share, const tp_entry *entry, tp_batch *batch,
                                     tp_error *err);
/* Lets time pass. */
TP_NODISCARD bool tp_share_advance(tp_share *share, tp_error *err);
TP_NODISCARD bool tp_share_save(tp_share *share, tp_error *err);

tp_stage *tp_share_stage(const tp_share *share);
/* Whether it has taken in rows or times since it was saved. */
bool tp_share_has_news(const tp_share *share);
/* Whether all input has ended, and all of it has been read. */
bool tp_share_has_ended(const tp_share *share);
/* Whether it has read all that this instance sent before `time_ns`. */
bool tp_share_has_read_until(const tp_share *share, int64_t time_ns);
/* In the shuffle topic, after all that it has read. */
int64_t tp_share_offset(const tp_share *share);

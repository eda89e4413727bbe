/* The first stage: decodes the owned input partitions, and sends each row to its key's share. */
#pragma once

#include "stream/kafka/group/share.h"

typedef struct tp_sender tp_sender;

/* `stores` has one for each share, NULL for those of other instances. An instance that is alone
 * gives its blocks to `shares`. Both are borrowed. */
tp_sender *tp_sender_open(tp_tenure *tenure, tp_store **stores, tp_share **shares, tp_error *err);
void tp_sender_destroy(tp_sender *sender); /* Accepts NULL. */

/* Works on one chunk, if there is one, and then sets `*worked`. */
TP_NODISCARD bool tp_sender_read(tp_sender *sender, bool *worked, tp_error *err);
/* Before a commit: sends all that was read, a report to every share, and the positions. */
TP_NODISCARD bool tp_sender_save(tp_sender *sender, tp_error *err);

/* Whether the shares have anything to learn since the last save. */
bool tp_sender_has_news(const tp_sender *sender);
bool tp_sender_has_ended(const tp_sender *sender);
/* Readable when there may be a chunk; -1 once the input has ended. */
int tp_sender_fd(const tp_sender *sender);

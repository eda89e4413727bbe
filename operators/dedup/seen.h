/* The ids that a live run has seen, by stock, in spans of time. A stock keeps enough spans behind
 * the event clock to cover the horizon. It forgets by count, so a wrong stamp costs one span. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/store.h"

typedef struct tp_seen tp_seen;

typedef enum tp_sighting {
    TP_SEEN_FIRST,
    TP_SEEN_BEFORE,
    TP_SEEN_TOO_LATE, /* The ids of its time are forgotten, so there is no telling. */
} tp_sighting;

tp_seen *tp_seen_create(int64_t horizon_ns);
void tp_seen_destroy(tp_seen *seen);

/* The cells are padded. */
tp_sighting tp_seen_note(tp_seen *seen, tp_text stock, int64_t time_ns, tp_text id);
/* Forgets what the horizon allows of the spans that end by `passed_ns`, and more of them if that
 * is needed to stay within `memory_bytes`. Returns whether it was. */
bool tp_seen_forget(tp_seen *seen, int64_t passed_ns, size_t memory_bytes);

/* `load` comes first; without it, no changes are tracked. */
TP_NODISCARD bool tp_seen_save(tp_seen *seen, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_seen_load(tp_seen *seen, tp_store *store, tp_error *err);

/* A live input has no end to show that a quote is never closed. So one that holds up rows is given
 * a moment, and then an empty chunk tells the decoder to give up on it. Threads: the engine's. */
#pragma once

#include "stream/core/source.h"

/* Starts zeroed. */
typedef struct tp_open_quotes {
    GList *waits; /* At most one for each input, the soonest first. */
} tp_open_quotes;

void tp_open_quotes_clear(tp_open_quotes *quotes);
/* Takes each chunk once it is decoded, in the source's order. */
void tp_open_quotes_note(tp_open_quotes *quotes, const tp_chunk *chunk, int64_t now_ns);
/* TP_NEVER if no quote is open. */
int64_t tp_open_quotes_due_ns(const tp_open_quotes *quotes);
/* Makes the chunk for the quote that is due. */
void tp_open_quotes_give_up(tp_open_quotes *quotes, tp_chunk *chunk);

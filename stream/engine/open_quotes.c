#include "stream/engine/open_quotes.h"

/* Less than the usual --lateness, so that the rows that it held up are not late. */
#define PATIENCE_NS TP_SECOND

typedef struct quote_wait {
    const tp_input *input;
    uint32_t track, rank;
    uint64_t open_quote;
    int64_t due_ns, arrival_unix_ns;
} quote_wait;

void tp_open_quotes_clear(tp_open_quotes *quotes) { g_clear_list(&quotes->waits, g_free); }

static void drop(tp_open_quotes *quotes, GList *link) {
    g_free(link->data);
    quotes->waits = g_list_delete_link(quotes->waits, link);
}

void tp_open_quotes_note(tp_open_quotes *quotes, const tp_chunk *chunk, int64_t now_ns) {
    for (GList *link = quotes->waits; link != NULL; link = link->next) {
        const quote_wait *known = link->data;
        if (known->input != chunk->input) continue;
        if (known->open_quote == chunk->open_quote) return;
        drop(quotes, link);
        break;
    }
    if (chunk->open_quote == 0) return;
    const quote_wait fresh = {chunk->input,      chunk->track,         chunk->rank,
                              chunk->open_quote, now_ns + PATIENCE_NS, chunk->arrival_unix_ns};
    quotes->waits = g_list_append(quotes->waits, g_memdup2(&fresh, sizeof fresh));
}

int64_t tp_open_quotes_due_ns(const tp_open_quotes *quotes) {
    return quotes->waits != NULL ? ((const quote_wait *)quotes->waits->data)->due_ns : TP_NEVER;
}

void tp_open_quotes_give_up(tp_open_quotes *quotes, tp_chunk *chunk) {
    const quote_wait *due = quotes->waits->data;
    *chunk = (tp_chunk){.input = due->input,
                        .track = due->track,
                        .rank = due->rank,
                        .text = chunk->text,
                        .messages = chunk->messages,
                        .keys = chunk->keys,
                        .arrival_unix_ns = due->arrival_unix_ns,
                        .partition = -1,
                        .gives_up_quote = true};
    chunk->text.size = chunk->messages.size = chunk->keys.size = 0;
    drop(quotes, quotes->waits);
}

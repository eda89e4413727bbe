/* What tp_seen is made of, for the files that keep and save it. */
#pragma once

#include "operators/dedup/seen.h"
#include "stream/core/keys.h"

/* A hash of a time and an id. With 128 bits, two that differ never meet in practice. */
typedef struct tp_fingerprint {
    uint64_t low, high;
} tp_fingerprint;

typedef struct tp_seen_span {
    int64_t number; /* Its start, in spans since 1970. */
    tp_fingerprint *prints;
    uint32_t *slots; /* Twice `capacity` of them; each an index plus one, or 0. */
    uint32_t count, capacity;
    uint32_t saved_count, saved_pieces;
} tp_seen_span;

typedef struct tp_seen_stock {
    GList use;        /* In `by_use`; or in `idle`, with no spans. */
    GArray *spans;    /* Oldest first. */
    int64_t floor_ns; /* What lies before this is forgotten. */
    uint32_t id;
    bool changed, grown, floor_saved;
} tp_seen_stock;

struct tp_seen {
    int64_t span_ns;
    int64_t floor_ns; /* For stocks that are not known, as they may have been forgotten whole. */
    tp_keys names;
    GPtrArray *stocks;   /* By the number of their name. */
    GQueue by_use, idle; /* Least recently heard first. */
    GArray *grown;       /* Numbers of the stocks that have a new span. */
    size_t bytes;
    int64_t barren_span; /* Where the clock stood when no room could be made. */

    bool tracks_changes, floor_changed;
    GArray *changed;    /* Numbers of stocks. */
    GPtrArray *removed; /* Of GBytes: keys to take out of the store. */
};

tp_seen_stock *tp_seen_find_stock(tp_seen *seen, tp_text name);
tp_seen_span *tp_seen_find_span(tp_seen *seen, tp_seen_stock *stock, int64_t number);
/* False if it was there. */
bool tp_seen_insert(tp_seen *seen, tp_seen_span *span, tp_fingerprint print);

/* Note what the next save must remove. */
void tp_seen_unsave_span(tp_seen *seen, const tp_seen_stock *stock, const tp_seen_span *span);
void tp_seen_unsave_stock(tp_seen *seen, const tp_seen_stock *stock);

/* Each save adds a piece to every span that has grown, so that it costs what has changed.
 *
 *   "p" | span number | u32 piece | stock   ->  version | fingerprints
 *   "s" | stock                             ->  version | the stock's floor
 *   "f"                                     ->  version | the floor of unknown stocks */
#include "operators/dedup/seen_parts.h"

enum { SAVED_VERSION = 1 };

static GBytes *key_of(const tp_seen *seen, const tp_seen_stock *stock, const tp_seen_span *span,
                      uint32_t piece) {
    const tp_cell name = tp_keys_cell(&seen->names, stock->id);
    GString *key = g_string_new(span != NULL ? "p" : "s");
    if (span != NULL) {
        g_string_append_len(key, (const char *)&span->number, sizeof span->number);
        g_string_append_len(key, (const char *)&piece, sizeof piece);
    }
    return g_string_free_to_bytes(g_string_append_len(key, name.data, name.size));
}

void tp_seen_unsave_span(tp_seen *seen, const tp_seen_stock *stock, const tp_seen_span *span) {
    for (uint32_t piece = 0; piece < span->saved_pieces; piece++)
        g_ptr_array_add(seen->removed, key_of(seen, stock, span, piece));
}

void tp_seen_unsave_stock(tp_seen *seen, const tp_seen_stock *stock) {
    if (seen->tracks_changes) g_ptr_array_add(seen->removed, key_of(seen, stock, NULL, 0));
}

static tp_text text_of_bytes(GBytes *bytes) {
    return (tp_text){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static bool put(tp_store *store, tp_text key, const void *bytes, size_t size, tp_error *err) {
    return tp_store_put_versioned(store, key, SAVED_VERSION, (tp_text){bytes, size}, err);
}

static bool save_stock(tp_seen *seen, tp_seen_stock *stock, tp_store *store, tp_error *err) {
    stock->changed = false;
    for (guint i = 0; i < stock->spans->len; i++) {
        tp_seen_span *span = &g_array_index(stock->spans, tp_seen_span, i);
        if (span->saved_count == span->count) continue;
        g_autoptr(GBytes) key = key_of(seen, stock, span, span->saved_pieces++);
        if (!put(store, text_of_bytes(key), span->prints + span->saved_count,
                 (span->count - span->saved_count) * sizeof *span->prints, err))
            return false;
        span->saved_count = span->count;
    }
    if (stock->floor_saved) return true;
    stock->floor_saved = true;
    g_autoptr(GBytes) key = key_of(seen, stock, NULL, 0);
    return put(store, text_of_bytes(key), &stock->floor_ns, sizeof stock->floor_ns, err);
}

bool tp_seen_save(tp_seen *seen, tp_store *store, tp_error *err) {
    for (guint i = 0; i < seen->removed->len; i++)
        if (!store->put(store, text_of_bytes(seen->removed->pdata[i]), tp_text_of(""), err))
            return false;
    g_ptr_array_set_size(seen->removed, 0);
    for (guint i = 0; i < seen->changed->len; i++) {
        tp_seen_stock *stock = seen->stocks->pdata[g_array_index(seen->changed, uint32_t, i)];
        if (stock != NULL && !save_stock(seen, stock, store, err)) return false;
    }
    g_array_set_size(seen->changed, 0);
    const bool floor_changed = seen->floor_changed;
    seen->floor_changed = false;
    return !floor_changed ||
           put(store, tp_text_of("f"), &seen->floor_ns, sizeof seen->floor_ns, err);
}

static tp_seen_stock *saved_stock(tp_seen *seen, tp_text name) {
    tp_buffer padded = {0};
    tp_buffer_append(&padded, name.data, name.size);
    tp_seen_stock *stock = tp_seen_find_stock(seen, tp_buffer_text(&padded));
    tp_buffer_free(&padded);
    stock->floor_saved = true;
    return stock;
}

static bool load_piece(tp_seen *seen, tp_text key, tp_text value) {
    int64_t number;
    uint32_t piece;
    if (!tp_text_take(&key, &number, sizeof number) || !tp_text_take(&key, &piece, sizeof piece))
        return false;
    tp_seen_span *span = tp_seen_find_span(seen, saved_stock(seen, key), number);
    for (tp_fingerprint print; tp_text_take(&value, &print, sizeof print);)
        tp_seen_insert(seen, span, print);
    span->saved_count = span->count;
    span->saved_pieces++;
    return value.size == 0;
}

static bool load_entry(void *state, tp_text key, tp_text value, tp_error *err) {
    tp_seen *seen = state;
    char kind = 0;
    tp_text_take(&key, &kind, 1);
    if (!tp_store_take_version(&value, SAVED_VERSION, "state of --dedup", err)) return false;
    int64_t *floor_ns = kind == 's' ? &saved_stock(seen, key)->floor_ns : &seen->floor_ns;
    return (kind == 'p' ? load_piece(seen, key, value)
                        : tp_text_take(&value, floor_ns, sizeof *floor_ns)) ||
           tp_fail(err, "the saved state of --dedup is damaged");
}

bool tp_seen_load(tp_seen *seen, tp_store *store, tp_error *err) {
    seen->tracks_changes = true;
    return store->each(store, tp_text_of(""), load_entry, seen, err);
}

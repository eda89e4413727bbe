#include "stream/core/store.h"

#include "stream/core/buffer.h"

bool tp_store_put_versioned(tp_store *store, tp_text key, uint8_t version, tp_text value,
                            tp_error *err) {
    tp_buffer whole = {0};
    tp_buffer_reserve(&whole, 1 + value.size);
    tp_buffer_append(&whole, &version, 1);
    tp_buffer_append(&whole, value.data, value.size);
    const bool ok = store->put(store, key, tp_buffer_text(&whole), err);
    tp_buffer_free(&whole);
    return ok;
}

bool tp_store_take_version(tp_text *value, uint8_t version, const char *what, tp_error *err) {
    uint8_t found = 0;
    return (tp_text_take(value, &found, 1) && found == version) ||
           tp_fail(err, "the saved %s has version %u, and this tickpipe reads version %u", what,
                   found, version);
}

static tp_buffer full_key(const tp_store_scope *scope, tp_text key) {
    tp_buffer full = {0};
    tp_buffer_reserve(&full, sizeof scope->prefix + key.size);
    tp_buffer_append(&full, scope->prefix, strlen(scope->prefix));
    tp_buffer_append(&full, key.data, key.size);
    return full;
}

static bool scoped_put(tp_store *store, tp_text key, tp_text value, tp_error *err) {
    const tp_store_scope *scope = (tp_store_scope *)store;
    tp_buffer full = full_key(scope, key);
    const bool ok = scope->parent->put(scope->parent, tp_buffer_text(&full), value, err);
    tp_buffer_free(&full);
    return ok;
}

static bool scoped_each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                        tp_error *err) {
    const tp_store_scope *scope = (tp_store_scope *)store;
    tp_buffer full = full_key(scope, prefix);
    const bool ok = scope->parent->each(scope->parent, tp_buffer_text(&full), visit, state, err);
    tp_buffer_free(&full);
    return ok;
}

tp_store *tp_store_scoped(tp_store_scope *scope, tp_store *parent, const char *format, ...) {
    *scope = (tp_store_scope){.store = {scoped_put, scoped_each}, .parent = parent};
    va_list args;
    va_start(args, format);
    g_vsnprintf(scope->prefix, sizeof scope->prefix, format, args);
    va_end(args);
    return &scope->store;
}

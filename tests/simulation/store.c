#include "tests/simulation/parts.h"

static tp_text text_of(GBytes *bytes) {
    tp_text text;
    text.data = g_bytes_get_data(bytes, &text.size);
    return text;
}

static bool put(tp_store *store, tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    g_hash_table_replace(((sim_store *)store)->pending, g_bytes_new(key.data, key.size),
                         g_bytes_new(value.data, value.size));
    return true;
}

static bool each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ((sim_store *)store)->durable);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
        const tp_text name = text_of(key);
        if (!tp_text_equal((tp_text){name.data, MIN(name.size, prefix.size)}, prefix)) continue;
        const tp_text rest = {name.data + prefix.size, name.size - prefix.size};
        if (!visit(state, rest, text_of(value), err)) return false;
    }
    return true;
}

static gboolean make_durable(void *key, void *value, void *durable) {
    if (g_bytes_get_size(value) == 0)
        g_hash_table_remove(durable, key);
    else
        g_hash_table_replace(durable, g_bytes_ref(key), g_bytes_ref(value));
    return true;
}

static bool commit(tp_store *store, G_GNUC_UNUSED tp_error *err) {
    const sim_store *self = (sim_store *)store;
    g_hash_table_foreach_remove(self->pending, make_durable, self->durable);
    return true;
}

static void unref_bytes(void *bytes) { g_bytes_unref(bytes); }

static GHashTable *create_table(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, unref_bytes, unref_bytes);
}

tp_checkpointer sim_store_open(sim_store *store) {
    *store = (sim_store){{put, each}, create_table(), create_table()};
    return (tp_checkpointer){&store->store, commit};
}

void sim_store_crash(sim_store *store) { g_hash_table_remove_all(store->pending); }

void sim_store_close(sim_store *store) {
    g_hash_table_unref(store->durable);
    g_hash_table_unref(store->pending);
}

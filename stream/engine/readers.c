#include "stream/engine/readers.h"

typedef struct entry {
    tp_reader *reader;
    char *id;
    bool changed, in_store;
} entry;

struct tp_readers {
    tp_plan *plan;
    GHashTable *open;  /* From a tp_input to its entry. */
    GHashTable *saved; /* From an id to its tp_buffer, until the input is met again. */
    GPtrArray *ended;  /* Ids that are yet to be removed from the store. */
};

static void free_entry(void *state) {
    entry *self = state;
    tp_reader_destroy(self->reader);
    g_free(self->id);
    g_free(self);
}

static void free_saved(void *buffer) {
    tp_buffer_free(buffer);
    g_free(buffer);
}

tp_readers *tp_readers_create(tp_plan *plan) {
    tp_readers *readers = g_new(tp_readers, 1);
    *readers =
        (tp_readers){.plan = plan,
                     .open = g_hash_table_new_full(NULL, NULL, NULL, free_entry),
                     .saved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_saved),
                     .ended = g_ptr_array_new_with_free_func(g_free)};
    return readers;
}

void tp_readers_destroy(tp_readers *readers) {
    g_hash_table_unref(readers->open);
    g_hash_table_unref(readers->saved);
    g_ptr_array_unref(readers->ended);
    g_free(readers);
}

static bool resume(tp_readers *readers, entry *fresh, tp_error *err) {
    const tp_buffer *saved = g_hash_table_lookup(readers->saved, fresh->id);
    if (saved == NULL) return true;
    fresh->in_store = true;
    const bool ok = tp_reader_load(fresh->reader, tp_buffer_text(saved), err);
    g_hash_table_remove(readers->saved, fresh->id);
    return ok;
}

tp_reader *tp_readers_use(tp_readers *readers, const tp_input *input, tp_error *err) {
    entry *found = g_hash_table_lookup(readers->open, input);
    if (found == NULL) {
        found = g_new(entry, 1);
        *found = (entry){tp_reader_create(readers->plan, input), .id = g_strdup(input->id)};
        g_hash_table_insert(readers->open, (void *)input, found);
        if (!resume(readers, found, err)) return NULL;
    }
    found->changed = true;
    return found->reader;
}

void tp_readers_end(tp_readers *readers, const tp_input *input) {
    entry *found = g_hash_table_lookup(readers->open, input);
    if (found == NULL) return;
    if (found->in_store) g_ptr_array_add(readers->ended, g_steal_pointer(&found->id));
    g_hash_table_remove(readers->open, input);
}

bool tp_readers_save(tp_readers *readers, tp_store *store, tp_error *err) {
    bool ok = true;
    for (guint i = 0; ok && i < readers->ended->len; i++)
        ok = store->put(store, tp_text_of(readers->ended->pdata[i]), tp_text_of(""), err);
    g_ptr_array_set_size(readers->ended, 0);

    tp_buffer saved = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, readers->open);
    for (void *value; ok && g_hash_table_iter_next(&iterator, NULL, &value);) {
        entry *open = value;
        if (!open->changed) continue;
        saved.size = 0;
        tp_reader_save(open->reader, &saved);
        ok = store->put(store, tp_text_of(open->id), tp_buffer_text(&saved), err);
        open->changed = false;
        open->in_store = true;
    }
    tp_buffer_free(&saved);
    return ok;
}

static bool keep_saved(void *state, tp_text id, tp_text value, G_GNUC_UNUSED tp_error *err) {
    tp_buffer *saved = g_new0(tp_buffer, 1);
    tp_buffer_append(saved, value.data, value.size);
    g_hash_table_insert(((tp_readers *)state)->saved, g_strndup(id.data, id.size), saved);
    return true;
}

bool tp_readers_load(tp_readers *readers, tp_store *store, tp_error *err) {
    return store->each(store, tp_text_of(""), keep_saved, readers, err);
}

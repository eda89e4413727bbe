/* Each file is one value: a version byte, its tp_file_state, then its origin and its path, each
 * with a zero byte after it. The key is the file's number. */
#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

static const uint8_t version = 2;
static const char serial_key[] = "serial";

static bool put_file(tp_store *store, int64_t key, tp_text value, tp_error *err) {
    char name[32];
    g_snprintf(name, sizeof name, "file/%" G_GINT64_FORMAT, key);
    return store->put(store, tp_text_of(name), value, err);
}

static tp_buffer *start_value(tp_buffer *value, const void *numbers, size_t size) {
    value->size = 0;
    tp_buffer_append(value, &version, 1);
    tp_buffer_append(value, numbers, size);
    return value;
}

bool tp_roster_save(tp_roster *roster, tp_store *store, tp_error *err) {
    tp_buffer value = {0};
    start_value(&value, &roster->next_serial, sizeof roster->next_serial);
    bool ok = store->put(store, tp_text_of(serial_key), tp_buffer_text(&value), err);
    for (guint i = 0; ok && i < roster->forgotten->len; i++)
        ok = put_file(store, g_array_index(roster->forgotten, int64_t, i), tp_text_of(""), err);
    g_array_set_size(roster->forgotten, 0);
    for (guint i = 0; ok && i < roster->files->len; i++) {
        tp_file *file = roster->files->pdata[i];
        if (!file->unsaved) continue;
        start_value(&value, &file->state, sizeof file->state);
        tp_buffer_append(&value, file->origin, strlen(file->origin) + 1);
        tp_buffer_append(&value, file->path, strlen(file->path) + 1);
        ok = put_file(store, file->key, tp_buffer_text(&value), err);
        file->unsaved = false;
    }
    tp_buffer_free(&value);
    return ok;
}

static bool damaged(tp_error *err) { return tp_fail(err, "a saved file position is damaged"); }

static bool take_numbers(tp_text *value, void *numbers, size_t size, tp_error *err) {
    if (value->size > 0 && (uint8_t)value->data[0] != version)
        return tp_fail(err,
                       "a saved file position has version %u, and this tickpipe reads version %u",
                       (uint8_t)value->data[0], version);
    if (value->size < 1 + size) return damaged(err);
    memcpy(numbers, value->data + 1, size);
    *value = (tp_text){value->data + 1 + size, value->size - 1 - size};
    return true;
}

static bool load_serial(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    tp_roster *roster = state;
    roster->started = true;
    return take_numbers(&value, &roster->next_serial, sizeof roster->next_serial, err);
}

static bool load_file(void *state, tp_text key, tp_text value, tp_error *err) {
    tp_roster *roster = state;
    tp_file_state saved;
    if (!take_numbers(&value, &saved, sizeof saved, err)) return false;
    const size_t origin_size = strnlen(value.data, value.size) + 1;
    if (origin_size >= value.size || value.data[value.size - 1] != '\0' ||
        saved.root < TP_NO_ROOT || saved.root >= (int64_t)roster->root_count)
        return damaged(err);
    g_autofree char *number = g_strndup(key.data, key.size);
    tp_roster_add(roster, &saved, g_ascii_strtoll(number, NULL, 10), value.data,
                  value.data + origin_size);
    return true;
}

static int compare_keys(const void *a, const void *b) {
    const tp_file *left = *(tp_file *const *)a, *right = *(tp_file *const *)b;
    return (left->key > right->key) - (left->key < right->key);
}

static void restore_order(tp_roster *roster) {
    g_ptr_array_sort(roster->files, compare_keys);
    g_queue_clear(&roster->queued);
    for (size_t i = 0; i < roster->root_count; i++) roster->roots[i].newest = NULL;
    for (guint i = 0; i < roster->files->len; i++) {
        tp_file *file = roster->files->pdata[i];
        g_queue_push_tail(&roster->queued, file);
        if (file->state.root == TP_NO_ROOT) continue;
        file->elder = roster->roots[file->state.root].newest;
        roster->roots[file->state.root].newest = file;
    }
}

/* Whether no rows were to be expected from a file any more. */
static bool was_done(const tp_file_state *state) {
    if (state->is_copy) return true;
    return state->packed ? state->ended : state->renamed && state->offset >= state->size;
}

bool tp_roster_load(tp_roster *roster, tp_store *store, tp_error *err) {
    if (!store->each(store, tp_text_of(serial_key), load_serial, roster, err) ||
        !store->each(store, tp_text_of("file/"), load_file, roster, err))
        return false;
    restore_order(roster);
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    for (guint i = 0; i < roster->files->len; i++) {
        tp_file *file = roster->files->pdata[i];
        if (!was_done(&file->state)) g_ptr_array_add(needed, file);
    }
    if (!tp_discover(roster, err)) return false;
    for (guint i = 0; i < roster->files->len; i++)
        if (!tp_file_open(roster, roster->files->pdata[i], err)) return false;
    for (guint i = 0; i < needed->len; i++) {
        const tp_file *file = needed->pdata[i];
        if (!file->deleted) continue;
        g_autofree char *shown = tp_path_shown(file->path);
        return tp_fail(err,
                       "%s: the file that the checkpoint was reading is gone, and rows may be gone "
                       "with it; move it back, or start afresh with an empty --checkpoint folder "
                       "and --overwrite",
                       shown);
    }
    /* From now on no rotation goes unseen, even if the run is killed before it reads a row. */
    return tp_roster_save(roster, store, err);
}

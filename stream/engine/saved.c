#include "stream/engine/saved.h"

#include "stream/core/buffer.h"

static const uint8_t version = 1;

bool tp_saved_put(tp_store *store, const char *key, const void *numbers, size_t size,
                  tp_error *err) {
    tp_buffer value = {0};
    tp_buffer_append(&value, &version, 1);
    tp_buffer_append(&value, numbers, size);
    const bool ok = store->put(store, tp_text_of(key), tp_buffer_text(&value), err);
    tp_buffer_free(&value);
    return ok;
}

typedef struct wanted {
    const char *key;
    void *numbers;
    size_t size;
} wanted;

static bool take(void *state, G_GNUC_UNUSED tp_text rest, tp_text value, tp_error *err) {
    const wanted *want = state;
    if (!tp_store_take_version(&value, version, want->key, err)) return false;
    if (value.size != want->size) return tp_fail(err, "the saved %s is damaged", want->key);
    memcpy(want->numbers, value.data, want->size);
    return true;
}

bool tp_saved_get(tp_store *store, const char *key, void *numbers, size_t size, tp_error *err) {
    wanted want = {key, numbers, size};
    return store->each(store, tp_text_of(key), take, &want, err);
}

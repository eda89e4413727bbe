#include "stream/engine/saved.h"

static const uint8_t version = 1;

bool tp_saved_put(tp_store *store, const char *key, const void *numbers, size_t size,
                  tp_error *err) {
    return tp_store_put_versioned(store, tp_text_of(key), version, (tp_text){numbers, size}, err);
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

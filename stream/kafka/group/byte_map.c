#include "stream/kafka/group/byte_map.h"

static tp_text *value_at(const tp_byte_map *map, uint32_t id) {
    return (tp_text *)map->values.data + id;
}

static uint32_t value_count(const tp_byte_map *map) {
    return (uint32_t)(map->values.size / sizeof(tp_text));
}

void tp_byte_map_clear(tp_byte_map *map) {
    for (uint32_t id = 0; id < value_count(map); id++) g_free((char *)value_at(map, id)->data);
    tp_keys_free(&map->keys);
    tp_buffer_free(&map->values);
    tp_buffer_free(&map->padded_key);
    *map = (tp_byte_map){0};
}

static uint32_t intern(tp_byte_map *map, tp_text key) {
    map->padded_key.size = 0;
    tp_buffer_append(&map->padded_key, key.data, key.size);
    const uint32_t id = tp_keys_intern_one(&map->keys, tp_buffer_text(&map->padded_key));
    if (id == value_count(map)) tp_buffer_append(&map->values, &(tp_text){0}, sizeof(tp_text));
    return id;
}

void tp_byte_map_put(tp_byte_map *map, tp_text key, tp_text value) {
    const uint32_t id = intern(map, key);
    char *copy = g_realloc((char *)value_at(map, id)->data, value.size);
    *value_at(map, id) = (tp_text){copy, value.size};
    if (value.size > 0)
        memcpy(copy, value.data, value.size);
    else
        tp_keys_remove(&map->keys, id);
}

tp_text tp_byte_map_get(tp_byte_map *map, tp_text key) {
    const uint32_t id = intern(map, key);
    const tp_text value = *value_at(map, id);
    if (value.size == 0) tp_keys_remove(&map->keys, id);
    return value;
}

bool tp_byte_map_each(const tp_byte_map *map, tp_text prefix, tp_store_visit *visit, void *state,
                      tp_error *err) {
    for (uint32_t id = 0; id < value_count(map); id++) {
        const tp_text value = *value_at(map, id);
        if (value.size == 0) continue;
        const tp_cell key = tp_keys_cell(&map->keys, id);
        if (key.size >= prefix.size && tp_text_equal((tp_text){key.data, prefix.size}, prefix) &&
            !visit(state, (tp_text){key.data + prefix.size, key.size - prefix.size}, value, err))
            return false;
    }
    return true;
}

/* A map from bytes to bytes, which it copies. Starts zeroed. */
#pragma once

#include "stream/core/keys.h"
#include "stream/core/store.h"

typedef struct tp_byte_map {
    tp_keys keys;
    tp_buffer values; /* Of tp_text, by the key's number. */
    tp_buffer padded_key;
} tp_byte_map;

/* Leaves it empty and usable. */
void tp_byte_map_clear(tp_byte_map *map);
TP_INLINE bool tp_byte_map_is_empty(const tp_byte_map *map) { return map->keys.count == 0; }

/* An empty value removes the key. */
void tp_byte_map_put(tp_byte_map *map, tp_text key, tp_text value);
/* Its data is NULL if there is none. */
tp_text tp_byte_map_get(tp_byte_map *map, tp_text key);
/* As a store's `each`. A key that is visited is valid until the next call on the map. */
TP_NODISCARD bool tp_byte_map_each(const tp_byte_map *map, tp_text prefix, tp_store_visit *visit,
                                   void *state, tp_error *err);

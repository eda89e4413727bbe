/* The engine's own saved state: a version byte, then a struct that holds only int64_t. */
#pragma once

#include "stream/core/store.h"

TP_NODISCARD bool tp_saved_put(tp_store *store, const char *key, const void *numbers, size_t size,
                               tp_error *err);
/* Leaves `numbers` as they are if nothing was saved. No other key may start with `key`. */
TP_NODISCARD bool tp_saved_get(tp_store *store, const char *key, void *numbers, size_t size,
                               tp_error *err);

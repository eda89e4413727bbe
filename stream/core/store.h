/* Keyed bytes that survive a crash. What is put becomes durable all together, when the store's
 * owner commits. Each component keeps to its own prefix and starts its values with a version.
 * Threads: the engine's. */
#pragma once

#include "stream/core/error.h"

typedef struct tp_store tp_store;
typedef bool tp_store_visit(void *state, tp_text key, tp_text value, tp_error *err);

struct tp_store {
    /* Copies both. An empty value removes the key. A value may be of any size. */
    bool (*put)(tp_store *store, tp_text key, tp_text value, tp_error *err);
    /* Visits what was there at the start under `prefix`, in any order, with the prefix cut off. */
    bool (*each)(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err);
};

/* Puts `value` with a version byte in front. */
TP_NODISCARD bool tp_store_put_versioned(tp_store *store, tp_text key, uint8_t version,
                                         tp_text value, tp_error *err);
/* Moves past the version byte at the front of a saved value, and refuses any other by name. */
TP_NODISCARD bool tp_store_take_version(tp_text *value, uint8_t version, const char *what,
                                        tp_error *err);

/* A view of `parent` that puts `prefix` before every key. Holds nothing to free. */
typedef struct tp_store_scope {
    tp_store store;
    tp_store *parent;
    char prefix[64];
} tp_store_scope;
tp_store *tp_store_scoped(tp_store_scope *scope, tp_store *parent, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

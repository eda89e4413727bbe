/* A store in a folder, which is locked while it is open. */
#pragma once

#include "stream/core/store.h"

/* `settings` is a line "name=value" for each setting that the saved state depends on; one that
 * differs from what was saved is refused by name. */
tp_store *tp_checkpoint_open(const char *folder, const char *settings, tp_error *err);
/* Makes all that was put durable, all or nothing. */
TP_NODISCARD bool tp_checkpoint_commit(tp_store *store, tp_error *err);
void tp_checkpoint_close(tp_store *store);

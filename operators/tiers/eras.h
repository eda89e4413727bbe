/* For groups that outgrow memory. They are forgotten from time to time and numbered anew, which
 * starts an era. At the end the stashed levels of all eras are given one numbering. */
#pragma once

#include "operators/tiers/stash.h"

typedef struct tp_eras tp_eras;

/* Borrows the stash of levels. */
tp_eras *tp_eras_create(const tp_stash *levels, size_t memory_bytes);
void tp_eras_destroy(tp_eras *self); /* Accepts NULL. */

/* An era's groups are added in the order of their numbers. It ends after its last stashed level. */
TP_NODISCARD bool tp_eras_add_group(tp_eras *self, tp_text group, tp_text currency, tp_error *err);
void tp_eras_end(tp_eras *self);

/* Fails too if a group's currency differs from one era to another. */
TP_NODISCARD bool tp_eras_unite(tp_eras *self, tp_error *err);

/* Returns false. */
bool tp_fail_mixed_currencies(tp_text found, tp_text before, tp_error *err);

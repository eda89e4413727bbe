/* Learning a view's binding from the first rows that pass its filters. */
#pragma once

#include "stream/decode/page.h"

enum { TP_SAMPLE_ROWS = 1000 };

/* `known` is the binding so far, or NULL. `*binding` is set unless more is needed, which happens
 * only if `may_wait`; if the lesson is TP_UNFIT or TP_UNCLEAR, it has a problem. */
tp_lesson tp_binding_learn(tp_page *page, size_t view, const tp_binding *known, bool may_wait,
                           tp_binding **binding);

/* Whether there is nothing more to learn. */
bool tp_binding_is_final(const tp_binding *binding, const tp_plan *plan, const tp_table *table);

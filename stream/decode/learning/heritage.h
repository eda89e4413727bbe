/* A writer whose file is rotated or truncated under it seldom writes its header again. */
#pragma once

#include "stream/decode/learning/table.h"

/* Notes a table that has a header, for later inputs of the same name. */
void tp_table_bequeath(tp_plan *plan, const tp_input *input, tp_table *table);
/* Replaces a table that has none by the one noted last, if their rows are alike. */
void tp_table_inherit(tp_plan *plan, const tp_input *input, tp_table **table);

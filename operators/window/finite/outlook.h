/* Foresees a table that would spill again and again with the same keys and panes, as it does on
 * shuffled rows or on a pane of very many keys. One for each table. Starts zeroed. */
#pragma once

#include "operators/window/finite/table.h"

typedef struct tp_outlook {
    size_t rows;               /* Since the last look. */
    size_t records, went_back; /* The table's, then. */
} tp_outlook;

/* After `rows` were added to a table that may take `share_bytes`. */
bool tp_outlook_is_bleak(tp_outlook *outlook, const tp_table *table, size_t rows,
                         size_t share_bytes);

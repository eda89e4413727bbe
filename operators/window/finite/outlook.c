#include "operators/window/finite/outlook.h"

#include "operators/window/finite/order.h"

enum { LEAST_ROWS = 256 };
/* Bins are quicker than a larger table, even one that would fit. */
enum { MOST_TABLE_BYTES = 128 << 20 };

bool tp_outlook_is_bleak(tp_outlook *outlook, const tp_table *table, size_t rows,
                         size_t share_bytes) {
    const size_t records = tp_table_most_records(table);
    if ((rows = outlook->rows += rows) < MAX(records / 8, LEAST_ROWS)) return false;
    const tp_outlook before = *outlook;
    *outlook = (tp_outlook){.records = records, .went_back = table->rows_gone_back};
    if (records < before.records + rows / 2) return false;
    /* Only these records are likely to get more rows. */
    const size_t awake = table->rows_gone_back > before.went_back + rows / 4 ? records
                         : table->pane_rows >= rows ? MIN(table->pane_rows, table->keys.count)
                                                    : 0;
    const size_t bytes = MAX(tp_table_bytes(table), tp_order_bytes(table, 0)) / records * awake;
    /* The part of the rows that found a record is the part of all records that there are so far. */
    const size_t found = rows - MIN(records - before.records, rows);
    const size_t most_bytes = MIN(share_bytes, MOST_TABLE_BYTES);
    return bytes > most_bytes / 16 && bytes * rows > most_bytes * found;
}

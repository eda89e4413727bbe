#include "stream/core/batch.h"

tp_batch *tp_batch_create(void) { return g_new0(tp_batch, 1); }

void tp_batch_destroy(tp_batch *batch) {
    if (batch == NULL) return;
    tp_buffer_free(&batch->cell_space);
    g_free(batch);
}

static void keep_cells(tp_batch *batch, const uint16_t *rows, uint32_t count) {
    tp_cell *cells = (tp_cell *)batch->cell_space.data;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t from = batch->row_start[rows[i]], until = batch->row_start[rows[i] + 1];
        batch->row_start[i] = kept;
        for (uint32_t cell = from; cell < until; cell++) cells[kept++] = cells[cell];
    }
    batch->row_start[count] = kept;
    batch->cell_space.size = kept * sizeof *cells;
}

void tp_batch_keep(tp_batch *batch, const tp_needs *needs, const uint16_t *rows, uint32_t count) {
    if (count == batch->count) return;
#define KEEP(need, column)                                                                         \
    if (needs->need)                                                                               \
        for (uint32_t i = 0; i < count; i++) batch->column[i] = batch->column[rows[i]]
    KEEP(key, key);
    KEEP(time, time);
    KEEP(price, price);
    KEEP(sides, high);
    KEEP(sides, low);
    KEEP(size, size);
    KEEP(tags, tags);
    KEEP(id, id);
    KEEP(listed_price, currency);
    KEEP(order, order);
    KEEP(place, place);
    if (needs->cells) keep_cells(batch, rows, count);
    batch->count = count;
}

int64_t tp_ledger_rows(const tp_ledger *ledger) {
    return ledger->filtered + ledger->rejected + ledger->no_price + ledger->duplicate +
           ledger->off_session + ledger->used;
}

void tp_ledger_add(tp_ledger *total, const tp_ledger *part) {
    total->filtered += part->filtered;
    total->rejected += part->rejected;
    total->no_price += part->no_price;
    total->duplicate += part->duplicate;
    total->off_session += part->off_session;
    total->used += part->used;
    total->short_filtered += part->short_filtered;
}

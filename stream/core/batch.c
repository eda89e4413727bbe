#include "stream/core/batch.h"

tp_batch *tp_batch_create(void) {
    return g_aligned_alloc0(1, sizeof(tp_batch), _Alignof(tp_batch));
}

void tp_batch_destroy(tp_batch *batch) {
    if (batch == NULL) return;
    tp_buffer_free(&batch->cell_space);
    g_aligned_free(batch);
}

void tp_batch_describe_as(tp_batch *to, const tp_batch *from) {
    to->input = from->input;
    to->partition = from->partition;
    to->zoned = from->zoned;
    to->has_size = from->has_size;
    to->key_name = from->key_name;
    to->columns = from->columns;
    to->sparse = from->sparse;
    to->columns_complete = from->columns_complete;
}

static void append_cells(tp_batch *to, const tp_batch *from, const uint16_t *rows, uint32_t count) {
    uint32_t *starts = to->row_start + to->count, used = to->count > 0 ? starts[0] : 0;
    to->cell_space.size = used * sizeof(tp_cell);
    if (to != from)
        tp_buffer_reserve(&to->cell_space, from->row_start[from->count] * sizeof(tp_cell));
    tp_cell *cells = (tp_cell *)to->cell_space.data;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t first = from->row_start[rows[i]], until = from->row_start[rows[i] + 1];
        starts[i] = used;
        for (uint32_t cell = first; cell < until; cell++) cells[used++] = from->cells[cell];
    }
    starts[count] = used;
    to->cells = cells;
    to->cell_space.size = used * sizeof *cells;
}

void tp_batch_append(tp_batch *to, const tp_batch *from, const tp_needs *needs,
                     const uint16_t *rows, uint32_t count) {
    const size_t at = to->count;
#define APPEND(need, column)                                                                       \
    if (needs->need)                                                                               \
        for (size_t i = 0; i < count; i++) to->column[at + i] = from->column[rows[i]]
    APPEND(key, key);
    APPEND(time, time);
    APPEND(price, price);
    APPEND(sides, high);
    APPEND(sides, low);
    APPEND(size, size);
    APPEND(tags, tags);
    APPEND(id, id);
    APPEND(listed_price, currency);
    APPEND(order, order);
    APPEND(place, place);
    if (needs->cells) append_cells(to, from, rows, count);
    to->count += count;
}

void tp_batch_keep(tp_batch *batch, const tp_needs *needs, const uint16_t *rows, uint32_t count) {
    if (count == batch->count) return;
    batch->count = 0;
    tp_batch_append(batch, batch, needs, rows, count);
}

static bool row_is_sound(const tp_batch *batch, uint32_t row, const tp_needs *needs) {
    const int64_t time_ns = batch->time[row];
    const tp_decimal price = batch->price[row], size = batch->size[row];
    const bool may_lack_time = needs->time != TP_REQUIRED || needs->time_unless_dated;
    return (!needs->time || (time_ns == TP_NO_TIME ? may_lack_time : tp_time_is_sound(time_ns))) &&
           (!needs->price ||
            (price == TP_NO_VALUE ? needs->listed_price : tp_decimal_is_sound(price))) &&
           (!needs->sides ||
            (tp_decimal_is_sound(batch->high[row]) && tp_decimal_is_sound(batch->low[row]))) &&
           (!needs->size || size == TP_NO_VALUE || (size >= 0 && tp_decimal_is_sound(size))) &&
           (!needs->key || batch->key[row].size <= TP_MAX_KEY_BYTES) &&
           (!needs->tags ||
            !memchr(batch->tags[row].data, TP_NEVER_IN_TEXT, batch->tags[row].size));
}

bool tp_batch_is_sound(const tp_batch *batch, const tp_needs *needs) {
    for (uint32_t row = 0; row < batch->count; row++)
        if (!row_is_sound(batch, row, needs)) return false;
    /* Operators index by a cell's column without looking. */
    for (uint32_t row = 0; needs->cells && row < batch->count; row++) {
        const uint32_t from = batch->row_start[row], until = batch->row_start[row + 1];
        if (!batch->sparse && until - from != batch->columns->count) return false;
        if (until - from > batch->columns->count) return false;
        for (uint32_t i = from; i < until; i++)
            if (batch->cells[i].column >= batch->columns->count) return false;
    }
    return true;
}

bool tp_ledger_is_sound(const tp_ledger *ledger) {
    int64_t counts[sizeof *ledger / sizeof(int64_t)];
    memcpy(counts, ledger, sizeof counts);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (counts[i] < INT64_MIN / 1024 || counts[i] > INT64_MAX / 1024) return false;
    return true;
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

/* A row is the parts that its needs name, in the order of pack_row. Numbers are little-endian.
 *
 *   time, order, place   8 bytes
 *   decimal              its width (0 for no value, 8 or 16) | that many bytes
 *   cell                 size << 2 | kind, with LONG_CELL for a size that follows as u32 | text
 *   cells                u16 count, plus SPARSE if each cell is led by its u16 column | cell... */
#include "stream/core/pack.h"

enum { LONG_CELL = 63, SPARSE = 0x8000, CELL_HEAD_BYTES = 7, SHORT_COPY_BYTES = 32 };
enum { MOST_FIXED_BYTES = 3 * 8 + 4 * 17 + 4 * CELL_HEAD_BYTES + 2 };

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "packed rows are little-endian");

TP_INLINE char *put(char *at, const void *bytes, size_t size) {
    memcpy(at, bytes, size);
    return at + size;
}

TP_INLINE char *put_decimal(char *at, tp_decimal value) {
    const int width = value == (int64_t)value ? 8 : value == TP_NO_VALUE ? 0 : 16;
    *at++ = (char)width;
    memcpy(at, &value, sizeof value);
    return at + width;
}

TP_INLINE char *put_cell(char *at, tp_cell cell) {
    if (G_LIKELY(cell.size <= SHORT_COPY_BYTES)) {
        *at++ = (char)(cell.size << 2 | cell.kind);
        memcpy(at, cell.data, SHORT_COPY_BYTES);
        return at + cell.size;
    }
    *at++ = (char)(MIN(cell.size, LONG_CELL) << 2 | cell.kind);
    if (cell.size >= LONG_CELL) at = put(at, &cell.size, sizeof cell.size);
    return put(at, cell.data, cell.size);
}

TP_INLINE char *put_cells(char *at, const tp_batch *batch, uint32_t row) {
    const tp_cell *cell = batch->cells + batch->row_start[row];
    const tp_cell *end = batch->cells + batch->row_start[row + 1];
    const bool sparse = batch->sparse;
    const uint16_t head = (uint16_t)((end - cell) | (sparse ? SPARSE : 0));
    at = put(at, &head, sizeof head);
    for (; cell < end; cell++) {
        if (sparse) at = put(at, &cell->column, sizeof cell->column);
        at = put_cell(at, *cell);
    }
    return at;
}

TP_INLINE size_t most_bytes(const tp_batch *batch, uint32_t from, uint32_t until,
                            const tp_needs *needs) {
    size_t bytes = (size_t)(until - from) * MOST_FIXED_BYTES;
#define COUNT(need, column)                                                                        \
    if (needs->need)                                                                               \
        for (uint32_t row = from; row < until; row++) bytes += batch->column[row].size
    COUNT(key, key);
    COUNT(tags, tags);
    COUNT(id, id);
    COUNT(listed_price, currency);
    if (needs->cells)
        for (uint32_t i = batch->row_start[from]; i < batch->row_start[until]; i++)
            bytes += CELL_HEAD_BYTES + batch->cells[i].size;
    return bytes;
}

TP_INLINE char *pack_row(char *at, const tp_batch *batch, uint32_t row, const tp_needs *needs) {
    if (needs->time) at = put(at, &batch->time[row], 8);
    if (needs->order) at = put(at, &batch->order[row], 8);
    if (needs->place) at = put(at, &batch->place[row], 8);
    if (needs->price) at = put_decimal(at, batch->price[row]);
    if (needs->sides) at = put_decimal(put_decimal(at, batch->high[row]), batch->low[row]);
    if (needs->size) at = put_decimal(at, batch->size[row]);
    if (needs->key) at = put_cell(at, batch->key[row]);
    if (needs->tags) at = put_cell(at, batch->tags[row]);
    if (needs->id) at = put_cell(at, batch->id[row]);
    if (needs->listed_price) at = put_cell(at, batch->currency[row]);
    return needs->cells ? put_cells(at, batch, row) : at;
}

void tp_pack_rows(const tp_batch *batch, uint32_t from, uint32_t until, const tp_needs *needs,
                  tp_buffer *out) {
    if (from == until) return;
    const tp_needs parts = *needs; /* A copy, which the writes cannot be taken to change. */
    char *at = tp_buffer_reserve(out, most_bytes(batch, from, until, &parts));
    for (uint32_t row = from; row < until; row++) at = pack_row(at, batch, row, &parts);
    out->size = (size_t)(at - out->data);
}

void tp_pack_row(const tp_batch *batch, uint32_t row, const tp_needs *needs, tp_buffer *out) {
    tp_pack_rows(batch, row, row + 1, needs, out);
}

/* Each of these may read a few bytes of padding, and says whether what it took was there. */
typedef struct reader {
    const char *at, *end;
} reader;

TP_INLINE bool take(reader *from, void *bytes, size_t size) {
    memcpy(bytes, from->at, size);
    from->at += size;
    return from->at <= from->end;
}

TP_INLINE bool take_decimal(reader *from, tp_decimal *value) {
    const char width = *from->at++;
    if (width == 16) return take(from, value, 16);
    int64_t narrow = 0;
    const bool ok = width == 8 ? take(from, &narrow, 8) : width == 0 && from->at <= from->end;
    *value = width == 8 ? narrow : TP_NO_VALUE;
    return ok;
}

TP_INLINE bool take_cell(reader *from, uint16_t column, tp_cell *cell) {
    const uint8_t head = (uint8_t)*from->at++;
    uint32_t size = head >> 2;
    if (G_UNLIKELY(size == LONG_CELL) && !take(from, &size, sizeof size)) return false;
    if (G_UNLIKELY(from->end - from->at < (ptrdiff_t)size || (head & 3) > TP_CELL_JSON))
        return false;
    *cell = (tp_cell){from->at, size, column, head & 3};
    from->at += size;
    return true;
}

TP_INLINE bool take_cells(reader *from, tp_batch *batch, uint32_t row) {
    uint16_t head;
    if (!take(from, &head, sizeof head)) return false;
    const uint32_t count = head & ~SPARSE;
    const uint32_t column_count = batch->columns != NULL ? batch->columns->count : TP_MAX_COLUMNS;
    if (row == 0) batch->cell_space.size = batch->row_start[0] = 0;
    tp_cell *cells = (tp_cell *)tp_buffer_reserve(&batch->cell_space, count * sizeof *cells);
    batch->cells = (tp_cell *)batch->cell_space.data;
    for (uint32_t i = 0; i < count; i++) {
        uint16_t column = (uint16_t)i;
        if (head & SPARSE && !take(from, &column, sizeof column)) return false;
        if (column >= column_count || !take_cell(from, column, &cells[i])) return false;
    }
    batch->cell_space.size += count * sizeof *cells;
    batch->row_start[row + 1] = batch->row_start[row] + count;
    return true;
}

TP_INLINE bool unpack_row(reader *from, const tp_needs *needs, tp_batch *batch, uint32_t row) {
    return (!needs->time || take(from, &batch->time[row], 8)) &&
           (!needs->order || take(from, &batch->order[row], 8)) &&
           (!needs->place || take(from, &batch->place[row], 8)) &&
           (!needs->price || take_decimal(from, &batch->price[row])) &&
           (!needs->sides ||
            (take_decimal(from, &batch->high[row]) && take_decimal(from, &batch->low[row]))) &&
           (!needs->size || take_decimal(from, &batch->size[row])) &&
           (!needs->key || take_cell(from, 0, &batch->key[row])) &&
           (!needs->tags || take_cell(from, 0, &batch->tags[row])) &&
           (!needs->id || take_cell(from, 0, &batch->id[row])) &&
           (!needs->listed_price || take_cell(from, 0, &batch->currency[row])) &&
           (!needs->cells || take_cells(from, batch, row));
}

bool tp_unpack_rows(tp_text *bytes, uint32_t count, const tp_needs *needs, tp_batch *batch) {
    if (count > TP_BATCH_ROWS - batch->count) return false;
    const tp_needs parts = *needs;
    reader from = {bytes->data, bytes->data + bytes->size};
    for (uint32_t row = batch->count, until = row + count; row < until; row++)
        if (!unpack_row(&from, &parts, batch, row)) return false;
    batch->count += count;
    *bytes = (tp_text){from.at, (size_t)(from.end - from.at)};
    return true;
}

bool tp_unpack_row(tp_text *bytes, const tp_needs *needs, tp_batch *batch) {
    return tp_unpack_rows(bytes, 1, needs, batch);
}

/* Most cells fit one vector and need no escaping: they are copied and checked in one step, over
 * their padding. Room is reserved once a row, as if all were such; the others reserve their own. */
#include "sinks/format/rows.h"
#include "stream/core/block.h"
#include "stream/core/decimal.h"

enum { SHORT_CELL_ROOM = TP_VECTOR_BYTES + 4 };

typedef enum dialect { CSV, TSV, JSON } dialect;

TP_INLINE uint64_t low_bits(size_t count) { return (UINT64_C(1) << count) - 1; }

TP_INLINE uint64_t special_bytes(tp_bytes bytes, dialect kind) {
    if (kind == JSON)
        return tp_bytes_mask((tp_bytes)((bytes < ' ') | (bytes == '"') | (bytes == '\\')));
    const uint64_t line_ends = tp_bytes_match(bytes, '\n') | tp_bytes_match(bytes, '\r');
    if (kind == TSV) return line_ends | tp_bytes_match(bytes, '\t');
    return line_ends | tp_bytes_match(bytes, ',') | tp_bytes_match(bytes, '"');
}

TP_INLINE bool is_plain(const char *text, size_t size, dialect kind) {
    for (; size >= TP_VECTOR_BYTES; text += TP_VECTOR_BYTES, size -= TP_VECTOR_BYTES)
        if (special_bytes(tp_bytes_load(text), kind) != 0) return false;
    return (special_bytes(tp_bytes_load(text), kind) & low_bits(size)) == 0;
}

TP_INLINE void copy_vector(char *to, const char *from) {
    const tp_bytes bytes = tp_bytes_load(from);
    memcpy(to, &bytes, sizeof bytes);
}

TP_INLINE bool opens_with_quote(tp_cell cell) {
    uint32_t at = 0;
    while (at < cell.size && cell.data[at] == ' ') at++;
    return at < cell.size && cell.data[at] == '"';
}

/* With tabs, only a quote that opens a cell is more than text. */
TP_INLINE bool needs_no_quotes(tp_cell cell, dialect kind) {
    return is_plain(cell.data, cell.size, kind) && (kind == CSV || !opens_with_quote(cell));
}

/* Readers skip a row of nothing but separators and white space. */
TP_INLINE bool looks_blank(const tp_row *row) {
    for (uint32_t i = 0; i < row->count; i++)
        for (uint32_t at = 0; at < row->cells[i].size; at++)
            if ((uint8_t)row->cells[i].data[at] > ' ') return false;
    return true;
}

/* Where the last cell ends, if all lie with only this separator between them; else NULL. */
TP_INLINE const char *joined_end(const tp_cell *cell, size_t count, char separator) {
    const char *end = cell->data + cell->size;
    for (const tp_cell *last = cell + count - 1; cell++ < last; end = cell->data + cell->size)
        if (cell->data != end + 1 || *end != separator) return NULL;
    return end;
}

/* Copies text that has only so many separators and line ends, and no quote, to the end of `out`.
 * Leaves room for one more byte. */
TP_INLINE bool copy_joined(tp_text text, size_t joints, tp_buffer *out, dialect kind) {
    char *at = tp_buffer_reserve(out, text.size + 1);
    size_t specials = 0;
    for (size_t done = 0; done < text.size; done += TP_VECTOR_BYTES) {
        const tp_bytes bytes = tp_bytes_load(text.data + done);
        const uint64_t found = special_bytes(bytes, kind) | tp_bytes_match(bytes, '"');
        specials += (size_t)__builtin_popcountll(
            text.size - done < TP_VECTOR_BYTES ? found & low_bits(text.size - done) : found);
        memcpy(at + done, &bytes, sizeof bytes);
    }
    return specials == joints;
}

/* Cells that still lie as they were read, with nothing to quote, are copied in one piece. */
TP_INLINE size_t write_verbatim(const tp_row *first, size_t most, uint32_t *ends, tp_buffer *out,
                                dialect kind) {
    const char separator = kind == CSV ? ',' : '\t', *text = first->cells[0].data, *end = text;
    const size_t start = out->size;
    tp_row row = {first->cells, first->count, .unfinished = first->unfinished};
    size_t count = 0;
    for (const char *next; count < most; count++, row.cells += row.count, end = next) {
        if ((count > 0 && (row.cells->data != end + 1 || *end != '\n')) ||
            (next = joined_end(row.cells, row.count, separator)) == NULL ||
            (!row.unfinished && looks_blank(&row)))
            break;
        if (ends != NULL) ends[count] = (uint32_t)(start + (size_t)(next - text) + 1);
    }
    const size_t size = (size_t)(end - text);
    if (count == 0 || !copy_joined((tp_text){text, size}, count * row.count - 1, out, kind))
        return 0;
    char *const copy = out->data + start;
    copy[size] = '\n';
    out->size += size + 1;
    for (const tp_cell *last = first->cells + row.count - 1; row.unfinished && last < row.cells;
         last += row.count)
        copy[last->data + last->size - text] = separator;
    return count;
}

static size_t write_verbatim_csv(const tp_row *first, size_t count, uint32_t *ends,
                                 tp_buffer *out) {
    return write_verbatim(first, count, ends, out, CSV);
}

static size_t write_verbatim_tsv(const tp_row *first, size_t count, uint32_t *ends,
                                 tp_buffer *out) {
    return write_verbatim(first, count, ends, out, TSV);
}

TP_INLINE void write_delimited(const tp_row *row, tp_buffer *out, dialect kind) {
    const tp_cell *cells = row->cells;
    const size_t count = row->count;
    if (count > 0 && write_verbatim(row, 1, NULL, out, kind) > 0) return;
    bool must_quote = !row->unfinished && looks_blank(row);
    char *at = tp_buffer_reserve(out, count * SHORT_CELL_ROOM + 1);
    for (size_t i = 0; i < count; i++, must_quote = false) {
        const tp_cell cell = cells[i];
        if (G_LIKELY(!must_quote && cell.size < TP_VECTOR_BYTES && needs_no_quotes(cell, kind))) {
            copy_vector(at, cell.data);
            at += cell.size;
        } else {
            out->size = (size_t)(at - out->data);
            if (!must_quote && needs_no_quotes(cell, kind))
                tp_buffer_append(out, cell.data, cell.size);
            else
                tp_append_quoted(out, tp_cell_text(cell));
            at = tp_buffer_reserve(out, (count - i) * SHORT_CELL_ROOM);
        }
        *at++ = kind == CSV ? ',' : '\t';
    }
    if (!row->unfinished) at = mempcpy(at - (count > 0), "\n", 1);
    out->size = (size_t)(at - out->data);
}

static void write_csv(G_GNUC_UNUSED const tp_format *format, const tp_row *row, tp_buffer *out) {
    write_delimited(row, out, CSV);
}

static void write_tsv(G_GNUC_UNUSED const tp_format *format, const tp_row *row, tp_buffer *out) {
    write_delimited(row, out, TSV);
}

TP_INLINE void write_keyed(const tp_row *first, size_t count, tp_buffer *out, dialect kind) {
    enum { STEP_BYTES = 32 };
    const size_t width = first->count;
    const size_t room = count * (TP_MAX_KEY_BYTES + width * (TP_DECIMAL_CHARS + 1));
    char *at = tp_buffer_reserve(out, room);
    for (const tp_cell *cell = first->cells; count > 0; count--) {
        const tp_cell *end = cell + width;
        if (G_UNLIKELY(!needs_no_quotes(*cell, kind))) {
            out->size = (size_t)(at - out->data);
            tp_append_quoted(out, tp_cell_text(*cell++));
            at = tp_buffer_reserve(out, room);
            *at++ = kind == CSV ? ',' : '\t';
        }
        for (; cell < end; cell++) {
            const char *text = cell->data;
            const size_t size = cell->size;
            memcpy(at, text, STEP_BYTES);
            for (size_t done = STEP_BYTES; G_UNLIKELY(done < size); done += STEP_BYTES)
                memcpy(at + done, text + done, STEP_BYTES);
            at += size;
            *at++ = kind == CSV ? ',' : '\t';
        }
        at[-1] = '\n';
    }
    out->size = (size_t)(at - out->data);
}

static void write_keyed_csv(const tp_row *first, size_t count, tp_buffer *out) {
    write_keyed(first, count, out, CSV);
}

static void write_keyed_tsv(const tp_row *first, size_t count, tp_buffer *out) {
    write_keyed(first, count, out, TSV);
}

/* Digits with no needless leading zero, and at most one point between them. */
TP_INLINE bool is_short_plain_number(tp_cell cell) {
    const tp_near bytes = tp_near_load(cell.data);
    const uint64_t others = tp_near_mask((bytes < '0') | (bytes > '9')) & low_bits(cell.size);
    if (G_LIKELY(others == 0 && cell.data[0] != '0')) return true;
    const uint64_t inner_points = tp_near_mask(bytes == '.') & low_bits(cell.size - 1) & ~1ULL;
    const bool padded = (cell.data[0] == '0') & (cell.size > 1) & !(others >> 1 & 1);
    return ((others & ~inner_points) | (others & (others - 1)) | padded) == 0;
}

TP_INLINE char *put_quoted(char *at, tp_text text) {
    *at++ = '"';
    if (G_LIKELY(text.size <= TP_NEAR_BYTES))
        memcpy(at, text.data, TP_NEAR_BYTES);
    else
        copy_vector(at, text.data);
    at[text.size] = '"';
    return at + text.size + 1;
}

TP_INLINE bool is_short_plain_string(tp_text text) {
    if (G_UNLIKELY(text.size > TP_NEAR_BYTES))
        return text.size < TP_VECTOR_BYTES && is_plain(text.data, text.size, JSON);
    const tp_near bytes = tp_near_load(text.data);
    const tp_near special = ((bytes & ~31) == 0) | (bytes == '"') | (bytes == '\\');
    return (tp_near_mask(special) & low_bits(text.size)) == 0;
}

/* NULL if the cell needs the general case. */
TP_INLINE char *put_short_value(char *at, tp_cell cell) {
    const tp_text text = tp_cell_text(cell);
    if (G_UNLIKELY(cell.size == 0)) return mempcpy(at, "null", 4);
    if (cell.kind == TP_CELL_TEXT) return is_short_plain_string(text) ? put_quoted(at, text) : NULL;
    if (cell.size > TP_NEAR_BYTES) return NULL;
    memcpy(at, cell.data, TP_NEAR_BYTES);
    return is_short_plain_number(cell) ? at + cell.size : NULL;
}

/* Not 0 if a byte of `word` needs escaping in JSON. */
TP_INLINE uint64_t special_in_word(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    const uint64_t borrows =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return borrows & ~word & ones * 0x80;
}

TP_INLINE uint64_t copy_word(char *to, const char *from, size_t size) {
    uint64_t word = 0x2020202020202020;
    memcpy(&word, from, size);
    memcpy(to, from, size);
    return special_in_word(word);
}

/* Names may have no padding, so the last step overlaps the one before. */
TP_INLINE bool copy_plain_text(char *to, tp_text text) {
    uint64_t special = 0;
    if (text.size >= 8) {
        for (size_t at = 0; at + 8 < text.size; at += 8)
            special |= copy_word(to + at, text.data + at, 8);
        special |= copy_word(to + text.size - 8, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        special = copy_word(to, text.data, 4) |
                  copy_word(to + text.size - 4, text.data + text.size - 4, 4);
    } else {
        for (size_t at = 0; at < text.size; at++) special |= copy_word(to + at, text.data + at, 1);
    }
    return special == 0;
}

TP_INLINE void append_string(tp_buffer *out, tp_text text) {
    char *at = tp_buffer_reserve(out, text.size + 2);
    at[0] = at[text.size + 1] = '"';
    if (copy_plain_text(at + 1, text))
        out->size += text.size + 2;
    else
        tp_append_json_string(out, text);
}

static void append_value(tp_buffer *out, tp_cell cell) {
    const tp_text text = tp_cell_text(cell);
    if (cell.kind == TP_CELL_JSON) {
        /* In valid JSON a line end can only be white space. */
        char *at = tp_buffer_reserve(out, text.size);
        for (size_t i = 0; i < text.size; i++)
            at[i] = (char)((uint8_t)text.data[i] < ' ' ? ' ' : text.data[i]);
        out->size += text.size;
    } else if (cell.kind == TP_CELL_NUMBER && tp_is_json_number(text)) {
        tp_buffer_append(out, text.data, text.size);
    } else {
        append_string(out, text);
    }
}

static void write_json(const tp_format *format, const tp_row *row, tp_buffer *out) {
    const tp_cell *cells = row->cells;
    const tp_columns *own_columns = row->columns;
    const char *labels = format->labels.data;
    const uint32_t *label_start = format->label_start;
    const size_t count = row->count;
    const size_t room = format->labels.size + (2 * count + 1) * SHORT_CELL_ROOM;
    const tp_text *names = own_columns != NULL ? own_columns->names : NULL;
    const bool plain = own_columns != NULL && own_columns->plain;
    char *at = tp_buffer_reserve(out, room);
    *at++ = '{';
    for (size_t i = 0; i < count; i++) {
        const tp_cell cell = cells[i];
        if (own_columns != NULL) {
            const tp_text name = names[cell.column];
            if (G_LIKELY(plain && name.size < TP_VECTOR_BYTES)) {
                at = put_quoted(at, name);
            } else {
                out->size = (size_t)(at - out->data);
                append_string(out, name);
                at = tp_buffer_reserve(out, room);
            }
            *at++ = ':';
        } else {
            const size_t size = label_start[i + 1] - label_start[i];
            for (size_t done = 0; done < size; done += TP_VECTOR_BYTES)
                copy_vector(at + done, labels + label_start[i] + done);
            at += size;
        }
        char *end = put_short_value(at, cell);
        if (G_UNLIKELY(end == NULL)) {
            out->size = (size_t)(at - out->data);
            append_value(out, cell);
            end = tp_buffer_reserve(out, room);
        }
        at = end;
        *at++ = ',';
    }
    if (!row->unfinished) at = mempcpy(at - (count > 0), "}\n", 2);
    out->size = (size_t)(at - out->data);
}

const tp_row_writers TP_PER_TARGET(tp_row_writers) = {write_csv,
                                                      write_tsv,
                                                      write_json,
                                                      {write_keyed_csv, write_verbatim_csv},
                                                      {write_keyed_tsv, write_verbatim_tsv}};

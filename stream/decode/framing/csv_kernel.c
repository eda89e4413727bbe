/* Checking framed rows, and gathering their cells. */
#include "stream/core/lanes.h"
#include "stream/decode/framing/csv.h"

/* A blank row starts with a line end, or with two bytes that are no part of a value. So does a
 * header that brings its own BOM. Each short is the start of a row. */
TP_INLINE bool may_be_blank(tp_shorts starts) {
    const tp_bytes bytes = (tp_bytes)starts;
    const tp_shorts empty = (tp_shorts)((bytes <= '"') | (bytes == ',') | (bytes == ';') |
                                        (bytes == '|') | (bytes == 0xEF) | (bytes == 0xBB));
    const tp_shorts ends = (tp_shorts)((bytes == '\n') | (bytes == '\r'));
    return tp_words_any((tp_words)(((empty & empty >> 8) | ends) & 0xFF));
}

TP_INLINE bool one_starts_oddly(uint64_t start, tp_row_start header) {
    return (start & header.mask) == header.word || may_be_blank((tp_shorts){0} + (uint16_t)start);
}

enum { STARTS_AT_ONCE = TP_VECTOR_BYTES / 2 };

TP_INLINE bool some_start_oddly(const uint64_t *starts, tp_row_start header) {
    tp_words shorts = {0};
    uint64_t headers = 0;
#pragma GCC unroll 4
    for (int i = 0; i < STARTS_AT_ONCE; i += TP_LANES) {
        const tp_words words = tp_words_load(starts + i);
        headers |= tp_words_equal(words & header.mask, tp_words_all(header.word));
        shorts = shorts << 16 | (words & 0xFFFF);
    }
    return headers != 0 || may_be_blank((tp_shorts)shorts);
}

/* Allows one trailing separator. */
TP_INLINE bool has_width(const tp_frame *frame, uint32_t record, uint32_t width) {
    const uint32_t cells = tp_frame_width(frame, record);
    if (cells != width + 1) return cells == width;
    const uint32_t *last = tp_frame_marks(frame) + tp_frame_firsts(frame)[record] + width;
    return last[1] - last[0] <= 1U + (frame->text[last[0] + 1] == '\r');
}

TP_INLINE tp_ints widths_at(const uint32_t *firsts) {
    return (tp_ints)tp_words_load(firsts + 1) - (tp_ints)tp_words_load(firsts);
}

static uint32_t pass_plain_rows(const tp_frame *frame, uint32_t from, uint32_t until,
                                uint32_t width, tp_row_start header) {
    const uint32_t *firsts = tp_frame_firsts(frame);
    const uint64_t *starts = (const uint64_t *)frame->starts.data;
    size_t record = from;
    for (; record + STARTS_AT_ONCE <= until && !some_start_oddly(starts + record, header);
         record += STARTS_AT_ONCE) {
        const tp_ints others = (widths_at(firsts + record) ^ width) |
                               (widths_at(firsts + record + STARTS_AT_ONCE / 2) ^ width);
        if (G_LIKELY(tp_words_none((tp_words)others))) continue;
        for (size_t at = record; at < record + STARTS_AT_ONCE; at++)
            if (!has_width(frame, (uint32_t)at, width)) return (uint32_t)at;
    }
    while (record < until && has_width(frame, (uint32_t)record, width) &&
           !one_starts_oddly(starts[record], header))
        record++;
    return (uint32_t)record;
}

/* A cell's `column` and `kind`, where they lie in its second word. */
TP_INLINE uint64_t label_of(const tp_cell *model) {
    return tp_load64(&model->size) & ~(uint64_t)UINT32_MAX;
}

TP_INLINE void put_cell(const char *text, const uint32_t *around, uint64_t label, tp_cell *out) {
    const uint32_t begin = around[0] + 1;
    const uint64_t rest = (around[1] - begin) | label; /* One store for three fields. */
    out->data = text + begin;
    memcpy((char *)out + offsetof(tp_cell, size), &rest, sizeof rest);
}

/* Each lane has the two marks `around` a cell. */
TP_INLINE void put_cells(const char *text, tp_words around, tp_words labels, tp_cell *out) {
    const tp_words begins = (around + 1) & UINT32_MAX;
    tp_words_store_pairs(out, begins + (uintptr_t)text, ((around >> 32) - begins) | labels);
}

/* If the rows are `even`, one follows the other and each has just its width. */
TP_INLINE size_t gather_vectors(tp_csv_rows rows, bool even, const uint32_t *marks, uint64_t label,
                                tp_cell *out) {
    const char *text = rows.frame->text;
    const size_t width = rows.width;
    const uint32_t *next = marks + rows.firsts[0];
    size_t row = 0;
#define AROUND(lane)                                                                               \
    (even ? next + TP_ROW_OF(lane) * width : marks + rows.firsts[row + TP_ROW_OF(lane)])
#pragma GCC unroll 2
    for (; row + TP_LANES <= rows.count; row += TP_LANES, next += even ? TP_LANES * width : 0)
        put_cells(text, tp_words_load_each((const void *[]){TP_EACH_LANE(AROUND)}),
                  tp_words_all(label), out + row);
    return row;
}

TP_INLINE bool are_even(tp_csv_rows rows) {
    return rows.firsts[rows.count - 1] - rows.firsts[0] == (rows.count - 1) * rows.width;
}

static void gather(tp_csv_rows rows, uint32_t column, tp_cell model, tp_cell *out) {
    const uint32_t *marks = tp_frame_marks(rows.frame) + column;
    const uint64_t label = label_of(&model);
    size_t row = are_even(rows) ? gather_vectors(rows, true, marks, label, out)
                                : gather_vectors(rows, false, marks, label, out);
    for (; row < rows.count; row++)
        put_cell(rows.frame->text, marks + rows.firsts[row], label, out + row);
}

/* Each row's last step runs over into the next row's cells, before those are written. */
static void gather_neighbours(tp_csv_rows rows, size_t row_count, const tp_cell *models,
                              size_t count, tp_cell *out) {
    const char *text = rows.frame->text;
    const uint32_t *marks = tp_frame_marks(rows.frame) + models[0].size;
    for (size_t row = 0; row < row_count; row++, out += count) {
        const uint32_t *around = marks + rows.firsts[row];
        for (size_t i = 0; i < count; i += TP_LANES)
            put_cells(
                text,
                tp_words_reorder(tp_words_widen(around + i) | tp_words_widen(around + i + 1) << 32),
                tp_words_split_pairs(models + i).second >> 32 << 32, out + i);
    }
}

static void gather_rows(tp_csv_rows rows, const tp_cell *models, uint32_t count, tp_cell *out) {
    bool neighbours = count > 0 && rows.count > TP_LANES;
    for (uint32_t i = 1; i < count; i++) neighbours &= models[i].size == models[0].size + i;
    size_t row = neighbours ? rows.count - TP_LANES : 0;
    if (neighbours) gather_neighbours(rows, row, models, count, out);
    const char *text = rows.frame->text;
    for (out += row * count; row < rows.count; row++) {
        const uint32_t *marks = tp_frame_marks(rows.frame) + rows.firsts[row];
        for (const tp_cell *model = models; model < models + count; model++)
            put_cell(text, marks + model->size, label_of(model), out++);
    }
}

static void drop_quotes(tp_cell *cells, size_t count) {
    size_t at = 0;
    for (; at + TP_LANES <= count; at += TP_LANES) {
        const tp_words quoted = (tp_words)((tp_cells_words(cells + at, false, 0) & 0xFF) == '"');
        const tp_word_pairs both = tp_words_split_pairs(cells + at);
        tp_words_store_pairs(cells + at, both.first - quoted, both.second + 2 * quoted);
    }
    for (; at < count; at++) {
        const uint32_t quoted = cells[at].data[0] == '"';
        cells[at].data += quoted;
        cells[at].size -= 2 * quoted;
    }
}

/* Compares the marks too, which with no quotes about shows that the cells end there. */
static bool are_constant(tp_csv_rows rows, uint32_t column, uint32_t count) {
    typedef int8_t piece __attribute__((vector_size(16)));
    static const piece places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (rows.frame->quoted || rows.frame->escaped || !are_even(rows)) return false;
    const size_t width = rows.width;
    const uint32_t *first = tp_frame_marks(rows.frame) + rows.firsts[0] + column;
    const uint32_t *last = first + (rows.count - 1) * width;
    const uint32_t size = first[count] - first[0];
    const char *model = rows.frame->text + (uint32_t)(first[0] + 1);
    if (size > TP_PADDING || memcmp(model, rows.frame->text + (uint32_t)(last[0] + 1), size) != 0)
        return false;
    for (uint32_t at = 0; at < size; at += sizeof(piece)) {
        const char *text = rows.frame->text + 1 + at;
        piece wanted, found, unlike = {0};
        memcpy(&wanted, model + at, sizeof wanted);
#pragma GCC unroll 8
        for (size_t row = 1; row < rows.count; row++) {
            memcpy(&found, text + first[row * width], sizeof found);
            unlike |= found ^ wanted;
        }
        unlike &= places < (int8_t)(size - at);
        if ((tp_load64(&unlike) | tp_load64((char *)&unlike + 8)) != 0) return false;
    }
    return true;
}

const tp_csv_kernel TP_PER_TARGET(tp_csv) = {pass_plain_rows, gather, gather_rows, drop_quotes,
                                             are_constant};

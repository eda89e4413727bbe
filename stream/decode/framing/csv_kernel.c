#include "stream/core/lanes.h"
#include "stream/decode/framing/csv.h"

/* Room for marks is made a stretch at a time, so that it follows what the text holds. */
enum { STRETCH_BYTES = 16 << 10, SPARE_ENTRIES = 80 };

/* What the scan looks out for. It starts with the least, and goes up when a block needs more. */
typedef enum care { FOR_MARKS, FOR_SPACES, FOR_QUOTES, STOPPED } care;

typedef struct scanner {
    const char *text;
    tp_dialect dialect;
    uint32_t at, count; /* The next block, and the marks before it. */
    uint32_t *positions, *firsts;
    /* Each 1 if the byte before the block is such a one. */
    uint64_t after_mark, after_edge, after_space, after_close;
    uint64_t inside; /* All ones if the block starts within quotes. */
    uint64_t quoted, escaped, untidy, returns;
    tp_bytes all;
} scanner;

/* One block's masks. */
typedef struct block {
    const char *text;
    uint64_t ends, marks, quotes;
    uint64_t returns; /* CRs that are part of a line end. */
} block;

/* The bytes that follow those of `mask`. */
TP_INLINE uint64_t following(uint64_t mask, uint64_t *carry) {
    const uint64_t next = 2 * mask + *carry;
    *carry = mask >> 63;
    return next;
}

/* Notes what stands at the edges of cells. Control characters and all outside ASCII may be
 * spaces. */
TP_INLINE void note_edges(scanner *s, block *b, uint64_t within) {
    const uint64_t low = tp_block_below(b->text, '!') & within & ~b->marks;
    const uint64_t ends_next = (uint64_t)(b->text[TP_BLOCK_BYTES] == s->dialect.newline) << 63;
    b->returns = tp_block_match(b->text, '\r') & low & (b->ends >> 1 | ends_next);
    const uint64_t spaces = low & ~b->returns, edges = b->marks | b->quotes | b->returns;
    s->untidy |=
        (spaces & following(edges, &s->after_edge)) | (edges & following(spaces, &s->after_space));
    s->returns |= b->returns;
    s->all |= tp_block_union(b->text);
}

/* Takes quoted separators out of the marks. Returns the bytes at which the quoting is not plain. */
TP_INLINE uint64_t apply_quotes(scanner *s, block *b) {
    const uint64_t inside = tp_mask_parity(b->quotes) ^ s->inside;
    const uint64_t opens = b->quotes & inside;
    const uint64_t after_close = following(b->quotes & ~inside, &s->after_close);
    b->marks &= ~inside;
    const uint64_t may_open = following(b->marks, &s->after_mark) | after_close;
    s->quoted |= b->quotes;
    s->escaped |= opens & after_close;
    s->inside = (uint64_t)((int64_t)inside >> 63);
    return (b->ends & inside) | (opens & ~may_open) |
           (after_close & ~(b->marks | b->quotes | b->returns));
}

/* Writes, for each line end, its number among the marks. */
TP_INLINE void rank_ends(uint64_t ends, uint64_t marks, uint32_t base, uint32_t *out) {
    do {
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++, ends &= ends - 1)
            *out++ = base + tp_mask_count(marks & ~ends & (ends - 1));
    } while (ends != 0);
}

/* Takes the bytes of `within`, unless they need more care. Stops before an odd quote. */
TP_INLINE care scan_block(scanner *s, care taken, uint64_t within) {
    block b = {.text = s->text + s->at};
    b.ends = tp_block_match(b.text, s->dialect.newline) & within;
    b.marks = (tp_block_match(b.text, s->dialect.delimiter) & within) | b.ends;
    if (taken == FOR_MARKS) {
        if ((tp_block_below(b.text, '"' + 1) & ~b.marks) != 0) return FOR_SPACES;
    } else {
        const uint64_t quotes = tp_block_match(b.text, '"') & within;
        if (taken == FOR_SPACES && quotes != 0) return FOR_QUOTES;
        b.quotes = taken == FOR_QUOTES ? quotes : 0;
        note_edges(s, &b, within);
    }
    const uint64_t odd = taken == FOR_QUOTES ? apply_quotes(s, &b) & within : 0;
    if (G_UNLIKELY(odd != 0)) {
        b.marks &= ~odd & (odd - 1);
        b.ends &= b.marks;
    }
    tp_mask_positions(b.marks, 12, s->at, s->positions + s->count);
    rank_ends(b.ends, b.marks, s->count, s->firsts);
    s->count += tp_mask_count(b.marks);
    s->firsts += tp_mask_count(b.ends);
    s->at += TP_BLOCK_BYTES;
    return odd != 0 ? STOPPED : taken;
}

TP_INLINE care scan_blocks(scanner *shared, care taken, uint32_t end) {
    scanner s = *shared; /* So that it can stay in registers. */
    care needed = taken;
    while (needed == taken && s.at + TP_BLOCK_BYTES <= end)
        needed = scan_block(&s, taken, UINT64_MAX);
    if (taken < FOR_QUOTES) s.after_mark = s.positions[s.count - 1] + 1 == s.at;
    if (taken < FOR_SPACES) s.after_edge = s.after_mark;
    *shared = s;
    return needed;
}

static care scan_stretch(scanner *s, care needed, uint32_t end) {
    if (needed == FOR_MARKS) needed = scan_blocks(s, FOR_MARKS, end);
    if (needed == FOR_SPACES) needed = scan_blocks(s, FOR_SPACES, end);
    if (needed == FOR_QUOTES) needed = scan_blocks(s, FOR_QUOTES, end);
    if (needed == STOPPED || s->at == end) return needed;
    return scan_block(s, FOR_QUOTES, (UINT64_C(1) << (end - s->at)) - 1);
}

static bool scan(tp_frame *frame, tp_dialect dialect, uint32_t until) {
    const size_t room = (STRETCH_BYTES + SPARE_ENTRIES) * sizeof(uint32_t);
    scanner s = {.text = frame->text,
                 .dialect = dialect,
                 .at = frame->consumed,
                 .count = (uint32_t)(frame->entries.size / sizeof(uint32_t))};
    care needed = FOR_MARKS;
    while (needed != STOPPED && s.at < until) {
        tp_buffer_reserve(&frame->entries, room);
        s.positions = (uint32_t *)frame->entries.data;
        s.firsts = (uint32_t *)tp_buffer_reserve(&frame->firsts, room);
        needed = scan_stretch(&s, needed, MIN(until, s.at + STRETCH_BYTES));
        frame->entries.size = s.count * sizeof(uint32_t);
        frame->firsts.size = (size_t)((char *)s.firsts - frame->firsts.data);
    }

    const uint32_t count = (uint32_t)(frame->firsts.size / sizeof(uint32_t)) - 1;
    const uint32_t last_mark = tp_frame_firsts(frame)[count];
    frame->entries.size = (last_mark + 1) * sizeof(uint32_t);
    frame->consumed = tp_frame_marks(frame)[last_mark] + 1;
    frame->lines += count - frame->count;
    frame->count = count;
    frame->quoted |= s.quoted != 0;
    frame->escaped |= s.escaped != 0;
    frame->untidy |= s.untidy != 0;
    frame->has_returns |= s.returns != 0;
    frame->wide |= tp_bytes_mask(s.all) != 0;
    return needed != STOPPED;
}

/* A blank row starts with a line end, or with two bytes that are no part of a value. So does a
 * header that brings its own BOM. */
TP_INLINE tp_words starts_oddly(tp_words words, tp_row_start header) {
    const tp_bytes bytes = (tp_bytes)words;
    const tp_words empty = (tp_words)((bytes <= '"') | (bytes == ',') | (bytes == ';') |
                                      (bytes == '|') | (bytes == 0xEF) | (bytes == 0xBB));
    const tp_words ends = (tp_words)((bytes == '\n') | (bytes == '\r'));
    return (((empty & empty >> 8) | ends) & 0xFF) |
           (tp_words)((words & header.mask) == header.word);
}

/* Allows one trailing separator. */
TP_INLINE bool has_width(const tp_frame *frame, uint32_t record, uint32_t width) {
    const uint32_t cells = tp_frame_width(frame, record);
    if (cells != width + 1) return cells == width;
    const uint32_t *last = tp_frame_marks(frame) + tp_frame_firsts(frame)[record] + width;
    return last[1] - last[0] <= 1U + (frame->text[last[0] + 1] == '\r');
}

static uint32_t pass_plain_rows(const tp_frame *frame, uint32_t from, uint32_t until,
                                uint32_t width, tp_row_start header) {
    typedef uint32_t numbers
        __attribute__((vector_size(TP_VECTOR_BYTES / 2), aligned(4), may_alias));
    const char *text = frame->text;
    const uint32_t *firsts = tp_frame_firsts(frame), *marks = tp_frame_marks(frame);
#define FIRST_WORD(lane) tp_load64(text + (uint32_t)(marks[firsts[record + (lane)]] + 1))
    size_t record = from;
    for (; record + TP_LANES <= until; record += TP_LANES) {
        if (tp_words_any(starts_oddly((tp_words){TP_EACH_LANE(FIRST_WORD)}, header))) break;
        const numbers cells =
            *(const numbers *)(firsts + record + 1) - *(const numbers *)(firsts + record);
        if (G_LIKELY(!tp_words_any((tp_words)(__builtin_convertvector(cells, tp_words) != width))))
            continue;
        for (size_t at = record; at < record + TP_LANES; at++)
            if (!has_width(frame, (uint32_t)at, width)) return (uint32_t)at;
    }
    while (record < until && has_width(frame, (uint32_t)record, width) &&
           !tp_words_any(starts_oddly(tp_words_all(FIRST_WORD(0)), header)))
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

TP_INLINE void put_cells(const char *text, tp_words before, tp_words after, tp_words labels,
                         tp_cell *out) {
    const tp_words begins = (before + 1) & UINT32_MAX;
    tp_words_store_pairs(out, begins + (uintptr_t)text, (after - begins) | labels);
}

/* If the rows are `even`, one follows the other and each has just its width. */
TP_INLINE size_t gather_vectors(tp_csv_rows rows, bool even, const uint32_t *marks, uint64_t label,
                                tp_cell *out) {
    const char *text = rows.frame->text;
    const size_t width = rows.width;
    const uint32_t *next = marks + rows.firsts[0];
    size_t row = 0;
#define TWO_MARKS(lane) tp_load64(even ? next + (lane)*width : marks + rows.firsts[row + (lane)])
    for (; row + TP_LANES <= rows.count; row += TP_LANES, next += even ? TP_LANES * width : 0) {
        const tp_words both = {TP_EACH_LANE(TWO_MARKS)};
        put_cells(text, both, both >> 32, tp_words_all(label), out + row);
    }
    return row;
}

static void gather(tp_csv_rows rows, uint32_t column, tp_cell model, tp_cell *out) {
    const uint32_t *marks = tp_frame_marks(rows.frame) + column, last = rows.count - 1;
    const uint64_t label = label_of(&model);
    size_t row = rows.firsts[last] - rows.firsts[0] == last * rows.width
                     ? gather_vectors(rows, true, marks, label, out)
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
            put_cells(text, tp_words_widen(around + i), tp_words_widen(around + i + 1),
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

const tp_csv_kernel TP_PER_TARGET(tp_csv) = {scan, pass_plain_rows, gather, gather_rows};

#include "stream/core/lanes.h"
#include "stream/decode/framing/csv.h"

/* Room for marks is made a stretch at a time, so that it follows what the text holds. */
enum { STRETCH_BYTES = 16 << 10, SPARE_ENTRIES = 80 };

/* One block's masks. */
typedef struct block {
    const char *text;
    uint64_t ends, marks, quotes;
    uint64_t low; /* Spaces, control characters and all outside ASCII, unless they are marks. */
} block;

/* What the blocks so far have shown, and whether the last one ended within quotes or with one. */
typedef struct notes {
    uint64_t inside, close;
    uint64_t quoted, escaped, untidy, returns, wide;
} notes;

/* Takes quoted separators out of the marks. Returns the bytes at which the quoting is not plain. */
TP_INLINE uint64_t apply_quotes(block *b, uint64_t after_mark, uint64_t returns, notes *seen) {
    const uint64_t inside = tp_mask_parity(b->quotes) ^ seen->inside;
    const uint64_t opens = b->quotes & inside, closes = b->quotes & ~inside;
    const uint64_t after_close = closes << 1 | seen->close;
    b->marks &= ~inside;
    const uint64_t may_open = b->marks << 1 | after_mark | after_close;
    seen->quoted |= b->quotes;
    seen->escaped |= opens & after_close;
    seen->inside = (uint64_t)((int64_t)inside >> 63);
    seen->close = closes >> 63;
    return (b->ends & inside) | (opens & ~may_open) |
           (after_close & ~(b->marks | b->quotes | returns));
}

/* Notes what stands at the edges of cells, and returns the CRs that are part of a line end. */
TP_INLINE uint64_t note_edges(const block *b, tp_dialect dialect, uint64_t after_mark,
                              notes *seen) {
    const char next = b->text[TP_BLOCK_BYTES];
    const uint64_t ends_next = (uint64_t)(next == dialect.newline) << 63;
    const uint64_t returns = tp_block_match(b->text, '\r') & b->low & (b->ends >> 1 | ends_next);
    seen->returns |= returns;
    seen->wide |= tp_bytes_mask(tp_block_union(b->text));
    if (seen->untidy != 0) return returns;
    const uint64_t edges = b->marks | b->quotes | returns;
    const bool edge_next = next == dialect.delimiter || next == '"' || next == '\r';
    const uint64_t edge_before = after_mark | (b->text[-1] == '"');
    const uint64_t beside =
        edges << 1 | edge_before | edges >> 1 | ends_next | (uint64_t)edge_next << 63;
    seen->untidy |= b->low & ~returns & beside;
    return returns;
}

/* Writes, for each line end, its number among the marks. */
TP_INLINE void rank_ends(uint64_t ends, uint64_t marks, uint32_t base, uint32_t *out) {
    do {
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++, ends &= ends - 1)
            *out++ = base + tp_mask_count(marks & ~ends & (ends - 1));
    } while (ends != 0);
}

typedef struct scanner {
    const char *text;
    uint32_t *positions, *firsts;
    uint32_t count;      /* Of marks. */
    uint64_t after_mark; /* 1 if the byte before the block was one. */
} scanner;

/* Takes the bytes of `within`, or those before the first odd quote, and then returns false. */
TP_INLINE bool scan_block(scanner *s, tp_dialect dialect, uint32_t at, uint64_t within,
                          notes *seen) {
    block b = {.text = s->text + at};
    b.ends = tp_block_match(b.text, dialect.newline) & within;
    b.marks = (tp_block_match(b.text, dialect.delimiter) & within) | b.ends;
    b.quotes = tp_block_match(b.text, '"') & within;
    b.low = tp_block_not_plain(b.text) & within & ~b.marks;
    const uint64_t returns =
        (b.low | seen->untidy) != 0 ? note_edges(&b, dialect, s->after_mark, seen) : 0;
    uint64_t odd = 0;
    if ((b.quotes | seen->inside | seen->close) != 0) {
        odd = apply_quotes(&b, s->after_mark, returns, seen) & within;
    }
    if (G_UNLIKELY(odd != 0)) {
        b.marks &= ~odd & (odd - 1);
        b.ends &= b.marks;
    }
    s->after_mark = b.marks >> 63;
    tp_mask_positions(b.marks, at, s->positions + s->count);
    rank_ends(b.ends, b.marks, s->count, s->firsts);
    s->count += tp_mask_count(b.marks);
    s->firsts += tp_mask_count(b.ends);
    return odd == 0;
}

static bool scan(tp_frame *frame, tp_dialect dialect, uint32_t until) {
    const size_t room = (STRETCH_BYTES + SPARE_ENTRIES) * sizeof(uint32_t);
    scanner s = {.text = frame->text,
                 .count = (uint32_t)(frame->entries.size / sizeof(uint32_t)),
                 .after_mark = 1};
    notes seen = {0};
    bool plain = true;
    for (uint32_t at = frame->consumed; plain && at < until;) {
        tp_buffer_reserve(&frame->entries, room);
        s.positions = (uint32_t *)frame->entries.data;
        s.firsts = (uint32_t *)tp_buffer_reserve(&frame->firsts, room);
        const uint32_t end = MIN(until, at + STRETCH_BYTES);
        for (; plain && at + TP_BLOCK_BYTES <= end; at += TP_BLOCK_BYTES)
            plain = scan_block(&s, dialect, at, UINT64_MAX, &seen);
        if (plain && at < end)
            plain = scan_block(&s, dialect, at, (UINT64_C(1) << (end - at)) - 1, &seen);
        at = end;
        frame->entries.size = s.count * sizeof(uint32_t);
        frame->firsts.size = (size_t)((char *)s.firsts - frame->firsts.data);
    }

    const uint32_t count = (uint32_t)(frame->firsts.size / sizeof(uint32_t)) - 1;
    const uint32_t last_mark = tp_frame_firsts(frame)[count];
    frame->entries.size = (last_mark + 1) * sizeof(uint32_t);
    frame->consumed = tp_frame_marks(frame)[last_mark] + 1;
    frame->lines += count - frame->count;
    frame->count = count;
    frame->quoted |= seen.quoted != 0;
    frame->escaped |= seen.escaped != 0;
    frame->untidy |= seen.untidy != 0;
    frame->has_returns |= seen.returns != 0;
    frame->wide |= seen.wide != 0;
    return plain;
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

static void gather(tp_csv_rows rows, uint32_t column, tp_cell model, tp_cell *out, size_t stride) {
    const char *text = rows.frame->text;
    const uint32_t *marks = tp_frame_marks(rows.frame) + column;
    const uint64_t label = (uint64_t)model.column << 32 | (uint64_t)model.kind << 48;
    size_t row = 0;
#define TWO_MARKS(lane) tp_load64(marks + rows.firsts[row + (lane)])
    for (; stride == 1 && row + TP_LANES <= rows.count; row += TP_LANES) {
        const tp_words both = {TP_EACH_LANE(TWO_MARKS)}, begins = (both + 1) & UINT32_MAX;
        tp_words_store_pairs(out + row, begins + (uintptr_t)text, ((both >> 32) - begins) | label);
    }
    for (out += row * stride; row < rows.count; row++, out += stride) {
        const uint32_t *around = marks + rows.firsts[row], begin = around[0] + 1;
        const uint64_t rest = (around[1] - begin) | label; /* One store for three fields. */
        out->data = text + begin;
        memcpy((char *)out + offsetof(tp_cell, size), &rest, sizeof rest);
    }
}

const tp_csv_kernel TP_PER_TARGET(tp_csv) = {scan, pass_plain_rows, gather};

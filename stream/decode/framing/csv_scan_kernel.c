/* Finding the marks and the line ends of ordinary rows. */
#include "stream/core/lanes.h"
#include "stream/core/positions.h"
#include "stream/decode/framing/csv.h"

/* Room for marks is made a stretch at a time, so that it follows what the text holds. A stretch
 * and its marks stay in the nearest cache. */
enum { STRETCH_BYTES = 8 << 10, SPARE_ENTRIES = 80 };

/* What the scan looks out for. It starts with the least, and goes up when a block needs more. */
typedef enum care { FOR_MARKS, FOR_SPACES, FOR_QUOTES, STOPPED } care;

typedef struct scanner {
    const char *text;
    tp_dialect dialect;
    uint32_t at;     /* The next block. */
    uint64_t *marks; /* Where its mask goes; that of the block before is there too. */
    size_t lines;    /* Line ends since the stretch began. */
    size_t count;    /* Of the marks that are listed. */
    uint32_t *positions;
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

/* Takes the bytes of `within`, unless they need more care. Stops before an odd quote. */
TP_INLINE care scan_block(scanner *s, care taken, uint64_t within) {
    block b = {.text = s->text + s->at};
    b.ends = tp_block_match(b.text, s->dialect.newline) & within;
    b.marks = tp_block_either(b.text, s->dialect.newline, s->dialect.delimiter) & within;
    const uint64_t quotes = tp_block_match(b.text, '"') & within;
    if (taken == FOR_SPACES && quotes != 0) return FOR_QUOTES;
    b.quotes = taken == FOR_QUOTES ? quotes : 0;
    note_edges(s, &b, within);
    const uint64_t odd = taken == FOR_QUOTES ? apply_quotes(s, &b) & within : 0;
    if (G_UNLIKELY(odd != 0)) {
        b.marks &= ~odd & (odd - 1);
        b.ends &= b.marks;
    }
    *s->marks++ = b.marks;
    s->lines += tp_mask_count(b.ends);
    s->at += TP_BLOCK_BYTES;
    return odd != 0 ? STOPPED : taken;
}

TP_INLINE care scan_blocks(scanner *shared, care taken, uint32_t end) {
    scanner s = *shared; /* So that it can stay in registers. */
    care needed = taken;
    while (needed == taken && s.at + TP_BLOCK_BYTES <= end)
        needed = scan_block(&s, taken, UINT64_MAX);
    if (taken < FOR_QUOTES) s.after_mark = s.marks[-1] >> 63;
    *shared = s;
    return needed;
}

/* Takes several blocks at a time, for as long as they have nothing but marks to look out for. */
static care scan_for_marks(scanner *s, uint32_t end) {
    enum { STEP = 16 * TP_BLOCK_BYTES };
    const tp_dialect dialect = s->dialect;
    for (; s->at + STEP <= end; s->at += STEP, s->marks += STEP / TP_BLOCK_BYTES) {
        const char *text = s->text + s->at;
        char *masks = (char *)s->marks;
        tp_bytes lines = {0};
        tp_flags others = {0};
#pragma GCC unroll 4
        for (size_t at = 0; at < STEP / 8; at += TP_VECTOR_BYTES / 8) {
            const tp_bytes bytes = tp_bytes_load(text + 8 * at);
            const tp_flags ends = tp_flags_equal(bytes, dialect.newline);
            const tp_flags marks = ends | tp_flags_equal(bytes, dialect.delimiter);
            const uint64_t mask = tp_flags_mask(marks);
            memcpy(masks + at, &mask, TP_VECTOR_BYTES / 8);
            others |= tp_flags_below(bytes, '"' + 1) & ~marks;
            lines = tp_flags_tally(lines, ends);
        }
        if (tp_flags_mask(others) != 0) break;
        s->lines += tp_bytes_sum(lines);
    }
    s->after_edge = s->after_mark = s->marks[-1] >> 63;
    return s->at == end ? FOR_MARKS : FOR_SPACES;
}

static care scan_stretch(scanner *s, care needed, uint32_t end) {
    if (needed == FOR_MARKS) needed = scan_for_marks(s, end);
    if (needed == FOR_SPACES) needed = scan_blocks(s, FOR_SPACES, end);
    if (needed == FOR_QUOTES) needed = scan_blocks(s, FOR_QUOTES, end);
    if (needed == STOPPED || s->at == end) return needed;
    return scan_block(s, FOR_QUOTES, (UINT64_C(1) << (end - s->at)) - 1);
}

/* Lists `rows` on the guess that each is as wide as the last that is listed. If each then ends
 * with a line end, there can be none in between. */
G_GNUC_NO_INLINE static bool list_even_rows(const scanner *s, size_t rows, uint32_t *firsts,
                                            uint64_t *starts) {
    typedef uint32_t numbers __attribute__((vector_size(TP_VECTOR_BYTES / 2)));
    const size_t last = firsts[-1], cells = last - firsts[-2];
    if (rows < TP_LANES || last + rows * cells >= s->count) return false;
#define STEPS(lane) (uint32_t)((lane)*cells)
#define AT_LINE_END(lane) (text + ends[(lane)*cells])
    const char *text = s->text;
    const numbers steps = {TP_EACH_LANE(STEPS)};
    const uint64_t newline = (uint8_t)s->dialect.newline;
    const uint32_t *positions = s->positions;
    tp_words wrong = {0};
    for (size_t next = 0; next < rows; next += TP_LANES) {
        const size_t row = MIN(next, rows - TP_LANES), first = last + (row + 1) * cells;
        const uint32_t *ends = positions + first;
        const tp_words words = tp_words_load_each((const void *[]){TP_EACH_LANE(AT_LINE_END)});
        const numbers found = steps + (uint32_t)first;
        wrong |= words ^ newline;
        tp_words_store(starts + row, words >> 8);
        memcpy(firsts + row, &found, sizeof found);
    }
    return tp_words_none(wrong & 0xFF);
}

/* Finds the line ends among a stretch's marks, the first of which is `mark`. */
static void list_rows(const scanner *s, size_t mark, tp_frame *frame) {
    uint32_t *firsts = (uint32_t *)tp_buffer_reserve(&frame->firsts, s->lines * sizeof *firsts);
    uint64_t *starts = (uint64_t *)tp_buffer_reserve(&frame->starts, s->lines * sizeof *starts);
    for (size_t row = 0; row < s->lines; row++, mark++) {
        if (row == 1 && list_even_rows(s, s->lines - 1, firsts + 1, starts + 1)) break;
        while (s->text[s->positions[mark]] != s->dialect.newline) mark++;
        firsts[row] = (uint32_t)mark;
        starts[row] = tp_load64(s->text + s->positions[mark]) >> 8;
    }
    frame->firsts.size += s->lines * sizeof *firsts;
    frame->starts.size += s->lines * sizeof *starts;
}

bool TP_PER_TARGET(tp_csv_scan)(tp_frame *frame, tp_dialect dialect, uint32_t until) {
    const size_t room = (STRETCH_BYTES + SPARE_ENTRIES) * sizeof(uint32_t);
    scanner s = {.text = frame->text,
                 .dialect = dialect,
                 .at = frame->consumed,
                 .count = frame->entries.size / sizeof(uint32_t)};
    care needed = FOR_MARKS;
    while (needed != STOPPED && s.at < until) {
        tp_buffer_reserve(&frame->entries, room);
        s.positions = (uint32_t *)frame->entries.data;
        s.lines = 0;
        const size_t first_mark = s.count;
        const uint32_t begin = s.at;
        uint64_t masks[1 + STRETCH_BYTES / TP_BLOCK_BYTES];
        masks[0] = (uint64_t)(s.positions[first_mark - 1] + 1 == begin) << 63;
        s.marks = masks + 1;
        needed = scan_stretch(&s, needed, MIN(until, begin + STRETCH_BYTES));
        s.count = (size_t)(tp_masks_positions(masks + 1, (s.at - begin) / TP_BLOCK_BYTES, 12, begin,
                                              s.positions + first_mark) -
                           s.positions);
        frame->entries.size = s.count * sizeof(uint32_t);
        list_rows(&s, first_mark, frame);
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

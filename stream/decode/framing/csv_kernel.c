#include "stream/core/block.h"
#include "stream/decode/framing/csv.h"

/* Room for marks is made a stretch at a time, so that it follows what the text holds. */
enum { STRETCH_BYTES = 16 << 10, SPARE_ENTRIES = 80 };

/* What one block hands to the next: the top bit of a mask, moved to the bottom. */
typedef struct carries {
    uint64_t mark, low, close;
    uint64_t inside; /* All ones within quotes. */
    uint64_t quoted, escaped, untidy;
} carries;

/* Takes quoted separators out of `marks`. Returns the bytes at which the quoting is not plain. */
TP_INLINE uint64_t apply_quotes(const char *block, uint64_t quotes, uint64_t ends, uint64_t low,
                                uint64_t *marks, carries *carry) {
    const uint64_t inside = tp_mask_parity(quotes) ^ carry->inside;
    const uint64_t opens = quotes & inside, closes = quotes & ~inside;
    const uint64_t after_close = closes << 1 | carry->close;
    *marks &= ~inside;
    const uint64_t may_open = *marks << 1 | carry->mark | after_close;
    const uint64_t may_follow = *marks | quotes | tp_block_match(block, '\r');
    /* A quote in the last byte counts, rather than carry one more bit. */
    const uint64_t low_in_front = low << 1 | carry->low;
    carry->untidy |= (opens << 1 & low) | (closes & low_in_front) |
                     (opens >> 63 & ((int8_t)block[TP_BLOCK_BYTES] <= ' '));
    carry->quoted |= quotes;
    carry->escaped |= opens & after_close;
    carry->inside = (uint64_t)((int64_t)inside >> 63);
    carry->close = closes >> 63;
    return (ends & inside) | (opens & ~may_open) | (after_close & ~may_follow);
}

/* Writes, for each line end, its number among the marks. */
TP_INLINE void rank_ends(uint64_t ends, uint64_t marks, uint32_t base, uint32_t *out) {
    do {
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++, ends &= ends - 1)
            *out++ = base + tp_mask_count(marks & ~ends & (ends - 1));
    } while (ends != 0);
}

TP_INLINE bool scan_stretch(tp_frame *frame, tp_dialect dialect, uint32_t at, uint32_t until,
                            carries *carry, tp_bytes *all_bytes) {
    const size_t room = (STRETCH_BYTES + SPARE_ENTRIES) * sizeof(uint32_t);
    tp_buffer_reserve(&frame->entries, room);
    uint32_t *firsts = (uint32_t *)tp_buffer_reserve(&frame->firsts, room);
    uint32_t *const positions = (uint32_t *)frame->entries.data;
    uint32_t count = (uint32_t)(frame->entries.size / sizeof *positions);
    const char *const text = frame->text;
    uint64_t odd = 0;
    for (; at < until && odd == 0; at += TP_BLOCK_BYTES) {
        const char *block = text + at;
        uint64_t ends = tp_block_match(block, dialect.newline);
        uint64_t marks = tp_block_match(block, dialect.delimiter) | ends;
        const uint64_t quotes = tp_block_match(block, '"');
        const uint64_t low = tp_block_not_plain(block) & ~marks;
        *all_bytes |= tp_block_union(block);
        if ((quotes | carry->inside | carry->close) != 0)
            odd = apply_quotes(block, quotes, ends, low, &marks, carry);
        carry->untidy |= ((marks << 1 | carry->mark) & low) | ((low << 1 | carry->low) & marks);
        carry->mark = marks >> 63;
        carry->low = low >> 63;
        if (G_UNLIKELY(odd != 0 || until - at < TP_BLOCK_BYTES)) {
            const uint64_t within = until - at < 64 ? (UINT64_C(1) << (until - at)) - 1 : ~0ULL;
            odd &= within;
            marks &= within & ~odd & (odd - 1);
            ends &= marks;
        }
        tp_mask_positions(marks, at, positions + count);
        rank_ends(ends, marks, count, firsts);
        count += tp_mask_count(marks);
        firsts += tp_mask_count(ends);
    }
    frame->entries.size = count * sizeof *positions;
    frame->firsts.size = (size_t)((char *)firsts - frame->firsts.data);
    return odd == 0;
}

bool TP_PER_TARGET(tp_csv_scan)(tp_frame *frame, tp_dialect dialect, uint32_t until) {
    carries carry = {.mark = 1};
    tp_bytes all_bytes = {0};
    bool plain = true;
    for (uint32_t at = frame->consumed; plain && at < until; at += STRETCH_BYTES)
        plain =
            scan_stretch(frame, dialect, at, MIN(until, at + STRETCH_BYTES), &carry, &all_bytes);

    const uint32_t count = (uint32_t)(frame->firsts.size / sizeof(uint32_t)) - 1;
    const uint32_t last_mark = tp_frame_firsts(frame)[count];
    frame->entries.size = (last_mark + 1) * sizeof(uint32_t);
    frame->consumed = tp_frame_marks(frame)[last_mark] + 1;
    frame->lines += count - frame->count;
    frame->count = count;
    frame->quoted |= carry.quoted != 0;
    frame->escaped |= carry.escaped != 0;
    frame->untidy |= carry.untidy != 0;
    frame->wide |= tp_bytes_mask(all_bytes) != 0;
    return plain;
}

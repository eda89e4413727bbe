/* Two passes, so that neither branches on how many tags a cell has: the first lists where tags
 * end, and the second cuts them out. */
#include "operators/tags/split.h"
#include "stream/core/block.h"

/* A place within a piece, and the separator after it, are each at most a record long. */
enum { PLACE_BITS = 25, PIECES = 1 << (32 - PLACE_BITS), POSITIONS_SLACK = 72 };

/* A block of a cell that starts with a tag. */
typedef struct piece {
    const char *text;
    uint32_t row;
    uint32_t separator_size;
} piece;

/* Each end is its piece's number above its place in that piece. */
typedef struct tag_ends {
    uint32_t count;
    uint32_t ends[TP_BATCH_ROWS + POSITIONS_SLACK];
    piece pieces[PIECES];
} tag_ends;

/* Of the places where its first byte stands, those that start a whole separator. */
static uint64_t whole_separators(uint64_t starts, tp_text text, tp_text separator) {
    uint64_t whole = 0;
    for (size_t free_from = 0; starts != 0; starts &= starts - 1) {
        const size_t at = tp_mask_first(starts);
        if (at < free_from || at + separator.size > text.size ||
            memcmp(text.data + at, separator.data, separator.size) != 0)
            continue;
        whole |= UINT64_C(1) << at;
        free_from = at + separator.size;
    }
    return whole;
}

/* The size of a first tag that fills a whole block. */
static uint32_t long_tag_size(tp_text text, tp_text separator) {
    const char *end = memmem(text.data, text.size, separator.data, separator.size);
    return (uint32_t)(end != NULL ? (size_t)(end - text.data) : text.size);
}

TP_INLINE void list_ends(tp_split_cursor *cursor, tag_ends *found) {
    const tp_cell *cells = cursor->batch->tags;
    uint32_t row = cursor->row, at = cursor->at, count = 0, pieces = 0;
    while (row < cursor->until && pieces < PIECES && count <= TP_BATCH_ROWS - TP_BLOCK_BYTES) {
        const tp_text text = {cells[row].data + at, cells[row].size - at};
        const tp_text separator =
            G_UNLIKELY(cells[row].kind == TP_CELL_JSON) ? (tp_text){"", 1} : cursor->separator;
        found->pieces[pieces] = (piece){text.data, row, (uint32_t)separator.size};
        uint64_t ends = tp_block_match(text.data, separator.data[0]);
        if (G_UNLIKELY(separator.size > 1)) ends = whole_separators(ends, text, separator);
        const bool is_last = text.size < TP_BLOCK_BYTES;
        if (G_LIKELY(is_last))
            ends = (ends & ((UINT64_C(1) << text.size) - 1)) | UINT64_C(1) << text.size;
        const uint32_t base = pieces++ << PLACE_BITS;
        tp_mask_positions(ends, 12, base, found->ends + count);
        count += tp_mask_count(ends);
        if (G_UNLIKELY(ends == 0)) found->ends[count++] = base + long_tag_size(text, separator);
        const uint32_t taken = is_last ? (uint32_t)text.size : found->ends[count - 1] - base;
        at = taken == text.size ? 0 : at + taken + (uint32_t)separator.size;
        row += taken == text.size;
    }
    cursor->row = row;
    cursor->at = at;
    found->count = count;
}

TP_INLINE uint32_t cut_tags(const tag_ends *found, tp_tag_list *list) {
    uint32_t count = 0, next = 0;
    for (uint32_t i = 0; i < found->count; i++) {
        const uint32_t end = found->ends[i], base = end >> PLACE_BITS << PLACE_BITS;
        const piece *from = &found->pieces[end >> PLACE_BITS];
        const uint32_t start = MAX(next, base);
        next = end + from->separator_size;
        tp_text tag = {from->text + (start - base), end - start};
        if (G_UNLIKELY(tag.size == 0 || tp_text_may_need_trim(tag))) tag = tp_text_trim(tag);
        list->tags[count] = (tp_cell){.data = tag.data, .size = (uint32_t)tag.size};
        list->rows[count] = (uint16_t)from->row;
        count += tag.size > (tag.data[0] == '-');
    }
    return count;
}

bool TP_PER_TARGET(tp_split_next)(tp_split_cursor *cursor, tp_tag_list *list) {
    for (list->count = 0; list->count == 0 && cursor->row < cursor->until;) {
        tag_ends found;
        list_ends(cursor, &found);
        list->count = cut_tags(&found, list);
    }
    return list->count > 0;
}

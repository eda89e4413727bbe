#include "operators/tags/split.h"
#include "stream/core/block.h"

TP_INLINE uint32_t add_tag(tp_tag_list *list, uint32_t count, uint32_t row, tp_text tag) {
    if (G_UNLIKELY(tag.size < 2 || tp_text_may_need_trim(tag))) {
        tag = tp_text_trim(tag);
        if (tag.size == 0 || tp_text_is(tag, "-")) return count;
    }
    list->tags[count] = (tp_cell){.data = tag.data, .size = (uint32_t)tag.size};
    list->rows[count] = (uint16_t)row;
    return count + 1;
}

/* Adds the tags that end in the block at the cursor. */
TP_INLINE uint32_t split_block(tp_split_cursor *cursor, tp_cell cell, tp_text separator,
                               tp_tag_list *list, uint32_t count) {
    const uint32_t left = cell.size - cursor->at;
    uint64_t ends = tp_block_match(cell.data + cursor->at, separator.data[0]);
    if (left < TP_BLOCK_BYTES) ends = (ends & ((UINT64_C(1) << left) - 1)) | UINT64_C(1) << left;
    for (; ends != 0; ends &= ends - 1) {
        const uint32_t end = cursor->at + tp_mask_first(ends);
        if (separator.size > 1 && end < cell.size &&
            (end < cursor->tag_at || cell.size - end < separator.size ||
             memcmp(cell.data + end, separator.data, separator.size) != 0))
            continue;
        count = add_tag(list, count, cursor->row,
                        (tp_text){cell.data + cursor->tag_at, end - cursor->tag_at});
        cursor->tag_at = end + (uint32_t)separator.size;
    }
    return count;
}

bool TP_PER_TARGET(tp_split_next)(tp_split_cursor *cursor, tp_tag_list *list) {
    tp_split_cursor at = *cursor;
    uint32_t count = 0;
    while (at.row < at.until && count <= TP_BATCH_ROWS - TP_BLOCK_BYTES) {
        const tp_cell cell = at.batch->tags[at.row];
        const tp_text separator = cell.kind == TP_CELL_JSON ? (tp_text){"", 1} : at.separator;
        count = G_LIKELY(separator.size == 1)
                    ? split_block(&at, cell, (tp_text){separator.data, 1}, list, count)
                    : split_block(&at, cell, separator, list, count);
        at.at += TP_BLOCK_BYTES;
        if (at.at <= cell.size) continue;
        at.row++;
        at.at = at.tag_at = 0;
    }
    *cursor = at;
    list->count = count;
    return count > 0;
}

/* Three passes, so that none branches on how many tags a cell has: the first lays cells end to end,
 * the second lists where their tags end, and the third cuts those out. */
#include "operators/tags/split.h"
#include "stream/core/positions.h"

/* These take the place of separators, and follow cells. UTF-8 has neither. */
enum { TAG_END = 0xFF, CELL_END = TP_NEVER_IN_TEXT };

/* Copies whole blocks. A comparison that holds gives TAG_END. */
TP_INLINE void copy_marking(char *to, tp_text text, bool marks, char separator) {
    size_t at = 0;
    do {
#pragma GCC unroll 4
        for (int i = 0; i < TP_BLOCK_BYTES / TP_VECTOR_BYTES; i++, at += TP_VECTOR_BYTES) {
            tp_bytes bytes = tp_bytes_load(text.data + at);
            if (marks) bytes |= (tp_bytes)(bytes == (uint8_t)separator);
            memcpy(to + at, &bytes, sizeof bytes);
        }
    } while (G_UNLIKELY(at < text.size));
}

/* A wide separator leaves empty tags between its marks. */
static void copy_marking_wide(char *to, tp_text text, tp_text separator) {
    copy_marking(to, text, false, 0);
    for (size_t block = 0, free_from = 0; block < text.size; block += TP_BLOCK_BYTES)
        for (uint64_t starts = tp_block_match(text.data + block, separator.data[0]); starts != 0;
             starts &= starts - 1) {
            const size_t at = block + tp_mask_first(starts);
            if (at + separator.size > text.size) return;
            if (at < free_from || memcmp(text.data + at, separator.data, separator.size) != 0)
                continue;
            memset(to + at, TAG_END, separator.size);
            free_from = at + separator.size;
        }
}

TP_INLINE tp_text separator_of(const tp_split_cursor *cursor, const tp_cell *cell) {
    return cell->kind == TP_CELL_JSON ? (tp_text){"", 1} : cursor->separator;
}

static void copy_any(char *to, tp_text text, tp_text separator) {
    if (separator.size == 1)
        copy_marking(to, text, true, separator.data[0]);
    else
        copy_marking_wide(to, text, separator);
}

/* Lays as many whole cells as fit, and returns their size. */
TP_INLINE size_t lay_cells(tp_split_cursor *cursor, char *laid) {
    size_t size = 0;
    const tp_cell *cells = cursor->batch->tags, *cell = cells + cursor->row,
                  *end = cells + cursor->until;
    const bool is_narrow = cursor->separator.size == 1;
    const char separator = cursor->separator.data[0];
    for (; cell < end && size + cell->size < TP_SPLIT_BYTES; cell++) {
        const tp_text text = tp_cell_text(*cell);
        if (G_LIKELY(is_narrow && cell->kind != TP_CELL_JSON))
            copy_marking(laid + size, text, true, separator);
        else
            copy_any(laid + size, text, separator_of(cursor, cell));
        size += text.size;
        laid[size++] = (char)CELL_END;
    }
    cursor->row = (uint32_t)(cell - cells);
    return size;
}

/* Keeps the tag unless it is empty or `-`. */
TP_INLINE void add_tag(tp_tag_list *list, size_t *count, tp_text tag, uint32_t row) {
    static_assert(offsetof(tp_cell, size) == 8 && TP_CELL_TEXT == 0,
                  "a size fills the second word");
    list->tags[*count].data = tag.data;
    memcpy((char *)&list->tags[*count] + 8, &(uint64_t){tag.size}, sizeof(uint64_t));
    list->rows[*count] = (uint16_t)row;
    *count += tag.size > (tag.data[0] == '-');
}

/* Of a cell that does not fit, lays as many tags as do, and returns their size. If none ends
 * there, the first goes straight into the list. */
static size_t lay_part(tp_split_cursor *cursor, tp_tag_list *list) {
    const tp_cell *cell = cursor->batch->tags + cursor->row;
    const tp_text rest = {cell->data + cursor->at, cell->size - cursor->at};
    const tp_text separator = separator_of(cursor, cell);
    const size_t some = MIN(rest.size, TP_SPLIT_BYTES);
    copy_any(list->text, (tp_text){rest.data, some}, separator);
    const char *last = memrchr(list->text, TAG_END, some);
    if (last != NULL) {
        const size_t size = (size_t)(last + 1 - list->text);
        cursor->at += (uint32_t)size;
        return size;
    }
    const char *end = memmem(rest.data, rest.size, separator.data, separator.size);
    const tp_text tag = {rest.data, end != NULL ? (size_t)(end - rest.data) : rest.size};
    size_t count = 0;
    add_tag(list, &count, tp_text_trim(tag), cursor->row);
    list->count = (uint32_t)count;
    cursor->at = end != NULL ? (uint32_t)(end + separator.size - cell->data) : 0;
    cursor->row += end == NULL;
    return 0;
}

static void list_ends(tp_split_cursor *cursor, tp_tag_list *list) {
    cursor->taken_row = cursor->row;
    const size_t size = cursor->batch->tags[cursor->row].size < TP_SPLIT_BYTES
                            ? lay_cells(cursor, list->text)
                            : lay_part(cursor, list);
    memset(list->text + size, 0, TP_BLOCK_BYTES);
    uint64_t masks[TP_SPLIT_BYTES / TP_BLOCK_BYTES];
    size_t blocks = 0;
    for (const char *block = list->text; block < list->text + size; block += TP_BLOCK_BYTES) {
        uint64_t mask = 0;
#pragma GCC unroll 4
        for (int at = 0; at < TP_BLOCK_BYTES; at += TP_VECTOR_BYTES)
            mask |= tp_bytes_at_least(tp_bytes_load(block + at), CELL_END) << at;
        masks[blocks++] = mask;
    }
    cursor->listed = (uint32_t)(tp_masks_positions(masks, blocks, 12, 0, list->ends) - list->ends);
    cursor->taken = 0;
}

/* Takes as many ends as the list surely has room for. */
G_GNUC_NO_INLINE static void cut_tags(tp_split_cursor *cursor, tp_tag_list *list) {
    const uint32_t *end = list->ends + cursor->taken;
    const char *start = list->text + (cursor->taken > 0 ? end[-1] + 1 : 0);
    size_t count = list->count;
    uint32_t row = cursor->taken_row;
    cursor->taken = MIN(cursor->listed, cursor->taken + TP_BATCH_ROWS - list->count);
    for (const uint32_t *until = list->ends + cursor->taken; end < until; end++) {
        const char *mark = list->text + *end;
        tp_text tag = {start, (size_t)(mark - start)};
        /* An empty tag shows its mark, which is no space. */
        if (G_UNLIKELY(tp_text_may_need_trim((tp_text){tag.data, MAX(tag.size, 1)})))
            tag = tp_text_trim(tag);
        add_tag(list, &count, tag, row);
        row += (uint8_t) ~*mark; /* 1 after CELL_END. */
        start = mark + 1;
    }
    list->count = (uint32_t)count;
    cursor->taken_row = row;
}

bool TP_PER_TARGET(tp_split_next)(tp_split_cursor *cursor, tp_tag_list *list) {
    for (list->count = 0; list->count < TP_BATCH_ROWS;) {
        if (cursor->taken < cursor->listed)
            cut_tags(cursor, list);
        else if (list->count == 0 && cursor->row < cursor->until)
            list_ends(cursor, list);
        else
            break;
    }
    return list->count > 0;
}

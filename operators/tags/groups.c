#include "operators/tags/groups.h"

#include "stream/sort/sort_key.h"

/* No byte of UTF-8 is above 0xF4, so none of such a text is above 0xF5. */
enum { CODE_BYTES = 2, FIRST_LEAD = 0xF6, CODES = (0x100 - FIRST_LEAD) << 8 };

void tp_tag_groups_init(tp_tag_groups *groups) {
    pthread_rwlock_init(&groups->lock, NULL);
    tp_keys_intern_one(&groups->coded, tp_cell_text(TP_EMPTY_CELL));
}

void tp_tag_groups_free(tp_tag_groups *groups) {
    pthread_rwlock_destroy(&groups->lock);
    tp_keys_free(&groups->coded);
}

void tp_tag_groups_code(tp_tag_groups *groups, const tp_batch *batch, uint32_t *codes) {
    pthread_rwlock_rdlock(&groups->lock);
    tp_keys_find(&groups->coded, batch->key, batch->count, codes);
    uint32_t row = groups->coded.count < CODES ? 0 : batch->count;
    pthread_rwlock_unlock(&groups->lock);
    while (row < batch->count && codes[row] != TP_NO_KEY) row++;
    if (row == batch->count) return;

    pthread_rwlock_wrlock(&groups->lock);
    for (; row < batch->count && groups->coded.count < CODES; row++)
        codes[row] = tp_keys_intern_one(&groups->coded, tp_cell_text(batch->key[row]));
    tp_keys_find(&groups->coded, batch->key + row, batch->count - row, codes + row);
    pthread_rwlock_unlock(&groups->lock);
}

void tp_tag_groups_prefix(tp_tag_list *list, const tp_batch *batch, const uint32_t *codes,
                          tp_buffer *text) {
    enum { SHORT_TAG_BYTES = 16 };
    text->size = 0;
    char *at = tp_buffer_reserve(text, (size_t)list->count * (2 * TP_MAX_KEY_BYTES + CODE_BYTES));
    for (uint32_t i = 0, count = list->count; i < count; i++) {
        const tp_cell tag = list->tags[i];
        const uint32_t code = codes[list->rows[i]];
        char *const key = at;
        if (G_LIKELY(code != TP_NO_KEY)) {
            *at++ = (char)(FIRST_LEAD + (code >> 8));
            *at++ = (char)code;
        } else {
            text->size = (size_t)(at - text->data);
            tp_sort_key_add_text(text, tp_cell_text(batch->key[list->rows[i]]));
            at = text->data + text->size;
        }
        memcpy(at, tag.data, SHORT_TAG_BYTES);
        if (tag.size > SHORT_TAG_BYTES) memcpy(at, tag.data, tag.size);
        at += tag.size;
        list->tags[i].data = key;
        list->tags[i].size = (uint32_t)(at - key);
    }
}

size_t tp_tag_prefix_size(const tp_tag_groups *groups, const char *key) {
    if (groups == NULL) return 0;
    return (uint8_t)key[0] >= FIRST_LEAD ? CODE_BYTES : strlen(key) + 1;
}

tp_cell tp_tag_group_of(const tp_tag_groups *groups, const char *key, char *space) {
    if (groups == NULL) return TP_EMPTY_CELL;
    const uint8_t *bytes = (const uint8_t *)key;
    if (bytes[0] >= FIRST_LEAD)
        return tp_keys_cell(&groups->coded, (uint32_t)(bytes[0] - FIRST_LEAD) << 8 | bytes[1]);
    uint32_t size = 0;
    for (; bytes[size] != 0; size++) space[size] = (char)(bytes[size] - 1);
    return (tp_cell){.data = space, .size = size};
}

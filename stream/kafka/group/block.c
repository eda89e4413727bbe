/* In an entry of rows, a text is its size as u32 and its bytes; columns are a u32 count of texts.
 */
#include "stream/kafka/group/block.h"

void tp_entry_append(tp_entry entry, const void *body, tp_buffer *out) {
    tp_buffer_append(out, &entry, sizeof entry);
    tp_buffer_append(out, body, entry.size);
}

static void append_text(tp_text text, tp_buffer *out) {
    tp_buffer_append(out, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    tp_buffer_append(out, text.data, text.size);
}

void tp_entry_append_rows(const tp_batch *batch, const tp_needs *needs, tp_entry entry,
                          tp_buffer *out) {
    const size_t start = out->size;
    entry.kind = TP_ENTRY_ROWS;
    entry.count = batch->count;
    entry.flags = (batch->zoned ? TP_ENTRY_ZONED : 0) | (batch->has_size ? TP_ENTRY_HAS_SIZE : 0);
    tp_buffer_append(out, &entry, sizeof entry);
    append_text(needs->key ? batch->key_name : tp_text_of(""), out);
    if (needs->cells) {
        const tp_columns *columns = batch->columns;
        entry.flags |= (batch->sparse ? TP_ENTRY_SPARSE : 0) |
                       (columns->numbered ? TP_ENTRY_NUMBERED : 0) |
                       (batch->columns_complete ? TP_ENTRY_COLUMNS_COMPLETE : 0);
        tp_buffer_append(out, &columns->count, sizeof columns->count);
        for (uint32_t i = 0; i < columns->count; i++) append_text(columns->names[i], out);
    }
    tp_pack_rows(batch, 0, batch->count, needs, out);
    entry.size = (uint32_t)(out->size - start - sizeof entry);
    memcpy(out->data + start, &entry, sizeof entry);
}

static bool take_bytes(tp_text *bytes, size_t size, tp_text *taken) {
    if (size > bytes->size) return false;
    *taken = (tp_text){bytes->data, size};
    *bytes = (tp_text){bytes->data + size, bytes->size - size};
    return true;
}

bool tp_block_take(tp_text *bytes, void *value, size_t size) {
    tp_text taken;
    if (!take_bytes(bytes, size, &taken)) return false;
    memcpy(value, taken.data, size);
    return true;
}

bool tp_entry_take(tp_text *bytes, tp_entry *entry, tp_text *body) {
    return tp_block_take(bytes, entry, sizeof *entry) && take_bytes(bytes, entry->size, body);
}

static bool take_text(tp_text *bytes, tp_text *text) {
    uint32_t size;
    return tp_block_take(bytes, &size, sizeof size) && take_bytes(bytes, size, text);
}

static bool take_columns(tp_text *bytes, bool numbered, tp_unpacker *into) {
    uint32_t count;
    if (!tp_block_take(bytes, &count, sizeof count) || count > TP_MAX_COLUMNS) return false;
    tp_text *names = (tp_text *)tp_buffer_reserve(&into->names, count * sizeof *names);
    into->columns = (tp_columns){.names = names, .count = count, .numbered = numbered};
    for (uint32_t i = 0; i < count; i++)
        if (!take_text(bytes, &names[i])) return false;
    return true;
}

bool tp_entry_unpack(const tp_entry *entry, tp_text body, const tp_needs *needs,
                     tp_unpacker *into) {
    if (into->batch == NULL) into->batch = tp_batch_create();
    tp_batch *batch = into->batch;
    batch->count = 0;
    batch->zoned = entry->flags & TP_ENTRY_ZONED;
    batch->has_size = entry->flags & TP_ENTRY_HAS_SIZE;
    batch->sparse = entry->flags & TP_ENTRY_SPARSE;
    batch->columns_complete = entry->flags & TP_ENTRY_COLUMNS_COMPLETE;
    batch->columns = &into->columns;
    return entry->count <= TP_BATCH_ROWS && take_text(&body, &batch->key_name) &&
           (!needs->cells || take_columns(&body, entry->flags & TP_ENTRY_NUMBERED, into)) &&
           tp_unpack_rows(&body, entry->count, needs, batch) && body.size == 0 &&
           tp_batch_is_sound(batch, needs);
}

void tp_unpacker_free(tp_unpacker *unpacker) {
    tp_batch_destroy(unpacker->batch);
    tp_buffer_free(&unpacker->names);
}

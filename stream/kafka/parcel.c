#include "stream/kafka/parcel.h"

static void trade(tp_buffer *filled, tp_buffer *used) {
    const tp_buffer emptied = {.data = used->data, .capacity = used->capacity};
    *used = *filled;
    *filled = emptied;
}

void tp_parcel_unload(tp_parcel *parcel, tp_chunk *chunk) {
    trade(&parcel->text, &chunk->text);
    trade(&parcel->messages, &chunk->messages);
    trade(&parcel->keys, &chunk->keys);
    chunk->plain_messages = !parcel->has_odd_message;
    parcel->has_odd_message = false;
}

void tp_parcel_destroy(void *parcel) {
    tp_parcel *self = parcel;
    tp_buffer_free(&self->text);
    tp_buffer_free(&self->messages);
    tp_buffer_free(&self->keys);
    g_free(self);
}

bool tp_chunk_visit(const tp_chunk *chunk, tp_message_visit *visit, void *state, tp_error *err) {
    const tp_message *messages = (const tp_message *)chunk->messages.data;
    tp_message before = {0};
    for (size_t i = 0; i < chunk->messages.size / sizeof *messages; before = messages[i++]) {
        const tp_text key = {chunk->keys.data + before.key_end,
                             messages[i].key_end - before.key_end};
        const tp_text value = {chunk->text.data + before.end, messages[i].end - before.end - 1};
        if (!visit(state, &messages[i], key, value, err)) return false;
    }
    return true;
}

void tp_chunk_free_buffers(tp_chunk *chunk) {
    tp_buffer_free(&chunk->text);
    tp_buffer_free(&chunk->messages);
    tp_buffer_free(&chunk->keys);
}

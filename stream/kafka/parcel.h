/* Messages on their way from librdkafka into a chunk, and out of one. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "stream/core/source.h"

/* The buffers of a chunk to be. Starts zeroed. */
typedef struct tp_parcel {
    tp_buffer text, messages, keys;
    bool has_odd_message;
} tp_parcel;

TP_INLINE bool tp_parcel_is_full(const tp_parcel *parcel) {
    return parcel->text.size + parcel->keys.size >= TP_CHUNK_BYTES ||
           parcel->messages.size >= 2 * TP_CHUNK_BYTES;
}

TP_INLINE void tp_parcel_add(tp_parcel *parcel, const rd_kafka_message_t *message) {
    const int64_t timestamp_ms = rd_kafka_message_timestamp(message, NULL);
    const size_t size = message->len, key_size = message->key_len;
    const char *value = size > 0 ? message->payload : "", *key = key_size > 0 ? message->key : "";
    char *text_room = tp_buffer_reserve(&parcel->text, size + 1);
    char *key_room = tp_buffer_reserve(&parcel->keys, key_size);
    tp_message *entry = (tp_message *)tp_buffer_reserve(&parcel->messages, sizeof *entry);
    parcel->messages.size += sizeof *entry;
    *entry = (tp_message){.end = (uint32_t)(parcel->text.size += size + 1),
                          .key_end = (uint32_t)(parcel->keys.size += key_size),
                          .offset = message->offset,
                          .timestamp_ms = timestamp_ms};
    if (G_UNLIKELY(*value == '\0')) parcel->has_odd_message = true;
    text_room[size] = '\n';
    memcpy(text_room, value, size);
    memcpy(key_room, key, key_size);
}

/* Gives the chunk the messages, and keeps its buffers, emptied. */
void tp_parcel_unload(tp_parcel *parcel, tp_chunk *chunk);
/* Frees a tp_parcel from g_new0. */
void tp_parcel_destroy(void *parcel);

/* Visits each message of a chunk. The value is empty if it has none, and stays padded. */
typedef bool tp_message_visit(void *state, const tp_message *message, tp_text key, tp_text value,
                              tp_error *err);
TP_NODISCARD bool tp_chunk_visit(const tp_chunk *chunk, tp_message_visit *visit, void *state,
                                 tp_error *err);
void tp_chunk_free_buffers(tp_chunk *chunk);

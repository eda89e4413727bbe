/* The sorter's records.
 *
 *   record   u32 key size | u32 value size | key | value */
#pragma once

#include "stream/core/buffer.h"

enum { TP_RECORD_HEAD_BYTES = 8 };

TP_INLINE tp_text tp_record_key(const char *record) {
    return (tp_text){record + TP_RECORD_HEAD_BYTES, (uint32_t)tp_load64(record)};
}

TP_INLINE tp_text tp_record_value(const char *record) {
    const tp_text key = tp_record_key(record);
    return (tp_text){key.data + key.size, tp_load64(record) >> 32};
}

TP_INLINE size_t tp_record_size(const char *record) {
    const uint64_t head = tp_load64(record);
    return TP_RECORD_HEAD_BYTES + (head & UINT32_MAX) + (head >> 32);
}

/* Returns where its key goes, and then its value. */
TP_INLINE char *tp_record_open(tp_buffer *records, size_t key_size, size_t value_size) {
    const size_t size = TP_RECORD_HEAD_BYTES + key_size + value_size;
    char *record = tp_buffer_reserve(records, size);
    const uint64_t head = key_size | (uint64_t)value_size << 32;
    memcpy(record, &head, sizeof head);
    records->size += size;
    return record + sizeof head;
}

/* An array that grows and shrinks cheaply at both ends. Starts zeroed but for `item_bytes`. */
#pragma once

#include "stream/core/base.h"

typedef struct tp_deque {
    char *block;
    uint32_t first, count, capacity;
    uint32_t item_bytes;
} tp_deque;

TP_INLINE void *tp_deque_at(const tp_deque *deque, uint32_t index) {
    return deque->block + (size_t)(deque->first + index) * deque->item_bytes;
}

/* Returns the new item, unset. Other items may move. */
void *tp_deque_insert(tp_deque *deque, uint32_t index);
void tp_deque_remove(tp_deque *deque, uint32_t index);
/* Makes it large enough to slide along with `count` items, and never grow. */
void tp_deque_reserve(tp_deque *deque, uint32_t count);
/* Gives back memory if most of it lies idle. */
void tp_deque_trim(tp_deque *deque);
void tp_deque_free(tp_deque *deque);

TP_INLINE void *tp_deque_push(tp_deque *deque) {
    if (G_UNLIKELY(deque->first + deque->count == deque->capacity))
        return tp_deque_insert(deque, deque->count);
    return tp_deque_at(deque, deque->count++);
}

TP_INLINE void tp_deque_shift(tp_deque *deque) {
    deque->first++;
    deque->count--;
}

TP_INLINE size_t tp_deque_bytes(const tp_deque *deque) {
    return (size_t)deque->capacity * deque->item_bytes;
}

/* For items that start with an int64_t and ascend by it: the index of the first that is no less. */
TP_INLINE uint32_t tp_deque_seek(const tp_deque *deque, int64_t value) {
    uint32_t low = 0, high = deque->count;
    /* Most searches end at the back. */
    for (int tries = 0; tries < 3 && high > 0; tries++, high--)
        if (*(const int64_t *)tp_deque_at(deque, high - 1) < value) return high;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (*(const int64_t *)tp_deque_at(deque, middle) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

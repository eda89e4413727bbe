#include "operators/window/deque.h"

#include "stream/core/buffer.h"

static void move_items(tp_deque *deque, uint32_t from, uint32_t to, uint32_t count) {
    const size_t size = deque->item_bytes;
    if (count > 0) memmove(deque->block + to * size, deque->block + from * size, count * size);
}

static uint32_t roomy_capacity(const tp_deque *deque) {
    return deque->count + deque->count / 2 + 1;
}

static void make_room(tp_deque *deque, bool in_front) {
    if (deque->capacity <= deque->count + deque->count / 4) {
        deque->capacity = roomy_capacity(deque);
        deque->block = tp_prefer_huge_pages(g_realloc(deque->block, tp_deque_bytes(deque)));
    }
    const uint32_t first = in_front ? (deque->capacity - deque->count + 1) / 2 : 0;
    if (first != deque->first) move_items(deque, deque->first, first, deque->count);
    deque->first = first;
}

void *tp_deque_insert(tp_deque *deque, uint32_t index) {
    if (index < deque->count / 2) {
        if (deque->first == 0) make_room(deque, true);
        move_items(deque, deque->first, deque->first - 1, index);
        deque->first--;
    } else {
        if (deque->first + deque->count == deque->capacity) make_room(deque, false);
        move_items(deque, deque->first + index, deque->first + index + 1, deque->count - index);
    }
    deque->count++;
    return tp_deque_at(deque, index);
}

void tp_deque_remove(tp_deque *deque, uint32_t index) {
    if (index <= --deque->count / 2) {
        move_items(deque, deque->first, deque->first + 1, index);
        deque->first++;
    } else {
        move_items(deque, deque->first + index + 1, deque->first + index, deque->count - index);
    }
}

void tp_deque_reserve(tp_deque *deque, uint32_t count) {
    if (deque->capacity > count + count / 4) return;
    deque->capacity = count + count / 4 + 1;
    deque->block = g_realloc(deque->block, tp_deque_bytes(deque));
}

void tp_deque_trim(tp_deque *deque) {
    if (deque->capacity <= roomy_capacity(deque)) return;
    move_items(deque, deque->first, 0, deque->count);
    deque->first = 0;
    deque->capacity = deque->count + 1;
    deque->block = g_realloc(deque->block, tp_deque_bytes(deque));
}

void tp_deque_free(tp_deque *deque) {
    g_free(deque->block);
    *deque = (tp_deque){.item_bytes = deque->item_bytes};
}

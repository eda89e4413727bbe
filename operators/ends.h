/* The first and last price of some ticks: by time, and between equal times by input order. */
#pragma once

#include "stream/core/batch.h"

typedef struct tp_dated_price {
    tp_decimal price;
    int64_t time_ns;
    uint64_t order;
} tp_dated_price;

typedef struct tp_ends {
    tp_dated_price open, close;
} tp_ends;

TP_INLINE tp_ends tp_ends_of_row(const tp_batch *batch, size_t row) {
    const tp_dated_price tick = {batch->price[row], batch->time[row], batch->order[row]};
    return (tp_ends){tick, tick};
}

TP_INLINE bool tp_is_earlier(const tp_dated_price *a, const tp_dated_price *b) {
    return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->order < b->order);
}

TP_INLINE void tp_ends_merge(tp_ends *self, const tp_ends *other) {
    if (G_UNLIKELY(tp_is_earlier(&other->open, &self->open))) self->open = other->open;
    if (G_LIKELY(!tp_is_earlier(&other->close, &self->close))) self->close = other->close;
}

TP_INLINE bool tp_ends_are_sound(const tp_ends *ends) {
    return tp_decimal_is_sound(ends->open.price) && tp_decimal_is_sound(ends->close.price);
}

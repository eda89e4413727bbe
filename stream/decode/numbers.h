/* Reading numbers exactly. */
#pragma once

#include "stream/core/decimal.h"
#include "stream/core/kernel.h"

typedef struct tp_number_rules {
    char mark;      /* '.' or ','; 0 if nothing has shown which, so that each value must. */
    uint64_t scale; /* Divides; at least 1. */
    bool keep_zero;
    bool listed; /* A currency and a range are allowed. */
} tp_number_rules;

typedef enum tp_number_fault {
    TP_NUMBER_OK,
    TP_NUMBER_UNREADABLE,
    TP_NUMBER_TOO_LARGE,
    TP_NUMBER_WHICH_MARK, /* Readable with the other decimal mark, or differently with each. */
} tp_number_fault;

/* Gives TP_NO_VALUE for an empty cell and the like. `currency` is set if `rules->listed`. */
tp_number_fault tp_number_parse(tp_cell cell, const tp_number_rules *rules, tp_decimal *value,
                                tp_cell *currency);

/* The number that `digits` make with so many decimal places. False if it is too large, or has over
 * 24 places. */
TP_INLINE bool tp_number_of_digits(uint64_t digits, uint64_t places, tp_decimal *value) {
    static const uint64_t tens[] = {1,           10,           100,          1000,      10000,
                                    100000,      1000000,      10000000,     100000000, 1000000000,
                                    10000000000, 100000000000, 1000000000000};
    if (places <= TP_DECIMAL_PLACES) {
        *value = (tp_decimal)((unsigned __int128)digits * (2 * tens[TP_DECIMAL_PLACES - places]));
        return tp_decimal_is_sound(*value);
    }
    if (places > 2 * (uint64_t)TP_DECIMAL_PLACES) return false;
    const uint64_t divisor = tens[places - TP_DECIMAL_PLACES], units = digits / divisor;
    *value = 2 * (tp_decimal)(units + (2 * (digits % divisor) + (units & 1) > divisor));
    return true;
}

/* Whether trimmed text is one of the ways to say that there is no value. */
bool tp_number_is_none(tp_text text);

/* What a value shows of the decimal mark: '.', ',', '?' for one like 1,200, or 0 for nothing. */
char tp_number_mark_shown(tp_cell cell, bool listed);

/* Stands for a cell that could not be read. Like TP_NO_VALUE, it is below every number. */
#define TP_BAD_VALUE (TP_NO_VALUE + 1)

typedef struct tp_numbers_seen {
    bool none, bad, negative;
} tp_numbers_seen;

/* At most TP_BATCH_ROWS cells, padded on both sides. */
typedef tp_numbers_seen tp_numbers_convert_fn(const tp_cell *cells, uint32_t count,
                                              const tp_number_rules *rules, tp_decimal *values,
                                              tp_cell *currencies);
TP_KERNEL_DECLARE(tp_numbers_convert_fn, tp_numbers_convert);

/* Gives each quote's price and, with `sides`, turns its sides into its low and its high. Returns
 * whether some quote has no price. */
typedef bool tp_quotes_join_fn(tp_decimal *bids, tp_decimal *asks, uint32_t count,
                               tp_decimal *prices, bool sides);
TP_KERNEL_DECLARE(tp_quotes_join_fn, tp_quotes_join);

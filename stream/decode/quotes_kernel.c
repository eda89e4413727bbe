/* Joins bids and asks into prices, a row in each lane. */
#include "stream/core/lanes.h"
#include "stream/decode/numbers.h"

static bool join_one(tp_decimal *bid, tp_decimal *ask, tp_decimal *price) {
    const tp_decimal low = MIN(*bid, *ask), high = MAX(*bid, *ask);
    const bool one_sided = low <= TP_BAD_VALUE;
    *price = !one_sided ? (low + high) >> 1 : low == TP_BAD_VALUE ? low : high;
    *bid = one_sided ? *price : low;
    *ask = one_sided ? *price : high;
    return *price == TP_NO_VALUE;
}

/* Takes quotes whose sides are missing or need no more than 63 bits; false if there is another. */
TP_INLINE bool join_lanes(tp_decimal *bids, tp_decimal *asks, tp_decimal *prices, bool sides,
                          tp_words *any_none) {
    const tp_word_pairs bid = tp_words_split_pairs(bids), ask = tp_words_split_pairs(asks);
    const tp_words no_bid = tp_words_above((tp_words){0}, bid.second);
    const tp_words no_ask = tp_words_above((tp_words){0}, ask.second);
    const tp_words other = ((bid.second | ask.second) & ~TP_SIGN_BIT) |
                           (bid.first & (no_bid | TP_SIGN_BIT)) |
                           (ask.first & (no_ask | TP_SIGN_BIT));
    if (G_UNLIKELY(!tp_words_none(other))) return false;
    const tp_words one = bid.first | (ask.first & no_bid), two = ask.first | (bid.first & no_ask);
    const tp_words none = bid.second & ask.second;
    *any_none |= none;
    tp_words_store_pairs(prices, (one + two) >> 1, none);
    if (!sides) return true;
    const tp_words crossed = tp_words_above(one, two);
    tp_words_store_pairs(bids, tp_words_pick(crossed, two, one), none);
    tp_words_store_pairs(asks, tp_words_pick(crossed, one, two), none);
    return true;
}

bool TP_PER_TARGET(tp_quotes_join)(tp_decimal *bids, tp_decimal *asks, uint32_t count,
                                   tp_decimal *prices, bool sides) {
    tp_words any_none = {0};
    bool none = false;
    for (size_t row = 0; row < count; row += TP_LANES) {
        if (row + TP_LANES <= count &&
            join_lanes(bids + row, asks + row, prices + row, sides, &any_none))
            continue;
        for (size_t i = row; i < MIN(row + TP_LANES, count); i++)
            none |= join_one(bids + i, asks + i, prices + i);
    }
    return none || tp_words_any(any_none);
}

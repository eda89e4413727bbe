#include "operators/window/streak.h"

bool tp_streak_step(tp_streak *streak, tp_decimal size, uint64_t order) {
    if (size == TP_NO_VALUE) return true;
    if (streak->levels == 0 || size != streak->size) {
        const bool newest_first =
            order < streak->order && (order ^ streak->order) >> TP_ORDER_POSITION_BITS == 0;
        streak->decided = streak->levels > 0 && (size < streak->size) != newest_first;
        streak->levels += !streak->decided;
    }
    streak->size = size;
    streak->order = order;
    streak->decided |= streak->levels > TP_STREAK_RISES;
    return streak->levels <= TP_STREAK_RISES;
}

bool tp_streak_refuse(const char *input_name, tp_cell key, tp_error *err) {
    return tp_fail(err,
                   "%s: the size of %s only grows over its first %d changes, as a running total "
                   "does; give --cumulative if it is the day's total, or --no-cumulative to sum it",
                   input_name, tp_quote(tp_cell_text(key)).text, TP_STREAK_RISES);
}

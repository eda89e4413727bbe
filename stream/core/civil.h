/* Dates of the Gregorian calendar, and the steps that every reader of dates and times takes. */
#pragma once

#include "stream/core/text.h"

/* Any two times within these years differ by a number of nanoseconds that fits in 64 bits. */
enum { TP_FIRST_YEAR = 1900, TP_LAST_YEAR = 2189 };

typedef struct tp_date {
    int year, month, day;
} tp_date;

/* Days since 1970; TP_NO_DAY if there is no such date within the years above. */
int32_t tp_date_to_day(tp_date date);
tp_date tp_day_to_date(int32_t day);

/* Each tp_take function moves `rest` past what it finds, and leaves it alone otherwise. */

TP_INLINE bool tp_take_char(tp_text *rest, char wanted) {
    if (rest->size == 0 || *rest->data != wanted) return false;
    *rest = (tp_text){rest->data + 1, rest->size - 1};
    return true;
}

/* Ignores case. */
TP_INLINE bool tp_take_word(tp_text *rest, const char *word) {
    size_t size = 0;
    for (; word[size] != '\0'; size++)
        if (size == rest->size || (rest->data[size] | ' ') != (word[size] | ' ') ||
            (rest->data[size] != word[size] && !g_ascii_isalpha(word[size])))
            return false;
    *rest = (tp_text){rest->data + size, rest->size - size};
    return true;
}

TP_INLINE bool tp_take_spaces(tp_text *rest) {
    const size_t before = rest->size;
    while (tp_take_char(rest, ' ') || tp_take_char(rest, '\t')) continue;
    return rest->size < before;
}

TP_INLINE size_t tp_count_digits(tp_text text) {
    size_t count = 0;
    while (count < text.size && (unsigned char)(text.data[count] - '0') < 10) count++;
    return count;
}

/* The value of the next `count` bytes, which are at most 19 digits. */
TP_INLINE uint64_t tp_take_digits(tp_text *rest, size_t count) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++) value = value * 10 + (uint64_t)(rest->data[i] - '0');
    *rest = (tp_text){rest->data + count, rest->size - count};
    return value;
}

/* A whole run of `least` to `most` digits. */
TP_INLINE bool tp_take_number(tp_text *rest, size_t least, size_t most, int *value) {
    const size_t count = tp_count_digits(*rest);
    if (count < least || count > most) return false;
    *value = (int)tp_take_digits(rest, count);
    return true;
}

/* A date that starts with its year: 20240301, 2024-03-01, 2024/3/1, 2024.03.01 or 2024年3月1日.
 * It may not exist. */
bool tp_take_date(tp_text *rest, tp_date *date);

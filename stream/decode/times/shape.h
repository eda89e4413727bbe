/* The fast way to read a column: the general parser reads one row as a model, and a kernel reads
 * every row that differs from the model only in its digits, several rows at a time. */
#pragma once

#include "stream/decode/times/reading.h"

/* Eight bytes of a cell. Each kept byte, XORed with `text`, is a digit's value or else must be 0;
 * adding `limits` sets the top bit of any that is too great. */
typedef struct tp_word_rule {
    int32_t at;
    uint64_t text, keep, limits;
} tp_word_rule;

enum { TP_DATE_WORDS = 3, TP_SHAPE_LEAST_ROWS = 8 };

typedef struct tp_time_shape {
    /* The date is the date cell, or the time cell up to its clock. */
    bool date_is_apart;
    uint32_t date_size, date_words;
    tp_word_rule model_date[TP_DATE_WORDS];
    int64_t midnight_ns; /* Of the model. */
    /* Other dates are worked out if they start with the year. Then `month_at` is 4 or 5. */
    uint32_t month_at;
    tp_word_rule any_date[TP_DATE_WORDS];

    tp_clock_kind kind;
    uint32_t least_size, most_size; /* Of the time cell. */
    bool from_end;                  /* The clock's rules count from the cell's end. */
    uint32_t lost_zeros;            /* Of a packed clock in a cell of `most_size`. */
    bool half_day;
    uint32_t afternoon_hours;
    tp_word_rule clock;        /* From the hour on; of a count, its last eight whole digits. */
    tp_word_rule high;         /* Of a count, the two digits before those. */
    tp_word_rule fraction;     /* From the mark on. */
    uint32_t places;           /* Of a fraction with no mark. */
    tp_word_rule suffix;       /* The cell's last bytes. */
    int64_t from_ns, until_ns; /* The clock readings that the shape holds for. */
    int64_t shift_ns;
} tp_time_shape;

/* False if rows like `model`, which is what `row` gave, are left to the general parser. */
bool tp_time_shape_find(const tp_time_reader *reader, uint32_t row, const tp_row_time *model,
                        tp_time_shape *shape);

/* Reads TP_SHAPE_LEAST_ROWS or more. Gives TP_NO_TIME for rows of another shape, and returns
 * whether there were any. */
typedef bool tp_time_shape_fn(const tp_time_shape *shape, tp_time_cells cells, uint32_t count,
                              int64_t *times);
TP_KERNEL_DECLARE(tp_time_shape_fn, tp_time_shape_read);

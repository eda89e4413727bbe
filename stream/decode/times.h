/* Reading times: learning how an input spells them, and converting a column of them.
 * Cells are trimmed, and have TP_PADDING readable bytes on both sides. Threads: no shared state. */
#pragma once

#include <stdatomic.h>

#include "stream/core/calendar.h"
#include "stream/core/kernel.h"

/* The same rows of each column; NULL where the input has no such column. With no time column, the
 * date column is given as `time`. */
typedef struct tp_time_cells {
    const tp_cell *time, *date, *millis;
    bool one_date; /* Every `date` is known to be the same text. */
} tp_time_cells;

TP_INLINE tp_time_cells tp_time_cells_from(tp_time_cells cells, size_t row) {
    cells.time += row;
    if (cells.date != NULL) cells.date += row;
    if (cells.millis != NULL) cells.millis += row;
    return cells;
}

typedef struct tp_time_rules {
    const tp_calendar *calendar;
    const char *format;       /* --time-format, or NULL. */
    bool date_is_trading_day; /* The date column is `tradingday`. */
    bool daily;               /* Non-zero offsets need a zone. */
    bool from_json;           /* So no spreadsheet has rounded its numbers. */
    tp_kernel kernel;
} tp_time_rules;

/* What was learned. It is saved with checkpoints as these numbers, so their meanings must last. */
typedef struct tp_time_spelling {
    bool zoned;
    uint8_t learned[7];
} tp_time_spelling;

typedef enum tp_time_lesson {
    TP_TIMES_LEARNED,
    TP_TIMES_UNREADABLE, /* No row has a time: each is a bad row, and learning goes on. */
    TP_TIMES_AMBIGUOUS,  /* An option must settle it: see `err` and `row`. */
    TP_TIMES_DOUBTED,    /* The same, unless later rows prove the spelling: see tp_clock_proof. */
} tp_time_lesson;

/* Bad rows in the sample do not sway the result. */
tp_time_lesson tp_times_learn(const tp_time_rules *rules, tp_time_cells cells, uint32_t count,
                              tp_time_spelling *spelling, uint32_t *row, tp_error *err);

/* What shows that digits such as 34200 are times of day, and no counts since midnight. Starts
 * zeroed. Any thread may add to it, and the order of the rows does not matter. */
typedef struct tp_clock_proof {
    atomic_bool has_no_count;         /* Some time of day is no count. */
    atomic_bool minutes[24 * 60 + 1]; /* Those that the others fall in. */
    _Atomic int64_t balance;          /* Their number, less ten for each that is only a count. */
} tp_clock_proof;

bool tp_times_are_doubted(const tp_time_spelling *spelling);
void tp_clock_proof_add(tp_clock_proof *proof, const tp_time_spelling *spelling,
                        const tp_cell *times, uint32_t count);
bool tp_clock_proof_holds(const tp_clock_proof *proof);

typedef struct tp_times_seen {
    bool bad;   /* Some time is TP_NO_TIME. */
    bool zoned; /* Some time had a zone. */
} tp_times_seen;

/* Gives each row's instant, or TP_NO_TIME. With no --tz, a time that has a zone where the spelling
 * has none, or the reverse, is bad. A zeroed spelling stands for one that is not learned yet. */
tp_times_seen tp_times_convert(const tp_time_rules *rules, const tp_time_spelling *spelling,
                               tp_time_cells cells, uint32_t count, int64_t *times);

/* Says why `row` gave TP_NO_TIME: what was found, and the option that would mend it. */
void tp_times_explain(const tp_time_rules *rules, const tp_time_spelling *spelling,
                      tp_time_cells cells, uint32_t row, tp_error *err);

/* For recognising files with no header. */
bool tp_times_is_date(tp_text text);
bool tp_times_is_time_of_day(tp_text text);

/* The value of --since, --until or --offset. `option` names it in the error. */
TP_NODISCARD bool tp_times_parse_option(const tp_calendar *calendar, const char *option,
                                        const char *text, int64_t *time_ns, bool *zoned,
                                        tp_error *err);

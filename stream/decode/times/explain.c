/* Why a time could not be read, and what would mend it. */
#include "stream/decode/times/reading.h"

static const char *const reasons[] = {
    [TP_TIME_UNKNOWN] = "is not a time; if it is one, give its pattern with --time-format",
    [TP_TIME_NO_SUCH_DATE] = "has a date that does not exist",
    [TP_TIME_NO_SUCH_YEAR] = "is outside the years 1900 to 2189",
    [TP_TIME_NO_SUCH_CLOCK] = "has a time of day that does not exist",
    [TP_TIME_ORDER_UNKNOWN] = "could have the day or the month first; say which with "
                              "--time-format, as in '%d/%m/%Y %H:%M:%S' or '%m/%d/%y %H:%M:%S'",
    [TP_TIME_ORDER_DIFFERS] = "does not exist in the order of day and month that the first rows "
                              "have; give the order with --time-format",
    [TP_TIME_NO_DAY] = "is a time of day, and there is no date column; name one with --date, or "
                       "give the day with --set date=YYYY-MM-DD",
    [TP_TIME_NUMBER_NO_DAY] = "has no date; for a time of day give --date or --set "
                              "date=YYYY-MM-DD, and for a count --time-format s, ms, us or ns",
    [TP_TIME_NUMBER_SIZE] = "is neither a date and time nor an epoch time from 1990 to 2100; give "
                            "its unit with --time-format s, ms, us or ns",
    [TP_TIME_DIGITS_UNCLEAR] = "is not clearly a time of day; give --time-format '%H%M', '%H%M%S' "
                               "or '%H%M%S%f', or s, ms, us or ns for a count since midnight",
    [TP_TIME_CLOCK_OR_COUNT] = "could be a time of day or a count since midnight; give "
                               "--time-format '%H%M%S' or '%H%M%S%f', or s, ms, us or ns",
    [TP_TIME_STAMP_OR_EPOCH] = "could be a date and time, or an epoch time; give --time-format "
                               "'%Y%m%d%H' or '%Y%m%d%H%M%S%f', or s or us",
    [TP_TIME_HOUR_LOST] = "has minutes and seconds, but has lost its hour, as happens in a "
                          "spreadsheet; export the file again with whole times",
    [TP_TIME_EXPONENT] = "has an exponent and may have lost digits, as happens in a spreadsheet; "
                         "export the file again with whole numbers or, if it is exact, give its "
                         "unit with --time-format s, ms, us or ns",
    [TP_TIME_ZONE_NAME] = "names a zone without its offset; write that name into the pattern of "
                          "--time-format, and give the zone with --tz",
    [TP_TIME_PATTERN_DIFFERS] = "does not fit --time-format",
    [TP_TIME_PATTERN_UNUSABLE] = "cannot be read: a pattern such as '%d/%m/%Y %H:%M:%S.%f', or s, "
                                 "ms, us or ns, is needed in place of --time-format",
    [TP_TIME_NOT_A_DAY] = "is not a date; name the date column with --date, or give its pattern "
                          "with --time-format",
    [TP_TIME_BAD_MILLIS] = "is not this time's milliseconds, which run from 0 to 999 and must "
                           "agree with any fraction in the time; name their column with --millis",
    [TP_TIME_SKIPPED] = "is a time that the clocks of --tz skipped",
    [TP_TIME_ZONES_MIXED] = "is among times of which some have a zone and some have none; give "
                            "the zone of the latter with --tz",
    [TP_TIME_NIGHT] = "is at night, and its date is that of the next trading day; give the trading "
                      "hours with --sessions, or the calendar's date with --date",
    [TP_TIME_DAY_NEEDS_ZONE] = "has an offset, so it is unclear where days end; give the "
                               "exchange's zone with --tz, or --tz UTC",
    [TP_TIME_SESSIONS_NEED_ZONE] = "is an epoch or zoned time, so --sessions needs the exchange's "
                                   "zone; give it with --tz",
};

void tp_time_fault_explain(const tp_time_reader *reader, tp_time_fault fault, tp_text culprit,
                           tp_error *err) {
    if (fault == TP_TIME_EMPTY)
        tp_fail(err, "the time%s is empty", reader->cells.date != NULL ? " or its date" : "");
    else if (fault == TP_TIME_PATTERN_DIFFERS || fault == TP_TIME_PATTERN_UNUSABLE)
        tp_fail(err, "%s %s %s", tp_quote(culprit).text, reasons[fault],
                tp_quote(tp_text_of(reader->rules->format)).text);
    else
        tp_fail(err, "%s %s", tp_quote(culprit).text, reasons[fault]);
}

void tp_times_explain(const tp_time_rules *rules, const tp_time_spelling *spelling,
                      tp_time_cells cells, uint32_t row, tp_error *err) {
    tp_time_reader reader;
    tp_time_reader_start(&reader, rules, spelling, cells);
    tp_row_time time;
    const tp_time_fault fault = tp_read_row_time(&reader, row, &time);
    tp_time_fault_explain(&reader, fault == TP_TIME_READ ? TP_TIME_SKIPPED : fault, time.culprit,
                          err);
}

/* Times. The first line is --time-format, if any; each other is a row of TIME|DATE|MILLIS. A row
 * must read the same under every kernel, and whatever rows are around it. */
#include "stream/core/batch.h"
#include "stream/decode/times.h"
#include "tests/fuzz/support/fuzz.h"

static void check_alone(const tp_time_rules *rules, const tp_time_spelling *spelling,
                        tp_time_cells cells, int64_t *time_ns) {
    tp_error err;
    char text[TP_TIME_CHARS];
    tp_times_convert(rules, spelling, cells, 1, time_ns);
    if (*time_ns != TP_NO_TIME) {
        tp_time_format(rules->calendar, *time_ns, TP_TIME_ZONED | TP_TIME_NANOS, text);
        return;
    }
    tp_times_explain(rules, spelling, cells, 0, &err);
    fuzz_check_message(err.message);
}

static void check_rows(tp_time_rules rules, tp_time_cells cells, uint32_t count) {
    tp_time_spelling spelling = {0};
    tp_error err;
    uint32_t unclear;
    if (tp_times_learn(&rules, cells, (count + 1) / 2, &spelling, &unclear, &err) ==
        TP_TIMES_AMBIGUOUS) {
        g_assert_cmpuint(unclear, <, count);
        fuzz_check_message(err.message);
        return;
    }
    int64_t alone[TP_BATCH_ROWS], together[TP_BATCH_ROWS];
    for (uint32_t row = 0; row < count; row++)
        check_alone(&rules, &spelling, tp_time_cells_from(cells, row), &alone[row]);
    for (; rules.kernel <= tp_kernel_best(); rules.kernel++) {
        const tp_times_seen seen = tp_times_convert(&rules, &spelling, cells, count, together);
        for (uint32_t row = 0; row < count; row++) {
            g_assert_cmpint(together[row], ==, alone[row]);
            g_assert_true(seen.bad || together[row] != TP_NO_TIME);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tp_text input = {(const char *)data, size};
    tp_time_rules rules = {.calendar = fuzz_calendar(fuzz_choose(&input, FUZZ_CALENDARS))};
    const size_t flags = fuzz_choose(&input, 16);
    rules.date_is_trading_day = flags & 4;
    rules.daily = flags & 8;
    const tp_text line = fuzz_take_until(&input, '\n');
    g_autofree char *format = g_utf8_make_valid(line.data, (gssize)line.size);
    rules.format = format[0] != '\0' ? format : NULL;

    tp_cell columns[3][TP_BATCH_ROWS];
    uint32_t count = 0;
    for (; input.size > 0 && count < TP_BATCH_ROWS; count++) {
        tp_text row = fuzz_take_until(&input, '\n');
        for (int i = 0; i < 3; i++)
            columns[i][count] = fuzz_cell_create(tp_text_trim(fuzz_take_until(&row, '|')));
        tp_times_is_date(tp_cell_text(columns[0][count]));
        tp_times_is_time_of_day(tp_cell_text(columns[0][count]));
    }
    const tp_time_cells cells = {columns[0], flags & 1 ? columns[1] : NULL,
                                 .millis = flags & 2 ? columns[2] : NULL};
    if (count > 0) check_rows(rules, cells, count);
    for (int i = 0; i < 3; i++)
        for (uint32_t row = 0; row < count; row++) fuzz_cell_free(columns[i][row]);
    return 0;
}

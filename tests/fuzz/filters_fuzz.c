/* The first line is the value of --where, --since and --sessions in turn. The other lines are cells
 * to filter, and a file of holidays. */
#include "stream/decode/filter.h"
#include "stream/decode/times.h"
#include "tests/fuzz/support/fuzz.h"

static bool passes(tp_filter filter, unsigned passing, tp_cell cell) {
    bool passed;
    filter.passing = passing;
    tp_filter_apply(&filter, tp_kernel_best(), &cell, 1, &passed);
    return passed;
}

static void check_cell(const tp_filter *filter, tp_cell cell) {
    bool listed = false;
    for (size_t i = 0; i < filter->value_count; i++)
        listed |= tp_text_equal(filter->values[i], tp_cell_text(cell));
    const bool equal = passes(*filter, TP_EQUAL, cell);
    g_assert_true(filter->is_list ? equal == listed : equal >= listed);
    g_assert_true(passes(*filter, TP_LESS | TP_GREATER, cell) != equal);
}

static void check_where(const char *where, tp_text cells) {
    tp_arena arena = {0};
    tp_filter filter = {0};
    tp_error err;
    const bool ok = tp_filter_parse(&filter, where, &arena, &err);
    if (!ok) fuzz_check_message(err.message);
    while (ok && cells.size > 0) {
        const tp_cell cell = fuzz_cell_create(tp_text_trim(fuzz_take_until(&cells, '\n')));
        check_cell(&filter, cell);
        fuzz_cell_free(cell);
    }
    tp_filter_free(&filter);
    tp_arena_free(&arena);
}

static void check_sessions(const char *sessions, tp_text holidays) {
    tp_error err;
    tp_calendar *calendar = tp_calendar_create(NULL, sessions, holidays, "holidays", &err);
    if (calendar == NULL) {
        fuzz_check_message(err.message);
        return;
    }
    const int64_t time_ns = 1709631000 * TP_SECOND;
    const tp_session before = tp_calendar_session_before(calendar, time_ns);
    const tp_session after = tp_calendar_session_after(calendar, time_ns);
    g_assert_true(before.start_ns <= time_ns && time_ns < after.start_ns);
    g_assert_true(before.start_ns < before.end_ns && before.end_ns <= after.start_ns);
    tp_calendar_destroy(calendar);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tp_text input = {(const char *)data, size};
    const tp_text line = fuzz_take_until(&input, '\n');
    g_autofree char *value = g_strndup(line.data, line.size);
    check_where(value, input);
    check_sessions(value, input);
    int64_t time_ns;
    bool zoned;
    tp_error err;
    if (tp_times_parse_option(fuzz_calendar(size % FUZZ_CALENDARS), "--since", value, &time_ns,
                              &zoned, &err))
        g_assert_cmpint(time_ns, !=, TP_NO_TIME);
    else
        fuzz_check_message(err.message);
    return 0;
}

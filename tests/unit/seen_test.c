#include "operators/dedup/seen_parts.h"
#include "tests/unit/unit.h"

#define PLENTY ((size_t)1 << 30)

static tp_sighting note(tp_seen *seen, int stock, int64_t time_ns, int id) {
    char name[2 * TP_PADDING] = {0}, text[2 * TP_PADDING] = {0};
    g_snprintf(name, TP_PADDING, "stock %d", stock);
    g_snprintf(text, TP_PADDING, "%d", id);
    return tp_seen_note(seen, tp_text_of(name), time_ns, tp_text_of(text));
}

static void ids_last_for_the_horizon_and_memory_stays_flat(G_GNUC_UNUSED void **state) {
    tp_seen *seen = tp_seen_create(TP_HOUR);
    size_t first_day_bytes = 0;
    for (int minute = 0; minute < 30 * 1440; minute++) {
        const int64_t now_ns = minute * TP_MINUTE;
        assert_int_equal(note(seen, 0, now_ns, minute), TP_SEEN_FIRST);
        assert_false(tp_seen_forget(seen, now_ns, PLENTY));
        if (minute < 120) continue;
        assert_int_equal(note(seen, 0, now_ns - TP_HOUR, minute - 60), TP_SEEN_BEFORE);
        assert_int_equal(note(seen, 0, now_ns - 2 * TP_HOUR, minute - 120), TP_SEEN_TOO_LATE);
        if (minute < 1440) first_day_bytes = MAX(first_day_bytes, seen->bytes);
        assert_true(seen->bytes <= first_day_bytes);
    }
    tp_seen_destroy(seen);
}

static void stamps_from_the_future_make_no_tick_late(G_GNUC_UNUSED void **state) {
    tp_seen *seen = tp_seen_create(TP_HOUR);
    assert_int_equal(note(seen, 0, 0, 1), TP_SEEN_FIRST);
    for (int day = 1; day < 100; day++) {
        assert_int_equal(note(seen, 0, day * TP_DAY, 1), TP_SEEN_FIRST);
        tp_seen_forget(seen, TP_SECOND, 1);
    }
    assert_int_equal(note(seen, 0, 0, 1), TP_SEEN_BEFORE);
    assert_int_equal(note(seen, 0, 0, 2), TP_SEEN_FIRST);
    tp_seen_destroy(seen);
}

static void stocks_that_come_and_go_stay_within_memory(G_GNUC_UNUSED void **state) {
    enum { MEMORY_BYTES = 64 << 10, STOCKS = 20000 };
    tp_seen *seen = tp_seen_create(TP_HOUR);
    bool cut_short = false;
    for (int stock = 0; stock < STOCKS; stock++) {
        assert_int_equal(note(seen, stock, stock * TP_MINUTE, 1), TP_SEEN_FIRST);
        cut_short |= tp_seen_forget(seen, stock * TP_MINUTE, MEMORY_BYTES);
        assert_true(seen->bytes <= MEMORY_BYTES);
    }
    assert_true(cut_short);
    for (int stock = 0; stock < STOCKS; stock++)
        assert_int_not_equal(note(seen, stock, stock * TP_MINUTE, 1), TP_SEEN_FIRST);
    tp_seen_destroy(seen);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_last_for_the_horizon_and_memory_stays_flat),
        cmocka_unit_test(stamps_from_the_future_make_no_tick_late),
        cmocka_unit_test(stocks_that_come_and_go_stay_within_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

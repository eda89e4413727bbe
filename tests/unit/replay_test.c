#include <math.h>

#include "replay/pace.h"
#include "tests/unit/unit.h"

#define START_NS (1700000000 * TP_SECOND)

static tp_pace start(double speed) {
    return tp_pace_start(&(tp_replay_settings){speed, 10 * TP_SECOND}, START_NS, 500);
}

static void a_million_small_steps_do_not_drift(G_GNUC_UNUSED void **state) {
    tp_pace pace = start(3);
    int64_t due_ns = 0;
    for (int64_t tick = 1; tick <= 3000000; tick++) due_ns = tp_pace_next(&pace, START_NS + tick);
    assert_int_equal(due_ns, 500 + 1000000);
}

static void a_long_pause_is_cut_and_the_rest_keeps_its_pace(G_GNUC_UNUSED void **state) {
    tp_pace pace = start(2);
    assert_int_equal(tp_pace_next(&pace, START_NS + 20 * TP_SECOND), 500 + 10 * TP_SECOND);
    assert_int_equal(tp_pace_next(&pace, START_NS + TP_DAY), 500 + 20 * TP_SECOND);
    assert_int_equal(tp_pace_next(&pace, START_NS + TP_DAY), 500 + 20 * TP_SECOND);
    assert_int_equal(tp_pace_next(&pace, START_NS + TP_DAY + 2 * TP_SECOND), 500 + 21 * TP_SECOND);
}

static void event_time_crosses_a_pause_evenly(G_GNUC_UNUSED void **state) {
    tp_pace pace = start(1);
    const int64_t due_ns = tp_pace_next(&pace, START_NS + TP_DAY);
    assert_int_equal(tp_pace_event_ns(&pace, 0), START_NS);
    assert_int_equal(tp_pace_event_ns(&pace, 500 + 5 * TP_SECOND), START_NS + 12 * TP_HOUR);
    assert_int_equal(tp_pace_event_ns(&pace, due_ns + TP_HOUR), START_NS + TP_DAY);
}

static void at_full_speed_all_is_due_at_once(G_GNUC_UNUSED void **state) {
    tp_pace pace = start(INFINITY);
    assert_int_equal(tp_pace_next(&pace, START_NS + 365 * TP_DAY), 500);
    pace = tp_pace_start(&(tp_replay_settings){INFINITY, 0}, START_NS, 500);
    assert_int_equal(tp_pace_next(&pace, START_NS + 1), 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_small_steps_do_not_drift),
        cmocka_unit_test(a_long_pause_is_cut_and_the_rest_keeps_its_pace),
        cmocka_unit_test(event_time_crosses_a_pause_evenly),
        cmocka_unit_test(at_full_speed_all_is_due_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

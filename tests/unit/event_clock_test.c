#include "stream/engine/event_clock.h"

#include "tests/unit/unit.h"

#define SECONDS(count) ((count)*TP_SECOND)

typedef struct rig {
    tp_event_clock *clock;
    tp_track tracks[3];
    int64_t wall_ns, skipped_before_ns;
} rig;

static int set_up(void **state) {
    rig *self = *state = g_new0(rig, 1);
    self->clock = tp_event_clock_create(SECONDS(2), 0);
    self->skipped_before_ns = TP_NO_TIME;
    return 0;
}

static int tear_down(void **state) {
    tp_event_clock_destroy(((rig *)*state)->clock);
    g_free(*state);
    return 0;
}

static void hear(rig *self, uint32_t track, int64_t time_ns, int rows) {
    for (int i = 0; i < rows; i++)
        tp_event_clock_hear(self->clock, track, &time_ns, 1, self->wall_ns);
}

static tp_clock_reading read_clock(rig *self) {
    return tp_event_clock_read(self->clock, self->tracks, G_N_ELEMENTS(self->tracks),
                               self->skipped_before_ns, self->wall_ns);
}

static int64_t event_ns(rig *self) { return read_clock(self).moment.event_ns; }

static void an_empty_track_holds_nothing_back(void **state) {
    assert_int_equal(event_ns(*state), TP_NO_TIME);
    hear(*state, 1, SECONDS(100), 3);
    assert_int_equal(event_ns(*state), SECONDS(100));
}

static void a_backlog_holds_the_clock_for_as_long_as_it_lasts(void **state) {
    rig *self = *state;
    self->tracks[0].backlog = true;
    hear(self, 1, SECONDS(100), 3);
    assert_int_equal(event_ns(self), TP_NO_TIME);
    hear(self, 0, SECONDS(10), 3);
    self->wall_ns += TP_HOUR;
    const tp_clock_reading reading = read_clock(self);
    assert_int_equal(reading.moment.event_ns, SECONDS(10));
    assert_false(reading.moment.caught_up);
    assert_int_equal(reading.held_by, 0);
    assert_int_equal(reading.due_ns, TP_NEVER);
}

static void a_silent_track_stops_counting_after_the_lateness(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 3);
    self->wall_ns = SECONDS(1);
    hear(self, 1, TP_DAY, 3);
    assert_int_equal(event_ns(self), SECONDS(10));
    assert_int_equal(read_clock(self).due_ns, SECONDS(2));
    self->wall_ns = SECONDS(2);
    assert_int_equal(event_ns(self), TP_DAY + SECONDS(1));
}

static void silence_moves_the_clock_on_from_the_last_row(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 2);
    hear(self, 0, SECONDS(70), 1);
    assert_int_equal(event_ns(self), SECONDS(10));
    self->wall_ns = SECONDS(5);
    assert_int_equal(event_ns(self), SECONDS(75));
    assert_int_equal(read_clock(self).due_ns, TP_NEVER);
}

static void one_wrong_stamp_does_not_move_it_and_a_real_gap_does(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 4);
    hear(self, 0, TP_HOUR, 1);
    self->wall_ns = SECONDS(5);
    assert_int_equal(event_ns(self), SECONDS(15));
    hear(self, 0, 3 * TP_DAY, 3);
    assert_int_equal(event_ns(self), 3 * TP_DAY);
}

static void a_wrong_stamp_that_opens_a_track_does_not_move_it(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 4);
    self->wall_ns = SECONDS(5);
    hear(self, 1, 9000 * TP_DAY, 1);
    assert_int_equal(event_ns(self), SECONDS(10));
}

static void a_sparse_track_that_speaks_last_does_not_set_it_back(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 5);
    hear(self, 1, TP_HOUR, 5);
    self->wall_ns = SECONDS(5);
    hear(self, 0, TP_HOUR + SECONDS(5), 1);
    self->wall_ns = SECONDS(8);
    assert_int_equal(event_ns(self), TP_HOUR + SECONDS(8));
}

static void a_track_that_ended_is_forgotten(void **state) {
    rig *self = *state;
    hear(self, 0, SECONDS(10), 5);
    hear(self, 1, SECONDS(50), 5);
    self->tracks[0].ended = true;
    assert_int_equal(event_ns(self), SECONDS(50));
    assert_int_equal(tp_event_clock_position(self->clock, 0), TP_NO_TIME);
}

static void windows_are_complete_from_the_first_believable_row(void **state) {
    rig *self = *state;
    assert_int_equal(read_clock(self).moment.complete_from_ns, TP_NO_TIME);
    self->skipped_before_ns = TP_NEVER;
    assert_int_equal(read_clock(self).moment.complete_from_ns, TP_NEVER);
    hear(self, 0, 9000 * TP_DAY, 1);
    hear(self, 0, SECONDS(30), 1);
    hear(self, 0, SECONDS(29), 9);
    assert_int_equal(read_clock(self).moment.complete_from_ns, SECONDS(30));
}

#define CLOCK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CLOCK_TEST(an_empty_track_holds_nothing_back),
        CLOCK_TEST(a_backlog_holds_the_clock_for_as_long_as_it_lasts),
        CLOCK_TEST(a_silent_track_stops_counting_after_the_lateness),
        CLOCK_TEST(silence_moves_the_clock_on_from_the_last_row),
        CLOCK_TEST(one_wrong_stamp_does_not_move_it_and_a_real_gap_does),
        CLOCK_TEST(a_wrong_stamp_that_opens_a_track_does_not_move_it),
        CLOCK_TEST(a_sparse_track_that_speaks_last_does_not_set_it_back),
        CLOCK_TEST(a_track_that_ended_is_forgotten),
        CLOCK_TEST(windows_are_complete_from_the_first_believable_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

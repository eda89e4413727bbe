/* The live operators, driven directly: time, memory and saved state are all in the test's hands. */
#include "operators/operators.h"
#include "stream/core/context.h"
#include "tests/unit/unit.h"

typedef struct bench {
    tp_sink sink;
    tp_store store;
    GHashTable *saved; /* GBytes to GBytes. */
    size_t puts;
    tp_operator_create *create;
    tp_operator_settings settings;
    tp_calendar *calendar;
    tp_context context;
    size_t memory_bytes;
    tp_operator *op;
    tp_batch *batch;
    tp_buffer rows;
    tp_ledger ledger;
    tp_output out;
    int notices;
    tp_error err;
} bench;

static bool begin(G_GNUC_UNUSED tp_sink *sink, G_GNUC_UNUSED const tp_columns *columns,
                  G_GNUC_UNUSED bool offers_day, G_GNUC_UNUSED tp_error *err) {
    return true;
}

/* Leaves the date out of times. */
static void format(G_GNUC_UNUSED const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    for (uint32_t i = 0; i < row->count; i++) {
        const size_t skipped = row->cells[i].size == 19 && row->cells[i].data[10] == 'T' ? 11 : 0;
        tp_buffer_append(block, row->cells[i].data + skipped, row->cells[i].size - skipped);
        tp_buffer_append(block, i + 1 < row->count ? "," : "\n", 1);
    }
}

static bench *bench_of(tp_store *store) {
    return (bench *)((char *)store - offsetof(bench, store));
}

static bool put(tp_store *store, tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    bench *self = bench_of(store);
    g_autoptr(GBytes) name = g_bytes_new(key.data, key.size);
    self->puts++;
    if (value.size == 0) return g_hash_table_remove(self->saved, name);
    g_hash_table_insert(self->saved, g_bytes_ref(name), g_bytes_new(value.data, value.size));
    return true;
}

static tp_text text_of(GBytes *bytes) {
    return (tp_text){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static bool each(tp_store *store, G_GNUC_UNUSED tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, bench_of(store)->saved);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);)
        if (!visit(state, text_of(key), text_of(value), err)) return false;
    return true;
}

static void ignore_reject(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const tp_reject *reject) {}
static void count_notice(void *state, G_GNUC_UNUSED const char *text) {
    ((bench *)state)->notices++;
}

static bool restart(bench *self) {
    static const tp_view_settings view = {.roles[TP_ROLE_KEY] = "key"};
    if (self->op != NULL) self->op->type->destroy(self->op);
    self->op = self->create(&(tp_operator_setup){.settings = &self->settings,
                                                 .view = &view,
                                                 .calendar = self->calendar,
                                                 .context = &self->context,
                                                 .live = true,
                                                 .lanes = 1,
                                                 .memory_bytes = self->memory_bytes},
                            &self->err);
    return self->op->type->load(self->op, &self->store, &self->err) &&
           self->op->type->start(self->op, &self->out, &self->err);
}

static bench *open_bench(tp_operator_create *create, tp_operator_settings settings,
                         size_t memory_bytes) {
    static const tp_sink_type type = {.begin = begin, .format = format};
    bench *self = g_new(bench, 1);
    *self = (bench){
        .sink.type = &type,
        .store = {put, each},
        .saved = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                       (GDestroyNotify)g_bytes_unref),
        .create = create,
        .settings = settings,
        .calendar = tp_calendar_create(NULL, settings.sessions, (tp_text){0}, NULL, &self->err),
        .context = {.notify = count_notice, .notify_state = self},
        .memory_bytes = memory_bytes,
        .batch = tp_batch_create(),
        .out = {.sink = &self->sink,
                .block = &self->rows,
                .ledger = &self->ledger,
                .rejecter.reject = ignore_reject}};
    assert_true(restart(self));
    return self;
}

static void close_bench(bench *self) {
    self->op->type->destroy(self->op);
    tp_calendar_destroy(self->calendar);
    tp_batch_destroy(self->batch);
    tp_buffer_free(&self->rows);
    g_hash_table_unref(self->saved);
    g_free(self);
}

/* The price is the size and the tag too. */
static void tick(bench *self, int key, int64_t second, int price) {
    char name[16 + TP_PADDING], tag[16 + TP_PADDING];
    tp_batch *batch = self->batch;
    batch->count = 1;
    batch->has_size = true;
    batch->key[0] = (tp_cell){.data = name, .size = (uint32_t)g_snprintf(name, 16, "S%d", key)};
    batch->tags[0] = (tp_cell){.data = tag, .size = (uint32_t)g_snprintf(tag, 16, "%d", price)};
    batch->time[0] = second * TP_SECOND;
    batch->price[0] = batch->high[0] = batch->low[0] = batch->size[0] = price * TP_DECIMAL_ONE;
    batch->order[0]++;
    assert_true(self->op->type->add(self->op, 0, batch, &self->out, &self->err));
}

static void advance(bench *self, tp_moment moment) {
    assert_true(self->op->type->advance(self->op, &moment, &self->out, &self->err));
}

static void reach(bench *self, int64_t second) {
    advance(self, (tp_moment){.event_ns = second * TP_SECOND});
}

static void save(bench *self) {
    assert_true(self->op->type->save(self->op, &self->store, &self->err));
}

static void finish(bench *self, bool stopped) {
    assert_true(self->op->type->finish(self->op, stopped, &self->out, &self->err));
}

/* Gives the rows since the last call. */
static char *take_rows(bench *self) {
    *tp_buffer_reserve(&self->rows, 1) = '\0';
    self->rows.size = 0;
    return self->rows.data;
}

#define AMPLE ((size_t)1 << 30)
#define USUAL .lateness_ns = 2 * TP_SECOND, .revise_ns = TP_HOUR

static void a_quiet_market_closes_and_fills_on_time(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL, .fill = true}, AMPLE);
    tick(self, 1, 50, 10);
    tp_moment moment = {.caught_up = true};
    advance(self, moment);
    assert_int_equal(self->op->type->due_ns(self->op), 12 * TP_SECOND);
    moment.wall_ns = 12 * TP_SECOND - 1;
    advance(self, moment);
    advance(self, (tp_moment){.wall_ns = 30 * TP_SECOND});
    assert_string_equal(take_rows(self), "");
    moment.wall_ns = 72 * TP_SECOND;
    advance(self, moment);
    assert_string_equal(take_rows(self), "S1,00:00:00,00:01:00,10,1,closed\n"
                                         "S1,00:01:00,00:02:00,10,0,closed\n");
    tick(self, 1, 55, 20);
    advance(self, moment);
    assert_string_equal(take_rows(self), "S1,00:00:00,00:01:00,15,2,revised\n"
                                         "S1,00:01:00,00:02:00,15,0,revised\n");
    close_bench(self);
}

static void a_closed_window_in_the_future_closes_no_other(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    tick(self, 1, 36000, 99);
    advance(self, (tp_moment){.wall_ns = 62 * TP_SECOND, .caught_up = true});
    assert_string_equal(take_rows(self), "S1,10:00:00,10:01:00,99,1,closed\n");
    tick(self, 1, 70, 10);
    reach(self, 121);
    assert_string_equal(take_rows(self), "");
    reach(self, 122);
    assert_string_equal(take_rows(self), "S1,00:01:00,00:02:00,10,1,closed\n");
    close_bench(self);
}

static void a_sessions_last_window_closes_a_minute_later(G_GNUC_UNUSED void **state) {
    bench *self =
        open_bench(tp_avg_create, (tp_operator_settings){USUAL, .sessions = "00:00-00:05"}, AMPLE);
    tick(self, 1, 359, 10);
    reach(self, 361);
    assert_string_equal(take_rows(self), "");
    reach(self, 362);
    assert_string_equal(take_rows(self), "S1,00:04:00,00:05:00,10,1,closed\n");
    close_bench(self);
}

static void a_window_that_was_joined_midway_is_never_closed(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    tick(self, 1, 30, 10);
    tick(self, 1, 60, 11);
    advance(self, (tp_moment){.event_ns = TP_HOUR, .complete_from_ns = 30 * TP_SECOND});
    assert_string_equal(take_rows(self), "S1,00:00:00,00:01:00,10,1,open\n"
                                         "S1,00:01:00,00:02:00,11,1,closed\n");
    close_bench(self);
}

static void nor_is_one_whose_running_total_has_no_base(G_GNUC_UNUSED void **state) {
    bench *self =
        open_bench(tp_bars_create, (tp_operator_settings){USUAL, .cumulative = TP_YES}, AMPLE);
    tick(self, 1, 60, 5);
    tick(self, 1, 120, 7);
    advance(self, (tp_moment){.event_ns = TP_HOUR, .complete_from_ns = 30 * TP_SECOND});
    assert_string_equal(take_rows(self), "S1,00:01:00,00:02:00,5,5,5,5,5,,,1,open\n"
                                         "S1,00:02:00,00:03:00,7,7,7,7,2,,,1,closed\n");
    close_bench(self);
}

static void a_stop_leaves_windows_open_and_an_end_closes_them(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    tick(self, 1, 30, 10);
    const char *const rows[] = {"S1,00:00:00,00:01:00,10,1,open\n",
                                "S1,00:00:00,00:01:00,10,1,closed\n", ""};
    for (size_t run = 0; run < G_N_ELEMENTS(rows); run++) {
        finish(self, run == 0);
        assert_string_equal(take_rows(self), rows[run]);
        save(self);
        assert_true(restart(self));
    }
    close_bench(self);
}

static void state_and_saves_stay_small_over_weeks(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    const int64_t end = 14 * 86400;
    for (int64_t second = 0; second <= end; second += 60) {
        tick(self, 1, second, 10);
        reach(self, second);
        self->puts = 0;
        save(self);
        assert_in_range(self->puts, 1, 4);
    }
    assert_in_range(g_hash_table_size(self->saved), 60, 70);
    tick(self, 1, end - 3660, 10);
    assert_int_equal(self->ledger.rejected, 0);
    tick(self, 1, end - 7200, 10);
    assert_int_equal(self->ledger.rejected, 1);
    close_bench(self);
}

static void a_backlog_saves_many_windows_in_one_record(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    const int64_t end = 86400;
    for (int64_t second = 0; second <= end; second += 60) {
        tick(self, 1, second, 10);
        reach(self, second);
        if (second % 1200 == 0) save(self);
    }
    assert_in_range(self->puts, 1, 1440 / 2);
    assert_in_range(g_hash_table_size(self->saved), 1, 20);
    assert_true(restart(self));
    take_rows(self);
    tick(self, 1, end - 1800, 20);
    tick(self, 1, end - 4200, 20); /* Forgotten, though its record is still there. */
    reach(self, end);
    assert_string_equal(take_rows(self), "S1,23:30:00,23:31:00,15,2,revised\n");
    assert_int_equal(self->ledger.rejected, 1);
    close_bench(self);
}

static void stocks_that_have_gone_make_way_at_the_memory_limit(G_GNUC_UNUSED void **state) {
    tp_operator_create *const creates[] = {tp_avg_create, tp_tags_create};
    for (size_t i = 0; i < G_N_ELEMENTS(creates); i++) {
        bench *self =
            open_bench(creates[i], (tp_operator_settings){USUAL, .window_ns = TP_MINUTE}, 64 << 10);
        for (int key = 0; key < 5000; key++) {
            tick(self, key, key * INT64_C(60), key);
            reach(self, key * INT64_C(60));
            save(self);
        }
        assert_int_equal(self->notices, 1);
        assert_in_range(g_hash_table_size(self->saved), 10, 1000);
        assert_true(restart(self));
        tick(self, 4990, INT64_C(4990) * 60, 1);
        assert_int_equal(self->ledger.rejected, 0);
        tick(self, 7, INT64_C(7) * 60, 1);
        assert_int_equal(self->ledger.rejected, 1);
        /* One that comes back does not bring its forgotten windows with it. */
        tick(self, 8, INT64_C(4999) * 60, 1);
        save(self);
        assert_true(restart(self));
        tick(self, 8, INT64_C(8) * 60, 1);
        assert_int_equal(self->ledger.rejected, 2);
        close_bench(self);
    }
}

/* As they are made, the windows of all these stocks would take three times the memory or more. */
static void
stocks_that_have_gone_take_little_room_and_are_still_revised(G_GNUC_UNUSED void **state) {
    enum { STOCKS = 600, MINUTES = 40, SPAN_SECONDS = MINUTES * 60 };
    const tp_operator_settings settings = {USUAL, .cumulative = TP_NO};
    tp_operator_create *const creates[] = {tp_avg_create, tp_bars_create};
    for (size_t i = 0; i < G_N_ELEMENTS(creates); i++) {
        bench *all = open_bench(creates[i], settings, (1 + 5 * i) << 19);
        bench *one = open_bench(creates[i], settings, AMPLE);
        for (int64_t second = 0; second < STOCKS * SPAN_SECONDS; second += 60) {
            const int price = (int)(second * second % 1999993) - 1000000;
            tick(all, (int)(second / SPAN_SECONDS), second, price);
            if (second < SPAN_SECONDS) tick(one, 0, second, price);
            reach(all, second);
            reach(one, second);
            save(all);
        }
        take_rows(all);
        take_rows(one);
        for (int64_t second = 1; second < SPAN_SECONDS; second += 60) {
            tick(all, 0, second, 7);
            tick(one, 0, second, 7);
        }
        reach(all, 0);
        reach(one, 0);
        const char *revised = take_rows(one);
        assert_non_null(strstr(revised, ",2,revised"));
        assert_string_equal(take_rows(all), revised);
        assert_int_equal(all->notices, 0);
        close_bench(all);
        close_bench(one);
    }
}

static void restarts_change_no_row(G_GNUC_UNUSED void **state) {
    tp_operator_create *const creates[] = {tp_avg_create, tp_highlow_create, tp_bars_create,
                                           tp_tags_create};
    for (unsigned seed = 0; seed < 128; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const tp_operator_settings settings = {.window_ns = (seed & 4 ? 3 : 1) * TP_MINUTE,
                                               .every_ns = TP_MINUTE,
                                               .revise_ns = (seed & 64 ? 20 : 2) * TP_MINUTE,
                                               .top = 3,
                                               .fill = (seed & 9) == 8,
                                               .cumulative = seed & 16 ? TP_YES : TP_UNSAID};
        bench *steady = open_bench(creates[seed % 4], settings, AMPLE);
        bench *killed = open_bench(creates[seed % 4], settings, AMPLE);
        for (int64_t second = 3000; second < 12000; second += 30) {
            const int key = g_rand_int_range(random, 0, 3), price = g_rand_int_range(random, 1, 9);
            const int64_t stamp = second - (1 << g_rand_int_range(random, 0, 12));
            tick(steady, key, stamp, price);
            tick(killed, key, stamp, price);
            for (int turn = 0; turn < 2; turn++) {
                if (g_rand_int_range(random, 0, seed & 32 ? 40 : 2) == 0) {
                    save(killed);
                    assert_true(g_rand_boolean(random) || restart(killed));
                }
                reach(steady, second);
                reach(killed, second);
            }
            if (strcmp(take_rows(steady), take_rows(killed)) != 0)
                fail_msg("seed %u:\n%s\nbut\n%s", seed, steady->rows.data, killed->rows.data);
        }
        assert_int_equal(steady->ledger.rejected, killed->ledger.rejected);
        close_bench(steady);
        close_bench(killed);
    }
}

static void an_unknown_version_is_refused(G_GNUC_UNUSED void **state) {
    bench *self = open_bench(tp_avg_create, (tp_operator_settings){USUAL}, AMPLE);
    put(&self->store, tp_text_of("z"), tp_text_of("\x09"), NULL);
    assert_false(restart(self));
    assert_non_null(strstr(self->err.message, "version 9"));
    close_bench(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_market_closes_and_fills_on_time),
        cmocka_unit_test(a_closed_window_in_the_future_closes_no_other),
        cmocka_unit_test(a_sessions_last_window_closes_a_minute_later),
        cmocka_unit_test(a_window_that_was_joined_midway_is_never_closed),
        cmocka_unit_test(nor_is_one_whose_running_total_has_no_base),
        cmocka_unit_test(a_stop_leaves_windows_open_and_an_end_closes_them),
        cmocka_unit_test(state_and_saves_stay_small_over_weeks),
        cmocka_unit_test(a_backlog_saves_many_windows_in_one_record),
        cmocka_unit_test(stocks_that_have_gone_make_way_at_the_memory_limit),
        cmocka_unit_test(stocks_that_have_gone_take_little_room_and_are_still_revised),
        cmocka_unit_test(restarts_change_no_row),
        cmocka_unit_test(an_unknown_version_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

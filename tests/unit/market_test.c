/* What the monitor shows, from rows in awkward orders. */
#include "sinks/monitor/market.h"
#include "sinks/monitor/paint.h"
#include "tests/unit/unit.h"

enum { MINUTES_A_DAY = 1440 };

static void set_bar(tp_market *market, const char *stock, int minute, int close, bool is_open) {
    const tp_bar bar = {{.unix_s = (int64_t)minute * 60},
                        minute / MINUTES_A_DAY,
                        (tp_decimal)close * TP_DECIMAL_ONE,
                        (tp_decimal)close * TP_DECIMAL_ONE,
                        .is_open = is_open};
    tp_market_lock(market);
    tp_market_set_bar(market, tp_text_of(stock), &bar);
    tp_market_unlock(market);
}

static void last_price_and_reference_follow_the_market(G_GNUC_UNUSED void **state) {
    static const struct {
        const char *name;
        int minute, close;
        bool is_open;
        int last, reference;
    } rows[] = {
        {"the first price is the reference", 600, 10, true, 10, 10},
        {"a new minute", 601, 11, true, 11, 10},
        {"the minute before closes", 600, 9, false, 11, 10},
        {"a tick stamped years ahead", 9000000, 99, true, 99, 11},
        {"the next tick steps back", 602, 12, true, 12, 10},
        {"a new day refers to the last close", MINUTES_A_DAY + 600, 15, true, 15, 12},
        {"yesterday is revised", 601, 7, false, 15, 12},
    };
    tp_market *market = tp_market_create();
    tp_snapshot snapshot = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        set_bar(market, "A", rows[i].minute, rows[i].close, rows[i].is_open);
        assert_true(tp_market_copy(market, &snapshot));
        const tp_ticker *ticker = &g_array_index(snapshot.tickers, tp_ticker, 0);
        if (tp_price_double(ticker->last) != rows[i].last ||
            tp_price_double(ticker->reference) != rows[i].reference)
            fail_msg("%s: got %g since %g", rows[i].name, tp_price_double(ticker->last),
                     tp_price_double(ticker->reference));
    }
    assert_false(tp_market_copy(market, &snapshot));
    tp_snapshot_clear(&snapshot);
    tp_market_destroy(market);
}

static void stocks_and_minutes_are_bounded(G_GNUC_UNUSED void **state) {
    tp_market *market = tp_market_create();
    for (int minute = 0; minute < 50000; minute++) {
        char passing[16];
        g_snprintf(passing, sizeof passing, "%d", minute);
        set_bar(market, passing, minute, 1, true);
        set_bar(market, "steady", minute, minute, true);
    }
    tp_snapshot snapshot = {0};
    tp_market_copy(market, &snapshot);
    assert_in_range(snapshot.tickers->len, 15000, 20000);
    assert_non_null(strstr(snapshot.notice, "forgotten"));
    const tp_ticker steady = {"steady", .minute_s = TP_NEVER};
    g_autoptr(GArray) points = tp_market_history(market, &steady);
    assert_in_range(points->len, 80, 140);
    tp_snapshot_clear(&snapshot);
    tp_market_destroy(market);
}

static void prices_keep_their_shape(G_GNUC_UNUSED void **state) {
    static const struct {
        const char *price;
        unsigned places;
        const char *want;
    } rows[] = {{"10", 2, "+10.00"},
                {"0", 1, "0.0"},
                {"-0.5", 3, "-0.500"},
                {"9.9951", 2, "+10.00"},
                {"7.4", 0, "+7"},
                {"999999999999999.999999999999", 13, "+999999999999999.999999999999"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const tp_decimal price = tp_price_parse(tp_text_of(rows[i].price), &(unsigned){0});
        assert_string_equal(tp_price_label(price, rows[i].places, true).text, rows[i].want);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(last_price_and_reference_follow_the_market),
                                       cmocka_unit_test(stocks_and_minutes_are_bounded),
                                       cmocka_unit_test(prices_keep_their_shape)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "sinks/monitor/market.h"

#include <inttypes.h>

#include "sinks/format/display.h"

enum {
    MAX_STOCKS = 20000,
    MAX_POINTS = 2000000, /* Shared by all stocks. */
    MAX_STOCK_POINTS = 1440,
    KEPT_DAYS = 3,
    /* An open window this far before a stock's newest shows that one to be wrongly stamped. */
    STEP_BACK_S = 300,
};

typedef struct stock {
    char *name;
    uint64_t heard; /* The market's count of rows when it last had one. */
    GArray *points; /* Of tp_point, by time. The last is the current one. */
    unsigned places;
    int last_move;
    tp_decimal last, average;
    /* The day before is kept so that a wrongly stamped tick can be stepped back from. */
    int32_t day, day_before;
    tp_decimal reference, reference_before;
    tp_range ranges[KEPT_DAYS]; /* The last changed first. */
} stock;

struct tp_market {
    GMutex lock;
    uint64_t version, rows;
    GHashTable *stocks;
    tp_buffer name;
    char *tags;
    GQueue notices;
    uint64_t notice_count;
    tp_monitor_status status;
    bool ended;
};

tp_decimal tp_price_parse(tp_text text, unsigned *places) {
    tp_decimal units = 0;
    int64_t unit = TP_DECIMAL_ONE;
    unsigned decimals = 0;
    bool after_point = false;
    for (size_t i = 0; i < text.size; i++) {
        after_point |= text.data[i] == '.';
        if (!g_ascii_isdigit(text.data[i])) continue;
        units = units * 10 + (text.data[i] - '0');
        if (after_point) unit /= 10;
        decimals += after_point;
    }
    *places = MAX(*places, decimals);
    return text.size > 0 && text.data[0] == '-' ? -units * unit : units * unit;
}

static void destroy_stock(void *data) {
    stock *self = data;
    g_ref_string_release(self->name);
    g_array_unref(self->points);
    g_free(self);
}

tp_market *tp_market_create(void) {
    tp_market *market = g_new0(tp_market, 1);
    g_mutex_init(&market->lock);
    market->version = 1;
    market->stocks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_stock);
    return market;
}

void tp_market_destroy(tp_market *market) {
    g_mutex_clear(&market->lock);
    g_hash_table_unref(market->stocks);
    tp_buffer_free(&market->name);
    g_free(market->tags);
    g_queue_clear_full(&market->notices, g_free);
    g_free(market);
}

void tp_market_lock(tp_market *market) { g_mutex_lock(&market->lock); }

void tp_market_unlock(tp_market *market) {
    market->version++;
    g_mutex_unlock(&market->lock);
}

static int compare_heard(const void *a, const void *b) {
    const uint64_t first = ((const stock *)a)->heard, second = ((const stock *)b)->heard;
    return (first > second) - (first < second);
}

static void forget_quietest(tp_market *market) {
    g_autoptr(GList) stocks = g_list_sort(g_hash_table_get_values(market->stocks), compare_heard);
    const GList *next = stocks;
    for (int i = 0; i < MAX_STOCKS / 4; i++, next = next->next)
        g_hash_table_remove(market->stocks, ((stock *)next->data)->name);
    g_autofree char *notice = g_strdup_printf(
        "watch keeps %d stocks, and has forgotten the quietest; choose some with --stock",
        MAX_STOCKS);
    tp_market_add_notice(market, notice);
}

static stock *find_stock(tp_market *market, tp_text name) {
    market->name.size = 0;
    tp_display_append(&market->name, name, "");
    tp_buffer_append(&market->name, "", 1);
    stock *found = g_hash_table_lookup(market->stocks, market->name.data);
    if (found == NULL) {
        if (g_hash_table_size(market->stocks) == MAX_STOCKS) forget_quietest(market);
        found = g_new0(stock, 1);
        found->name = g_ref_string_new(market->name.data);
        found->points = g_array_new(false, false, sizeof(tp_point));
        found->day = found->day_before = TP_NO_DAY;
        for (int i = 0; i < KEPT_DAYS; i++) found->ranges[i].day = TP_NO_DAY;
        g_hash_table_insert(market->stocks, found->name, found);
    }
    found->heard = ++market->rows;
    return found;
}

static int64_t minute_at(const GArray *points, guint index) {
    return g_array_index(points, tp_point, index).minute.unix_s;
}

static guint count_up_to(const GArray *points, int64_t minute_s) {
    guint count = points->len;
    while (count > 0 && minute_at(points, count - 1) > minute_s) count--;
    return count;
}

static void turn_day(stock *self, const tp_bar *bar) {
    const tp_decimal reference = bar->day == self->day_before ? self->reference_before
                                 : self->day != TP_NO_DAY && bar->day > self->day ? self->last
                                                                                  : bar->open;
    self->day_before = self->day;
    self->reference_before = self->reference;
    self->day = bar->day;
    self->reference = reference;
}

static void trim_points(const tp_market *market, stock *self) {
    const guint most = MIN(MAX_STOCK_POINTS, MAX_POINTS / g_hash_table_size(market->stocks));
    if (self->points->len <= most) return;
    const guint kept = most - most / 8;
    GArray *points = g_array_sized_new(false, false, sizeof(tp_point), most + 1);
    g_array_append_vals(points, &g_array_index(self->points, tp_point, self->points->len - kept),
                        kept);
    g_array_unref(self->points);
    self->points = points;
}

void tp_market_set_bar(tp_market *market, tp_text name, const tp_bar *bar) {
    stock *self = find_stock(market, name);
    GArray *points = self->points;
    const bool is_first = points->len == 0;
    const tp_point point = {bar->minute, tp_price_double(bar->close)};
    guint count = count_up_to(points, bar->minute.unix_s);
    if (bar->is_open)
        g_array_set_size(points, MAX(count, count_up_to(points, bar->minute.unix_s + STEP_BACK_S)));
    if (count > 0 && minute_at(points, count - 1) == bar->minute.unix_s)
        g_array_index(points, tp_point, count - 1) = point;
    else
        g_array_insert_vals(points, count++, &point, 1);
    self->places = MAX(self->places, bar->places);
    if (count == points->len) {
        const tp_decimal before = is_first ? bar->open : self->last;
        if (bar->day != self->day) turn_day(self, bar);
        if (bar->close != before) self->last_move = bar->close > before ? 1 : -1;
        self->last = bar->close;
        self->average = bar->average;
    }
    trim_points(market, self);
}

tp_range tp_market_set_range(tp_market *market, tp_text name, const tp_range *range) {
    stock *self = find_stock(market, name);
    size_t at = 0;
    while (at + 1 < KEPT_DAYS && self->ranges[at].day != range->day) at++;
    at -= self->ranges[at].day == self->day && range->day != self->day;
    const tp_range before = self->ranges[at];
    memmove(self->ranges + 1, self->ranges, at * sizeof *self->ranges);
    self->ranges[0] = *range;
    self->places = MAX(self->places, range->places);
    return before.day == range->day ? before : (tp_range){.day = TP_NO_DAY};
}

void tp_market_set_tags(tp_market *market, const char *tags) {
    g_free(market->tags);
    market->tags = g_strdup(tags);
}

void tp_market_set_status(tp_market *market, const tp_monitor_status *status) {
    market->status = *status;
}

void tp_market_add_notice(tp_market *market, const char *notice) {
    tp_buffer shown = {0};
    tp_display_append(&shown, tp_text_of(notice), "");
    g_queue_push_tail(&market->notices, g_strndup(shown.data, shown.size));
    if (market->notices.length > TP_KEPT_NOTICES) g_free(g_queue_pop_head(&market->notices));
    market->notice_count++;
    tp_buffer_free(&shown);
}

void tp_market_end(tp_market *market) { market->ended = true; }

static void copy_stock(const stock *self, tp_ticker *ticker) {
    const GArray *points = self->points;
    ticker->name = g_ref_string_acquire(self->name);
    ticker->places = self->places;
    ticker->minute_s = minute_at(points, points->len - 1);
    ticker->last = self->last;
    ticker->reference = self->reference;
    ticker->last_move = self->last_move;
    ticker->average = self->average;
    ticker->range.day = TP_NO_DAY;
    for (int i = 0; i < KEPT_DAYS; i++)
        if (self->ranges[i].day == self->day) ticker->range = self->ranges[i];
    ticker->trend_count = MIN(points->len, TP_TREND_POINTS);
    for (guint i = 0; i < ticker->trend_count; i++)
        ticker->trend[i] =
            g_array_index(points, tp_point, points->len - ticker->trend_count + i).close;
}

static void clear_ticker(void *ticker) { g_ref_string_release(((tp_ticker *)ticker)->name); }

void tp_snapshot_clear(tp_snapshot *snapshot) {
    if (snapshot->tickers != NULL) g_array_unref(snapshot->tickers);
    g_free(snapshot->tags);
    g_free(snapshot->notice);
    *snapshot = (tp_snapshot){0};
}

bool tp_market_copy(tp_market *market, tp_snapshot *snapshot) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&market->lock);
    if (snapshot->version == market->version) return false;
    GArray *tickers = g_steal_pointer(&snapshot->tickers);
    if (tickers == NULL) tickers = g_array_new(false, false, sizeof(tp_ticker));
    g_array_set_clear_func(tickers, clear_ticker);
    g_array_set_size(tickers, 0);
    tp_snapshot_clear(snapshot);
    *snapshot = (tp_snapshot){market->version,        tickers,
                              g_strdup(market->tags), g_strdup(g_queue_peek_tail(&market->notices)),
                              market->notice_count,   market->status,
                              market->ended};
    GHashTableIter all;
    g_hash_table_iter_init(&all, market->stocks);
    for (void *each; g_hash_table_iter_next(&all, NULL, &each);) {
        if (((stock *)each)->points->len == 0) continue;
        g_array_set_size(tickers, tickers->len + 1);
        copy_stock(each, &g_array_index(tickers, tp_ticker, tickers->len - 1));
    }
    return true;
}

GArray *tp_market_history(tp_market *market, const tp_ticker *ticker) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&market->lock);
    const stock *self = g_hash_table_lookup(market->stocks, ticker->name);
    GArray *points = g_array_new(false, false, sizeof(tp_point));
    if (self != NULL)
        g_array_append_vals(points, self->points->data,
                            count_up_to(self->points, ticker->minute_s));
    /* The ticker may be a frozen one. */
    if (points->len > 0)
        g_array_index(points, tp_point, points->len - 1).close = tp_price_double(ticker->last);
    return points;
}

void tp_market_pass_notices(tp_market *market, const tp_context *context) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&market->lock);
    if (market->notice_count > market->notices.length)
        tp_notify(context, "the last %u of %" PRIu64 " notices:", market->notices.length,
                  market->notice_count);
    for (char *notice; (notice = g_queue_pop_head(&market->notices)) != NULL; g_free(notice))
        tp_notify(context, "%s", notice);
}

/* The screen, from the top: clock, ledger, hot tags, the stocks or one's chart, a notice, keys. */
#include <math.h>

#include "sinks/monitor/paint.h"
#include "sinks/monitor/view.h"

typedef enum field {
    LAST,
    CHANGE,
    PERCENT,
    AVERAGE,
    HIGH,
    HIGH_TIME,
    LOW,
    LOW_TIME,
    FIELD_COUNT
} field;

static const char *const headings[FIELD_COUNT] = {"LAST", "CHANGE", "%",   "AVG",
                                                  "HIGH", "AT",     "LOW", "AT"};
static const char stock_heading[] = "STOCK";

enum { WIDEST_NAME = 24, SHORTEST_TREND = 5, AVERAGE_EXTRA_PLACES = 1 };

/* Where each field ends; 0 for one that does not fit. */
typedef struct layout {
    int name_end, ends[FIELD_COUNT], trend_start;
} layout;

static tp_label field_label(const tp_ticker *ticker, field which) {
    const tp_extreme *extreme = which < LOW ? &ticker->range.high : &ticker->range.low;
    tp_label label = {""};
    if (which >= HIGH && ticker->range.day == TP_NO_DAY) return label;
    switch (which) {
    case LAST: return tp_price_label(ticker->last, ticker->places, false);
    case CHANGE: return tp_price_label(ticker->last - ticker->reference, ticker->places, true);
    case AVERAGE:
        return tp_price_label(ticker->average, ticker->places + AVERAGE_EXTRA_PLACES, false);
    case HIGH:
    case LOW: return tp_price_label(extreme->price, ticker->places, false);
    case PERCENT:
        if (ticker->reference != 0)
            g_snprintf(label.text, sizeof label.text,
                       ticker->last == ticker->reference ? "%.2f%%" : "%+.2f%%",
                       tp_ticker_change(ticker));
        return label;
    default: g_strlcpy(label.text, extreme->time, sizeof label.text); return label;
    }
}

static attr_t field_style(const tp_ticker *ticker, field which) {
    if (which == LAST) return A_BOLD | tp_paint_sign(ticker->last_move);
    if (which == CHANGE || which == PERCENT)
        return tp_paint_sign((double)(ticker->last - ticker->reference));
    return which == HIGH_TIME || which == LOW_TIME ? A_DIM : A_NORMAL;
}

static int place_fields(layout *places, const int *widths, int gap) {
    int x = places->name_end;
    for (field i = 0; i < FIELD_COUNT; i++) {
        x += widths[i] > 0 ? gap + widths[i] : 0;
        places->ends[i] = widths[i] > 0 ? x : 0;
    }
    places->trend_start = x + gap;
    return x;
}

/* On a narrow screen, whole fields give way: a number is never cut. */
static layout lay_out(tp_ticker *const *tickers, guint count) {
    static const field first_to_go[] = {CHANGE, LOW_TIME, HIGH_TIME, AVERAGE, LOW, HIGH, PERCENT};
    int widths[FIELD_COUNT], name_width = tp_paint_width(stock_heading);
    for (field i = 0; i < FIELD_COUNT; i++) widths[i] = tp_paint_width(headings[i]);
    for (guint row = 0; row < count; row++) {
        name_width = MAX(name_width, tp_paint_width(tickers[row]->name));
        for (field i = 0; i < FIELD_COUNT; i++)
            widths[i] = MAX(widths[i], tp_paint_width(field_label(tickers[row], i).text));
    }
    layout places = {.name_end = 1 + MIN(name_width, MIN(WIDEST_NAME, COLS / 3))};
    if (place_fields(&places, widths, 2) + 2 * SHORTEST_TREND < COLS) return places;
    for (size_t i = 0; place_fields(&places, widths, 1) > COLS && i < G_N_ELEMENTS(first_to_go);
         i++)
        widths[first_to_go[i]] = 0;
    return places;
}

static void paint_trend(const tp_ticker *ticker, int y, int x) {
    const int count = MIN((int)ticker->trend_count, COLS - 1 - x);
    const double *closes = ticker->trend + ticker->trend_count - count;
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < count; i++) {
        low = fmin(low, closes[i]);
        high = fmax(high, closes[i]);
    }
    for (int i = 0; i < count; i++) {
        const int eighths = high > low ? 1 + (int)lround(6 * (closes[i] - low) / (high - low)) : 4;
        tp_paint(y, x + i, COLS, field_style(ticker, CHANGE), tp_paint_block(eighths));
    }
}

static void paint_right(int y, int end, attr_t style, const char *text) {
    if (end > 0) tp_paint(y, end - tp_paint_width(text), COLS, style, text);
}

/* Returns the line after them. */
static int paint_tickers(const tp_screen_view *view, guint first, guint count, int y) {
    tp_ticker *const *tickers = count > 0 ? (tp_ticker **)view->listed->pdata + first : NULL;
    const layout places = lay_out(tickers, count);
    const bool has_trend = !view->charting && COLS - places.trend_start > SHORTEST_TREND;
    const attr_t heading = A_BOLD | tp_paint_ink(TP_INK_ACCENT);
    tp_paint(y, 1, COLS, heading, stock_heading);
    for (field i = 0; i < FIELD_COUNT; i++) paint_right(y, places.ends[i], heading, headings[i]);
    if (has_trend) tp_paint(y, places.trend_start, COLS, heading, "TREND");
    y++;
    for (guint row = 0; row < count; row++, y++) {
        const tp_ticker *ticker = tickers[row];
        const attr_t selected = first + row == view->selected ? A_REVERSE : A_NORMAL;
        mvhline(y, 0, ' ' | selected, places.name_end + 1);
        tp_paint(y, 1, places.name_end, selected, ticker->name);
        for (field i = 0; i < FIELD_COUNT; i++)
            paint_right(y, places.ends[i], field_style(ticker, i), field_label(ticker, i).text);
        if (has_trend) paint_trend(ticker, y, places.trend_start);
    }
    return y;
}

static void paint_list(tp_screen_view *view, int top, int bottom) {
    const guint count = view->listed->len, page = (guint)MAX(bottom - top - 1, 1);
    view->page_size = page;
    view->first_shown = MIN(view->first_shown, MIN(view->selected, count - MIN(count, page)));
    if (view->selected >= view->first_shown + page) view->first_shown = view->selected + 1 - page;
    const int y = paint_tickers(view, view->first_shown, MIN(count, page), top);
    if (count > 0) return;
    tp_paint(y + 1, 1, COLS, A_DIM,
             view->snapshot.tickers->len > 0 ? "No stock matches the filter."
             : view->snapshot.ended          ? "The input had no priced tick."
                                             : "Waiting for ticks.");
}

static void paint_one(tp_screen_view *view, int top, int bottom) {
    const tp_ticker *ticker = g_ptr_array_index(view->listed, view->selected);
    g_autoptr(GArray) points = tp_market_history(view->market, ticker);
    tp_paint_chart(ticker, points, paint_tickers(view, view->selected, 1, top) + 1, bottom);
}

static void paint_title(const tp_screen_view *view) {
    const tp_monitor_status *status = &view->snapshot.status;
    const char *state = view->frozen ? "FROZEN" : view->snapshot.ended ? "ENDED" : "LIVE";
    g_autofree char *lag = status->lag_in_bytes ? g_format_size((guint64)status->lag)
                                                : g_strdup(tp_count_label(status->lag).text);
    g_autofree char *figures = g_strdup_printf("%s  %s rows/s  lag %s ", status->clock,
                                               tp_count_label(llround(view->rows_a_second)).text,
                                               status->lag > 0 ? lag : "0");
    mvhline(0, 0, ' ' | A_REVERSE, COLS);
    const int left = tp_paint(0, 1, COLS, A_REVERSE | A_BOLD, state) + 2;
    const int right = MAX(left, COLS - tp_paint_width(figures));
    tp_paint(0, left, right - 2, A_REVERSE, view->title.data);
    tp_paint(0, right, COLS, A_REVERSE, figures);
}

static void paint_ledger(const tp_ledger *ledger, int y) {
    const struct {
        const char *name;
        int64_t count;
        bool always, warns;
    } parts[] = {{"rows ", tp_ledger_rows(ledger), true, false},
                 {"used ", ledger->used, true, false},
                 {"rejected ", ledger->rejected, true, true},
                 {"filtered ", ledger->filtered, false, false},
                 {"no_price ", ledger->no_price, false, false},
                 {"duplicate ", ledger->duplicate, false, false},
                 {"off_session ", ledger->off_session, false, false}};
    int x = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count == 0 && !parts[i].always) continue;
        const bool warns = parts[i].warns && parts[i].count > 0;
        x = tp_paint(y, x, COLS, A_DIM, parts[i].name);
        x = 2 + tp_paint(y, x, COLS, warns ? A_BOLD | tp_paint_ink(TP_INK_WARNING) : A_NORMAL,
                         tp_count_label(parts[i].count).text);
    }
}

static void paint_keys(const tp_screen_view *view, int y) {
    static const char *const sortings[TP_SORTING_COUNT] = {"name", "gain", "loss", "price"};
    const char *filter = view->filter->str;
    g_autofree char *place =
        g_strdup_printf("%s/%s ", tp_count_label(MIN(view->selected + 1, view->listed->len)).text,
                        tp_count_label(view->listed->len).text);
    g_autofree char *keys =
        view->typing ? g_strdup_printf("/%s_   Enter keep  Esc clear", filter)
        : view->charting
            ? g_strdup("↑↓ other stock  Enter back  Space freeze  q quit")
            : g_strdup_printf("↑↓ move  /%s  s sort: %s  Enter chart  Space freeze  q quit",
                              *filter != '\0' ? filter : " filter", sortings[view->sorting]);
    mvhline(y, 0, ' ' | A_REVERSE, COLS);
    const int end = tp_paint(y, 1, COLS, A_REVERSE, keys);
    if (end + tp_paint_width(place) < COLS) paint_right(y, COLS, A_REVERSE, place);
}

void tp_draw(tp_screen_view *view) {
    const tp_snapshot *snapshot = &view->snapshot;
    int top = 0, bottom = LINES - 1;
    erase();
    paint_title(view);
    paint_ledger(&snapshot->status.ledger, ++top);
    if (snapshot->tags != NULL) {
        const int x = tp_paint(++top, 1, COLS, A_DIM, "hot tags ");
        tp_paint(top, x, COLS, A_NORMAL, snapshot->tags);
    }
    const bool has_notice = snapshot->notice_count > view->dismissed_notices;
    (view->charting ? paint_one : paint_list)(view, top + 1, bottom - has_notice);
    if (has_notice) tp_paint(bottom - 1, 1, COLS, tp_paint_ink(TP_INK_WARNING), snapshot->notice);
    paint_keys(view, bottom);
    refresh();
}

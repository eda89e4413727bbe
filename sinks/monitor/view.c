#include "sinks/monitor/view.h"

#include <curses.h>
#include <math.h>

#include "sinks/format/display.h"

enum { ESCAPE = 27, RUBOUT = 127, LONGEST_FILTER_BYTES = 64 };

double tp_ticker_change(const tp_ticker *ticker) {
    if (ticker->reference == 0) return 0;
    return 100 * (double)(ticker->last - ticker->reference) / fabs((double)ticker->reference);
}

static double sort_value(const tp_ticker *ticker, tp_sorting sorting) {
    switch (sorting) {
    case TP_BY_GAIN: return -tp_ticker_change(ticker);
    case TP_BY_LOSS: return tp_ticker_change(ticker);
    case TP_BY_PRICE: return -tp_price_double(ticker->last);
    default: return 0;
    }
}

static int compare_tickers(const void *a, const void *b, void *sorting) {
    const tp_ticker *first = *(tp_ticker *const *)a, *second = *(tp_ticker *const *)b;
    const double lead =
        sort_value(first, *(tp_sorting *)sorting) - sort_value(second, *(tp_sorting *)sorting);
    return lead != 0 ? (lead > 0) - (lead < 0) : strcmp(first->name, second->name);
}

static const char *name_at(const tp_screen_view *view, guint index) {
    return ((const tp_ticker *)g_ptr_array_index(view->listed, index))->name;
}

static void list_tickers(tp_screen_view *view) {
    GArray *tickers = view->snapshot.tickers;
    g_ptr_array_set_size(view->listed, 0);
    for (guint i = 0; i < tickers->len; i++) {
        tp_ticker *ticker = &g_array_index(tickers, tp_ticker, i);
        if (strcasestr(ticker->name, view->filter->str) != NULL)
            g_ptr_array_add(view->listed, ticker);
    }
    g_ptr_array_sort_with_data(view->listed, compare_tickers, &view->sorting);
    view->selected = 0;
    for (guint i = 0; i < view->listed->len && view->selected_name != NULL; i++)
        if (strcmp(name_at(view, i), view->selected_name) == 0) view->selected = i;
    view->charting &= view->listed->len > 0;
}

static void list_from_top(tp_screen_view *view) {
    if (!view->charting) g_clear_pointer(&view->selected_name, g_free);
    list_tickers(view);
}

void tp_view_init(tp_screen_view *view, tp_market *market, const char *title) {
    tp_buffer shown = {0};
    tp_display_append(&shown, tp_text_of(title), "");
    tp_buffer_append(&shown, "", 1);
    *view =
        (tp_screen_view){market, shown, .filter = g_string_new(NULL), .listed = g_ptr_array_new()};
    tp_view_update(view);
}

void tp_view_clear(tp_screen_view *view) {
    tp_snapshot_clear(&view->snapshot);
    tp_buffer_free(&view->title);
    g_string_free(view->filter, true);
    g_ptr_array_unref(view->listed);
    g_free(view->selected_name);
}

bool tp_view_update(tp_screen_view *view) {
    if (view->frozen || !tp_market_copy(view->market, &view->snapshot)) return false;
    list_tickers(view);
    return true;
}

static void move_selection(tp_screen_view *view, int64_t step) {
    if (view->listed->len == 0) return;
    view->selected = (guint)CLAMP(view->selected + step, 0, (int64_t)view->listed->len - 1);
    g_free(view->selected_name);
    view->selected_name = g_strdup(name_at(view, view->selected));
}

static int64_t step_of(const tp_screen_view *view, wint_t key) {
    const int64_t page = view->charting ? 1 : view->page_size;
    switch (key) {
    case KEY_UP: return -1;
    case KEY_DOWN: return 1;
    case KEY_LEFT:
    case KEY_PPAGE: return -page;
    case KEY_RIGHT:
    case KEY_NPAGE: return page;
    case KEY_HOME: return INT32_MIN;
    case KEY_END: return INT32_MAX;
    default: return 0;
    }
}

static void type_filter(tp_screen_view *view, wint_t key) {
    GString *filter = view->filter;
    view->typing = key != '\n' && key != ESCAPE;
    if (key == '\n') return;
    if (key == ESCAPE)
        g_string_truncate(filter, 0);
    else if ((key == RUBOUT || key == '\b') && filter->len > 0)
        g_string_truncate(filter,
                          (gsize)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    else if (g_unichar_isprint(key) && filter->len < LONGEST_FILTER_BYTES)
        g_string_append_unichar(filter, key);
    list_from_top(view);
}

static void go_back(tp_screen_view *view) {
    view->dismissed_notices = view->snapshot.notice_count;
    if (!view->charting) g_string_truncate(view->filter, 0);
    view->charting = false;
    list_tickers(view);
}

static void command(tp_screen_view *view, wint_t key) {
    switch (key) {
    case '/':
        view->typing = true;
        view->charting = false;
        break;
    case 's':
        view->sorting = (view->sorting + 1) % TP_SORTING_COUNT;
        list_from_top(view);
        break;
    case '\n':
        view->charting = !view->charting && view->listed->len > 0;
        move_selection(view, 0);
        break;
    case ' ': view->frozen = !view->frozen; break;
    case ESCAPE: go_back(view); break;
    default: break;
    }
}

bool tp_view_press(tp_screen_view *view, wint_t key, bool special) {
    if (special && key != KEY_ENTER && key != KEY_BACKSPACE) {
        if (step_of(view, key) != 0) move_selection(view, step_of(view, key));
        return true;
    }
    if (special) key = key == KEY_ENTER ? '\n' : RUBOUT;
    if (!view->typing && (key == 'q' || key == 'Q')) return false;
    (view->typing ? type_filter : command)(view, key);
    return true;
}

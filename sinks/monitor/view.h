/* What the user has chosen to see, and drawing it. Threads: the screen's. */
#pragma once

#include <wchar.h>

#include "sinks/monitor/market.h"

typedef enum tp_sorting {
    TP_BY_NAME,
    TP_BY_GAIN,
    TP_BY_LOSS,
    TP_BY_PRICE,
    TP_SORTING_COUNT
} tp_sorting;

typedef struct tp_screen_view {
    tp_market *market;
    tp_buffer title; /* Terminated. */
    tp_snapshot snapshot;
    double rows_a_second;
    uint64_t dismissed_notices;
    bool frozen, charting, typing;
    tp_sorting sorting;
    GString *filter;
    GPtrArray *listed; /* The snapshot's tickers that pass the filter, in order. */
    guint selected, first_shown, page_size;
    char *selected_name; /* What the selection follows when the order changes; may be NULL. */
} tp_screen_view;

void tp_view_init(tp_screen_view *view, tp_market *market, const char *title);
void tp_view_clear(tp_screen_view *view);
/* Takes a new snapshot, unless frozen. Returns whether anything changed. */
bool tp_view_update(tp_screen_view *view);
/* `key` is a character, or one of curses' KEY_ codes if `special`. False if the user quits. */
bool tp_view_press(tp_screen_view *view, wint_t key, bool special);

/* In percent; 0 where the reference is. */
double tp_ticker_change(const tp_ticker *ticker);

void tp_draw(tp_screen_view *view);

/* The pieces that the screen is drawn with. */
#pragma once

#include <curses.h>

#include "sinks/monitor/market.h"

typedef enum tp_ink { TP_INK_PLAIN, TP_INK_UP, TP_INK_DOWN, TP_INK_ACCENT, TP_INK_WARNING } tp_ink;

typedef struct tp_label {
    char text[TP_DECIMAL_CHARS + 16];
} tp_label;

/* Chooses colours, unless NO_COLOR is set. */
void tp_paint_prepare(void);
attr_t tp_paint_ink(tp_ink ink);
/* The ink for a rise or a fall. */
attr_t tp_paint_sign(double change);

/* Writes as much of `text` as fits left of column `limit`, and returns the column after it. */
int tp_paint(int y, int x, int limit, attr_t style, const char *text);
int tp_paint_width(const char *text);
/* A block that is 0 to 8 eighths high. */
const char *tp_paint_block(int eighths);

/* Rounded or padded to `places`, so that a price keeps its shape; empty for TP_NO_VALUE. */
tp_label tp_price_label(tp_decimal price, unsigned places, bool with_sign);
/* With commas between thousands. */
tp_label tp_count_label(int64_t count);

/* One stock's closes, on lines `top` up to `bottom`. */
void tp_paint_chart(const tp_ticker *ticker, const GArray *points, int top, int bottom);

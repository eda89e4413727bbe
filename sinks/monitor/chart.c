#include <math.h>

#include "sinks/monitor/paint.h"

enum { WIDEST_POINT = 4, TIME_LABEL_STEP = 12, PRICE_LABEL_STEP = 3, AXIS_LINES = 2 };

typedef struct chart {
    const tp_ticker *ticker;
    double low, high;
    int top, height;
} chart;

static tp_label price_at(const chart *self, int line) {
    const double share = self->height > 1 ? (double)line / (self->height - 1) : 0;
    const double price = self->high - share * (self->high - self->low);
    return tp_price_label((tp_decimal)(price * (double)TP_DECIMAL_ONE), self->ticker->places,
                          false);
}

/* Returns the first column right of it. */
static int paint_price_axis(const chart *self) {
    const int width = 1 + MAX(tp_paint_width(price_at(self, 0).text),
                              tp_paint_width(price_at(self, self->height - 1).text));
    for (int line = 0; line < self->height; line++) {
        const tp_label label = price_at(self, line);
        const int left = self->height - 1 - line;
        const bool labelled = left == 0 || (line % PRICE_LABEL_STEP == 0 && left > 1);
        if (labelled)
            tp_paint(self->top + line, width - tp_paint_width(label.text), COLS, A_NORMAL,
                     label.text);
        tp_paint(self->top + line, width + 1, COLS, A_DIM, labelled ? "┤" : "│");
    }
    tp_paint(self->top + self->height, width + 1, COLS, A_DIM, "└");
    return width + 2;
}

/* A label stands for the middle of its line. */
static void paint_column(const chart *self, int x, double close) {
    const double share =
        self->high > self->low ? (close - self->low) / (self->high - self->low) : 0.5;
    const int eighths = 4 + (int)lround(share * 8 * (self->height - 1));
    const attr_t ink = tp_paint_sign(close - tp_price_double(self->ticker->reference));
    for (int line = 0; 8 * line < eighths; line++)
        tp_paint(self->top + self->height - 1 - line, x, COLS, ink,
                 tp_paint_block(eighths - 8 * line));
}

void tp_paint_chart(const tp_ticker *ticker, const GArray *points, int top, int bottom) {
    chart self = {ticker, INFINITY, -INFINITY, top, bottom - top - AXIS_LINES};
    if (self.height < 1 || points->len == 0) return;
    for (guint i = 0; i < points->len; i++) {
        self.low = fmin(self.low, g_array_index(points, tp_point, i).close);
        self.high = fmax(self.high, g_array_index(points, tp_point, i).close);
    }
    const int left = paint_price_axis(&self), count = (int)points->len;
    const int width = MIN(COLS - left - 1, count * WIDEST_POINT);
    for (int x = left; x < COLS - 1; x++) tp_paint(top + self.height, x, COLS, A_DIM, "─");
    for (int x = 0; x < width; x++) {
        /* Where minutes outnumber columns, each column shows the last of its own. */
        const tp_point point = g_array_index(points, tp_point, ((x + 1) * count - 1) / width);
        paint_column(&self, left + x, point.close);
        char time[16];
        const int size = g_snprintf(time, sizeof time, "%02d:%02d", point.minute.minute_of_day / 60,
                                    point.minute.minute_of_day % 60);
        if (x % TIME_LABEL_STEP != 0 || left + x + size > COLS) continue;
        tp_paint(top + self.height, left + x, COLS, A_DIM, "┬");
        tp_paint(top + self.height + 1, left + x, COLS, A_NORMAL, time);
    }
}

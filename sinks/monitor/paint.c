#include "sinks/monitor/paint.h"

#include "sinks/format/display.h"

void tp_paint_prepare(void) {
    static const short colours[] = {[TP_INK_UP] = COLOR_GREEN,
                                    [TP_INK_DOWN] = COLOR_RED,
                                    [TP_INK_ACCENT] = COLOR_CYAN,
                                    [TP_INK_WARNING] = COLOR_YELLOW};
    const char *no_colour = g_getenv("NO_COLOR");
    if ((no_colour != NULL && no_colour[0] != '\0') || !has_colors()) return;
    start_color();
    const short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (int ink = TP_INK_UP; ink <= TP_INK_WARNING; ink++)
        init_pair((short)ink, colours[ink], background);
}

attr_t tp_paint_ink(tp_ink ink) { return COLOR_PAIRS > 0 ? COLOR_PAIR(ink) : A_NORMAL; }

attr_t tp_paint_sign(double change) {
    return tp_paint_ink(change > 0 ? TP_INK_UP : change < 0 ? TP_INK_DOWN : TP_INK_PLAIN);
}

int tp_paint(int y, int x, int limit, attr_t style, const char *text) {
    const int room = MIN(limit, COLS) - x;
    if (room <= 0 || x < 0 || y < 0 || y >= LINES) return x;
    size_t width = (size_t)room;
    const bool is_cut = tp_paint_width(text) > room;
    width -= is_cut;
    const tp_text shown = tp_display_fit(tp_text_of(text), &width);
    attrset(style);
    mvaddnstr(y, x, shown.data, (int)shown.size);
    if (is_cut) addstr("…");
    attrset(A_NORMAL);
    return x + (int)width + is_cut;
}

int tp_paint_width(const char *text) { return (int)tp_display_width(tp_text_of(text)); }

const char *tp_paint_block(int eighths) {
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return blocks[CLAMP(eighths, 0, 8)];
}

tp_label tp_price_label(tp_decimal price, unsigned places, bool with_sign) {
    tp_label label = {""};
    if (price == TP_NO_VALUE) return label;
    places = MIN(places, TP_DECIMAL_PLACES);
    tp_decimal step = TP_DECIMAL_ONE;
    for (unsigned i = 0; i < places; i++) step /= 10;
    price = (price + (price < 0 ? -step : step) / 2) / step * step;
    char *end = stpcpy(label.text, with_sign && price > 0 ? "+" : "");
    end += tp_decimal_format(price, end);
    *end = '\0';
    const char *point = strchr(label.text, '.');
    if (point == NULL && places > 0) *(char *)(point = end++) = '.';
    while (places > 0 && end <= point + places) *end++ = '0';
    *end = '\0';
    return label;
}

tp_label tp_count_label(int64_t count) {
    char digits[TP_DECIMAL_CHARS];
    const size_t size = tp_count_format((uint64_t)MAX(count, 0), digits);
    tp_label label = {""};
    char *end = label.text;
    for (size_t i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    return label;
}

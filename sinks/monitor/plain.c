#include "sinks/monitor/plain.h"

#include "sinks/format/display.h"

enum { STOCK_WIDTH = 10, PRICE_WIDTH = 12, KIND_WIDTH = 4, MILLIS_WIDTH = 4 };

/* A line that waits for the flush, as the operators' rows are merged by time. */
typedef struct line {
    char time[TP_TIME_CHARS + 1];
    size_t start, size;
} line;

struct tp_plain {
    tp_market *market;
    tp_sink *out;
    GArray *lines;
    tp_buffer text, block;
};

static void append_padded(tp_buffer *out, tp_text text, size_t width) {
    const size_t start = out->size;
    tp_display_append(out, text, "");
    const size_t taken = tp_display_width((tp_text){out->data + start, out->size - start});
    for (size_t i = MIN(taken, width); i < width + 2; i++) tp_buffer_append(out, " ", 1);
}

static void add_line(tp_plain *plain, tp_text order, tp_text time, size_t time_width,
                     const tp_feed_row *row, const char *kind, tp_text price, const char *remark) {
    line added = {.start = plain->text.size};
    memcpy(added.time, order.data, MIN(order.size, TP_TIME_CHARS));
    append_padded(&plain->text, time, time_width);
    append_padded(&plain->text, row->fields[TP_FIELD_STOCK], STOCK_WIDTH);
    append_padded(&plain->text, tp_text_of(kind), KIND_WIDTH);
    append_padded(&plain->text, price, PRICE_WIDTH);
    tp_buffer_append(&plain->text, remark, strlen(remark));
    while (plain->text.data[plain->text.size - 1] == ' ') plain->text.size--;
    added.size = plain->text.size - added.start;
    g_array_append_val(plain->lines, added);
}

static void take_minute(tp_plain *plain, const tp_feed_row *row) {
    const tp_text *fields = row->fields;
    const tp_text ticks = fields[TP_FIELD_TICKS], status = fields[TP_FIELD_STATUS];
    char remark[64];
    g_snprintf(remark, sizeof remark, "%.*s tick%s, %.*s", TP_TEXT_ARGS(ticks),
               tp_text_is(ticks, "1") ? "" : "s", TP_TEXT_ARGS(status));
    add_line(plain, fields[TP_FIELD_END], fields[TP_FIELD_START],
             fields[TP_FIELD_START].size + MILLIS_WIDTH, row, "avg", fields[TP_FIELD_AVG], remark);
}

static void take_range(tp_plain *plain, const tp_feed_row *row) {
    const tp_text *fields = row->fields;
    /* Each new high or low was written before its day closed. */
    if (tp_text_is(fields[TP_FIELD_STATUS], "closed")) return;
    const tp_range range = tp_feed_range(row);
    const tp_range before = tp_market_set_range(plain->market, fields[TP_FIELD_STOCK], &range);
    const tp_text high_time = fields[TP_FIELD_HIGH_TIME], low_time = fields[TP_FIELD_LOW_TIME];
    if (before.day == TP_NO_DAY || range.high.price != before.high.price)
        add_line(plain, high_time, high_time, 0, row, "high", fields[TP_FIELD_HIGH], "");
    if (before.day == TP_NO_DAY || range.low.price != before.low.price)
        add_line(plain, low_time, low_time, 0, row, "low", fields[TP_FIELD_LOW], "");
}

static void take(void *state, tp_feed feed, const tp_feed_row *row) {
    (feed == TP_FEED_MINUTES ? take_minute : take_range)(state, row);
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(((const line *)a)->time, ((const line *)b)->time);
}

static bool flush(void *state, tp_error *err) {
    tp_plain *plain = state;
    tp_sink *out = plain->out;
    if (plain->lines->len == 0) return true;
    g_array_sort(plain->lines, compare_lines);
    for (guint i = 0; i < plain->lines->len; i++) {
        const line *next = &g_array_index(plain->lines, line, i);
        const tp_cell cell = {plain->text.data + next->start, .size = (uint32_t)next->size};
        out->type->format(out, &(tp_row){&cell, .count = 1}, &plain->block);
    }
    const tp_text block = tp_buffer_text(&plain->block);
    g_array_set_size(plain->lines, 0);
    plain->text.size = plain->block.size = 0;
    return out->type->write(out, block, err);
}

tp_plain *tp_plain_open(tp_market *market, tp_context *context, tp_error *err) {
    const tp_output_settings settings = {"-", .to = TP_TO_LINES};
    tp_sink *out = tp_sink_open(&(tp_sink_setup){&settings, .context = context, .live = true}, err);
    if (out == NULL) return NULL;
    tp_plain *plain = g_new(tp_plain, 1);
    *plain = (tp_plain){market, out, .lines = g_array_new(false, false, sizeof(line))};
    if (out->type->begin(out, NULL, false, err)) return plain;
    tp_plain_close(plain);
    return NULL;
}

void tp_plain_close(tp_plain *plain) {
    if (plain == NULL) return;
    plain->out->type->destroy(plain->out);
    g_array_unref(plain->lines);
    tp_buffer_free(&plain->text);
    tp_buffer_free(&plain->block);
    g_free(plain);
}

tp_feed_reader tp_plain_reader(tp_plain *plain) {
    return (tp_feed_reader){plain->market, take, flush, plain};
}

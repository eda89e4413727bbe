/* A packed row is its day, and then each field that the feed has, after its size. */
#include "sinks/monitor/feed.h"

static const char *const field_names[TP_FIELD_LINE] = {
    "stockid", "status",    "window_start", "window_end", "avg",  "ticks", "open", "close",
    "high",    "high_time", "low",          "low_time",   "rank", "tag",   "freq"};

typedef struct feed_sink {
    tp_sink sink;
    tp_feed feed;
    tp_feed_reader reader;
    size_t count;
    tp_field fields[TP_FIELD_COUNT];
    int columns[TP_FIELD_COUNT];
    /* Most rows are of the same minute as the one before. */
    char start[TP_TIME_CHARS + 1];
    tp_minute minute;
} feed_sink;

static void add_field(feed_sink *self, tp_field field, int column) {
    self->fields[self->count] = field;
    self->columns[self->count] = column;
    self->count += column >= 0;
}

static bool feed_begin(tp_sink *sink, const tp_columns *columns, G_GNUC_UNUSED bool offers_day,
                       G_GNUC_UNUSED tp_error *err) {
    feed_sink *self = (feed_sink *)sink;
    if (self->feed == TP_FEED_REJECTS) add_field(self, TP_FIELD_LINE, 0);
    for (tp_field field = 0; self->feed != TP_FEED_REJECTS && field < TP_FIELD_LINE; field++)
        add_field(self, field, tp_columns_find(columns, tp_text_of(field_names[field])));
    return true;
}

static void feed_format(const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    const feed_sink *self = (const feed_sink *)sink;
    tp_buffer_append(block, &row->day, sizeof row->day);
    for (size_t i = 0; i < self->count; i++) {
        const tp_cell cell = row->cells[self->columns[i]];
        tp_buffer_append(block, &cell.size, sizeof cell.size);
        tp_buffer_append(block, cell.data, cell.size);
    }
}

static tp_minute minute_of(feed_sink *self, tp_text start) {
    if (start.size == 0 || tp_text_is(start, self->start)) return self->minute;
    g_snprintf(self->start, sizeof self->start, "%.*s", TP_TEXT_ARGS(start));
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(self->start, utc);
    if (time != NULL)
        self->minute = (tp_minute){g_date_time_to_unix(time),
                                   g_date_time_get_hour(time) * 60 + g_date_time_get_minute(time)};
    return self->minute;
}

static bool feed_write(tp_sink *sink, tp_text block, G_GNUC_UNUSED tp_error *err) {
    feed_sink *self = (feed_sink *)sink;
    tp_feed_row row = {0};
    tp_market_lock(self->reader.market);
    for (const char *at = block.data; at < block.data + block.size;) {
        memcpy(&row.day, at, sizeof row.day);
        at += sizeof row.day;
        for (size_t i = 0; i < self->count; i++) {
            uint32_t size;
            memcpy(&size, at, sizeof size);
            row.fields[self->fields[i]] = (tp_text){at + sizeof size, size};
            at += sizeof size + size;
        }
        row.minute = minute_of(self, row.fields[TP_FIELD_START]);
        self->reader.take(self->reader.state, self->feed, &row);
    }
    tp_market_unlock(self->reader.market);
    return true;
}

static bool feed_flush(tp_sink *sink, tp_error *err) {
    const tp_feed_reader *reader = &((feed_sink *)sink)->reader;
    return reader->flush(reader->state, err);
}

static void feed_destroy(tp_sink *sink) { g_free(sink); }

tp_sink *tp_feed_sink_open(tp_feed feed, const tp_feed_reader *reader) {
    static const tp_sink_type type = {feed_begin, feed_format,           feed_write,
                                      feed_flush, .prepare = feed_flush, .destroy = feed_destroy};
    feed_sink *self = g_new(feed_sink, 1);
    *self = (feed_sink){{.type = &type}, feed, .reader = *reader};
    return &self->sink;
}

tp_bar tp_feed_bar(const tp_feed_row *row) {
    tp_bar bar = {row->minute, row->day,
                  .is_open = tp_text_is(row->fields[TP_FIELD_STATUS], "open")};
    bar.open = tp_price_parse(row->fields[TP_FIELD_OPEN], &bar.places);
    bar.close = tp_price_parse(row->fields[TP_FIELD_CLOSE], &bar.places);
    bar.average = tp_price_parse(row->fields[TP_FIELD_AVG], &(unsigned){0});
    return bar;
}

static tp_extreme extreme_of(tp_text price, tp_text time, unsigned *places) {
    tp_extreme extreme = {.price = tp_price_parse(price, places)};
    const char *clock = memchr(time.data, 'T', time.size);
    if (clock != NULL) memcpy(extreme.time, clock + 1, TP_CLOCK_CHARS);
    return extreme;
}

tp_range tp_feed_range(const tp_feed_row *row) {
    const tp_text *fields = row->fields;
    tp_range range = {.day = row->day};
    range.high = extreme_of(fields[TP_FIELD_HIGH], fields[TP_FIELD_HIGH_TIME], &range.places);
    range.low = extreme_of(fields[TP_FIELD_LOW], fields[TP_FIELD_LOW_TIME], &range.places);
    return range;
}

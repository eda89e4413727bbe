#include <cJSON.h>

#include "sinks/format/display.h"
#include "sinks/monitor/plain.h"
#include "sinks/monitor/screen.h"

struct tp_monitor {
    tp_market *market;
    tp_screen *screen; /* One of these two is NULL. */
    tp_plain *plain;
    /* Rolling windows come many at a time, oldest first. These overlap the newest since the last
     * flush, so the first is the one that reaches furthest back from now. */
    GQueue rankings;
};

typedef struct ranking {
    char end[TP_TIME_CHARS + 1];
    tp_buffer text;
} ranking;

static void destroy_ranking(void *data) {
    tp_buffer_free(&((ranking *)data)->text);
    g_free(data);
}

static void start_ranking(GQueue *rankings, tp_text start, tp_text end) {
    for (const ranking *oldest; (oldest = g_queue_peek_head(rankings)) != NULL &&
                                tp_text_compare(tp_text_of(oldest->end), start) <= 0;)
        destroy_ranking(g_queue_pop_head(rankings));
    ranking *added = g_new0(ranking, 1);
    memcpy(added->end, end.data, MIN(end.size, TP_TIME_CHARS));
    g_queue_push_tail(rankings, added);
}

static void take_tag(tp_monitor *monitor, const tp_feed_row *row) {
    const tp_text *fields = row->fields;
    if (tp_text_is(fields[TP_FIELD_STATUS], "revised")) return;
    if (tp_text_is(fields[TP_FIELD_RANK], "1"))
        start_ranking(&monitor->rankings, fields[TP_FIELD_START], fields[TP_FIELD_END]);
    tp_buffer *text = &((ranking *)g_queue_peek_tail(&monitor->rankings))->text;
    tp_buffer_append(text, " · ", text->size > 0 ? strlen(" · ") : 0);
    tp_display_append(text, fields[TP_FIELD_TAG], "");
    tp_buffer_append(text, " ", 1);
    tp_buffer_append(text, fields[TP_FIELD_FREQ].data, fields[TP_FIELD_FREQ].size);
    *tp_buffer_reserve(text, 1) = '\0';
}

static const char *string_in(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
    return text != NULL ? text : "";
}

static void take_reject(tp_monitor *monitor, tp_text line) {
    cJSON *reject = cJSON_ParseWithLength(line.data, line.size);
    g_autoptr(GString) notice = g_string_new("rejected ");
    g_string_append(notice, string_in(reject, "source"));
    for (const cJSON *item = reject != NULL ? reject->child : NULL; item != NULL; item = item->next)
        if (cJSON_IsNumber(item)) g_string_append_printf(notice, ":%.0f", item->valuedouble);
    g_string_append_printf(notice, ": %s", string_in(reject, "reason"));
    tp_market_add_notice(monitor->market, notice->str);
    cJSON_Delete(reject);
}

static void take(void *state, tp_feed feed, const tp_feed_row *row) {
    tp_monitor *monitor = state;
    const tp_text stock = row->fields[TP_FIELD_STOCK];
    if (feed == TP_FEED_HIGHLOW) {
        const tp_range range = tp_feed_range(row);
        tp_market_set_range(monitor->market, stock, &range);
    } else if (feed == TP_FEED_MINUTES) {
        const tp_bar bar = tp_feed_bar(row);
        tp_market_set_bar(monitor->market, stock, &bar);
    } else if (feed == TP_FEED_TAGS) {
        take_tag(monitor, row);
    } else {
        take_reject(monitor, row->fields[TP_FIELD_LINE]);
    }
}

static bool flush(void *state, G_GNUC_UNUSED tp_error *err) {
    tp_monitor *monitor = state;
    const ranking *fullest = g_queue_peek_head(&monitor->rankings);
    if (fullest == NULL) return true;
    tp_market_lock(monitor->market);
    tp_market_set_tags(monitor->market, fullest->text.data);
    tp_market_unlock(monitor->market);
    g_queue_clear_full(&monitor->rankings, destroy_ranking);
    return true;
}

static tp_monitor *create_monitor(void) {
    tp_monitor *monitor = g_new0(tp_monitor, 1);
    monitor->market = tp_market_create();
    return monitor;
}

tp_monitor *tp_monitor_open_screen(tp_context *context, const char *title, tp_error *err) {
    tp_monitor *monitor = create_monitor();
    monitor->screen = tp_screen_open(monitor->market, context, title, err);
    if (monitor->screen != NULL) return monitor;
    tp_monitor_close(monitor, context);
    return NULL;
}

tp_monitor *tp_monitor_open_plain(tp_context *context, tp_error *err) {
    tp_monitor *monitor = create_monitor();
    monitor->plain = tp_plain_open(monitor->market, context, err);
    if (monitor->plain != NULL) return monitor;
    tp_monitor_close(monitor, context);
    return NULL;
}

void tp_monitor_close(tp_monitor *monitor, const tp_context *context) {
    if (monitor == NULL) return;
    if (monitor->screen != NULL) {
        tp_screen_close(monitor->screen);
        tp_market_pass_notices(monitor->market, context);
    }
    tp_plain_close(monitor->plain);
    tp_market_destroy(monitor->market);
    g_queue_clear_full(&monitor->rankings, destroy_ranking);
    g_free(monitor);
}

tp_sink *tp_monitor_sink(tp_monitor *monitor, tp_feed feed) {
    const tp_feed_reader reader = monitor->plain != NULL
                                      ? tp_plain_reader(monitor->plain)
                                      : (tp_feed_reader){monitor->market, take, flush, monitor};
    return tp_feed_sink_open(feed, &reader);
}

void tp_monitor_report(tp_monitor *monitor, const tp_monitor_status *status) {
    tp_market_lock(monitor->market);
    tp_market_set_status(monitor->market, status);
    tp_market_unlock(monitor->market);
}

void tp_monitor_notify(void *monitor, const char *message) {
    tp_market *market = ((tp_monitor *)monitor)->market;
    tp_market_lock(market);
    tp_market_add_notice(market, message);
    tp_market_unlock(market);
}

void tp_monitor_linger(tp_monitor *monitor) {
    if (monitor->screen == NULL) return;
    tp_market_lock(monitor->market);
    tp_market_end(monitor->market);
    tp_market_unlock(monitor->market);
    tp_screen_wait(monitor->screen);
}

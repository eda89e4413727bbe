#include "stream/engine/metrics_text.h"

#include <inttypes.h>

#include "stream/engine/ledger.h"

static void add_heading(GString *text, const char *name, const char *type, const char *help) {
    g_string_append_printf(text, "# HELP tickpipe_%s %s\n# TYPE tickpipe_%s %s\n", name, help, name,
                           type);
}

/* The format has no escape for most control characters, so they show as \xNN. */
static void add_label_value(GString *text, const char *value) {
    char *valid = g_utf8_make_valid(value, -1);
    g_string_append_c(text, '"');
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar code = g_utf8_get_char(at);
        if (code == '"' || code == '\\') g_string_append_c(text, '\\');
        if (g_unichar_iscntrl(code))
            g_string_append_printf(text, "\\\\x%02X", code);
        else
            g_string_append_unichar(text, code);
    }
    g_string_append_c(text, '"');
    g_free(valid);
}

static void add_ledgers(GString *text, const tp_report *report) {
    add_heading(text, "rows_total", "counter", "Rows read, by what became of them.");
    for (size_t task = 0; task < report->task_count; task++) {
        for (size_t i = 0; i < TP_LEDGER_COUNTS; i++) {
            const tp_ledger_count count = tp_ledger_count_at(&report->tasks[task].ledger, i);
            g_string_append_printf(
                text,
                "tickpipe_rows_total{task=\"%zu\",operator=\"%s\",outcome=\"%s\"} %" PRId64 "\n",
                task + 1, report->tasks[task].name, count.name, count.rows);
        }
    }
}

static int64_t lag_of(G_GNUC_UNUSED const tp_report *report, const tp_track *track) {
    return track->lag;
}

static int64_t backlog_of(G_GNUC_UNUSED const tp_report *report, const tp_track *track) {
    return track->backlog;
}

static int64_t holding_of(const tp_report *report, const tp_track *track) {
    return g_strcmp0(report->held_by, track->name) == 0;
}

static const struct {
    const char *name, *help;
    int64_t (*value)(const tp_report *report, const tp_track *track);
} track_gauges[] = {
    {"input_lag", "Messages of a partition, or bytes of a file, still to read.", lag_of},
    {"input_backlog", "1 while more is waiting in the input.", backlog_of},
    {"input_holds_clock", "1 for the input that the event clock waits for.", holding_of},
};

static void add_tracks(GString *text, const tp_report *report) {
    /* A series may stand only once, and a rotated file shares its name with its successor. */
    GHashTable *named = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t gauge = 0; gauge < G_N_ELEMENTS(track_gauges); gauge++) {
        add_heading(text, track_gauges[gauge].name, "gauge", track_gauges[gauge].help);
        g_hash_table_remove_all(named);
        for (uint32_t i = 0; i < report->track_count; i++) {
            const tp_track *track = &report->tracks[i];
            if (track->ended || !g_hash_table_add(named, (char *)track->name)) continue;
            g_string_append_printf(text, "tickpipe_%s{input=", track_gauges[gauge].name);
            add_label_value(text, track->name);
            g_string_append_printf(text, "} %" PRId64 "\n",
                                   track_gauges[gauge].value(report, track));
        }
    }
    g_hash_table_unref(named);
}

void tp_metrics_text(const tp_report *report, GString *text) {
    add_ledgers(text, report);
    add_tracks(text, report);
    if (report->event_ns == TP_NO_TIME) return;
    add_heading(text, "event_clock_seconds", "gauge", "The event clock, since 1970.");
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(seconds, sizeof seconds, "%.3f", (double)report->event_ns / TP_SECOND);
    g_string_append_printf(text, "tickpipe_event_clock_seconds %s\n", seconds);
}

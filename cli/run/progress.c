#include "cli/run/progress.h"

#include <inttypes.h>
#include <stdio.h>

#define QUIET_NS TP_SECOND

void tp_progress_erase(tp_progress *progress) {
    if (progress->drawn_ns != 0) fputs("\r\033[K", stderr);
    progress->drawn_ns = 0;
}

static void describe(const tp_report *report, int64_t elapsed_ns, GString *line) {
    const int64_t rows = tp_ledger_rows(&report->tasks[0].ledger);
    const double seconds = (double)elapsed_ns / TP_SECOND;
    g_string_append_printf(line, "%" PRId64 " rows, %.0f a second", rows, (double)rows / seconds);
    if (report->bytes_done > 0 && report->bytes_done < report->bytes_total) {
        const double done = (double)report->bytes_done / (double)report->bytes_total;
        g_string_append_printf(line, ", %d%%, %.0f s left", (int)(100 * done),
                               seconds * (1 - done) / done);
    }
    if (report->event_ns == TP_NO_TIME) return;
    char time[TP_TIME_CHARS];
    const size_t size = tp_time_format(report->tasks[0].calendar, report->event_ns,
                                       report->zoned ? TP_TIME_ZONED : 0, time);
    g_string_append_printf(line, ", at %.*s", (int)size, time);
}

static void draw(void *state, const tp_report *report) {
    tp_progress *progress = state;
    const int64_t now_ns = tp_now_ns(progress->context);
    if (report->finishing) tp_progress_erase(progress);
    if (report->finishing || now_ns - progress->start_ns < QUIET_NS) return;
    g_autoptr(GString) line = g_string_new("");
    describe(report, now_ns - progress->start_ns, line);
    /* Wrapping is off meanwhile, so that a narrow terminal cuts the line. */
    fprintf(stderr, "\r\033[?7l%s\033[K\033[?7h\r", line->str);
    progress->drawn_ns = now_ns;
}

tp_observer tp_progress_start(tp_progress *progress, const tp_context *context) {
    *progress = (tp_progress){.context = context, .start_ns = tp_now_ns(context)};
    return (tp_observer){draw, progress};
}

#include "stream/engine/reporter.h"

#define REPORT_EVERY_NS (100 * TP_MILLISECOND)

void tp_reporter_send(tp_reporter *reporter) {
    const tp_run *run = reporter->run;
    tp_report report = {.bytes_done = run->source->bytes_done,
                        .bytes_total = run->source->bytes_total,
                        .tracks = run->source->tracks,
                        .track_count = run->source->track_count,
                        .finishing = reporter->finishing};
    tp_stage_report(reporter->stage, &report);
    for (size_t i = 0; i < run->observer_count; i++)
        run->observers[i].report(run->observers[i].state, &report);
    reporter->pending = false;
    reporter->next_ns = tp_now_ns(run->context) + REPORT_EVERY_NS;
}

void tp_reporter_note(tp_reporter *reporter) {
    if (reporter->run->observer_count == 0) return;
    reporter->pending = true;
    if (tp_now_ns(reporter->run->context) >= reporter->next_ns) tp_reporter_send(reporter);
}

int64_t tp_reporter_due_ns(const tp_reporter *reporter) {
    return reporter->pending ? reporter->next_ns : TP_NEVER;
}

/* `watch`: the ordinary live operators, with the monitor as their sinks. */
#include <locale.h>
#include <math.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/run/assembly.h"
#include "cli/run/places.h"
#include "operators/operators.h"
#include "sinks/monitor.h"

enum { HOT_TAGS = 12, HOT_TAG_MINUTES = 10 };

typedef struct watch {
    tp_assembly assembly;
    tp_monitor *monitor;
    bool plain, reads_topic;
    tp_context console; /* For its `notify`, which is used while there is no screen. */
    GMutex notice_lock;
    tp_monitor *notice_screen;
} watch;

/* Ranks over all stocks, whatever --key says, and only where the input has tags. */
static tp_operator *create_hot_tags(const tp_operator_setup *setup, tp_error *err) {
    static const tp_view_settings ungrouped;
    tp_operator_setup own = *setup;
    own.view = &ungrouped;
    tp_operator *op = tp_tags_create(&own, err);
    if (op != NULL && setup->view->roles[TP_ROLE_TAGS] == NULL) op->needs.tags = TP_IF_FOUND;
    return op;
}

static const tp_command parts[] = {
    [TP_FEED_MINUTES] = {"watch", TP_AVG, .create = tp_minutes_create},
    [TP_FEED_HIGHLOW] = {"watch", TP_HIGHLOW, .create = tp_highlow_create},
    [TP_FEED_TAGS] = {"watch", TP_TAGS, .create = create_hot_tags},
};

static tp_task_request task_for(tp_feed feed, tp_task_request task, bool plain) {
    static const tp_command averages = {"watch", TP_AVG, .create = tp_avg_create};
    task.command = plain && feed == TP_FEED_MINUTES ? &averages : &parts[feed];
    if (feed == TP_FEED_HIGHLOW) return task;
    task.op.updates = !plain;
    task.op.window_ns = task.op.every_ns = TP_MINUTE;
    if (feed != TP_FEED_TAGS) return task;
    task.op.window_ns = HOT_TAG_MINUTES * TP_MINUTE;
    task.op.sessions = task.op.holidays = NULL;
    if (task.op.top == 0) task.op.top = HOT_TAGS;
    return task;
}

/* Task n feeds tp_feed n. */
static void complete_request(watch *self, tp_request *request) {
    const tp_task_request asked = request->tasks[0];
    request->plain = self->plain;
    request->task_count = self->plain ? TP_FEED_HIGHLOW + 1 : G_N_ELEMENTS(parts);
    request->tasks = tp_request_keep(request, g_new(tp_task_request, request->task_count));
    for (size_t i = 0; i < request->task_count; i++)
        request->tasks[i] = task_for((tp_feed)i, asked, self->plain);
    request->follow |= request->replay.speed == 0 && !request->kafka.stop_at_end;
    if (request->kafka.stop_at_end && request->replay.speed == 0) request->replay.speed = INFINITY;
    for (char **input = request->inputs; *input != NULL; input++)
        self->reads_topic |= tp_is_kafka_url(*input);
}

static void notify(void *state, const char *message) {
    watch *self = state;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->notice_lock);
    if (self->notice_screen != NULL)
        tp_monitor_notify(self->notice_screen, message);
    else
        tp_notify(&self->console, "%s", message);
}

static void send_notices_to(watch *self, tp_monitor *screen) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->notice_lock);
    self->notice_screen = screen;
}

/* The price operators saw the same ticks, so one ledger stands for all: that of the tags only if
 * there were no ticks. */
static const tp_ledger *ledger_of(const tp_task *tasks, size_t count) {
    const bool only_tags =
        count > TP_FEED_TAGS && tasks[TP_FEED_TAGS].ledger.used > 0 && tasks[0].ledger.used == 0;
    return &tasks[only_tags ? TP_FEED_TAGS : 0].ledger;
}

static void observe(void *state, const tp_report *report) {
    const watch *self = state;
    tp_monitor_status status = {.lag_in_bytes = !self->reads_topic,
                                .ledger = *ledger_of(report->tasks, report->task_count)};
    if (report->event_ns != TP_NO_TIME)
        tp_time_format(report->tasks[0].calendar,
                       tp_floor_divide(report->event_ns, TP_SECOND) * TP_SECOND,
                       report->zoned ? TP_TIME_ZONED : 0, status.clock);
    for (uint32_t i = 0; i < report->track_count; i++) status.lag += MAX(report->tracks[i].lag, 0);
    tp_monitor_report(self->monitor, &status);
}

static bool open_screen(watch *self, tp_error *err) {
    const tp_request *request = self->assembly.request;
    tp_run *run = &self->assembly.run;
    if (isatty(STDIN_FILENO) && g_strv_contains((const char *const *)request->inputs, "-"))
        return tp_refuse(err, "watch needs a file, a folder, a topic or a pipe to read");
    /* All text is UTF-8, whatever the environment says. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    g_autofree char *inputs = g_strjoinv(" ", request->inputs);
    self->monitor =
        tp_monitor_open_screen(run->context, strcmp(inputs, "-") == 0 ? "stdin" : inputs, err);
    if (self->monitor == NULL) return false;
    send_notices_to(self, self->monitor);
    tp_assembly_observe(&self->assembly, (tp_observer){observe, self});
    if (request->rejects == NULL) run->rejects = tp_monitor_sink(self->monitor, TP_FEED_REJECTS);
    return true;
}

static bool open_monitor(watch *self, tp_error *err) {
    tp_run *run = &self->assembly.run;
    if (self->plain) self->monitor = tp_monitor_open_plain(run->context, err);
    if (self->plain ? self->monitor == NULL : !open_screen(self, err)) return false;
    for (size_t i = 0; i < run->task_count; i++)
        run->tasks[i].sink = tp_monitor_sink(self->monitor, (tp_feed)i);
    return true;
}

static bool account(tp_assembly *assembly, tp_error *err) {
    const size_t task_count = assembly->run.task_count;
    assembly->run.tasks[0].ledger = *ledger_of(assembly->run.tasks, task_count);
    assembly->run.task_count = 1;
    const bool ok = tp_assembly_account(assembly, err);
    assembly->run.task_count = task_count;
    return ok;
}

bool tp_watch_command(tp_request *request, tp_context *context, tp_error *err) {
    watch self = {.plain = request->plain || !isatty(STDOUT_FILENO),
                  .console = {.notify = context->notify, .notify_state = context->notify_state}};
    tp_assembly *assembly = &self.assembly;
    context->notify = notify;
    context->notify_state = &self;
    complete_request(&self, request);
    bool ok = tp_assembly_start(assembly, request, context, err) &&
              tp_assembly_open_source(assembly, err) && open_monitor(&self, err) &&
              tp_assembly_open_sinks(assembly, err) && tp_assembly_drive(assembly, err);
    if (ok) tp_monitor_linger(self.monitor);
    send_notices_to(&self, NULL);
    tp_monitor_close(self.monitor, context);
    ok = ok && account(assembly, err);
    tp_assembly_close(assembly);
    context->notify = self.console.notify;
    context->notify_state = self.console.notify_state;
    return ok;
}

#include "cli/run/mode.h"

#include "cli/options/table.h"
#include "cli/run/places.h"

static size_t count_topic_inputs(const tp_request *request) {
    size_t count = 0;
    for (char **input = request->inputs; *input != NULL; input++) count += tp_is_kafka_url(*input);
    return count;
}

tp_mode tp_mode_of(const tp_request *request) {
    tp_mode mode = {.paced = request->replay.speed > 0};
    mode.live_source = request->follow || (request->checkpoint != NULL && !mode.paced) ||
                       request->kafka.group != NULL ||
                       (count_topic_inputs(request) > 0 && !request->kafka.stop_at_end);
    mode.live = mode.live_source || mode.paced;
    mode.uses_kafka = mode.reads_topic = count_topic_inputs(request) > 0;
    for (size_t i = 0; i < request->task_count; i++)
        mode.uses_kafka |= tp_is_kafka_url(request->tasks[i].output.target);
    return mode;
}

static bool check_source(const tp_request *request, tp_mode mode, tp_error *err) {
    const tp_kafka_settings *kafka = &request->kafka;
    const char *for_topics = kafka->group != NULL    ? "--group"
                             : kafka->offset != NULL ? "--offset"
                             : kafka->stop_at_end    ? "--stop-at-end"
                                                     : NULL;
    if (for_topics != NULL && count_topic_inputs(request) == 0)
        return tp_refuse(err, "%s needs a kafka://HOST:PORT/TOPIC input%s", for_topics,
                         kafka->group != NULL ? "; for files, use --checkpoint DIR" : "");
    if (request->follow && kafka->stop_at_end)
        return tp_refuse(err, "--follow never ends, so it cannot go with --stop-at-end");
    if (!mode.paced || !mode.live_source) return true;
    const char *live = request->follow        ? "--follow"
                       : kafka->group != NULL ? "--group"
                                              : "a topic, unless --stop-at-end is given";
    return tp_refuse(err, "%s sorts all of its input first, so it cannot go with %s",
                     request->command->bit == TP_REPLAY ? "replay" : "--speed", live);
}

/* What results and rejects must be, for a restart to repeat nothing. */
static bool check_recoverable(const tp_request *request, const char *option, const char *place,
                              tp_error *err) {
    if (request->kafka.group != NULL && !tp_is_kafka_url(place))
        return tp_refuse(err,
                         "--group writes only to topics: give %s kafka://HOST:PORT/TOPIC, or "
                         "use --checkpoint DIR for files",
                         option);
    if (request->checkpoint != NULL && tp_is_stream(place))
        return tp_refuse(err, "--checkpoint cannot take back what went to %s: give %s FILE",
                         tp_is_stdout(place) ? "stdout" : place, option);
    return true;
}

static bool check_recovery(const tp_request *request, tp_error *err) {
    if (request->kafka.group != NULL && request->checkpoint != NULL)
        return tp_refuse(err, "--group keeps its state in Kafka, so leave out --checkpoint");
    if (request->kafka.group != NULL &&
        count_topic_inputs(request) < g_strv_length(request->inputs))
        return tp_refuse(err, "--group reads only topics; for files, use --checkpoint DIR");
    if (request->checkpoint != NULL && g_strv_contains((const char *const *)request->inputs, "-"))
        return tp_refuse(err, "--checkpoint cannot read stdin again after a restart: name a file");
    return request->rejects == NULL ||
           check_recoverable(request, "--rejects", request->rejects, err);
}

static bool check_task(const tp_request *request, const tp_task_request *task, tp_mode mode,
                       tp_error *err) {
    const tp_output_settings *output = &task->output;
    const bool to_topic = tp_is_kafka_url(output->target);
    if (output->append && output->overwrite)
        return tp_refuse(err, "give --append or --overwrite, not both");
    if (task->op.holidays != NULL && task->op.sessions == NULL)
        return tp_refuse(err, "--holidays needs --sessions");
    if (output->partitions > 0 && !to_topic && request->job_file == NULL)
        return tp_refuse(err, "--partitions is for a topic; for folders, use --partition-by");
    if (mode.live_source && to_topic && count_topic_inputs(request) > 0 &&
        request->kafka.group == NULL)
        return tp_refuse(err,
                         "a live run from Kafka to Kafka needs --group NAME%s, or a restart "
                         "would repeat results",
                         request->checkpoint != NULL ? " in place of --checkpoint" : "");
    return check_recoverable(request, "-o", output->target, err);
}

bool tp_mode_check(const tp_request *request, tp_error *err) {
    const tp_mode mode = tp_mode_of(request);
    if (!check_source(request, mode, err) || !check_recovery(request, err)) return false;
    if (request->stats != NULL && tp_is_kafka_url(request->stats))
        return tp_refuse(err, "--stats writes a file, not a topic");
    for (size_t i = 0; i < request->task_count; i++)
        if (!check_task(request, &request->tasks[i], mode, err))
            return tp_request_blame(request, i, err);
    return true;
}

/* The assembly's source. */
#include "cli/run/assembly.h"
#include "cli/run/places.h"
#include "stream/decode/times.h"
#include "stream/io/files.h"
#include "stream/kafka/consumer.h"

bool tp_assembly_offset(const tp_assembly *assembly, int64_t *offset_ns, tp_error *err) {
    const char *offset = assembly->request->kafka.offset;
    bool zoned;
    *offset_ns = TP_NO_TIME;
    return offset == NULL || strcmp(offset, "end") == 0 ||
           tp_times_parse_option(assembly->run.tasks[0].calendar, "--offset", offset, offset_ns,
                                 &zoned, err);
}

bool tp_assembly_skips(const void *plan, const tp_constant *folder) {
    return tp_plan_skips(plan, folder);
}

static tp_source *open_files(const tp_assembly *assembly, tp_error *err) {
    const tp_request *request = assembly->request;
    const tp_files_setup setup = {
        .paths = assembly->file_inputs,
        .encoding = request->read.encoding,
        .follow = request->follow,
        .must_end = assembly->mode.paced || request->tasks[0].op.latest,
        .live = assembly->mode.live_source,
        .resumable = request->checkpoint != NULL && !assembly->mode.paced,
        .context = assembly->run.context,
        .pool = assembly->run.pool,
        .ahead_bytes = assembly->ahead_bytes,
        .skips = tp_assembly_skips,
        .skips_state = assembly->run.plan,
    };
    return tp_files_open(&setup, err);
}

static tp_source *open_topics(const tp_assembly *assembly, const char *url, tp_error *err) {
    const bool watching = assembly->request->command->bit == TP_WATCH;
    tp_consumer_setup setup = {.url = url,
                               .settings = &assembly->request->kafka,
                               .context = assembly->run.context,
                               .live = assembly->mode.live_source,
                               .latest_day = watching ? assembly->run.tasks[0].calendar : NULL};
    return tp_assembly_offset(assembly, &setup.offset_ns, err) ? tp_consumer_open(&setup, err)
                                                               : NULL;
}

static bool add_source(GPtrArray *sources, tp_source *source) {
    if (source != NULL) g_ptr_array_add(sources, source);
    return source != NULL;
}

bool tp_assembly_open_source(tp_assembly *assembly, tp_error *err) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    assembly->file_inputs = tp_file_inputs(assembly->request);
    bool ok = assembly->file_inputs[0] == NULL || add_source(sources, open_files(assembly, err));
    for (char **input = assembly->request->inputs; ok && *input != NULL; input++)
        ok = !tp_is_kafka_url(*input) || add_source(sources, open_topics(assembly, *input, err));
    if (sources->len == 1) assembly->run.source = sources->pdata[0];
    if (sources->len > 1)
        assembly->run.source = tp_sources_join((tp_source **)sources->pdata, sources->len);
    return ok;
}

#include "sinks/partitions.h"

#include "cli/commands.h"
#include "cli/run/assembly.h"
#include "cli/run/places.h"
#include "stream/decode/filter.h"

/* The plan has already refused a filter that cannot be parsed. */
static GStrv columns_of(char **wheres) {
    g_autoptr(GStrvBuilder) columns = g_strv_builder_new();
    tp_arena arena = {0};
    tp_filter filter;
    tp_error err;
    for (; wheres != NULL && *wheres != NULL; wheres++) {
        if (!tp_filter_parse(&filter, *wheres, &arena, &err)) g_assert_not_reached();
        g_strv_builder_add(columns, filter.column.data);
        tp_filter_free(&filter);
    }
    tp_arena_free(&arena);
    return g_strv_builder_end(columns);
}

static bool list(const tp_request *request, const tp_plan *plan, tp_context *context,
                 tp_error *err) {
    const tp_task_request *task = &request->tasks[0];
    const tp_sink_setup sink_setup = {.settings = &task->output,
                                      .kafka = &request->kafka,
                                      .context = context,
                                      .memory_bytes = request->memory_bytes};
    tp_sink *sink = tp_sink_open(&sink_setup, err);
    if (sink == NULL) return false;
    g_auto(GStrv) columns = columns_of(task->view.wheres);
    const tp_partitions_setup setup = {.folder = request->inputs[0],
                                       .drop = request->drop,
                                       .filtered_columns = columns,
                                       .skips = tp_assembly_skips,
                                       .skips_state = plan};
    const bool ok = tp_partitions_run(&setup, sink, err);
    sink->type->destroy(sink);
    return ok;
}

bool tp_partitions_command(tp_request *request, tp_context *context, tp_error *err) {
    if (request->inputs[1] != NULL || strcmp(request->inputs[0], "-") == 0)
        return tp_refuse(err, "partitions takes one folder, as in: tickpipe partitions lake/");
    if (!tp_places_check(request, NULL, err)) return false;
    tp_calendar *calendar = tp_calendar_create(NULL, NULL, (tp_text){0}, NULL, err);
    const tp_view view = {.settings = &request->tasks[0].view, .calendar = calendar};
    tp_plan *plan = tp_plan_create(&request->read, &view, 1, false, err);
    const bool ok = plan != NULL && list(request, plan, context, err);
    if (plan != NULL) tp_plan_destroy(plan);
    tp_calendar_destroy(calendar);
    return ok;
}

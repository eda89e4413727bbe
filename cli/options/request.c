#include "cli/options/request.h"

#include "cli/options/quantities.h"
#include "cli/options/values.h"
#include "cli/run/places.h"

static void store_presets(tp_request *request, tp_task_request *task) {
    TP_EACH_OPTION (option) {
        tp_error err;
        if (option->preset == NULL || option->per_task != (task != NULL)) continue;
        if (!tp_value_store(option, option->preset, request, task, &err)) g_assert_not_reached();
    }
}

void tp_request_init(tp_request *request, const tp_command *command, size_t task_count) {
    *request = (tp_request){.command = command,
                            .task_count = task_count,
                            .owned = g_ptr_array_new_with_free_func(g_free)};
    request->tasks = tp_request_keep(request, g_new0(tp_task_request, task_count));
    request->inputs = tp_request_keep(request, g_new0(char *, 2));
    request->inputs[0] = "-";
    store_presets(request, NULL);
    if (command->bit == TP_REPLAY) request->replay.speed = 1;
}

void tp_request_init_task(tp_request *request, size_t task, const tp_command *command) {
    tp_task_request *wanted = &request->tasks[task];
    tp_error err;
    wanted->command = command;
    store_presets(request, wanted);
    if (command->default_window != NULL &&
        !tp_duration_parse(command->default_window, &wanted->op.window_ns, &err))
        g_assert_not_reached();
}

void tp_request_free(tp_request *request) { g_clear_pointer(&request->owned, g_ptr_array_unref); }

void *tp_request_keep(tp_request *request, void *memory) {
    g_ptr_array_add(request->owned, memory);
    return memory;
}

bool tp_request_blame(const tp_request *request, size_t task, tp_error *err) {
    if (request->job_file == NULL) return false;
    return tp_error_prefix(err, "%s: operators[%zu]: ", request->job_file, task);
}

/* Brokers come and go, so a topic is known by its name alone. */
static void add_line(GString *lines, const char *owner, const char *name, const char *value) {
    g_autofree char *escaped =
        g_strescape(tp_is_kafka_url(value) ? tp_topics_of(value) : value, "\"");
    g_string_append_printf(lines, "%s%s=%s\n", owner, name, escaped);
}

static void add_options(GString *lines, const char *owner, const tp_request *request,
                        const tp_task_request *task) {
    g_autofree char *prefix = g_strconcat(owner, "--", NULL);
    g_autoptr(GString) value = g_string_new("");
    TP_EACH_OPTION (option) {
        if (!option->saved || option->per_task != (task != NULL)) continue;
        tp_value_describe(option, request, task, g_string_truncate(value, 0));
        add_line(lines, prefix, option->name, value->str);
    }
}

char *tp_request_fingerprint(const tp_request *request) {
    GString *lines = g_string_new("");
    g_autoptr(GString) names = g_string_new("");
    for (size_t i = 0; i < request->task_count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? "," : "", request->tasks[i].command->name);
    add_line(lines, "", "operator", names->str);

    g_string_truncate(names, 0);
    for (char **input = request->inputs; *input != NULL; input++)
        g_string_append_printf(names, "%s%s", names->len > 0 ? " " : "",
                               tp_is_kafka_url(*input) ? tp_topics_of(*input) : *input);
    add_line(lines, "", "inputs", names->str);

    /* A replay may resume at another pace. */
    add_line(lines, "--", "speed", request->replay.speed > 0 ? "given" : "");
    add_options(lines, "", request, NULL);
    for (size_t i = 0; i < request->task_count; i++) {
        g_autofree char *owner = g_strdup_printf("operators[%zu] ", i);
        add_options(lines, request->task_count > 1 ? owner : "", request, &request->tasks[i]);
    }
    return g_string_free(lines, false);
}

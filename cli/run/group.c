/* Driving an assembly under --group. */
#include "stream/kafka/group/group.h"

#include "cli/run/assembly.h"
#include "cli/run/places.h"

typedef struct factory {
    tp_assembly *assembly;
    tp_operator_setup *setups; /* One for each task. */
} factory;

static tp_operator *new_operator(void *state, size_t task, uint32_t shares, tp_error *err) {
    const factory *self = state;
    self->setups[task] = self->assembly->setups[task];
    self->setups[task].memory_bytes /= shares;
    return tp_assembly_new_operator(self->assembly, task, &self->setups[task], err);
}

static tp_sink *new_sink(void *state, size_t task, tp_producer *producer, tp_error *err) {
    return tp_assembly_new_sink(((factory *)state)->assembly, task, producer, err);
}

static tp_sink *new_rejects(void *state, tp_producer *producer, tp_error *err) {
    return tp_assembly_new_rejects(((factory *)state)->assembly, producer, err);
}

/* All inputs as one address. */
static bool join_inputs(char **inputs, GString *url, tp_error *err) {
    const size_t size = (size_t)(tp_topics_of(inputs[0]) - inputs[0]);
    g_string_assign(url, inputs[0]);
    for (char **input = inputs + 1; *input != NULL; input++) {
        if (strncmp(*input, inputs[0], size) != 0)
            return tp_refuse(err, "--group reads one cluster: give every input the same brokers");
        g_string_append_printf(url, ",%s", *input + size);
    }
    return true;
}

bool tp_assembly_drive_group(tp_assembly *assembly, tp_error *err) {
    const tp_request *request = assembly->request;
    g_autofree bool *by_key = g_new(bool, request->task_count);
    for (size_t i = 0; i < request->task_count; i++) {
        const tp_task_request *task = &request->tasks[i];
        by_key[i] =
            !(task->command->bit & (TP_TAGS | TP_TIERS)) || task->view.roles[TP_ROLE_KEY] != NULL;
    }
    g_autoptr(GString) url = g_string_new(NULL);
    int64_t offset_ns;
    if (!join_inputs(request->inputs, url, err) || !tp_assembly_offset(assembly, &offset_ns, err))
        return false;
    g_autofree char *fingerprint = tp_request_fingerprint(request);
    g_autofree tp_operator_setup *setups = g_new(tp_operator_setup, request->task_count);
    const tp_group_setup setup = {
        .run = &assembly->run,
        .input = {.url = url->str,
                  .settings = &request->kafka,
                  .context = assembly->run.context,
                  .live = true,
                  .offset_ns = offset_ns},
        .output_url = request->tasks[0].output.target,
        .fingerprint = fingerprint,
        .by_key = by_key,
        .factory = {new_operator, new_sink, new_rejects, &(factory){assembly, setups}},
    };
    return tp_group_run(&setup, err);
}

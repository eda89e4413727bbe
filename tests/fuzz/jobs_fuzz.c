/* Job files, and so every option's value, as far as making the operators and the plan. Nothing that
 * a job names is opened. */
#include "cli/options/job.h"
#include "cli/run/mode.h"
#include "stream/core/context.h"
#include "stream/decode/decoder.h"
#include "tests/fuzz/support/fuzz.h"

static void start_task(const tp_request *request, const tp_task_request *task) {
    static const tp_context context;
    const tp_operator_setup setup = {.settings = &task->op,
                                     .view = &task->view,
                                     .output = &task->output,
                                     .calendar = fuzz_calendar(task->op.sessions != NULL ? 2 : 0),
                                     .context = &context,
                                     .live = tp_mode_of(request).live,
                                     .lanes = 1,
                                     .memory_bytes = request->memory_bytes};
    tp_error err;
    tp_operator *op = task->command->create(&setup, &err);
    if (op == NULL) return;
    const tp_view view = {.settings = &task->view,
                          .calendar = setup.calendar,
                          .needs = op->needs,
                          .tag_separator = task->op.separator};
    tp_plan_destroy(tp_plan_create(&request->read, &view, 1, setup.live, &err));
    op->type->destroy(op);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tp_error err = {0};
    tp_request request = {0};
    const tp_command *run = tp_command_find("run", TP_RUN, "command", &err);
    if (tp_job_parse((tp_text){(const char *)data, size}, run, &request, &err) &&
        tp_mode_check(&request, &err)) {
        g_free(tp_request_fingerprint(&request));
        for (size_t i = 0; i < request.task_count; i++) start_task(&request, &request.tasks[i]);
    } else {
        g_assert_true(err.fault == TP_WRONG_CALL && err.message[0] != '\0');
    }
    tp_request_free(&request);
    return 0;
}

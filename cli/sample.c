#include "replay/sample.h"

#include "cli/commands.h"

bool tp_sample_command(tp_request *request, G_GNUC_UNUSED tp_context *context, tp_error *err) {
    if (request->inputs[1] != NULL || !g_strv_contains(tp_sample_kinds, request->inputs[0]))
        return tp_refuse(err, "sample takes one of %s", request->command->operands);
    return tp_sample_write(request->inputs[0], request->rows, request->seed, stdout, err);
}

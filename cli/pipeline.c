#include "cli/commands.h"
#include "cli/run/assembly.h"
#include "cli/run/heap.h"

static bool run(tp_assembly *assembly, tp_error *err) {
    if (assembly->request->kafka.group != NULL)
        return tp_assembly_open_stats(assembly, err) && tp_assembly_drive_group(assembly, err);
    return tp_assembly_open_source(assembly, err) && tp_assembly_open_checkpoint(assembly, err) &&
           tp_assembly_open_sinks(assembly, err) && tp_assembly_drive(assembly, err);
}

bool tp_pipeline_command(tp_request *request, tp_context *context, tp_error *err) {
    const tp_mode mode = tp_mode_of(request);
    if (!mode.live && !mode.uses_kafka) tp_heap_hasten(request->memory_bytes);
    tp_assembly assembly;
    bool ok = tp_assembly_start(&assembly, request, context, err);
    if (ok) tp_assembly_show_progress(&assembly);
    ok = ok && run(&assembly, err) && tp_assembly_account(&assembly, err);
    tp_assembly_close(&assembly);
    return ok;
}

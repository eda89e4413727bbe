#include "stream/engine/ledger.h"

#include <inttypes.h>

#include "stream/engine/engine.h"
#include "stream/engine/json.h"

tp_ledger_count tp_ledger_count_at(const tp_ledger *ledger, size_t index) {
    const tp_ledger_count counts[TP_LEDGER_COUNTS] = {
        {"filtered", ledger->filtered},       {"rejected", ledger->rejected},
        {"no_price", ledger->no_price},       {"duplicate", ledger->duplicate},
        {"off_session", ledger->off_session}, {"used", ledger->used}};
    return counts[index];
}

static void add_counts(cJSON *json, const tp_ledger *ledger) {
    tp_json_add_integer(json, "rows", tp_ledger_rows(ledger));
    for (size_t i = 0; i < TP_LEDGER_COUNTS; i++) {
        const tp_ledger_count count = tp_ledger_count_at(ledger, i);
        tp_json_add_integer(json, count.name, count.rows);
    }
    if (ledger->short_filtered > 0)
        tp_json_add_integer(json, "short_filtered", ledger->short_filtered);
}

char *tp_ledger_json(const tp_task *tasks, size_t task_count) {
    tp_ledger total = {0};
    for (size_t i = 0; i < task_count; i++) tp_ledger_add(&total, &tasks[i].ledger);
    cJSON *json = cJSON_CreateObject();
    add_counts(json, &total);
    cJSON *operators = task_count > 1 ? cJSON_AddArrayToObject(json, "operators") : NULL;
    for (size_t i = 0; operators != NULL && i < task_count; i++) {
        cJSON *one = cJSON_CreateObject();
        cJSON_AddStringToObject(one, "operator", tasks[i].name);
        add_counts(one, &tasks[i].ledger);
        cJSON_AddItemToArray(operators, one);
    }
    return g_string_free(g_string_append_c(tp_json_finish(json), '\n'), false);
}

char *tp_ledger_line(const tp_task *task) {
    const tp_ledger *ledger = &task->ledger;
    GString *line = g_string_new(task->name);
    g_string_append_printf(line, ": rows=%" PRId64, tp_ledger_rows(ledger));
    for (size_t i = 0; i < TP_LEDGER_COUNTS; i++) {
        const tp_ledger_count count = tp_ledger_count_at(ledger, i);
        if (count.rows != 0 || i == TP_LEDGER_COUNTS - 1)
            g_string_append_printf(line, " %s=%" PRId64, count.name, count.rows);
    }
    if (ledger->short_filtered > 0)
        g_string_append_printf(line, " (%" PRId64 " filtered as too short to have the column)",
                               ledger->short_filtered);
    return g_string_free(line, false);
}

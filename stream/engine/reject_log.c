#include "stream/engine/reject_log.h"

#include "stream/engine/json.h"

static void add_decimal(cJSON *record, const char *name, tp_decimal value) {
    if (value == TP_NO_VALUE) return;
    char digits[TP_DECIMAL_CHARS + 1];
    digits[tp_decimal_format(value, digits)] = '\0';
    cJSON_AddRawToObject(record, name, digits);
}

static void add_time(cJSON *record, const tp_task *task, const tp_batch *batch, uint32_t row) {
    const int64_t time_ns = batch->time[row];
    if (time_ns == TP_NO_TIME) return;
    unsigned style = batch->zoned ? TP_TIME_ZONED : 0;
    if (time_ns % TP_SECOND != 0)
        style |= time_ns % TP_MILLISECOND != 0 ? TP_TIME_NANOS : TP_TIME_MILLIS;
    char text[TP_TIME_CHARS];
    const size_t size = tp_time_format(task->calendar, time_ns, style, text);
    tp_json_add_text(record, "time", (tp_text){text, size});
}

static void add_tags(cJSON *record, tp_cell tags) {
    if (tags.kind != TP_CELL_JSON) {
        tp_json_add_text(record, "tags", tp_cell_text(tags));
        return;
    }
    cJSON *array = cJSON_AddArrayToObject(record, "tags");
    for (const char *tag = tags.data; tag < tags.data + tags.size; tag += strlen(tag) + 1)
        cJSON_AddItemToArray(array, cJSON_CreateString(tag));
}

/* The names are those that the roles take by default, so that the record can be fed in again. */
static void add_roles(cJSON *record, const tp_task *task, const tp_batch *batch, uint32_t row) {
    const tp_needs *needs = &task->op->needs;
    if (needs->key && batch->key[row].size > 0)
        tp_json_add_text(record, "stockid", tp_cell_text(batch->key[row]));
    if (needs->time) add_time(record, task, batch, row);
    if (needs->sides && batch->low[row] != batch->high[row]) {
        add_decimal(record, "bid", batch->low[row]);
        add_decimal(record, "ask", batch->high[row]);
    } else if (needs->price) {
        add_decimal(record, "price", batch->price[row]);
    }
    if (needs->size) add_decimal(record, "size", batch->size[row]);
    if (needs->tags) add_tags(record, batch->tags[row]);
    if (needs->id) tp_json_add_text(record, "id", tp_cell_text(batch->id[row]));
}

static void add_cells(cJSON *record, const tp_batch *batch, uint32_t row) {
    for (uint32_t i = batch->row_start[row]; i < batch->row_start[row + 1]; i++) {
        const tp_cell cell = batch->cells[i];
        const tp_text column = batch->columns->names[cell.column];
        char *name = g_utf8_make_valid(column.data, (gssize)column.size);
        g_autofree char *value = g_strndup(cell.data, cell.size);
        if (batch->sparse && cell.kind != TP_CELL_TEXT && cell.size > 0)
            cJSON_AddRawToObject(record, name, value);
        else
            tp_json_add_text(record, name, tp_cell_text(cell));
        g_free(name);
    }
}

static GString *copy_record(const tp_task *task, const tp_reject *reject) {
    if (reject->batch == NULL)
        return g_string_new_len(reject->record.data, (gssize)reject->record.size);
    cJSON *record = cJSON_CreateObject();
    if (task->op->needs.cells)
        add_cells(record, reject->batch, reject->row);
    else
        add_roles(record, task, reject->batch, reject->row);
    return tp_json_finish(record);
}

static void free_row(void *element) {
    tp_bad_row *row = element;
    g_free(row->source);
    g_free(row->reason);
    g_string_free(row->record, true);
}

static void note(void *state, const tp_reject *reject) {
    tp_reject_log *log = state;
    if (log->rows == NULL) {
        log->rows = g_array_new(false, false, sizeof(tp_bad_row));
        g_array_set_clear_func(log->rows, free_row);
    } else if (log->first_only) {
        return;
    }
    const tp_bad_row row = {.source = g_strdup(reject->input->name),
                            .reason = g_strdup(reject->reason),
                            .partition = reject->partition,
                            .place = reject->place,
                            .has_place = reject->input->has_place,
                            .record = copy_record(log->task, reject)};
    g_array_append_val(log->rows, row);
}

tp_rejecter tp_reject_log_rejecter(tp_reject_log *log) { return (tp_rejecter){note, log}; }

void tp_reject_log_clear(tp_reject_log *log) { g_clear_pointer(&log->rows, g_array_unref); }

const tp_bad_row *tp_reject_log_row(const tp_reject_log *log, size_t index) {
    if (log->rows == NULL || index >= log->rows->len) return NULL;
    return &g_array_index(log->rows, tp_bad_row, index);
}

bool tp_bad_row_fail(const tp_bad_row *row, tp_error *err) {
    tp_fail(err, "%s", row->reason);
    return tp_error_place(err, row->source, row->partition, row->place);
}

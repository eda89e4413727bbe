/* A reader as bytes: a JSON object with what it has learned, a NUL, and the cut record. */
#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>

#include "stream/decode/learning/heritage.h"
#include "stream/decode/reader.h"

enum { VERSION = 1 };

static void put_big(cJSON *object, const char *name, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    cJSON_AddStringToObject(object, name, digits);
}

static void put_bytes(cJSON *object, const char *name, const void *bytes, size_t count) {
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber(((const uint8_t *)bytes)[i]));
}

static void put_names(cJSON *object, const char *name, const tp_columns *columns) {
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (uint32_t i = 0; i < columns->count; i++) {
        char *text = g_strndup(columns->names[i].data, columns->names[i].size);
        cJSON_AddItemToArray(array, cJSON_CreateString(text));
        g_free(text);
    }
}

static void put_table(cJSON *object, const tp_table *table) {
    cJSON_AddNumberToObject(object, "json", table->json);
    cJSON_AddNumberToObject(object, "delimiter", (uint8_t)table->dialect.delimiter);
    cJSON_AddNumberToObject(object, "newline", table->dialect.newline);
    cJSON_AddBoolToObject(object, "lone_returns", table->dialect.lone_returns);
    cJSON_AddNumberToObject(object, "numbered", table->columns.numbered);
    cJSON_AddNumberToObject(object, "full_width", table->full_width);
    put_names(object, "columns", &table->columns);
    put_names(object, "header", &table->header);
    put_big(object, "header_word", table->header_start.word);
    put_big(object, "header_mask", table->header_start.mask);
}

static cJSON *lessons_json(const tp_binding *binding) {
    if (binding == NULL || binding->problem != NULL || !binding->lessons.spelled)
        return cJSON_CreateNull();
    const tp_lessons *lessons = &binding->lessons;
    cJSON *object = cJSON_CreateObject();
    put_names(object, "fields", &lessons->fields);
    cJSON_AddStringToObject(object, "kinds", lessons->kinds.data);
    cJSON_AddNumberToObject(object, "message_keys", lessons->has_message_keys);
    cJSON_AddNumberToObject(object, "zoned", lessons->spelling.zoned);
    put_bytes(object, "spelling", lessons->spelling.learned, sizeof lessons->spelling.learned);
    put_bytes(object, "marks", lessons->marks, sizeof lessons->marks);
    cJSON_AddNumberToObject(object, "rows", lessons->rows);
    return object;
}

void tp_reader_save(const tp_reader *reader, tp_buffer *saved) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "version", VERSION);
    put_big(object, "offset", reader->offset);
    put_big(object, "lines", (uint64_t)reader->lines);
    cJSON_AddNumberToObject(object, "skipping", reader->skipping);
    put_bytes(object, "place", &reader->place, sizeof reader->place);
    if (reader->table != NULL) {
        put_table(cJSON_AddObjectToObject(object, "table"), reader->table);
        cJSON *views = cJSON_AddArrayToObject(object, "views");
        for (size_t i = 0; i < reader->plan->view_count; i++)
            cJSON_AddItemToArray(views, lessons_json(reader->bindings[i]));
    }
    char *text = cJSON_PrintUnformatted(object);
    tp_buffer_append(saved, text, strlen(text) + 1);
    tp_buffer_append(saved, reader->carry.data, reader->carry.size);
    cJSON_free(text);
    cJSON_Delete(object);
}

/* The stores check their values against damage, so a missing member can be read as nothing. */
static const cJSON *get(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static int number_of(const cJSON *item) { return cJSON_IsNumber(item) ? item->valueint : 0; }

static const char *string_of(const cJSON *item) {
    return cJSON_IsString(item) ? item->valuestring : "";
}

static uint64_t get_big(const cJSON *object, const char *name) {
    return g_ascii_strtoull(string_of(get(object, name)), NULL, 10);
}

static void get_bytes(const cJSON *object, const char *name, void *bytes, size_t count,
                      uint8_t most) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t byte = (uint8_t)number_of(cJSON_GetArrayItem(get(object, name), (int)i));
        ((uint8_t *)bytes)[i] = MIN(byte, most);
    }
}

static tp_columns get_names(const cJSON *object, const char *name, tp_arena *arena) {
    const cJSON *array = get(object, name), *item;
    tp_text *names = tp_arena_new(arena, tp_text, (size_t)cJSON_GetArraySize(array));
    uint32_t count = 0;
    cJSON_ArrayForEach(item, array) names[count++] =
        tp_arena_copy(arena, tp_text_of(string_of(item)));
    return (tp_columns){.names = names, .count = MIN(count, TP_MAX_COLUMNS)};
}

static tp_table *get_table(const cJSON *object) {
    const tp_dialect dialect = {(char)number_of(get(object, "delimiter")),
                                number_of(get(object, "newline")) == '\r' ? '\r' : '\n',
                                cJSON_IsTrue(get(object, "lone_returns"))};
    tp_table *table = tp_table_create(number_of(get(object, "json")) != 0, dialect);
    if (table->json) return table;
    table->columns = get_names(object, "columns", &table->arena);
    table->columns.numbered = number_of(get(object, "numbered")) != 0;
    table->full_width = (uint32_t)number_of(get(object, "full_width"));
    table->header = get_names(object, "header", &table->arena);
    table->header_start.word = get_big(object, "header_word");
    table->header_start.mask = get_big(object, "header_mask");
    return table;
}

static void get_binding(tp_reader *reader, size_t view, const cJSON *object) {
    tp_arena arena = {0};
    tp_lessons lessons = {.fields = get_names(object, "fields", &arena),
                          .kinds = tp_text_of(string_of(get(object, "kinds"))),
                          .has_message_keys = number_of(get(object, "message_keys")) != 0,
                          .spelled = true,
                          .spelling.zoned = number_of(get(object, "zoned")) != 0,
                          .rows = (uint32_t)number_of(get(object, "rows"))};
    get_bytes(object, "spelling", lessons.spelling.learned, sizeof lessons.spelling.learned,
              UINT8_MAX);
    get_bytes(object, "marks", lessons.marks, sizeof lessons.marks, '.');
    tp_binding *binding = tp_bind(reader->plan, view, reader->input, reader->table, &lessons);
    tp_arena_free(&arena);
    reader->bindings[view] = binding;
    tp_view_plan *plan = &reader->plan->views[view];
    plan->was_bound = true;
    if (binding->roles[TP_ROLE_TIME].origin != TP_ABSENT)
        plan->zoning = lessons.spelling.zoned ? TP_ZONED : TP_ZONELESS;
}

bool tp_reader_load(tp_reader *reader, tp_text saved, tp_error *err) {
    const char *end = saved.size > 0 ? memchr(saved.data, '\0', saved.size) : NULL;
    cJSON *object = end != NULL ? cJSON_Parse(saved.data) : NULL;
    const int version = number_of(get(object, "version"));
    if (version != VERSION) {
        cJSON_Delete(object);
        return version == 0
                   ? tp_fail(err, "%s: its saved layout is damaged", reader->input->name)
                   : tp_fail(err,
                             "%s: its saved layout has version %d, which needs a newer tickpipe",
                             reader->input->name, version);
    }
    reader->offset = get_big(object, "offset");
    reader->lines = (int64_t)(get_big(object, "lines") & (INT64_MAX >> 1));
    reader->skipping = number_of(get(object, "skipping")) != 0;
    get_bytes(object, "place", &reader->place, sizeof reader->place, TP_MAX_NESTING);
    tp_buffer_append(&reader->carry, end + 1, saved.size - (size_t)(end + 1 - saved.data));
    if (get(object, "table") != NULL) {
        reader->table = get_table(get(object, "table"));
        tp_table_bequeath(reader->plan, reader->input, reader->table);
        for (size_t i = 0; i < reader->plan->view_count; i++) {
            const cJSON *lessons = cJSON_GetArrayItem(get(object, "views"), (int)i);
            if (cJSON_IsObject(lessons)) get_binding(reader, i, lessons);
        }
        tp_reader_try_to_settle(reader);
    }
    cJSON_Delete(object);
    return true;
}

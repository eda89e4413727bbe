/* JSON records, after their layout has settled: lines, one long array, and under --records. */
#include <cJSON.h>

#include "tests/fuzz/support/settled.h"

#define RECORD                                                                                     \
    "{\"sym\":\"A\",\"time\":\"2024-03-05T09:30:00Z\",\"price\":10.5,\"size\":3,\"bid\":10.25,"    \
    "\"ask\":\"10.75\",\"tags\":[\"x\"]}"

static char *columns[] = {"sym", "time", "price", "size", "bid", "ask", "tags", NULL};

static const fuzz_layout layouts[] = {
    {.head = "", .row = RECORD "\n"},
    {.head = "[\n", .row = RECORD ",\n"},
    {.head = "{\"data\":{\"rows\":[", .row = RECORD ",", .settings.records = "data.rows"},
    {.head = "", .row = "{\"ok\":1,\"data\":[" RECORD "]}\n", .settings.records = "data"},
    {.head = "[",
     .row = "[\"A\",1709631000250,10.5,3,10.25,10.75,\"x\"],",
     .settings.columns = columns},
};

static bool is_object(tp_text line) {
    g_autofree char *text = g_strndup(line.data, line.size);
    cJSON *json = strlen(text) == line.size ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    const bool found = json != NULL && text[0] == '{';
    cJSON_Delete(json);
    return found;
}

/* In JSON lines, each line that another parser takes for an object is a row, up to the first that
 * it does not. */
static void check_count(size_t layout, tp_text text, int64_t rows) {
    int64_t objects = 0;
    while (layout == 0 && is_object(fuzz_take_until(&text, '\n'))) objects++;
    g_assert_cmpint(rows, >=, objects);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_settled(layouts, G_N_ELEMENTS(layouts), (tp_text){(const char *)data, size}, check_count);
    return 0;
}

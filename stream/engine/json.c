#include "stream/engine/json.h"

#include <inttypes.h>

void tp_json_add_integer(cJSON *object, const char *name, int64_t value) {
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" PRId64, value);
    cJSON_AddRawToObject(object, name, digits);
}

void tp_json_add_text(cJSON *object, const char *name, tp_text text) {
    char *valid = g_utf8_make_valid(text.data, (gssize)text.size);
    cJSON_AddStringToObject(object, name, valid);
    g_free(valid);
}

GString *tp_json_finish(cJSON *json) {
    char *printed = cJSON_PrintUnformatted(json);
    if (printed == NULL) g_error("out of memory");
    GString *line = g_string_sized_new(strlen(printed));
    /* cJSON leaves DEL and the C1 controls as they are, and terminals obey some of them. */
    for (const uint8_t *at = (const uint8_t *)printed; *at != 0; at++) {
        const bool is_c1 = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        at += is_c1;
        if (is_c1 || *at == 0x7F)
            g_string_append_printf(line, "\\u%04x", *at);
        else
            g_string_append_c(line, (char)*at);
    }
    cJSON_free(printed);
    cJSON_Delete(json);
    return line;
}

/* What the ledger and the rejects need on top of cJSON. */
#pragma once

#include <cJSON.h>

#include "stream/core/text.h"

/* cJSON's own numbers are doubles. */
void tp_json_add_integer(cJSON *object, const char *name, int64_t value);
/* Bytes that are not text become U+FFFD. */
void tp_json_add_text(cJSON *object, const char *name, tp_text text);
/* Deletes `json` and gives it as one line, with every control character escaped. */
GString *tp_json_finish(cJSON *json);

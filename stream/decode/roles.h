/* The names by which columns take their roles. */
#pragma once

#include "stream/core/settings.h"
#include "stream/core/text.h"

/* Such as "--key". */
const char *tp_role_option(tp_role role);
/* Such as "stock". */
const char *tp_role_noun(tp_role role);
/* In order of preference; ends with NULL. */
const char *const *tp_role_names(tp_role role);

bool tp_role_has_name(tp_role role, tp_text name);
bool tp_is_role_name(tp_text name);

/* The column, from 1, that a name of digits alone stands for; else 0. */
uint32_t tp_column_number(tp_text name);

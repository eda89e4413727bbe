/* Compares two lists of "name=value" lines. */
#pragma once

#include "stream/core/error.h"

/* Refuses the first setting that differs, by name: "HOLDER was saved with other settings: ...;
 * give the same again, or REMEDY". */
TP_NODISCARD bool tp_settings_check(const char *saved, const char *given, const char *holder,
                                    const char *remedy, tp_error *err);

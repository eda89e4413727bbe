/* Compares two lists of "name=value" lines. */
#pragma once

#include "stream/core/error.h"

/* Refuses the first setting that differs, by name. */
TP_NODISCARD bool tp_settings_check(const char *saved, const char *given, const char *folder,
                                    tp_error *err);

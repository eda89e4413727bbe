/* Job files: JSON whose keys are the long options' names. */
#pragma once

#include "cli/options/values.h"

/* Each fills `request`, which must be zeroed, and freed whatever the result. A mistake names its
 * key. */
TP_NODISCARD bool tp_job_load(const char *path, const tp_command *command, tp_request *request,
                              tp_error *err);
TP_NODISCARD bool tp_job_parse(tp_text text, const tp_command *command, tp_request *request,
                               tp_error *err);

/* Reads a file of settings, which may be a pipe. Free with g_free. */
char *tp_settings_file_read(const char *path, size_t *size, tp_error *err);

/* Options' values: from text into a request, and back. */
#pragma once

#include "cli/options/table.h"

/* An option as it was given, before its text is understood. A flag has "true" or "false". */
typedef struct tp_given {
    const tp_option *option;
    GPtrArray *texts; /* Of strings. Only a list or a repeated option has other than one. */
} tp_given;

/* An array of tp_given, which frees them. */
GArray *tp_givens_create(void);
/* The texts of `option`, added to `givens` if it is not there yet. */
GPtrArray *tp_givens_texts(GArray *givens, const tp_option *option);
/* Adds the text of one use on the command line. */
void tp_givens_add(GArray *givens, const tp_option *option, const char *text);

bool tp_option_takes_many(const tp_option *option);

/* Stores `text` in the request or, for a per-task option, in `task`. An option that takes many
 * gains one more. The error does not name the option. */
TP_NODISCARD bool tp_value_store(const tp_option *option, const char *text, tp_request *request,
                                 tp_task_request *task, tp_error *err);
/* The same for all that was given, in those of `count` tasks from `first` that take the option; one
 * must. A list replaces the one before, while repeated options add up. */
TP_NODISCARD bool tp_given_store_in_tasks(const tp_given *given, tp_request *request, size_t first,
                                          size_t count, tp_error *err);
/* Appends the stored value as text that is the same however it was typed; nothing if not given. */
void tp_value_describe(const tp_option *option, const tp_request *request,
                       const tp_task_request *task, GString *out);

/* The command line. */
#pragma once

#include "cli/options/values.h"

typedef struct tp_arguments {
    GArray *givens;      /* Of tp_given. */
    GPtrArray *operands; /* Borrowed from argv. */
    bool wants_help;
} tp_arguments;

/* `argv[0]` is the command's name. Free `arguments` whatever the result. */
TP_NODISCARD bool tp_arguments_parse(int argc, char **argv, tp_arguments *arguments, tp_error *err);
void tp_arguments_free(tp_arguments *arguments);

/* Makes the request, from the job file too if the command is `run`. Free it whatever the result. */
TP_NODISCARD bool tp_arguments_to_request(const tp_arguments *arguments, const tp_command *command,
                                          tp_request *request, tp_error *err);

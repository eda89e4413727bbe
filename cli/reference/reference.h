/* What is made from the table of commands and options. Each appends to `out`. */
#pragma once

#include "cli/options/table.h"

#define TP_TAGLINE "exact windows over ticks and JSON records, from files, pipes or Kafka"
#define TP_ABOUT_INPUTS                                                                            \
    "An INPUT is a file, which may be compressed, a folder, - for stdin (the default) or "         \
    "kafka://HOST:PORT/TOPIC."

typedef void tp_reference_writer(GString *out);
tp_reference_writer tp_write_overview, tp_write_version, tp_write_manual, tp_write_markdown;
tp_reference_writer tp_write_bash_completion, tp_write_zsh_completion;
void tp_write_command_help(const tp_command *command, GString *out);
void tp_write_examples(const tp_command *command, const char *indent, GString *out);

/* An option's help and its default. Free with g_free. */
char *tp_option_help(const tp_option *option);
/* As "-o, --output PLACE". Free with g_free. */
char *tp_option_usage(const tp_option *option);

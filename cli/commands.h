/* What each command does once its request is parsed. The table in commands.c names these. */
#pragma once

#include "cli/options/table.h"

/* Every operator, `replay` and `run`. */
tp_command_run tp_pipeline_command;
tp_command_run tp_watch_command, tp_partitions_command, tp_sample_command, tp_reference_command;

/* What the user sees on stderr, and how signals reach a run. */
#pragma once

#include "stream/core/context.h"
#include "stream/core/error.h"

/* Writes one line, with control characters spelled out. Any thread. Fits `notify`. */
void tp_console_say(void *state, const char *message);
/* Writes text to stdout, for commands that have no sink. */
TP_NODISCARD bool tp_console_print(const GString *text, tp_error *err);

/* From now on SIGINT and SIGTERM ask `context` to stop. If that takes seconds, another one ends
 * the process. */
TP_NODISCARD bool tp_stop_on_signals(tp_context *context, tp_error *err);

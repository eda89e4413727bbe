/* The terminal, and the thread that draws on it and reads its keys. */
#pragma once

#include "sinks/monitor/market.h"

typedef struct tp_screen tp_screen;

tp_screen *tp_screen_open(tp_market *market, tp_context *context, const char *title, tp_error *err);
/* Returns once the user has quit, or the run was asked to stop. */
void tp_screen_wait(tp_screen *screen);
void tp_screen_close(tp_screen *screen); /* Accepts NULL. */

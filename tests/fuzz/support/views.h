/* The needs and settings that the decoder is tried under. */
#pragma once

#include "stream/core/kernel.h"
#include "stream/decode/decoder.h"

/* The first FUZZ_PLAIN_VIEWS fit any input with the columns sym, time, price, size, bid, ask and
 * tags. View 0 takes every row as it is. */
enum { FUZZ_PLAIN_VIEWS = 8, FUZZ_VIEWS = 13 };
tp_view fuzz_view(size_t which);

/* A plan of view 0 and then `view`, or of `view` alone. */
tp_plan *fuzz_plan_create(const tp_read_settings *settings, size_t view, bool alone, bool live,
                          tp_kernel kernel);

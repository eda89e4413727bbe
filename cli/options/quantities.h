/* Counts, sizes, durations and speeds as users type them. */
#pragma once

#include "stream/core/error.h"

TP_NODISCARD bool tp_count_parse(const char *text, uint64_t most, uint64_t *count, tp_error *err);
TP_NODISCARD bool tp_size_parse(const char *text, uint64_t *bytes, tp_error *err);
TP_NODISCARD bool tp_duration_parse(const char *text, int64_t *duration_ns, tp_error *err);
TP_NODISCARD bool tp_speed_parse(const char *text, double *speed, tp_error *err);
/* In the largest unit that divides it. */
void tp_duration_describe(int64_t duration_ns, GString *out);

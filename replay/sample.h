/* Small synthetic inputs for trying things out. The same seed gives the same bytes. */
#pragma once

#include <stdio.h>

#include "stream/core/error.h"

/* Ends with NULL. */
extern const char *const tp_sample_kinds[];

/* With `rows` 0, writes as many as suit the kind. */
TP_NODISCARD bool tp_sample_write(const char *kind, uint64_t rows, uint64_t seed, FILE *out,
                                  tp_error *err);

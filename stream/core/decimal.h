/* Exact numbers. The unit is half of 10^-12, so that the middle of a bid and an ask is exact too.
 * Values that were read are even and below 10^15. */
#pragma once

#include "stream/core/base.h"

typedef __int128 tp_decimal;

#define TP_DECIMAL_ONE INT64_C(2000000000000)
/* No price, or no size. Less than every number. */
#define TP_NO_VALUE ((tp_decimal)((unsigned __int128)1 << 127))

enum { TP_DECIMAL_PLACES = 12, TP_DECIMAL_CHARS = 96 };

/* Writes `value`, rounded half to even at 12 places, without trailing zeros or a terminator.
 * `out` has room for TP_DECIMAL_CHARS. Returns the length. */
size_t tp_decimal_format(tp_decimal value, char *out);
/* The same for a count. */
size_t tp_count_format(uint64_t count, char *out);

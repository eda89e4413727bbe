/* What every module needs. Memory comes from GLib, which aborts when there is none. */
#pragma once

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TP_NODISCARD __attribute__((warn_unused_result))
#define TP_INLINE static inline __attribute__((always_inline, unused))

/* The product's limits. Input past one is refused by name. */
enum {
    TP_MAX_RECORD_BYTES = 16 << 20,
    TP_MAX_NESTING = 64,
    TP_MAX_COLUMNS = 4096,
    /* Of a chunk's JSON records in all. Cells name these, and a few added ones, in 16 bits. */
    TP_MAX_FIELDS = 65000,
    TP_MAX_KEY_BYTES = 1024,
    TP_MAX_WINDOW_STEPS = 86400,
};

/* Times are nanoseconds since 1970; days are counted from then too. */
#define TP_MICROSECOND INT64_C(1000)
#define TP_MILLISECOND INT64_C(1000000)
#define TP_SECOND INT64_C(1000000000)
#define TP_MINUTE (60 * TP_SECOND)
#define TP_HOUR (60 * TP_MINUTE)
#define TP_DAY (24 * TP_HOUR)
#define TP_NO_TIME INT64_MIN
#define TP_NEVER INT64_MAX
#define TP_NO_DAY INT32_MIN

/* Whether a tick can have this time, in the years 1900 to 2189 of some zone. For what is loaded. */
TP_INLINE bool tp_time_is_sound(int64_t time_ns) {
    return time_ns > -25570 * TP_DAY && time_ns < 80360 * TP_DAY;
}

TP_INLINE int64_t tp_floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

TP_INLINE uint64_t tp_load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* `times` need not be aligned. */
TP_INLINE bool tp_times_are_sound(const void *times, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!tp_time_is_sound((int64_t)tp_load64((const char *)times + 8 * i))) return false;
    return true;
}

#include "operators/window/spans.h"
#include "stream/core/lanes.h"

enum { STEP = 4 * TP_LANES };

static uint32_t place(tp_pane_reach reach, const int64_t *times, uint32_t count, int64_t *panes) {
    const uint64_t from_ns = (uint64_t)reach.from_ns, last_ns = from_ns + reach.length_ns - 1;
    const int64_t pane_ns = reach.pane_ns;
    size_t row = 0;
    for (; row + STEP <= count; row += STEP) {
        tp_words outside = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < STEP; i += TP_LANES) {
            const tp_words at = tp_words_load(times + row + i);
            outside |= (at - from_ns) | (last_ns - at);
        }
        if (tp_words_any(outside & TP_SIGN_BIT)) break;
#pragma GCC unroll 4
        for (size_t i = 0; i < STEP; i += TP_LANES)
            tp_words_store(panes + row + i, tp_words_all((uint64_t)pane_ns));
    }
    for (; row < count && (uint64_t)times[row] - from_ns <= last_ns - from_ns; row++)
        panes[row] = pane_ns;
    return (uint32_t)row;
}

static uint32_t measure(const int64_t *panes, uint32_t count) {
    const uint64_t pane_ns = (uint64_t)panes[0];
    size_t row = 0;
    for (; row + STEP <= count; row += STEP) {
        tp_words unlike = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < STEP; i += TP_LANES)
            unlike |= tp_words_load(panes + row + i) ^ pane_ns;
        if (!tp_words_none(unlike)) break;
    }
    while (row < count && panes[row] == panes[0]) row++;
    return (uint32_t)row;
}

static void locate(const uint32_t *ids, uint32_t count, char *array, uint32_t state_bytes,
                   void **states) {
    size_t row = 0;
#pragma GCC unroll 4
    for (; row + TP_LANES <= count; row += TP_LANES)
        tp_words_store(states + row, tp_words_multiply(tp_words_widen(ids + row), state_bytes) +
                                         (uintptr_t)array);
    for (; row < count; row++) states[row] = array + (size_t)ids[row] * state_bytes;
}

const tp_spans TP_PER_TARGET(tp_spans) = {place, measure, locate};

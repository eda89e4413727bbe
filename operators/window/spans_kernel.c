#include "operators/window/spans.h"
#include "stream/core/lanes.h"

static uint32_t place(tp_pane_reach reach, const int64_t *times, uint32_t count, int64_t *panes) {
    const uint64_t from_ns = (uint64_t)reach.from_ns, last_ns = from_ns + reach.length_ns - 1;
    const int64_t pane_ns = reach.pane_ns;
    size_t row = 0;
    for (; row + TP_LANES <= count; row += TP_LANES) {
        const tp_words at = tp_words_load(times + row);
        if (tp_words_any(((at - from_ns) | (last_ns - at)) & TP_SIGN_BIT)) break;
        tp_words_store(panes + row, tp_words_all((uint64_t)pane_ns));
    }
    for (; row < count && (uint64_t)times[row] - from_ns <= last_ns - from_ns; row++)
        panes[row] = pane_ns;
    return (uint32_t)row;
}

static uint32_t measure(const int64_t *panes, uint32_t count) {
    const uint64_t pane_ns = (uint64_t)panes[0];
    size_t row = 0;
    while (row + TP_LANES <= count &&
           !tp_words_any((tp_words)(tp_words_load(panes + row) != pane_ns)))
        row += TP_LANES;
    while (row < count && panes[row] == panes[0]) row++;
    return (uint32_t)row;
}

static void locate(const uint32_t *ids, uint32_t count, char *array, uint32_t state_bytes,
                   void **states) {
    typedef uint32_t half_words __attribute__((vector_size(TP_VECTOR_BYTES / 2)));
    size_t row = 0;
    for (; row + TP_LANES <= count; row += TP_LANES) {
        half_words numbers;
        memcpy(&numbers, ids + row, sizeof numbers);
        const tp_words offsets =
            tp_words_multiply(__builtin_convertvector(numbers, tp_words), state_bytes);
        tp_words_store(states + row, offsets + (uintptr_t)array);
    }
    for (; row < count; row++) states[row] = array + (size_t)ids[row] * state_bytes;
}

const tp_spans TP_PER_TARGET(tp_spans) = {place, measure, locate};

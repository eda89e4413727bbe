/* The decoder's time must grow about as its input does. The input is HEAD`PART`TAIL, and PART is
 * repeated to two lengths. */
#include <time.h>

#include "tests/fuzz/support/fresh.h"

/* Quadratic work would grow 256 times. */
enum { SHORT_BYTES = 4 << 10, GROWTH = 16, MOST_GROWTH = 5 * GROWTH, TRIES = 3 };
#define NOTICEABLE_NS (100 * TP_MILLISECOND)

static int64_t cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * TP_SECOND + now.tv_nsec;
}

static int64_t cost_ns(const fuzz_fresh *fresh, tp_text input, size_t repeats) {
    const tp_text head = fuzz_take_until(&input, '`'), part = fuzz_take_until(&input, '`');
    tp_buffer text = {0};
    tp_buffer_append(&text, head.data, head.size);
    for (size_t i = 0; part.size > 0 && i < repeats * (1 + SHORT_BYTES / part.size); i++)
        tp_buffer_append(&text, part.data, part.size);
    tp_buffer_append(&text, input.data, input.size);
    const int64_t start_ns = cpu_ns();
    fuzz_transcript transcript =
        fuzz_fresh_decode(fresh, tp_kernel_best(), tp_buffer_text(&text), FUZZ_UNCUT);
    const int64_t spent_ns = cpu_ns() - start_ns;
    fuzz_transcript_free(&transcript);
    tp_buffer_free(&text);
    return spent_ns;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tp_text input = {(const char *)data, size};
    const fuzz_fresh fresh = fuzz_fresh_choose(&input);
    for (int tries = 0; tries < TRIES; tries++) {
        const int64_t long_ns = cost_ns(&fresh, input, GROWTH);
        if (long_ns < NOTICEABLE_NS || long_ns < MOST_GROWTH * cost_ns(&fresh, input, 1)) return 0;
    }
    fuzz_fail("%d times the input takes over %d times as long", GROWTH, MOST_GROWTH);
}

/* Learning a layout: headers, dialects, roles and spellings, in finite and live runs. */
#include "tests/fuzz/support/fresh.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tp_text text = {(const char *)data, size};
    const fuzz_fresh fresh = fuzz_fresh_choose(&text);
    /* What is learned may depend on the cuts, as it is learned from what has come. */
    const fuzz_cuts cuts = size % 2 ? FUZZ_UNCUT : (fuzz_cuts){.least = 1, .most = 2 + size / 2};
    fuzz_transcript portable = fuzz_fresh_decode(&fresh, TP_KERNEL_PORTABLE, text, cuts);
    for (tp_kernel kernel = TP_KERNEL_AVX2; kernel <= tp_kernel_best(); kernel++) {
        fuzz_transcript other = fuzz_fresh_decode(&fresh, kernel, text, cuts);
        fuzz_transcript_expect(&portable, &other, tp_kernel_name(kernel));
    }
    if (!portable.failed && !fresh.alone) fuzz_transcript_check_views(&portable);
    fuzz_transcript_free(&portable);
    return 0;
}

#include "stream/core/kernel.h"

const char *tp_kernel_name(tp_kernel kernel) {
    static const char *const names[] = {"portable", "avx2", "avx512"};
    return names[kernel];
}

tp_kernel tp_kernel_best(void) {
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
    if (!(HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("popcnt") && HAS("pclmul")))
        return TP_KERNEL_PORTABLE;
    const bool wide = HAS("avx512f") && HAS("avx512bw") && HAS("avx512vl") && HAS("avx512dq") &&
                      HAS("avx512cd") && HAS("avx512vbmi") && HAS("avx512vbmi2");
    return wide ? TP_KERNEL_AVX512 : TP_KERNEL_AVX2;
#else
    return TP_KERNEL_PORTABLE;
#endif
}

tp_kernel tp_kernel_in_use(void) {
    const tp_kernel best = tp_kernel_best();
    const char *wanted = g_getenv("TICKPIPE_KERNEL");
    for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel < best; kernel++)
        if (g_strcmp0(wanted, tp_kernel_name(kernel)) == 0) return kernel;
    return best;
}

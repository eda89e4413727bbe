/* Choosing code for the CPU at run time. A file named *_kernel.c is compiled once for each target,
 * over the primitives of block.h and words.h, and names what it exports with TP_PER_TARGET. */
#pragma once

#include "stream/core/error.h"

typedef enum tp_kernel { TP_KERNEL_PORTABLE, TP_KERNEL_AVX2, TP_KERNEL_AVX512 } tp_kernel;

/* The best that this CPU runs. */
tp_kernel tp_kernel_best(void);
/* That, or a lesser one that TICKPIPE_KERNEL names. Reads the environment: keep the answer. */
tp_kernel tp_kernel_in_use(void);
const char *tp_kernel_name(tp_kernel kernel);

#define TP_PER_TARGET(name) G_PASTE(name##_, TP_TARGET)

/* `type` is a function type, or a const struct of functions. */
#define TP_KERNEL_DECLARE(type, name) extern type name##_portable, name##_avx2, name##_avx512

#if defined(__x86_64__)
#define TP_KERNEL_PICK(kernel, name)                                                               \
    ((kernel) == TP_KERNEL_AVX512 ? &name##_avx512                                                 \
     : (kernel) == TP_KERNEL_AVX2 ? &name##_avx2                                                   \
                                  : &name##_portable)
#else
#define TP_KERNEL_PICK(kernel, name) ((void)(kernel), &name##_portable)
#endif

/* An input from its first byte, with all still to be learned. */
#pragma once

#include "tests/fuzz/support/transcript.h"

typedef struct fuzz_fresh {
    const tp_read_settings *settings;
    size_t view;
    bool live, alone, is_topic, only_file;
} fuzz_fresh;

/* Takes three bytes: the settings, the view and the kind of run. */
fuzz_fresh fuzz_fresh_choose(tp_text *input);
fuzz_transcript fuzz_fresh_decode(const fuzz_fresh *fresh, tp_kernel kernel, tp_text text,
                                  fuzz_cuts cuts);

/* Text that follows a first chunk of clean rows, from which the layout has been learned for good.
 */
#pragma once

#include "tests/fuzz/support/transcript.h"
#include "tests/fuzz/support/views.h"

/* The first chunk is `head`, and then `row` over and over. */
typedef struct fuzz_layout {
    const char *head, *row;
    tp_read_settings settings;
    bool is_topic;
} fuzz_layout;

/* The input's first three bytes choose a layout, a view, and whether the run is live and has a
 * second view. The rest must decode alike under every kernel and however it is cut. `check_count`
 * is then given it, and the number of rows that the ledger accounts for. */
typedef void fuzz_count_check(size_t layout, tp_text text, int64_t rows);
void fuzz_settled(const fuzz_layout *layouts, size_t layout_count, tp_text input,
                  fuzz_count_check *check_count);

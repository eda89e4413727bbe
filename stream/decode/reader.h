/* The inside of a reader. Only the holder of the turn touches it, but once `settled` is set, the
 * table, bindings and guesses never change and any thread may read them. */
#pragma once

#include "stream/core/turns.h"
#include "stream/decode/page.h"

struct tp_reader {
    tp_plan *plan;
    const tp_input *input;
    uint64_t turns_given;
    tp_turns turns;
    bool failed;

    atomic_bool settled;
    tp_table *table;
    tp_binding **bindings; /* One for each view; NULL until learned. */
    GArray *wanted;        /* Of tp_text: the JSON fields that the views read. NULL for all. */
    /* Where in a long JSON document a chunk is likely to start, and how its records begin. */
    tp_json_place usual_place;
    char record_start[16];

    tp_buffer carry; /* The start of a record that the last chunk cut. */
    uint64_t offset; /* Of the carry in the input. */
    int64_t lines;   /* Before it. */
    tp_json_place place;
    bool skipping;         /* To the end of a line that was too long. */
    size_t wait_for_bytes; /* The carry is not worth framing again until it is this long. */
};

/* Sets `settled` if every binding is final. */
void tp_reader_try_to_settle(tp_reader *reader);

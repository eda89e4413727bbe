/* Decoding text in chunks, and writing down all that comes of it, checked, to be compared. */
#pragma once

#include "stream/decode/decoder.h"
#include "tests/fuzz/support/fuzz.h"

typedef struct fuzz_account {
    tp_buffer rows, rejects;
    tp_ledger ledger;
    int64_t row_count, reject_count, row_place, reject_place;
    int64_t header_like; /* Rows whose first cell is much like its column's name. */
    uint64_t order;
} fuzz_account;

/* Starts zeroed. */
typedef struct fuzz_transcript {
    fuzz_account views[2];
    bool failed;
    tp_error err;
} fuzz_transcript;

/* Chunks have from `least` to `most` bytes. A topic's are lengthened to the end of a message. */
typedef struct fuzz_cuts {
    size_t least, most;
    bool goes_on; /* The input does not end with the text. */
} fuzz_cuts;
#define FUZZ_UNCUT ((fuzz_cuts){.least = TP_CHUNK_BYTES, .most = TP_CHUNK_BYTES})

/* In a topic's text, this ends each message, and FUZZ_KEY_END a key in front of it. */
enum { FUZZ_MESSAGE_END = '~', FUZZ_KEY_END = '^' };

void fuzz_decode(tp_reader *reader, tp_text text, fuzz_cuts cuts, fuzz_transcript *transcript);
void fuzz_transcript_free(fuzz_transcript *transcript);
/* The second view must account for as many rows as the first, which takes them all. */
void fuzz_transcript_check_views(const fuzz_transcript *transcript);
/* Frees `found`. */
void fuzz_transcript_expect(const fuzz_transcript *expected, fuzz_transcript *found,
                            const char *what);

/* The ends of the tokens in JSON text: its strings, numbers and words. They are found and checked a
 * piece at a time, and only those before the first faulty one are listed. Nothing is said of the
 * text between them, nor of a number that starts with a plus.
 *
 * No string holds a line end. So a listing that has not stopped is in step with a parser that
 * starts afresh on a later line, whatever came before. */
#pragma once

#include "stream/decode/framing/frame.h"

enum { TP_JSON_LEAST_PIECE_BYTES = 512, TP_JSON_PIECE_BYTES = 8192, TP_JSON_CARRIES = 7 };

typedef struct tp_json_tokens {
    const char *text;
    uint32_t size;
    uint32_t read;        /* Where the next piece starts. */
    uint32_t piece_bytes; /* They grow, so that little is read in vain if faults are many. */
    uint32_t fault;       /* Where the listing stopped, or UINT32_MAX. */
    uint32_t sought;      /* The ends from `first` on are all that follow this place. */
    uint32_t ascii;       /* The text is known to be ASCII up to here. */
    uint32_t tidy;        /* And up to here, also to have no space, escape or fault. */
    bool has_escapes;

    /* What one piece passes to the next. */
    uint64_t in_string, escape_starts, numbered_escapes, carries[TP_JSON_CARRIES];

    /* ends[count] is `size`. At most TP_MAX_COLUMNS are kept when a piece is added. */
    uint32_t first, count;
    uint32_t ends[TP_MAX_COLUMNS + TP_JSON_PIECE_BYTES + 2 * TP_PADDING];
} tp_json_tokens;

/* `at` is not inside a token. */
TP_INLINE void tp_json_tokens_restart(tp_json_tokens *tokens, uint32_t at) {
    tokens->read = tokens->sought = at;
    tokens->piece_bytes = TP_JSON_LEAST_PIECE_BYTES;
    tokens->fault = UINT32_MAX;
    tokens->in_string = tokens->escape_starts = tokens->numbered_escapes = 0;
    memset(tokens->carries, 0, sizeof tokens->carries);
    tokens->first = tokens->count = 0;
    tokens->ends[0] = tokens->size;
}

TP_INLINE void tp_json_tokens_start(tp_json_tokens *tokens, tp_text text) {
    tokens->text = text.data;
    tokens->size = (uint32_t)text.size;
    tokens->ascii = tokens->tidy = 0;
    tokens->has_escapes = false;
    tp_json_tokens_restart(tokens, 0);
}

/* Drops the ends before `first`, and adds those of the next piece. The text ends with a line end or
 * is followed by a NUL, and its end counts as a fault. */
typedef void tp_json_tokens_reader(tp_json_tokens *tokens);
TP_KERNEL_DECLARE(tp_json_tokens_reader, tp_json_read_tokens);

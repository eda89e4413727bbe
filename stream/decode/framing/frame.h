/* A frame: the records found in one run of text, and where their cells are. */
#pragma once

#include "stream/core/arena.h"
#include "stream/core/buffer.h"
#include "stream/core/kernel.h"

typedef enum tp_flaw_kind {
    TP_SOUND,
    /* The record's cells are known, so filters come first. */
    TP_FLAW_WIDTH,
    TP_FLAW_ENCODING,
    TP_FLAW_NO_RECORDS,
    /* They are not. */
    TP_FLAW_OPEN_QUOTE,
    TP_FLAW_AFTER_QUOTE,
    TP_FLAW_SYNTAX,
    TP_FLAW_CUT_OFF,
    TP_FLAW_NESTING,
    TP_FLAW_COLUMNS,
    TP_FLAW_FIELDS,
    TP_FLAW_LONG_NAME,
    TP_FLAW_TOO_LONG,
    TP_FLAW_NOT_A_RECORD,
    TP_FLAW_REPLY,
    TP_FLAW_BINARY,
} tp_flaw_kind;

TP_INLINE bool tp_flaw_hides_cells(tp_flaw_kind kind) { return kind >= TP_FLAW_OPEN_QUOTE; }

typedef struct tp_flaw {
    uint32_t record;
    tp_flaw_kind kind;
    tp_text found; /* What to quote, if not the record. */
} tp_flaw;

/* Where a JSON record is; `line` counts from the frame's first. */
typedef struct tp_span {
    uint32_t begin, end, line;
} tp_span;

/* A delimited record of several lines, and how many more lines than records there are after it. */
typedef struct tp_tall_record {
    uint32_t record, extra_lines;
} tp_tall_record;

/* Record r has the entries from firsts[r] up to firsts[r + 1].
 *
 * In JSON an entry is a tp_cell. In delimited text it is a mark: the position of the separator or
 * line end in front of a cell, so that a cell lies between two marks.
 *
 *     text       a , b \n c , d \n
 *     marks   -1   1    3   5    7
 *     firsts   0        2        4
 */
typedef struct tp_frame {
    char *text;
    bool json;
    uint32_t count;
    uint32_t consumed; /* What follows is the start of a record that is not all there. */
    uint32_t lines;    /* Line ends in what was consumed. */
    tp_buffer firsts, entries;
    tp_buffer starts; /* Delimited: for each of `firsts`, the seven bytes behind that mark. */
    tp_buffer spans;  /* JSON: a tp_span for each record. */
    tp_buffer tall;   /* Of tp_tall_record. */
    tp_buffer flaws;  /* Of tp_flaw, by record. */

    bool quoted;       /* Some cell is in quotes. */
    bool escaped;      /* Taking quotes off may be more than dropping two bytes. */
    bool untidy;       /* Some cell may start or end with a space. */
    bool has_returns;  /* Some line may end with CR before its LF. */
    bool wide;         /* There may be bytes outside ASCII. */
    bool invalid_utf8; /* In some record. */

    int64_t first_line; /* In the input, from 1. */
    uint64_t offset;    /* Of `text` in the input. */
} tp_frame;

void tp_frame_start(tp_frame *frame, char *text, bool json);
void tp_frame_free(tp_frame *frame);

/* Marks a record; the calls come in the records' order. */
void tp_frame_flaw(tp_frame *frame, uint32_t record, tp_flaw_kind kind, tp_text found);
/* Takes all from `consumed` up to `until`, where a line has just ended, as one flawed record. */
void tp_frame_refuse(tp_frame *frame, uint32_t until, tp_flaw_kind kind);
/* Ends a delimited record at the last mark. */
void tp_frame_end_row(tp_frame *frame);
/* Ends a JSON record, whose cells were added to `entries`. */
TP_INLINE void tp_frame_add_span(tp_frame *frame, tp_span span) {
    const uint32_t first = (uint32_t)(frame->entries.size / sizeof(tp_cell));
    *(tp_span *)tp_buffer_reserve(&frame->spans, sizeof span) = span;
    frame->spans.size += sizeof span;
    tp_buffer_append(&frame->firsts, &first, sizeof first);
    frame->count++;
}

TP_INLINE const uint32_t *tp_frame_firsts(const tp_frame *frame) {
    return (const uint32_t *)frame->firsts.data;
}
TP_INLINE const uint32_t *tp_frame_marks(const tp_frame *frame) {
    return (const uint32_t *)frame->entries.data;
}
TP_INLINE const tp_cell *tp_frame_cells(const tp_frame *frame) {
    return (const tp_cell *)frame->entries.data;
}
TP_INLINE uint32_t tp_frame_width(const tp_frame *frame, uint32_t record) {
    return tp_frame_firsts(frame)[record + 1] - tp_frame_firsts(frame)[record];
}
TP_INLINE uint32_t tp_frame_begin(const tp_frame *frame, uint32_t record) {
    if (frame->json) return ((const tp_span *)frame->spans.data)[record].begin;
    return tp_frame_marks(frame)[tp_frame_firsts(frame)[record]] + 1;
}

/* Without its line end. */
tp_text tp_frame_record(const tp_frame *frame, uint32_t record);
int64_t tp_frame_line(const tp_frame *frame, uint32_t record);
const tp_flaw *tp_frame_find_flaw(const tp_frame *frame, uint32_t record);

uint32_t tp_count_byte(tp_text text, char byte);

/* `text` is padded. */
typedef bool tp_utf8_check(tp_text text);
TP_KERNEL_DECLARE(tp_utf8_check, tp_is_utf8);

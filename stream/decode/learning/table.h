/* A table: how one input is laid out, whatever the operators want of it. It is counted by
 * reference and, once shared, does not change. */
#pragma once

#include "stream/decode/framing/csv.h"
#include "stream/decode/plan.h"

typedef struct tp_table {
    bool json;
    tp_dialect dialect;
    tp_columns columns;  /* Of delimited text. */
    uint32_t full_width; /* With the columns that a trailing separator seemed to leave empty. */
    tp_columns header;   /* A row of these cells is a repeated header. */
    tp_row_start header_start;
    tp_arena arena;
} tp_table;

tp_table *tp_table_create(bool json, tp_dialect dialect);
void tp_table_release(tp_table *table); /* Accepts NULL. */
/* Copies `names` into the arena. */
tp_columns tp_columns_copy(tp_arena *arena, const tp_text *names, uint32_t count);
/* `row` is the header as it was written. */
void tp_table_expect_header(tp_table *table, tp_text row);

typedef enum tp_lesson {
    TP_LEARNED,
    TP_NEEDS_MORE, /* Try again with more text. */
    TP_UNFIT,      /* This text fits no layout, though a live input's next might. */
    TP_UNCLEAR,    /* An option must settle something. */
} tp_lesson;

/* The start of an input. */
typedef struct tp_opening {
    const tp_input *input;
    tp_text text;   /* Padded, and without a BOM. */
    bool all_there; /* No more can be waited for, and the text ends with a line end. */
} tp_opening;

/* `skipped` is how many bytes of titles and header are in front of the rows. */
tp_lesson tp_table_learn(tp_plan *plan, tp_opening opening, tp_table **table, uint32_t *skipped,
                         tp_error *err);

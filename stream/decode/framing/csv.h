/* Framing delimited text. A vector scan takes the ordinary rows; one with a stray quote or a line
 * end in quotes is taken a cell at a time. */
#pragma once

#include "stream/decode/framing/frame.h"

typedef struct tp_dialect {
    char delimiter;
    char newline;      /* LF, which any CRs may precede, or CR. */
    bool lone_returns; /* A CR ends a line too, though others end with LF. This is slow. */
} tp_dialect;

/* Those who write these separators seldom quote, so a quote is text unless it plainly encloses a
 * cell. */
TP_INLINE bool tp_dialect_doubts_quotes(tp_dialect dialect) {
    return dialect.delimiter == '\t' || dialect.delimiter == '\x01';
}

/* Adds the records from `consumed` up to `until`. `width` is a row's, or 0 if unknown. If the
 * text is `final`, it ends with a line end and no more comes. */
void tp_csv_frame(tp_frame *frame, tp_kernel kernel, tp_dialect dialect, uint32_t width,
                  uint32_t until, bool final);

/* One cell of any record; empty if the record is too short. */
tp_cell tp_csv_cell(const tp_frame *frame, uint32_t record, uint32_t column, tp_arena *arena);
/* Some records that have no flaw. */
typedef struct tp_csv_rows {
    const tp_frame *frame;
    const uint32_t *firsts; /* Of each. */
    uint32_t count;
    uint32_t width; /* All have this many cells, or more that are empty. */
} tp_csv_rows;

/* One column. `model` gives the cells' `column` and `kind`. */
void tp_csv_column(tp_csv_rows rows, tp_kernel kernel, uint32_t column, tp_cell model,
                   tp_arena *arena, tp_cell *out);
/* Several, row after row. Each model's `size` says which column it is; there is room for
 * eight more models. */
void tp_csv_columns(tp_csv_rows rows, tp_kernel kernel, const tp_cell *models, uint32_t model_count,
                    tp_arena *arena, tp_cell *out);

/* How a row starts that may be a repeated header. */
typedef struct tp_row_start {
    uint64_t word, mask;
} tp_row_start;

/* Adds ordinary rows. Returns false if it stopped at another kind, true if at `until`. */
typedef bool tp_csv_scan_fn(tp_frame *frame, tp_dialect dialect, uint32_t until);
TP_KERNEL_DECLARE(tp_csv_scan_fn, tp_csv_scan);

typedef struct tp_csv_kernel {
    /* The first record from `record` on that may be blank, a header or of another width. */
    uint32_t (*pass_plain_rows)(const tp_frame *frame, uint32_t record, uint32_t until,
                                uint32_t width, tp_row_start header);
    /* A column, or several, as they stand in the text. */
    void (*gather)(tp_csv_rows rows, uint32_t column, tp_cell model, tp_cell *out);
    void (*gather_rows)(tp_csv_rows rows, const tp_cell *models, uint32_t model_count,
                        tp_cell *out);
    /* For cells whose only quotes are the two around some of them. */
    void (*drop_quotes)(tp_cell *cells, size_t count);
    /* True only if `count` columns, from that one on, have the same text in all the rows. */
    bool (*are_constant)(tp_csv_rows rows, uint32_t column, uint32_t count);
} tp_csv_kernel;
TP_KERNEL_DECLARE(const tp_csv_kernel, tp_csv);

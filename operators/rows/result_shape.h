/* Recognising the rows that live operators write, by the names of their columns. */
#pragma once

#include "stream/core/error.h"

typedef enum tp_result_kind {
    TP_RESULT_OF_STOCK, /* A stock's window or day. */
    TP_RESULT_RANKING,  /* One place in a window's ranking. */
    TP_RESULT_ONCE,     /* Never revised, as in `tiers`. */
} tp_result_kind;

/* Columns by number, or -1. */
typedef struct tp_result_shape {
    tp_result_kind kind;
    int status, group, start, end, rank, ticks;
} tp_result_shape;

TP_NODISCARD bool tp_result_shape_find(const tp_columns *columns, tp_result_shape *shape,
                                       tp_error *err);

/* The instant of a date or a window's edge, as written. Remembers the last one. Starts zeroed. */
typedef struct tp_edge_reader {
    char text[48];
    size_t size;
    int64_t time_ns;
} tp_edge_reader;

TP_NODISCARD bool tp_edge_read(tp_edge_reader *reader, tp_text text, int64_t *time_ns);

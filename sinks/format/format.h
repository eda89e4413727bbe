/* Rows as text: CSV, TSV, JSON lines, CSV for Excel, and plain lines.
 * Threads: unchanging once created. */
#pragma once

#include "stream/core/settings.h"
#include "stream/core/sink.h"

typedef struct tp_format tp_format;

/* Copies the names. `columns` may be NULL for JSON lines, whose rows then name their own fields,
 * and for plain lines. Rows of TP_TO_TABLE are for a tp_text_table to lay out. */
tp_format *tp_format_create(tp_output_format to, const tp_columns *columns);
void tp_format_destroy(tp_format *format); /* Accepts NULL. */

/* An input that had no header gets none, unless its columns were asked for by number. */
TP_INLINE bool tp_format_is_headed(const tp_columns *columns) {
    return columns != NULL && columns->count > 0 && !columns->numbered;
}

/* Whether its rows may be `unfinished`. */
TP_INLINE bool tp_format_splices(tp_output_format to) {
    return to == TP_TO_DEFAULT || to == TP_TO_CSV || to == TP_TO_TSV || to == TP_TO_JSONL;
}

/* Appends what comes before the first row, which may be nothing. `bare` leaves out the names. */
void tp_format_header(const tp_format *format, bool bare, tp_buffer *out);
/* Appends one row and a '\n'. */
void tp_format_row(const tp_format *format, const tp_row *row, tp_buffer *out);
/* For a sink's `format_keyed`; NULL where the format has none. */
tp_keyed_writer *tp_format_keyed_writer(tp_output_format to);
/* The same for its `format_verbatim`. */
tp_verbatim_writer *tp_format_verbatim_writer(tp_output_format to);

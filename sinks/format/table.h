/* Rows in aligned columns, for people. Rows are packed on any thread, and laid out on one. */
#pragma once

#include "stream/core/sink.h"

typedef struct tp_text_table tp_text_table;

void tp_text_table_pack(const tp_row *row, tp_buffer *block);

/* A `live` table leaves its numbers room to grow. */
tp_text_table *tp_text_table_create(const tp_columns *columns, bool bare, bool live);
void tp_text_table_destroy(tp_text_table *table); /* Accepts NULL. */

/* Holds packed rows back, so that they have a say in the widths. False once it holds enough. */
bool tp_text_table_hold(tp_text_table *table, tp_text block);
bool tp_text_table_holds_rows(const tp_text_table *table);
/* Appends the rows held. The header comes first, and again whenever a column has had to widen. */
void tp_text_table_lay_out(tp_text_table *table, tp_buffer *out);

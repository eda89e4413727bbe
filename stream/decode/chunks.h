/* Framing a chunk's text into a page, whatever its format. */
#pragma once

#include "stream/decode/page.h"

/* Empties the page's frames, and gives it a reference to `table`. `wanted` is for JSON. */
void tp_page_use_table(tp_page *page, tp_table *table, const tp_columns *wanted);

/* Frames padded text that starts with a record. For a topic it is the chunk's whole text. */
void tp_page_frame(tp_page *page, tp_frame *frame, char *text, size_t size, tp_json_place *place,
                   bool final);

/* Where the first record probably starts in text that was cut anywhere; `size` if none seems to.
 * `place` comes in as the usual one inside a long document, and goes out as the guess. */
size_t tp_guess_record_start(const tp_table *table, tp_text text, const char *record_start,
                             tp_json_place *place);

/* Blanks the prefix that Confluent's serialisers put in front of JSON. */
void tp_chunk_blank_prefixes(tp_chunk *chunk);
/* The chunk's text from its first message that is not binary. */
tp_text tp_chunk_readable_text(const tp_chunk *chunk);

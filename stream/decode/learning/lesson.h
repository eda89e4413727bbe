/* The one learning step: a turn of a reader that is not settled yet. */
#pragma once

#include "stream/decode/reader.h"

/* Learns what it can from `text`, which is all that the reader has not consumed, and frames it as
 * the page's last frame. That frame starts past any header, at the reader's new offset; it
 * consumes nothing if more must be seen first. Each of `bindings` is set to a reference if the
 * frame has records. */
TP_NODISCARD bool tp_reader_learn(tp_reader *reader, tp_page *page, char *text, size_t size,
                                  tp_binding **bindings, tp_error *err);

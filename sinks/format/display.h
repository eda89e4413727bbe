/* Users' text on a terminal. */
#pragma once

#include "stream/core/buffer.h"

/* Appends `text` with control characters, marks that reverse the writing direction and invalid
 * UTF-8 spelled out as \uNNNN, which means the same inside a JSON string. The ASCII characters in
 * `kept` stay as they are. */
void tp_display_append(tp_buffer *out, tp_text text, const char *kept);

/* The longest start of such text that fits `*width` places. Sets that to the places it takes. */
tp_text tp_display_fit(tp_text text, size_t *width);
size_t tp_display_width(tp_text text);

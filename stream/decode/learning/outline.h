/* An outline: what the first lines of delimited text look like under its most likely separator. */
#pragma once

#include "stream/decode/learning/table.h"

typedef struct tp_line {
    uint32_t record;
    uint32_t width;
    uint32_t filled; /* Cells up to the last that is not empty. */
    uint32_t nonempty;
    bool valued;  /* Some cell is a number or a time. */
    bool comment; /* Starts with `#`. */
} tp_line;

typedef struct tp_outline {
    tp_dialect dialect;
    tp_frame frame;
    tp_arena arena;
    GArray *lines; /* Of tp_line, without blank ones. */
    uint32_t usual_width;
    uint32_t first_row;   /* The line at which rows start if there is no header. */
    uint32_t header;      /* The line that is the header if there is one, */
    uint32_t known_names; /* and how many of its cells name a role or were named by an option. */
} tp_outline;

/* There may be no lines. */
void tp_outline_make(tp_outline *outline, const tp_plan *plan, tp_opening opening, char delimiter);
void tp_outline_free(tp_outline *outline);

TP_INLINE const tp_line *tp_outline_line(const tp_outline *outline, uint32_t line) {
    return &g_array_index(outline->lines, tp_line, line);
}
/* Unquoted and trimmed. */
tp_text tp_outline_cell(tp_outline *outline, uint32_t line, uint32_t column);

/* Whether trimmed text is a number or a time, and whether it is a name. Some is neither. */
bool tp_is_value(tp_text text);
bool tp_is_word(tp_text text);

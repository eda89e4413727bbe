/* Borrowed text, the cells of rows, and the names of columns. */
#pragma once

#include "stream/core/base.h"

/* Bytes that may be read, and ignored, past the end of any cell or buffer. */
enum { TP_PADDING = 64 };

typedef struct tp_text {
    const char *data;
    size_t size;
} tp_text;

/* The arguments for "%.*s". */
#define TP_TEXT_ARGS(text) (int)(text).size, (text).data

typedef enum tp_cell_kind {
    TP_CELL_TEXT,   /* Empty text is null in JSON. */
    TP_CELL_NUMBER, /* From a column of numbers: bare in JSON if it is spelled as JSON's are. */
    TP_CELL_JSON,   /* Valid JSON as written: true, false, an array or an empty object. */
} tp_cell_kind;

/* One value, unquoted and unescaped, in valid UTF-8. `data` is never NULL, and TP_PADDING bytes
 * past its end are readable. */
typedef struct tp_cell {
    const char *data;
    uint32_t size;
    uint16_t column; /* Which of its row's columns, where rows bring their own. */
    uint16_t kind;   /* A tp_cell_kind. */
} tp_cell;

extern const char tp_padded_nothing[2 * TP_PADDING];
#define TP_EMPTY_CELL ((tp_cell){.data = tp_padded_nothing + TP_PADDING})

typedef struct tp_columns {
    const tp_text *names;
    uint32_t count;
    bool numbered; /* The names are positions that nobody asked for: there was no header. */
    bool plain;    /* The names are padded, as cells are, and JSON need not escape them. */
} tp_columns;

TP_INLINE tp_text tp_text_of(const char *string) { return (tp_text){string, strlen(string)}; }
TP_INLINE tp_text tp_cell_text(tp_cell cell) { return (tp_text){cell.data, cell.size}; }

/* Returns the end of the copy. `to` is padded: a short cell is copied in one step, with no call. */
TP_INLINE char *tp_cell_copy(char *to, tp_cell cell) {
    if (G_LIKELY(cell.size <= 16))
        memcpy(to, cell.data, 16);
    else
        memcpy(to, cell.data, cell.size);
    return to + cell.size;
}

TP_INLINE bool tp_text_equal(tp_text a, tp_text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

TP_INLINE bool tp_text_is(tp_text text, const char *string) {
    return tp_text_equal(text, tp_text_of(string));
}

/* The first eight bytes of padded text, with zeros past its end. */
TP_INLINE uint64_t tp_text_word(tp_text text) {
    const unsigned spare_bits = 32 - 4 * (unsigned)MIN(text.size, 8);
    return tp_load64(text.data) & UINT64_MAX >> spare_bits >> spare_bits;
}

/* Orders by bytes, as memcmp does. */
TP_INLINE int tp_text_compare(tp_text a, tp_text b) {
    const int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Copies `size` bytes from the front of `rest` and moves past them; false if it has too few. */
TP_INLINE bool tp_text_take(tp_text *rest, void *bytes, size_t size) {
    if (rest->size < size) return false;
    memcpy(bytes, rest->data, size);
    *rest = (tp_text){rest->data + size, rest->size - size};
    return true;
}

/* Drops white space from both ends: no-break and ideographic spaces too, and the NULs that pad
 * fixed-width exports. */
tp_text tp_text_trim(tp_text text);

/* For text that is not empty: false if that would surely drop nothing. */
TP_INLINE bool tp_text_may_need_trim(tp_text text) {
    enum { STARTS = 1, ENDS = 2 };
    static const uint8_t spaces[256] = {['\t' ... '\r'] = STARTS | ENDS,
                                        [' '] = STARTS | ENDS,
                                        ['\0'] = STARTS | ENDS,
                                        [0xC2] = STARTS,
                                        [0xE2] = STARTS,
                                        [0xE3] = STARTS,
                                        [0xEF] = STARTS,
                                        [0x80] = ENDS,
                                        [0xA0] = ENDS,
                                        [0xAF] = ENDS,
                                        [0xBF] = ENDS};
    return ((spaces[(uint8_t)text.data[0]] & STARTS) |
            (spaces[(uint8_t)text.data[text.size - 1]] & ENDS)) != 0;
}

/* Whether the text is a number as JSON spells them: 000001 and 1,200 are not. */
bool tp_is_json_number(tp_text text);

/* Whether two column names are the same but for case, spaces, `_` and `<>`. One-letter names
 * match only exactly. */
bool tp_name_resembles(tp_text a, tp_text b);

/* The column named exactly `name`, or else the first that resembles it, or -1. */
int tp_columns_find(const tp_columns *columns, tp_text name);

/* The name that `typed` is most likely a slip for, or -1 if none is close. */
int tp_nearest_name(const tp_text *names, size_t count, tp_text typed);

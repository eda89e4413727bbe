/* What iconv has made of the characters of one or two bytes, in an encoding that has no states and
 * leaves ASCII as it is. */
#pragma once

#include "stream/core/kernel.h"
#include "stream/core/text.h"

typedef struct tp_character {
    char utf8[3];
    uint8_t size : 2;    /* Of that; 0 if it is not known. */
    uint8_t is_pair : 1; /* It takes both bytes. */
} tp_character;

enum { TP_CHARACTERS = 1 << 15 };

/* By a byte outside ASCII and the one after it. */
TP_INLINE size_t tp_character_number(const char *at) {
    return (size_t)(at[0] & 0x7F) << 8 | (uint8_t)at[1];
}

/* Converts from the front of `text` up to a character that is not known, or to near its end. `out`
 * has room for three times as much, and is padded. Returns where that goes on. */
typedef char *tp_known_converter(const tp_character *known, tp_text *text, char *out);
TP_KERNEL_DECLARE(tp_known_converter, tp_convert_known);

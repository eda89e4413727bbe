/* Converts plain numbers of up to 16 characters, several at a time and eight characters to a word,
 * and leaves all others to tp_number_parse. */
#include "stream/core/batch.h"
#include "stream/core/block.h"
#include "stream/decode/numbers.h"

enum { LANES = TP_VECTOR_BYTES / 8, NOT_PLAIN = 16 };
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

typedef union column {
    uint64_t rows[TP_BATCH_ROWS];
    tp_words vectors[TP_BATCH_ROWS / LANES];
} column;

typedef struct digits {
    tp_words value;
    tp_words places;   /* Digits after the mark. */
    tp_words has_mark; /* All ones, or 0. */
    tp_words wrong;    /* Not 0 if there is anything but digits and one mark. */
} digits;

/* Reads the last `size` characters (at most 8) of each word. */
TP_INLINE digits read_digits(tp_words text, tp_words size, char mark) {
    const tp_words all = ~(tp_words){0};
    const tp_words bytes = (text ^ EACH_BYTE('0')) & ~(all >> size * 4 >> size * 4);
    const tp_words at_mark = (tp_words)((tp_bytes)bytes == (uint8_t)(mark ^ '0'));
    const tp_words mark_bits = at_mark & EACH_BYTE(1);
    const tp_words has_mark = (tp_words)(mark_bits != 0);
    const tp_words before = (mark_bits - 1) & has_mark, after = ~(before | at_mark);
    return (digits){.value = tp_words_digits((bytes & before) << 8 | (bytes & after)),
                    .places = tp_words_sum_bytes(after & has_mark & EACH_BYTE(1)),
                    .has_mark = has_mark,
                    .wrong = ((tp_words)((tp_bytes)bytes > 9) & ~at_mark) |
                             (mark_bits & (mark_bits - 1))};
}

TP_INLINE tp_words pick(tp_words mask, tp_words yes, tp_words no) {
    return (mask & yes) | (~mask & no);
}

/* Turns `text` into mantissas and `size` into places, or NOT_PLAIN. */
TP_INLINE void read_short(column *text, column *size, uint32_t count, char mark) {
    for (uint32_t i = 0; i * LANES < count; i++) {
        const digits all = read_digits(text->vectors[i], size->vectors[i], mark);
        text->vectors[i] = all.value;
        size->vectors[i] = all.places | ((tp_words)(all.wrong != 0) & NOT_PLAIN);
    }
}

TP_INLINE void read_long(const column *front, column *text, column *size, uint32_t count,
                         char mark) {
    const tp_words zero = {0};
    for (uint32_t i = 0; i * LANES < count; i++) {
        const tp_words length = size->vectors[i];
        const tp_words is_long = (tp_words)(length > 8), too_long = (tp_words)(length > 16);
        const digits low = read_digits(text->vectors[i], pick(is_long, zero + 8, length), mark);
        const digits high =
            read_digits(front->vectors[i], (length - 8) & is_long & ~too_long, mark);
        const tp_words weight = pick(low.has_mark, zero + 10000000, zero + 100000000);
        const tp_words value = tp_words_multiply_halves(high.value, weight) + low.value;
        const tp_words wrong = low.wrong | high.wrong | (low.has_mark & high.has_mark) | too_long |
                               (tp_words)(value >= 1000000000000000);
        text->vectors[i] = value;
        size->vectors[i] =
            pick(high.has_mark, high.places + 8, low.places) | ((tp_words)(wrong != 0) & NOT_PLAIN);
    }
}

/* What a mantissa with each number of places is multiplied by; 0 where that would round. */
static void make_factors(uint64_t scale, uint64_t *factors) {
    memset(factors, 0, 2 * NOT_PLAIN * sizeof *factors);
    uint64_t units = TP_DECIMAL_ONE / 2;
    if (scale > 1) units = units % scale == 0 ? units / scale : 0;
    for (; units > 0; units = units % 10 == 0 ? units / 10 : 0) *factors++ = 2 * units;
}

static tp_decimal convert_other(tp_cell cell, bool is_zero, const tp_number_rules *rules,
                                tp_cell *currency, tp_numbers_seen *seen) {
    tp_decimal value = rules->keep_zero && cell.size > 0 ? 0 : TP_NO_VALUE;
    const bool known = cell.size == 0 || (is_zero && cell.data[0] == '0');
    if (!known && tp_number_parse(cell, rules, &value, currency) != TP_NUMBER_OK) {
        seen->bad = true;
        return TP_BAD_VALUE;
    }
    seen->none |= value == TP_NO_VALUE;
    seen->negative |= value < 0 && value != TP_NO_VALUE;
    return value;
}

tp_numbers_seen TP_PER_TARGET(tp_numbers_convert)(const tp_cell *cells, uint32_t count,
                                                  const tp_number_rules *rules, tp_decimal *values,
                                                  tp_cell *currencies) {
    column front, text, size;
    uint32_t is_long = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t length = cells[i].size;
        text.rows[i] = tp_load64(cells[i].data + length - 8);
        size.rows[i] = length;
        is_long |= 8 - (uint32_t)length;
    }
    for (uint32_t i = count; i % LANES != 0; i++) front.rows[i] = text.rows[i] = size.rows[i] = 0;
    const char mark = rules->mark == ',' ? ',' : '.';
    if (is_long >> 31 != 0) {
        for (uint32_t i = 0; i < count; i++)
            front.rows[i] = tp_load64(cells[i].data + cells[i].size - 16);
        read_long(&front, &text, &size, count, mark);
    } else {
        read_short(&text, &size, count, mark);
    }

    uint64_t factors[2 * NOT_PLAIN];
    make_factors(rules->scale, factors);
    for (uint32_t i = 0; rules->listed && i < count; i++) currencies[i] = TP_EMPTY_CELL;
    tp_numbers_seen seen = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t mantissa = text.rows[i], factor = factors[size.rows[i]];
        if (G_LIKELY(mantissa != 0 && factor != 0))
            values[i] = (tp_decimal)((unsigned __int128)mantissa * factor);
        else
            values[i] = convert_other(cells[i], factor != 0, rules,
                                      rules->listed ? &currencies[i] : NULL, &seen);
    }
    return seen;
}

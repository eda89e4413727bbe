#include "stream/decode/numbers.h"

typedef unsigned __int128 wide;

enum { KEPT_PLACES = TP_DECIMAL_PLACES + 1, MOST_JOINED_DIGITS = 19, MOST_KEPT_DIGITS = 38 };

/* A number's parts, as written. */
typedef struct spelling {
    bool negative;
    tp_text digits; /* With its mark and the separators between thousands. */
    int whole_digits, leading_zeros, digit_count;
    int exponent;
    uint64_t joined; /* All its digits as one number, unless they are too many. */
} spelling;

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

TP_INLINE bool take_prefix(tp_text *text, const char *prefix) {
    if (text->size == 0 || text->data[0] != prefix[0]) return false;
    const size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0) return false;
    *text = (tp_text){text->data + size, text->size - size};
    return true;
}

TP_INLINE tp_text trim(tp_text text) {
    const bool tight = text.size == 0 || (!tp_text_may_need_trim(text) && text.data[0] != 0 &&
                                          text.data[text.size - 1] != 0);
    return tight ? text : tp_text_trim(text);
}

TP_INLINE bool take_minus(tp_text *text) {
    return take_prefix(text, "-") || take_prefix(text, "−");
}

bool tp_number_is_none(tp_text text) {
    static const char *const words[] = {"\\N", "null", "NaN", "-NaN", "N/A", "-", "DBL_MAX"};
    if (text.size > 0 && (is_digit(text.data[0]) || is_digit(text.data[text.size - 1])))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (text.size == strlen(words[i]) &&
            g_ascii_strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return text.size == 0;
}

/* Takes a separator that has exactly three digits after it. */
TP_INLINE bool take_thousands(tp_text *text, char mark) {
    tp_text rest = *text;
    if (!take_prefix(&rest, mark == '.' ? "," : ".") && !take_prefix(&rest, " ") &&
        !take_prefix(&rest, "'") && !take_prefix(&rest, "\xC2\xA0") &&
        !take_prefix(&rest, "\xE2\x80\xAF") && !take_prefix(&rest, "’"))
        return false;
    size_t digits = 0;
    while (digits < rest.size && is_digit(rest.data[digits])) digits++;
    if (digits == 3) *text = rest;
    return digits == 3;
}

TP_INLINE void take_digits(tp_text *text, spelling *number) {
    const char *digits = text->data;
    uint64_t joined = number->joined;
    size_t count = 0, zeros = 0;
    for (; count < text->size && is_digit(digits[count]); count++)
        joined = joined * 10 + (unsigned)(digits[count] - '0');
    while (zeros < count && digits[zeros] == '0') zeros++;
    if (number->leading_zeros == number->digit_count) number->leading_zeros += (int)zeros;
    number->digit_count += (int)count;
    number->joined = joined;
    *text = (tp_text){digits + count, text->size - count};
}

TP_INLINE void take_exponent(tp_text *text, spelling *number) {
    if (text->size < 2 || (*text->data | 0x20) != 'e') return;
    tp_text rest = {text->data + 1, text->size - 1};
    const bool negative = take_prefix(&rest, "-");
    if (!negative) take_prefix(&rest, "+");
    if (rest.size == 0 || !is_digit(*rest.data)) return;
    int exponent = 0;
    for (; rest.size > 0 && is_digit(*rest.data); rest.data++, rest.size--)
        exponent = MIN(exponent * 10 + (*rest.data - '0'), 100000000);
    number->exponent = negative ? -exponent : exponent;
    *text = rest;
}

/* Takes the longest number from the front of `text`. */
TP_INLINE bool take_number(tp_text *text, char mark, spelling *number) {
    *number = (spelling){.negative = take_minus(text)};
    if (!number->negative) take_prefix(text, "+");
    number->digits.data = text->data;
    take_digits(text, number);
    if (number->digit_count >= 1 && number->digit_count <= 3 && number->leading_zeros == 0)
        while (text->size > 3 && *text->data != mark && take_thousands(text, mark))
            take_digits(text, number);
    number->whole_digits = number->digit_count;
    if (take_prefix(text, mark == '.' ? "." : ",")) take_digits(text, number);
    number->digits.size = (size_t)(text->data - number->digits.data);
    take_exponent(text, number);
    return number->digit_count > 0;
}

/* The first `count` digits, with zeros after the last. `rest` says if any other is not 0. */
static wide leading_digits(const spelling *number, int count, bool *rest) {
    wide value = 0;
    *rest = false;
    for (size_t i = 0; i < number->digits.size; i++) {
        const char byte = number->digits.data[i];
        if (!is_digit(byte)) continue;
        if (count-- > 0)
            value = value * 10 + (unsigned)(byte - '0');
        else
            *rest |= byte != '0';
    }
    for (; count > 0 && value != 0; count--) value *= 10;
    return value;
}

static tp_number_fault evaluate_rounding(const spelling *number, uint64_t scale,
                                         tp_decimal *value) {
    const int point = number->whole_digits + number->exponent;
    const int magnitude = point - number->leading_zeros;
    bool rest;
    if (magnitude + KEPT_PLACES > MOST_KEPT_DIGITS && number->leading_zeros < number->digit_count) {
        /* DBL_MAX, to however many digits it was printed. */
        const wide first = leading_digits(number, number->leading_zeros + 3, &rest);
        *value = TP_NO_VALUE;
        return magnitude == 309 && (first == 179 || first == 180) ? TP_NUMBER_OK
                                                                  : TP_NUMBER_TOO_LARGE;
    }
    const wide kept = leading_digits(number, point + KEPT_PLACES, &rest),
               divisor = (wide)scale * 10;
    wide units = kept / divisor;
    const wide twice_left = 2 * (kept - units * divisor);
    units += twice_left > divisor || (twice_left == divisor && (rest || (units & 1) != 0));
    if (units >= (wide)1000000000000000 * (TP_DECIMAL_ONE / 2)) return TP_NUMBER_TOO_LARGE;
    *value = number->negative ? -2 * (tp_decimal)units : 2 * (tp_decimal)units;
    return TP_NUMBER_OK;
}

TP_INLINE tp_number_fault evaluate(const spelling *number, uint64_t scale, tp_decimal *value) {
    const int places = number->digit_count - number->whole_digits - number->exponent;
    if (scale != 1 || number->digit_count > MOST_JOINED_DIGITS ||
        !tp_number_of_digits(number->joined, (uint64_t)places, value))
        return evaluate_rounding(number, scale, value);
    if (number->negative) *value = -*value;
    return TP_NUMBER_OK;
}

static bool is_currency_sign(const char *at) {
    if ((uint8_t)*at < 0x80) return *at == '$';
    const gunichar code = g_utf8_get_char_validated(at, 4);
    return g_unichar_type(code) == G_UNICODE_CURRENCY_SYMBOL || code == U'元' || code == U'円';
}

/* One spelling for signs that differ only in width or by a space. Like any cell, it is padded. */
static tp_text usual_spelling(tp_text sign) {
    static const struct {
        char other[TP_PADDING], usual[2 * TP_PADDING];
    } signs[] = {{"￥", "¥"}, {"＄", "$"}, {"￡", "£"}, {"￦", "₩"}, {"US $", "US$"}};
    for (size_t i = 0; sign.size > 2 && i < G_N_ELEMENTS(signs); i++)
        if (tp_text_is(sign, signs[i].other)) return tp_text_of(signs[i].usual);
    return sign;
}

/* Takes a sign such as $, US $ or 元, or a code such as EUR, and the spaces around it. */
TP_INLINE tp_text take_currency(tp_text *text) {
    const tp_text rest = trim(*text);
    size_t letters = 0;
    while (letters < MIN(rest.size, 3) && g_ascii_isupper(rest.data[letters])) letters++;
    const size_t sign = letters + (letters > 0 && letters < rest.size && rest.data[letters] == ' ');
    size_t size = letters == 3 ? 3 : 0;
    if (sign < rest.size && is_currency_sign(rest.data + sign))
        size = MIN(rest.size, (size_t)(g_utf8_next_char(rest.data + sign) - rest.data));
    *text = trim((tp_text){rest.data + size, rest.size - size});
    return usual_spelling((tp_text){rest.data, size});
}

/* Takes one end of a range, whose currency must agree with any seen so far. */
TP_INLINE tp_number_fault take_amount(tp_text *text, char mark, uint64_t scale, tp_decimal *value,
                                      tp_text *currency) {
    const bool negative = take_minus(text);
    tp_text own = take_currency(text);
    spelling number;
    if (!take_number(text, mark, &number) || (negative && number.negative))
        return TP_NUMBER_UNREADABLE;
    number.negative |= negative;
    if (own.size == 0) own = take_currency(text);
    if (own.size > 0 && currency->size > 0 && !tp_text_equal(own, *currency))
        return TP_NUMBER_UNREADABLE;
    if (own.size > 0) *currency = own;
    *text = trim(*text);
    return evaluate(&number, scale, value);
}

static tp_number_fault parse_listed(tp_text text, char mark, uint64_t scale, tp_decimal *value,
                                    tp_text *currency) {
    tp_number_fault fault = take_amount(&text, mark, scale, value, currency);
    if (fault != TP_NUMBER_OK || text.size == 0) return fault;
    if (!take_prefix(&text, "-") && !take_prefix(&text, "~") && !take_prefix(&text, "–") &&
        !take_prefix(&text, "—") && !take_prefix(&text, "～"))
        return TP_NUMBER_UNREADABLE;
    tp_decimal other = 0;
    text = trim(text);
    fault = take_amount(&text, mark, scale, &other, currency);
    *value = MIN(*value, other);
    return text.size > 0 ? TP_NUMBER_UNREADABLE : fault;
}

static tp_number_fault parse_with(tp_text text, char mark, const tp_number_rules *rules,
                                  tp_decimal *value, tp_text *currency) {
    *currency = (tp_text){text.data, 0};
    if (rules->listed) return parse_listed(text, mark, rules->scale, value, currency);
    spelling number;
    if (!take_number(&text, mark, &number) || text.size > 0) return TP_NUMBER_UNREADABLE;
    return evaluate(&number, rules->scale, value);
}

static bool has_byte(tp_text text, char byte) { return memchr(text.data, byte, text.size) != NULL; }

char tp_number_mark_shown(tp_cell cell, bool listed) {
    const tp_text text = trim(tp_cell_text(cell));
    const bool has_comma = has_byte(text, ',');
    if (cell.kind == TP_CELL_NUMBER || (!has_comma && !has_byte(text, '.'))) return 0;
    const tp_number_rules rules = {.scale = 1, .listed = listed};
    tp_decimal value;
    tp_text currency;
    const bool by_point = parse_with(text, '.', &rules, &value, &currency) != TP_NUMBER_UNREADABLE;
    const bool by_comma = parse_with(text, ',', &rules, &value, &currency) != TP_NUMBER_UNREADABLE;
    if (by_point && by_comma) return has_comma ? '?' : 0;
    return by_point ? '.' : by_comma ? ',' : 0;
}

tp_number_fault tp_number_parse(tp_cell cell, const tp_number_rules *rules, tp_decimal *value,
                                tp_cell *currency) {
    const tp_text text = trim(tp_cell_text(cell));
    *value = TP_NO_VALUE;
    if (rules->listed) *currency = TP_EMPTY_CELL;
    if (tp_number_is_none(text)) return TP_NUMBER_OK;
    /* What DBL_MAX is to a feed of doubles. Scaled, it would pass for a price. */
    if (rules->scale > 1 && tp_text_is(text, "9223372036854775807")) return TP_NUMBER_OK;
    char mark = cell.kind == TP_CELL_NUMBER ? '.' : rules->mark;
    if (mark == 0) mark = has_byte(text, ',') ? tp_number_mark_shown(cell, rules->listed) : '.';
    if (mark == '?') return TP_NUMBER_WHICH_MARK;

    tp_text sign;
    const tp_number_fault fault = parse_with(text, mark == ',' ? ',' : '.', rules, value, &sign);
    if (fault == TP_NUMBER_UNREADABLE && tp_number_mark_shown(cell, rules->listed) != 0)
        return TP_NUMBER_WHICH_MARK;
    if (rules->listed) *currency = (tp_cell){.data = sign.data, .size = (uint32_t)sign.size};
    if (*value == 0 && !rules->keep_zero) *value = TP_NO_VALUE;
    return fault;
}

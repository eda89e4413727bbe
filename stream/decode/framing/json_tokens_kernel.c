/* Finds and checks tokens with masks. The masks of a piece are stored first, so that the rules can
 * be worked on several blocks at once, one in each lane of a vector. */
#include "stream/core/lanes.h"
#include "stream/core/positions.h"
#include "stream/decode/framing/json.h"

enum { PIECE_BLOCKS = TP_JSON_PIECE_BYTES / TP_BLOCK_BYTES };
static_assert(TP_JSON_LEAST_PIECE_BYTES % (TP_LANES * TP_BLOCK_BYTES) == 0, "lanes stay full");

enum { PLANES = 3 };

/* Gives each byte a code of three bits, which takes fewer masks than one for each kind would. */
typedef struct coding {
    uint8_t by_high[16], by_low[16]; /* As for tp_bytes_kinds. */
    uint8_t planes[PLANES];          /* The kinds that have each bit. */
} coding;

typedef struct planes {
    _Alignas(64) uint64_t lacking[PLANES][PIECE_BLOCKS];
} planes;

/*     code   1st  2nd  3rd            1st  2nd  3rd
 *     1-9     x              quote              x
 *     0       x         x    control       x
 *     point   x    x         letter        x    x
 *     sign    x    x    x    other
 *
 * The letters are those of words and exponents, and all else that a link may take for the start of
 * a word or number, such as the slash. A kind is a set of rows times a set of columns of the ASCII
 * table, so the marks are put together from three, and k and m come with them. */
enum {
    CONTROL = 1,
    DIGIT = 2,
    BACKSLASH = 4,
    ZERO = 8,
    LETTER = 16,
    MARK_1 = 32,
    MARK_2 = 64,
    MARK_3 = 128
};
enum { USUAL = CONTROL | DIGIT | LETTER, SIGN = CONTROL | MARK_1 | MARK_2 | MARK_3 };

static const coding token_coding = {
    .by_high = {CONTROL, CONTROL, MARK_1 | MARK_2 | MARK_3, DIGIT | ZERO, LETTER, BACKSLASH,
                LETTER | MARK_2 | MARK_3, LETTER},
    .by_low = {USUAL | ZERO, USUAL, USUAL | MARK_3, USUAL, USUAL, USUAL, USUAL, USUAL, USUAL, USUAL,
               CONTROL | LETTER, SIGN, CONTROL | LETTER | BACKSLASH, SIGN,
               CONTROL | LETTER | MARK_1 | MARK_2, CONTROL | LETTER | MARK_2 | MARK_3},
    .planes = {DIGIT | MARK_1, CONTROL | LETTER | MARK_2, ZERO | LETTER | MARK_3}};

/* The planes: backslash or u; a byte that is a whole escape after a backslash; a hex digit. */
enum { U = 1, QUOTE_OR_SLASH = 2, B_F_N = 8, R_T = 16, DECIMAL = 32, A_TO_F = 64 };

static const coding escape_coding = {
    .by_high = {0, 0, QUOTE_OR_SLASH, DECIMAL, A_TO_F, BACKSLASH, A_TO_F | B_F_N, R_T | U},
    .by_low = {DECIMAL, DECIMAL | A_TO_F, DECIMAL | A_TO_F | QUOTE_OR_SLASH | B_F_N | R_T,
               DECIMAL | A_TO_F, DECIMAL | A_TO_F | R_T, DECIMAL | A_TO_F | U,
               DECIMAL | A_TO_F | B_F_N, DECIMAL, DECIMAL, DECIMAL, 0, 0, BACKSLASH, 0, B_F_N,
               QUOTE_OR_SLASH},
    .planes = {BACKSLASH | U, BACKSLASH | QUOTE_OR_SLASH | B_F_N | R_T, DECIMAL | A_TO_F}};

typedef struct piece {
    planes codes;
    /* In escapes: the bytes after a backslash, and those that are wrong. */
    uint64_t escaped[PIECE_BLOCKS], spoilt[PIECE_BLOCKS];
    /* What the rules make of them. */
    uint64_t strings[PIECE_BLOCKS], ends[PIECE_BLOCKS], faults[PIECE_BLOCKS], words[PIECE_BLOCKS];
    const char *text;
    uint32_t blocks;
} piece;

/* All the bytes, all their kinds and all the flags of spaces, combined by OR. */
typedef struct mixture {
    tp_bytes bytes, kinds;
    tp_flags spaces;
} mixture;

TP_INLINE mixture encode(const piece *p, const coding *code, planes *out) {
    mixture all = {0};
    const char *text = p->text;
    const uint32_t blocks = p->blocks;
#pragma GCC unroll 2
    for (size_t at = 0; at < blocks * sizeof(uint64_t); at += TP_VECTOR_BYTES / 8) {
        const tp_bytes bytes = tp_bytes_load(text + 8 * at);
        const tp_bytes kinds = tp_bytes_kinds(bytes, code->by_high, code->by_low);
#pragma GCC unroll 3
        for (int plane = 0; plane < PLANES; plane++) {
            const uint64_t mask = tp_bytes_without(kinds, code->planes[plane]);
            memcpy((char *)out->lacking[plane] + at, &mask, TP_VECTOR_BYTES / 8);
        }
        all.bytes |= bytes;
        all.kinds |= kinds;
        all.spaces |= tp_flags_equal(bytes, ' ');
    }
    for (uint32_t i = blocks; i % TP_LANES != 0; i++)
        out->lacking[0][i] = out->lacking[1][i] = out->lacking[2][i] = UINT64_MAX;
    return all;
}

TP_INLINE tp_words plane_at(const planes *codes, int plane, uint32_t block) {
    return ~tp_words_load(codes->lacking[plane] + block);
}

/* Each lane's forerunner. `before` holds the last vector's lanes, and then these. */
TP_INLINE tp_words earlier(tp_words masks, tp_words *before) {
    const tp_words lanes = tp_words_earlier(masks, *before);
    *before = masks;
    return lanes;
}

/* The bytes that follow those of `masks`. */
TP_INLINE tp_words after(tp_words masks, tp_words *before) {
    return tp_words_shift_in(masks, earlier(masks, before));
}

/* Every other backslash of a run starts an escape. Adding a run's first bit to it clears it. */
TP_INLINE tp_words escape_starts(tp_words backslashes) {
    const uint64_t even = UINT64_C(0x5555555555555555);
    const tp_words from_odd = backslashes + (backslashes & ~(backslashes << 1) & even);
    return backslashes & (from_odd ^ even);
}

static void read_escapes(tp_json_tokens *tokens, piece *p) {
    planes codes;
    encode(p, &escape_coding, &codes);
    tp_words starts_before = tp_words_all(tokens->escape_starts);
    tp_words numbered_before = tp_words_all(tokens->numbered_escapes);
    for (uint32_t i = 0, blocks = p->blocks; i < blocks; i += TP_LANES) {
        const tp_words special = plane_at(&codes, 0, i), whole = plane_at(&codes, 1, i);
        const tp_words backslashes = special & whole;
        /* Only a lane of nothing but backslashes passes on what it was passed. */
        const tp_words too_long = (tp_words)(backslashes == UINT64_MAX);
        const tp_words first = earlier(escape_starts(backslashes), &starts_before) >> 63;
        const tp_words escaped = escape_starts(backslashes & ~first) << 1 | first;
        const tp_words numbered = escaped & special & ~whole;
        const tp_words last = earlier(numbered, &numbered_before);
        const tp_words hex = numbered << 1 | numbered << 2 | numbered << 3 | numbered << 4 |
                             last >> 63 | last >> 62 | last >> 61 | last >> 60;
        tp_words_store(p->escaped + i, escaped);
        tp_words_store(p->spoilt + i,
                       (escaped & ~(special | whole)) | (hex & ~plane_at(&codes, 2, i)) | too_long);
    }
    tokens->escape_starts = starts_before[TP_LANES - 1];
    tokens->numbered_escapes = numbered_before[TP_LANES - 1];
    tokens->has_escapes = true;
}

/* From each opening quote up to its closing one. `inside` is 0 or 1. */
TP_INLINE tp_words strings_of(tp_words quotes, uint64_t *inside) {
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
    /* A byte for each lane, which counts the odd lanes up to it. */
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t odd = (tp_bytes_mask((tp_bytes)quotes) >> 7 & ones) * ones;
    const uint64_t flipped = (odd << 8) ^ -*inside;
    *inside ^= odd >> 56 & 1;
#define TP_BYTE_OF_LANE(lane) (8 * (lane))
    return quotes ^ -(tp_words_all(flipped) >> (tp_words){TP_EACH_LANE(TP_BYTE_OF_LANE)} & 1);
}

TP_INLINE tp_words quotes_at(const piece *p, uint32_t i, bool has_escapes) {
    const tp_words quotes =
        ~plane_at(&p->codes, 0, i) & ~plane_at(&p->codes, 1, i) & plane_at(&p->codes, 2, i);
    return has_escapes ? quotes & ~tp_words_load(p->escaped + i) : quotes;
}

/* These have a loop of their own, as the rules would only wait for them. */
TP_INLINE void find_strings(tp_json_tokens *tokens, piece *p, bool has_escapes) {
    uint64_t inside = tokens->in_string;
    for (uint32_t i = 0, blocks = p->blocks; i < blocks; i += TP_LANES) {
        const tp_words quotes = quotes_at(p, i, has_escapes), strings = strings_of(quotes, &inside);
        tp_words_store(p->strings + i, strings);
    }
    tokens->in_string = inside;
}

TP_INLINE bool has_bits(tp_words masks) { return tp_words_any((tp_words)(masks != 0)); }

/* Returns whether there are faults or words. */
TP_INLINE bool apply_rules(tp_json_tokens *tokens, piece *p, bool has_escapes) {
    enum { BARE, POINTS, SIGNS, LEADING_ZERO, FRACTION, LETTERS, CLOSING_QUOTE };
    static_assert(CLOSING_QUOTE + 1 == TP_JSON_CARRIES, "each has its place");
    tp_words before[TP_JSON_CARRIES], any = {0};
#pragma GCC unroll 8
    for (int i = 0; i < TP_JSON_CARRIES; i++) before[i] = tp_words_all(tokens->carries[i]);
    find_strings(tokens, p, has_escapes);
    for (uint32_t i = 0, blocks = p->blocks; i < blocks; i += TP_LANES) {
        const tp_words numeric = plane_at(&p->codes, 0, i), second = plane_at(&p->codes, 1, i),
                       third = plane_at(&p->codes, 2, i);
        const tp_words spoilt = has_escapes ? tp_words_load(p->spoilt + i) : (tp_words){0};
        const tp_words quotes = quotes_at(p, i, has_escapes),
                       strings = tp_words_load(p->strings + i);
        const tp_words numbers = numeric & ~strings, digits = numbers & ~second;
        const tp_words points = numbers & second & ~third, signs = numbers & second & third;
        const tp_words letters = ~numeric & second & third & ~strings, bare = numbers | letters;
        const tp_words after_bare = after(bare, &before[BARE]), starts = bare & ~after_bare;
        const tp_words after_point = after(points, &before[POINTS]);
        const tp_words after_sign = after(signs & starts, &before[SIGNS]);
        const tp_words after_letter = after(letters, &before[LETTERS]);
        const tp_words leading_zeros = digits & third & (starts | after_sign);
        /* The sum clears the digits after a point, and sets the bit after them. */
        const tp_words in_fraction = digits & ~(digits + after_point);
        const tp_words after_fraction =
            digits + (after_point | earlier(in_fraction, &before[FRACTION]) >> 63);
        /* A carry cannot cross a whole lane, so such a number is left to the parser. */
        const tp_words too_long = (tp_words)(digits == UINT64_MAX);
        const tp_words faults = (~numeric & second & ~third & strings) | spoilt |
                                ((after_point | after_sign) & ~digits) |
                                (points & (starts | after_fraction)) |
                                (signs & ~starts & ~after_letter) |
                                (after(leading_zeros, &before[LEADING_ZERO]) & digits) | too_long;
        const tp_words words = letters & ~after_letter;
        tp_words_store(p->ends + i,
                       (after_bare & ~bare) | after(quotes & ~strings, &before[CLOSING_QUOTE]));
        tp_words_store(p->faults + i, faults);
        tp_words_store(p->words + i, words);
        any |= faults | words;
    }
#pragma GCC unroll 8
    for (int i = 0; i < TP_JSON_CARRIES; i++) tokens->carries[i] = before[i][TP_LANES - 1];
    return has_bits(any);
}

TP_INLINE bool is_bare(char byte) {
    const uint8_t kinds = token_coding.by_high[(uint8_t)byte >> 4] & token_coding.by_low[byte & 15];
    return (kinds & (LETTER | DIGIT | MARK_2)) != 0;
}

/* From where a run of letters starts. The masks have vouched for any digits in front. */
TP_INLINE bool is_sound_word(const char *at, bool starts_text) {
    if (starts_text || !is_bare(at[-1])) {
        const uint64_t word = tp_load64(at);
        const size_t size = 4 * (word << 32 == tp_load64("true....") << 32) +
                            4 * (word << 32 == tp_load64("null....") << 32) +
                            5 * (word << 24 == tp_load64("false...") << 24) +
                            3 * (word << 40 == tp_load64("NaN.....") << 40);
        return !is_bare(at[size]);
    }
    if ((*at++ | 0x20) != 'e') return false;
    at += *at == '+' || *at == '-';
    if (!g_ascii_isdigit(*at)) return false;
    while (g_ascii_isdigit(*at)) at++;
    return !is_bare(*at);
}

/* The first, or the end of the text. */
static uint32_t find_fault(const tp_json_tokens *tokens, const piece *p) {
    for (uint32_t i = 0; i < p->blocks; i += TP_LANES) {
        const uint32_t at = tokens->read + i * TP_BLOCK_BYTES;
        const tp_words faults = tp_words_load(p->faults + i);
        if (!has_bits(faults | tp_words_load(p->words + i))) continue;
        uint32_t found[(TP_LANES + 2) * TP_BLOCK_BYTES], fault = tokens->size;
        if (has_bits(faults) && tp_masks_positions(p->faults + i, TP_LANES, 8, at, found) > found)
            fault = MIN(fault, found[0]);
        const uint32_t *end = tp_masks_positions(p->words + i, TP_LANES, 8, at, found);
        for (const uint32_t *word = found; word < end && *word < fault; word++)
            if (!is_sound_word(tokens->text + *word, *word == 0)) return *word;
        if (fault < tokens->size) return fault;
    }
    return tokens->size;
}

void TP_PER_TARGET(tp_json_read_tokens)(tp_json_tokens *tokens) {
    const uint32_t kept = tokens->count - tokens->first;
    memmove(tokens->ends, tokens->ends + tokens->first, kept * sizeof *tokens->ends);
    const uint32_t size = MIN(tokens->piece_bytes, tokens->size - tokens->read);
    piece p;
    p.text = tokens->text + tokens->read;
    p.blocks = (size + TP_BLOCK_BYTES - 1) / TP_BLOCK_BYTES;
    const mixture all = encode(&p, &token_coding, &p.codes);
    if (tokens->ascii >= tokens->read && tp_bytes_mask(all.bytes) == 0)
        tokens->ascii = MAX(tokens->ascii, tokens->read + size);
    const bool has_escapes = has_bits((tp_words)(all.kinds & BACKSLASH)) ||
                             (tokens->escape_starts | tokens->numbered_escapes) != 0;
    if (has_escapes) read_escapes(tokens, &p);
    const bool may_have_fault =
        has_escapes ? apply_rules(tokens, &p, true) : apply_rules(tokens, &p, false);
    const uint32_t fault = may_have_fault ? find_fault(tokens, &p) : tokens->size;
    if (tokens->tidy >= tokens->read && tp_flags_mask(all.spaces) == 0 && !has_escapes)
        tokens->tidy = MAX(tokens->tidy, MIN(tokens->ascii, MIN(fault, tokens->read + size)));

    uint32_t *end = tp_masks_positions(p.ends, p.blocks, 8, tokens->read, tokens->ends + kept);
    while (end > tokens->ends && end[-1] >= fault) end--;
    *end = tokens->size;
    tokens->first = 0;
    tokens->count = (uint32_t)(end - tokens->ends);
    tokens->read += size;
    tokens->piece_bytes = MIN(2 * tokens->piece_bytes, TP_JSON_PIECE_BYTES);
    if (fault <= tokens->read) tokens->fault = fault;
}

#include "operators/tiers/openings.h"
#include "stream/core/lanes.h"

enum { RANK_ROOM = 24, LONG_STEP = TP_PADDING, SHORT_STEP = 16, SHORT_RANKS = 100000000 };

/* Both sides are padded, so as a rule one step does it. */
TP_INLINE char *put(char *to, const char *from, size_t size, size_t step) {
    if (G_LIKELY(size <= step))
        memcpy(to, from, step);
    else
        memcpy(to, from, size);
    return to + size;
}

/* Only ranks below SHORT_RANKS come out right. */
static void spell_ranks(const tp_standing *standings, uint32_t rows, uint64_t *digits) {
    for (uint32_t row = 0; row < rows; row += TP_LANES)
        tp_words_store(digits + row,
                       (tp_words)tp_words_spread_digits(tp_words_load(standings + row) >> 8));
}

TP_INLINE char *put_rank(char *at, uint64_t rank, uint64_t digits) {
    if (G_UNLIKELY(rank >= SHORT_RANKS)) return at + tp_count_format(rank, at);
    const unsigned zeros = tp_mask_first(digits) / 8;
    digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * zeros;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits - zeros;
}

void TP_PER_TARGET(tp_openings_finish)(tp_text bytes, const uint32_t *levels,
                                       const tp_standing *by_level, const tp_endings *endings,
                                       tp_buffer *block) {
    _Alignas(64) uint64_t standings[TP_BATCH_ROWS + TP_LANES], digits[TP_BATCH_ROWS];
    const char *const around = endings->text.data;
    const size_t lead_size = endings->lead_size;
    for (uint32_t rows; bytes.size > 0; levels += rows) {
        const tp_text openings = tp_openings_take(&bytes);
        rows = tp_openings_number(openings.data, 0);
        for (uint32_t row = 0; row < rows; row++) standings[row] = by_level[levels[row]];
        tp_words_store(standings + rows, (tp_words){0});
        spell_ranks(standings, rows, digits);

        const char *text = openings.data + tp_openings_head_size(openings.data);
        char *at =
            tp_buffer_reserve(block, openings.size + rows * (RANK_ROOM + endings->most_size));
        for (size_t row = 0, from = 0, until; row < rows; row++, from = until) {
            until = tp_openings_number(openings.data, 1 + row);
            at = put(at, text + from, until - from, LONG_STEP);
            if (G_UNLIKELY(standings[row] == 0)) continue;
            const uint32_t *tail = &endings->tail_start[(uint8_t)standings[row]];
            if (lead_size > 0) at = put(at, around, lead_size, SHORT_STEP);
            at = put_rank(at, standings[row] >> 8, digits[row]);
            at = put(at, around + tail[0], tail[1] - tail[0], LONG_STEP / 2);
        }
        block->size = (size_t)(at - block->data);
    }
}

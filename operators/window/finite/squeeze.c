#include "operators/window/finite/squeeze.h"

tp_squeezer *tp_squeezer_create(uint32_t word_count) {
    assert(word_count <= TP_SQUEEZE_MAX_WORDS);
    tp_squeezer *self = g_new(tp_squeezer, 1);
    self->word_count = word_count;
    pthread_mutex_init(&self->lock, NULL);
    atomic_init(&self->mould_count, 0);
    return self;
}

void tp_squeezer_destroy(tp_squeezer *self) {
    for (unsigned i = 0; i < self->mould_count; i++) g_free(self->moulds[i]);
    g_free(self);
}

TP_INLINE uint64_t word_at(tp_word_column column, size_t row) {
    return tp_load64((const char *)column.first + row * column.stride);
}

static uint64_t distance_of(uint64_t a, uint64_t b) { return MIN(a - b, b - a); }

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    for (uint64_t rest; b != 0; a = b, b = rest) rest = a % b;
    return a;
}

/* Modulo 2^64. Each of Newton's steps doubles the bits that are right, from three. */
static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int step = 0; step < 5; step++) inverse *= 2 - odd * inverse;
    return inverse;
}

static void widen(tp_squeezed_word *word, tp_word_column column, uint32_t count) {
    uint64_t farthest = 0;
    for (size_t row = 0; row < count; row++) {
        const uint64_t distance = distance_of(word_at(column, row), word->first);
        word->unit = common_divisor(distance, word->unit);
        farthest = MAX(farthest, distance);
    }
    if (word->unit == 0) return;
    const unsigned bytes = g_bit_storage(farthest / word->unit) / 8 + 1;
    word->bytes = (uint8_t)CLAMP(bytes, word->bytes, 8);
    word->mask = UINT64_MAX >> (64 - 8 * word->bytes);
    word->base = word->first - word->unit * (word->mask / 2);
    word->twos = (uint8_t)__builtin_ctzll(word->unit);
    word->inverse = inverse_of(word->unit >> word->twos);
}

/* Follows the mould that did not fit, unless another thread has just done that. */
static void add_mould(tp_squeezer *self, unsigned number, const tp_word_column *columns,
                      uint32_t count) {
    pthread_mutex_lock(&self->lock);
    if (self->mould_count == number) {
        tp_mould *mould = g_malloc(sizeof *mould + self->word_count * sizeof *mould->words);
        *mould = (tp_mould){(uint16_t)number, .word_count = self->word_count};
        for (uint32_t i = 0; i < self->word_count; i++) {
            const uint64_t first = word_at(columns[i], 0);
            tp_squeezed_word *word = &mould->words[i];
            *word = number > 0 ? self->moulds[number - 1]->words[i]
                               : (tp_squeezed_word){.base = first, .first = first};
            widen(word, columns[i], count);
            word->at = (uint16_t)mould->row_bytes;
            mould->row_bytes += word->bytes;
        }
        assert(number < G_N_ELEMENTS(self->moulds));
        self->moulds[number] = mould;
        self->mould_count++;
    }
    pthread_mutex_unlock(&self->lock);
}

/* Multiplying by the inverse divides, and gives a number that is too large if there is a rest.
 * Each word is written over the spare bytes of the one before. */
static bool squeeze_column(tp_squeezed_word word, tp_word_column column, uint32_t count, char *out,
                           size_t stride) {
    uint64_t bits = 0;
    if (word.bytes == 0) {
#pragma GCC unroll 4
        for (size_t row = 0; row < count; row++) bits |= word_at(column, row) ^ word.base;
        return bits == 0;
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++, out += stride) {
        const uint64_t shifted = (word_at(column, row) - word.base) * word.inverse;
        bits |= shifted;
        memcpy(out + word.at, &(uint64_t){shifted >> word.twos}, sizeof shifted);
    }
    return (bits & ~(word.mask << word.twos)) == 0;
}

static bool squeeze_in(const tp_mould *mould, const tp_word_column *columns, uint32_t count,
                       char *out) {
    for (uint32_t i = 0; i < mould->word_count; i++)
        if (!squeeze_column(mould->words[i], columns[i], count, out, tp_mould_stride(mould)))
            return false;
    return true;
}

const tp_mould *tp_squeeze(tp_squeezer *self, const tp_word_column *columns, uint32_t count,
                           char *out) {
    for (;;) {
        const unsigned made = self->mould_count;
        if (made > 0 && squeeze_in(self->moulds[made - 1], columns, count, out))
            return self->moulds[made - 1];
        add_mould(self, made, columns, count);
    }
}

void tp_unsqueeze(const tp_mould *mould, const char *const *rows, uint32_t count,
                  const tp_word_column *columns) {
    for (uint32_t i = 0; i < mould->word_count; i++) {
        const tp_squeezed_word word = mould->words[i];
        char *to = columns[i].first;
        const size_t stride = columns[i].stride;
        if (word.bytes == 0) {
#pragma GCC unroll 4
            for (size_t row = 0; row < count; row++, to += stride) memcpy(to, &word.base, 8);
            continue;
        }
#pragma GCC unroll 4
        for (size_t row = 0; row < count; row++, to += stride) {
            const uint64_t number = tp_load64(rows[row] + word.at) & word.mask;
            memcpy(to, &(uint64_t){word.base + number * word.unit}, sizeof number);
        }
    }
}

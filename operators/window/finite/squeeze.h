/* Rows of 64-bit words in few bytes. In each column a word is kept as its distance from the
 * column's first, in units of the greatest divisor of those distances. So a price takes about three
 * bytes, and a word that never changes takes none. Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "stream/core/text.h"

enum { TP_SQUEEZE_MAX_WORDS = 24 };

/* A word is `base` plus `unit` times the number in its bytes, modulo 2^64. */
typedef struct tp_squeezed_word {
    uint64_t base, unit, mask;
    uint16_t at; /* In the row. */
    uint8_t bytes;
    uint8_t twos;     /* The unit is an odd number times 2 to this power. */
    uint64_t inverse; /* Of that odd number. */
    uint64_t first;
} tp_squeezed_word;

/* How rows are squeezed until one comes that does not fit. Lasts as long as its squeezer. */
typedef struct tp_mould {
    uint16_t number;
    uint32_t word_count, row_bytes;
    tp_squeezed_word words[];
} tp_mould;

typedef struct tp_word_column {
    void *first;
    size_t stride;
} tp_word_column;

typedef struct tp_squeezer {
    uint32_t word_count;
    pthread_mutex_t lock; /* For adding a mould. */
    atomic_uint mould_count;
    /* Each gives some word more bytes than the last did, or a smaller unit. */
    tp_mould *moulds[1 + TP_SQUEEZE_MAX_WORDS * (8 + 64)];
} tp_squeezer;

tp_squeezer *tp_squeezer_create(uint32_t word_count);
void tp_squeezer_destroy(tp_squeezer *self);

/* NULL if it has made no such mould. */
TP_INLINE const tp_mould *tp_squeezer_mould(const tp_squeezer *self, uint16_t number) {
    return number < self->mould_count ? self->moulds[number] : NULL;
}

/* Puts one or more rows in `out`, this far apart. It needs at most a word more than a whole row. */
TP_INLINE size_t tp_mould_stride(const tp_mould *mould) { return mould->row_bytes + 8; }
const tp_mould *tp_squeeze(tp_squeezer *self, const tp_word_column *columns, uint32_t count,
                           char *out);

/* These two read the padding after a row. */
void tp_unsqueeze(const tp_mould *mould, const char *const *rows, uint32_t count,
                  const tp_word_column *columns);

TP_INLINE void tp_unsqueeze_row(const tp_mould *mould, const char *row, char *words) {
    for (const tp_squeezed_word *word = mould->words, *end = word + mould->word_count; word < end;
         word++) {
        const uint64_t value = word->base + (tp_load64(row + word->at) & word->mask) * word->unit;
        words = mempcpy(words, &value, sizeof value);
    }
}

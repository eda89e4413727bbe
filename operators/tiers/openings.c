/*   a batch's openings   u32 rows | u32 where each ends in the text | text */
#include "operators/tiers/openings.h"

enum { RANK_ROOM = 24, LONG_STEP = TP_PADDING, SHORT_STEP = 16 };

void tp_openings_make(tp_carrier *carrier, unsigned lane, const tp_batch *batch, tp_sink *sink,
                      tp_buffer *bytes) {
    uint32_t ends[TP_BATCH_ROWS];
    const size_t ends_size = batch->count * sizeof *ends;
    tp_buffer_append(bytes, &batch->count, sizeof batch->count);
    tp_buffer_reserve(bytes, ends_size);
    const size_t ends_at = bytes->size;
    bytes->size += ends_size;
    tp_carrier_open_priced(carrier, lane, batch, ends, &(tp_output){.sink = sink, .block = bytes});
    memcpy(bytes->data + ends_at, ends, ends_size);
}

TP_INLINE uint32_t number_at(const char *openings, size_t index) {
    return (uint32_t)tp_load64(openings + index * sizeof(uint32_t));
}

static size_t head_size(const char *openings) {
    return (1 + number_at(openings, 0)) * sizeof(uint32_t);
}

tp_text tp_openings_take(tp_text *bytes) {
    const char *openings = bytes->data;
    const size_t size = head_size(openings) + number_at(openings, number_at(openings, 0));
    *bytes = (tp_text){openings + size, bytes->size - size};
    return (tp_text){openings, size};
}

void tp_endings_make(tp_endings *endings, const tp_carrier *carrier, const tp_cuts *cuts,
                     const tp_sink *sink) {
    static const char zero[2 * TP_PADDING] = "0";
    tp_buffer row = {0};
    for (uint32_t tier = 0; tier <= cuts->count; tier++) {
        const tp_cell added[] = {{zero, 1, .kind = TP_CELL_NUMBER}, cuts->labels[tier]};
        const tp_text ending = tp_carrier_ending(carrier, added, sink, &row);
        const char *rank = memchr(ending.data, '0', ending.size);
        endings->lead_size = endings->tail_start[0] = (uint32_t)(rank - ending.data);
        if (tier == 0) tp_buffer_append(&endings->text, ending.data, endings->lead_size);
        tp_buffer_append(&endings->text, rank + 1, ending.size - endings->lead_size - 1);
        endings->most_size = MAX(endings->most_size, ending.size);
        endings->tail_start[tier + 1] = (uint32_t)endings->text.size;
    }
    tp_buffer_free(&row);
}

/* Both sides are padded, so as a rule one step does it. */
TP_INLINE char *put(char *to, const char *from, size_t size, size_t step) {
    if (G_LIKELY(size <= step))
        memcpy(to, from, step);
    else
        memcpy(to, from, size);
    return to + size;
}

static void finish_batch(tp_text openings, const uint32_t *levels, const tp_standing *standings,
                         const tp_endings *endings, tp_buffer *block) {
    const uint32_t rows = number_at(openings.data, 0), lead_size = endings->lead_size;
    const char *text = openings.data + head_size(openings.data), *around = endings->text.data;
    char *at = tp_buffer_reserve(block, openings.size + rows * (RANK_ROOM + endings->most_size));
    for (uint32_t row = 0, from = 0, until; row < rows; row++, from = until) {
        until = number_at(openings.data, 1 + row);
        at = put(at, text + from, until - from, LONG_STEP);
        const tp_standing standing = tp_standing_of(standings, &levels[row]);
        if (standing == 0) continue;
        const uint32_t *tail = &endings->tail_start[(uint8_t)standing];
        at = put(at, around, lead_size, SHORT_STEP);
        at += tp_count_format(standing >> 8, at);
        at = put(at, around + tail[0], tail[1] - tail[0], LONG_STEP / 2);
    }
    block->size = (size_t)(at - block->data);
}

void tp_openings_finish(tp_text bytes, const uint32_t *levels, const tp_standing *standings,
                        const tp_endings *endings, tp_buffer *block) {
    while (bytes.size > 0) {
        const tp_text openings = tp_openings_take(&bytes);
        finish_batch(openings, levels, standings, endings, block);
        levels += number_at(openings.data, 0);
    }
}

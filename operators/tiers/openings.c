#include "operators/tiers/openings.h"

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

tp_text tp_openings_take(tp_text *bytes) {
    const char *openings = bytes->data;
    const size_t size = tp_openings_head_size(openings) +
                        tp_openings_number(openings, tp_openings_number(openings, 0));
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

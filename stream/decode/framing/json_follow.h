/* What the two ways of following links share: a record at a time, and several side by side. For
 * *_kernel.c files. */
#pragma once

#include "stream/core/block.h"
#include "stream/decode/framing/json.h"

#define TP_BYTES_ON(pointer, bytes) ((__typeof__(pointer))((char *)(pointer) + (bytes)))

/* How far a run of records has come. */
typedef struct tp_json_progress {
    size_t at;
    const uint32_t *token; /* The end of the next. */
    tp_cell *cell;         /* Where the next goes. */
    uint32_t lines;
} tp_json_progress;

enum { TP_JSON_SIDE_BY_SIDE = 8, TP_JSON_MODEL_LINKS = TP_MAX_COLUMNS / TP_JSON_SIDE_BY_SIDE };

/* The record that was taken last. Its links are all there if it has fewer tokens than this. */
typedef struct tp_json_model {
    const tp_json_link *links[TP_JSON_MODEL_LINKS];
    tp_json_progress start;
    size_t end;
} tp_json_model;

/* Takes records from `next` on, for as long as they have the model's links and separator. Returns
 * whether it stopped for want of tokens. The frame has room for them, and its `count` is kept up,
 * but not its buffers' sizes. */
typedef bool tp_json_repeater(tp_json_scan *scan, const tp_json_model *model,
                              tp_json_progress *next);
TP_KERNEL_DECLARE(tp_json_repeater, tp_json_repeat);

/* Zero if the text fits. */
TP_INLINE tp_near tp_json_misfit(const tp_json_pattern *pattern, const char *at) {
    tp_near excess = {0};
    for (size_t from = 0; from < TP_JSON_LINK_BYTES; from += TP_NEAR_BYTES)
        excess |= tp_near_excess(
            tp_near_subtract(tp_near_load(pattern->most + from), tp_near_load(at + from)),
            tp_near_load(pattern->span + from));
    return excess;
}

/* `size` is from the link's start to the value's end. */
TP_INLINE void tp_json_put_cell(tp_cell *cell, const char *data, uint64_t label, size_t size) {
    label += size;
    cell->data = data;
    memcpy((char *)cell + offsetof(tp_cell, size), &label, sizeof label);
}

TP_INLINE void tp_json_unescape_cell(tp_cell *cell, tp_arena *arena) {
    const uint32_t backslashes = tp_near_mask(tp_near_load(cell->data) == '\\');
    if (tp_mask_first(backslashes | UINT64_C(1) << TP_NEAR_BYTES) >= cell->size) return;
    const tp_text text = tp_json_unescape(tp_cell_text(*cell), arena);
    cell->data = text.data;
    cell->size = (uint32_t)text.size;
}

/* Ranking the windows that do not overlap. Counts come in order of tag, so each part of them needs
 * only a stable sort by count. That leaves *ties*: tags of one ranking and count, in order. A tie
 * is one record of a sorter, so there are few of these however many tags there are.
 *
 *   key     window start | group's text | count inverted | first tag
 *   value   u16 number of tags | (u16 size | tag)... for the others */
#pragma once

#include "operators/tags/rankings.h"

/* Both use all lanes. The sorter is sorted between them. */
TP_NODISCARD bool tp_ties_gather(const tp_rankings *rankings, tp_sorter *ties, tp_output *out,
                                 tp_error *err);
TP_NODISCARD bool tp_ties_write(const tp_rankings *rankings, tp_sorter *ties, tp_output *out,
                                tp_error *err);

TP_INLINE void tp_tie_add_tag(tp_buffer *tags, tp_cell tag) {
    const uint16_t size = (uint16_t)tag.size;
    char *at = tp_buffer_reserve(tags, sizeof size + size);
    memcpy(at, &size, sizeof size);
    tp_cell_copy(at + sizeof size, tag);
    tags->size += sizeof size + size;
}

/* The next one starts where this ends. */
TP_INLINE tp_cell tp_tie_tag(const char *at) {
    return (tp_cell){.data = at + sizeof(uint16_t), .size = (uint16_t)tp_load64(at)};
}

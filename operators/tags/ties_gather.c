#include "operators/tags/ties.h"
#include "operators/window/finite/parts.h"

enum { TIE_BYTES = 4 << 10, MOST_HELD_BYTES = 128 << 10 };

typedef struct gatherer {
    const tp_rankings *rankings;
    tp_sorter *ties;
} gatherer;

/* Tags that follow one another in one ranking. */
typedef struct stretch {
    const tp_rankings *rankings;
    tp_sorter *ties;
    unsigned lane;
    int64_t start_ns;
    size_t prefix_size; /* SIZE_MAX before the first. */
    char prefix[TP_MAX_KEY_BYTES + 1];
    tp_buffer tags;
    tp_buffer items; /* Of tp_ranked: the count inverted, and the place in `tags`. */
    tp_buffer key, value;
    size_t ranking_size; /* The part of `key` that stays. */
} stretch;

/* Makes a tie of the first items, and returns the next. */
static const tp_ranked *make_tie(stretch *self, const tp_ranked *first, const tp_ranked *end) {
    self->key.size = self->ranking_size;
    tp_sort_key_add_count(&self->key, first->number);
    tp_buffer_append_cell(&self->key, tp_tie_tag(self->tags.data + first->ref));
    self->value.size = 0;
    tp_buffer_extend(&self->value, sizeof(uint16_t));
    const tp_ranked *item = first + 1;
    for (; item < end && item->number == first->number && self->value.size < TIE_BYTES; item++)
        tp_tie_add_tag(&self->value, tp_tie_tag(self->tags.data + item->ref));
    memcpy(self->value.data, &(uint16_t){(uint16_t)(item - first)}, sizeof(uint16_t));
    return item;
}

static bool empty_stretch(stretch *self, tp_error *err) {
    const size_t count = self->items.size / sizeof(tp_ranked), top = self->rankings->tagging->top;
    tp_ranked *spare = (tp_ranked *)tp_buffer_reserve(&self->items, self->items.size);
    tp_radix_by_number(spare - count, spare, count);
    const tp_ranked *item = spare - count, *end = item + (top > 0 ? MIN(top, count) : count);
    while (item < end) {
        item = make_tie(self, item, end);
        if (!tp_sorter_add(self->ties, self->lane, tp_buffer_text(&self->key),
                           tp_buffer_text(&self->value), err))
            return false;
    }
    self->items.size = self->tags.size = 0;
    return true;
}

static void start_stretch(stretch *self, const tp_result *first, size_t prefix_size) {
    const tp_tag_groups *groups = self->rankings->groups;
    char space[TP_MAX_KEY_BYTES];
    self->start_ns = first->start_ns;
    memcpy(self->prefix, first->key.data, self->prefix_size = prefix_size);
    self->key.size = 0;
    tp_sort_key_add_signed(&self->key, first->start_ns);
    if (groups != NULL)
        tp_sort_key_add_text(&self->key,
                             tp_cell_text(tp_tag_group_of(groups, self->prefix, space)));
    self->ranking_size = self->key.size;
}

TP_INLINE bool add_count(stretch *self, const tp_result *count, tp_error *err) {
    const tp_cell key = count->key;
    const uint32_t size = (uint32_t)tp_tag_prefix_size(self->rankings->groups, key.data);
    if (size != self->prefix_size || count->start_ns != self->start_ns ||
        (size > 0 && memcmp(self->prefix, key.data, size) != 0) ||
        self->tags.size > MOST_HELD_BYTES) {
        if (!empty_stretch(self, err)) return false;
        start_stretch(self, count, size);
    }
    *(tp_ranked *)tp_buffer_reserve(&self->items, sizeof(tp_ranked)) =
        (tp_ranked){.number = ~*(const uint64_t *)count->state, .ref = (uint32_t)self->tags.size};
    self->items.size += sizeof(tp_ranked);
    tp_tie_add_tag(&self->tags, (tp_cell){.data = key.data + size, .size = key.size - size});
    return true;
}

static bool gather_part(void *state, tp_states *counts, unsigned lane, G_GNUC_UNUSED tp_output *out,
                        tp_error *err) {
    const gatherer *shared = state;
    stretch self = {shared->rankings, shared->ties, lane, .prefix_size = SIZE_MAX};
    tp_buffer_reserve(&self.tags, MOST_HELD_BYTES);
    tp_buffer_reserve(&self.items, 2 * MOST_HELD_BYTES);
    bool ok = true;
    while (ok && (ok = tp_states_read(counts, err)) && counts->count > 0)
        for (uint32_t i = 0; ok && i < counts->count; i++)
            ok = add_count(&self, &counts->sheet[i], err);
    ok = ok && empty_stretch(&self, err);
    tp_buffer_free(&self.tags);
    tp_buffer_free(&self.items);
    tp_buffer_free(&self.key);
    tp_buffer_free(&self.value);
    return ok;
}

bool tp_ties_gather(const tp_rankings *rankings, tp_sorter *ties, tp_output *out, tp_error *err) {
    return tp_parts_of_gather(rankings->gather, gather_part, &(gatherer){rankings, ties}, out, err);
}

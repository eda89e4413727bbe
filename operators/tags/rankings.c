#include "operators/tags/rankings.h"

#include "stream/sort/sort_key.h"

enum { NUMBER_BYTES = sizeof(uint64_t), SPARE_COUNTS = 64 };

static size_t group_size(const tp_tag_groups *groups, const char *key) {
    return groups != NULL ? tp_tag_prefix_size(key) : 0;
}

static tp_cell group_at(const tp_tag_groups *groups, const char *key, char *space) {
    return groups != NULL ? tp_tag_group_of(groups, key, space) : TP_EMPTY_CELL;
}

/* The greatest counts of one ranking so far. Tags come in order, so a later one must beat them. */
typedef struct best_counts {
    GArray *counts;
    uint64_t bar;
} best_counts;

static int greater_first(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left < right) - (left > right);
}

static bool may_rank(best_counts *best, uint64_t count, size_t top) {
    if (top == 0 || count <= best->bar) return top == 0;
    g_array_append_val(best->counts, count);
    if (best->counts->len < 2 * top + SPARE_COUNTS) return true;
    g_array_sort(best->counts, greater_first);
    g_array_set_size(best->counts, (guint)top);
    best->bar = g_array_index(best->counts, uint64_t, top - 1);
    return true;
}

/* A record's key is the ranking (its start and its group's text), the count inverted, and the tag.
 */
static bool sort_counts(const tp_tagging *tagging, const tp_tag_groups *groups, tp_states *counts,
                        tp_sorter *sorter, tp_error *err) {
    tp_buffer key = {0};
    char prefix[TP_MAX_KEY_BYTES + 1], group[TP_MAX_KEY_BYTES];
    size_t prefix_size = SIZE_MAX;
    best_counts best = {g_array_new(false, false, sizeof(uint64_t)), 0};
    const tp_result *next;
    bool ok = tp_states_next(counts, &next, err);
    for (size_t ranking_size = 0; ok && next != NULL;
         ok = ok && tp_states_next(counts, &next, err)) {
        const size_t size = group_size(groups, next->key.data);
        if (prefix_size != size || tp_sort_key_signed(key.data) != next->start_ns ||
            (size > 0 && memcmp(prefix, next->key.data, size) != 0)) {
            memcpy(prefix, next->key.data, prefix_size = size);
            key.size = 0;
            tp_sort_key_add_signed(&key, next->start_ns);
            if (groups != NULL)
                tp_sort_key_add_text(&key, tp_cell_text(group_at(groups, prefix, group)));
            ranking_size = key.size;
            best = (best_counts){g_array_set_size(best.counts, 0), 0};
        }
        const uint64_t count = *(const uint64_t *)next->state;
        if (!may_rank(&best, count, tagging->top)) continue;
        key.size = ranking_size;
        tp_sort_key_add_count(&key, ~count);
        tp_buffer_append(&key, next->key.data + size, next->key.size - size);
        ok = tp_sorter_add(sorter, 0, tp_buffer_text(&key), (tp_text){"", 0}, err);
    }
    g_array_unref(best.counts);
    tp_buffer_free(&key);
    return ok;
}

static bool write_sorted(const tp_tagging *tagging, const tp_tag_groups *groups, tp_sorter *sorter,
                         tp_edges *edges, tp_output *out, tp_error *err) {
    char ranking[NUMBER_BYTES + TP_MAX_KEY_BYTES + 1], group[TP_MAX_KEY_BYTES + TP_PADDING];
    size_t ranking_size = 0;
    for (tp_tag_row row = {0};;) {
        tp_text key, value;
        if (!tp_sorter_next(sorter, &key, &value, err)) return false;
        if (key.data == NULL) return true;
        const size_t size = NUMBER_BYTES + group_size(groups, key.data + NUMBER_BYTES);
        if (size != ranking_size || memcmp(ranking, key.data, size) != 0) {
            memcpy(ranking, key.data, ranking_size = size);
            row = (tp_tag_row){.group = group_at(groups, key.data + NUMBER_BYTES, group)};
            if (tagging->windowed) tp_edges_move(edges, tp_sort_key_signed(key.data));
        }
        if (++row.rank > tagging->top && tagging->top > 0) continue;
        row.freq = ~tp_sort_key_count(key.data + size);
        row.tag = (tp_cell){.data = key.data + size + NUMBER_BYTES,
                            .size = (uint32_t)(key.size - size - NUMBER_BYTES)};
        if (!tp_tagging_write(tagging, edges, &row, out, err)) return false;
    }
}

static bool write_apart(const tp_tagging *tagging, const tp_tag_groups *groups, tp_states *counts,
                        size_t memory_bytes, tp_edges *edges, tp_output *out, tp_error *err) {
    tp_sorter *sorter = tp_sorter_create(memory_bytes, 1);
    const bool ok = sort_counts(tagging, groups, counts, sorter, err) &&
                    tp_sorter_sort(sorter, out->pool, err) &&
                    write_sorted(tagging, groups, sorter, edges, out, err);
    tp_sorter_destroy(sorter);
    return ok;
}

/* Moves the next counts to the batch, starting with `*next`. `text` has room for the longest. */
static bool fill_batch(const tp_tagging *tagging, const tp_tag_groups *groups, tp_states *counts,
                       const tp_result **next, tp_batch *batch, char *text, tp_error *err) {
    for (batch->count = 0; batch->count < TP_BATCH_ROWS && *next != NULL; batch->count++) {
        const tp_cell key = (*next)->key;
        const uint32_t row = batch->count, size = (uint32_t)group_size(groups, key.data);
        batch->key[row] = group_at(groups, key.data, text);
        batch->tags[row] = (tp_cell){.data = text + size, .size = key.size - size};
        if (G_LIKELY(key.size - size <= TP_KEY_INLINE_BYTES))
            memcpy(text + size, key.data + size, TP_KEY_INLINE_BYTES);
        else
            memcpy(text + size, key.data + size, key.size - size);
        text += key.size;
        batch->time[row] = (*next)->start_ns + tagging->rules.closed_right;
        batch->size[row] = *(const uint64_t *)(*next)->state;
        if (!tp_states_next(counts, next, err)) return false;
    }
    return true;
}

/* In time order, the counts are live input in which nothing is late. */
static bool write_sliding(const tp_tagging *tagging, const tp_tag_groups *groups, tp_states *counts,
                          size_t memory_bytes, bool zoned, tp_output *out, tp_error *err) {
    const tp_operator_setup setup = {.settings = &(tp_operator_settings){0},
                                     .memory_bytes = memory_bytes};
    tp_operator *op = tp_sliding_tags_create(tagging, &setup);
    tp_batch *batch = tp_batch_create();
    batch->zoned = zoned;
    g_autofree char *text = g_malloc(TP_BATCH_ROWS * (2 * TP_MAX_KEY_BYTES + 1) + TP_PADDING);
    const tp_result *next;
    bool ok = tp_states_next(counts, &next, err);
    while (ok && next != NULL) {
        ok = fill_batch(tagging, groups, counts, &next, batch, text, err) &&
             op->type->add(op, 0, batch, out, err);
        if (next == NULL) break;
        const tp_moment moment = {.event_ns = next->start_ns + tagging->rules.closed_right,
                                  .complete_from_ns = TP_NO_TIME};
        ok = ok && op->type->advance(op, &moment, out, err);
    }
    ok = ok && op->type->finish(op, false, out, err);
    tp_batch_destroy(batch);
    op->type->destroy(op);
    return ok;
}

bool tp_rankings_write(const tp_tagging *tagging, const tp_tag_groups *groups,
                       const tp_gather *gather, tp_edges *edges, tp_output *out, tp_error *err) {
    tp_states *counts = tp_gather_open(gather);
    const size_t memory_bytes = tp_gather_spare_bytes(gather);
    const bool ok =
        tagging->rules.steps > 1
            ? write_sliding(tagging, groups, counts, memory_bytes, edges->zoned, out, err)
            : write_apart(tagging, groups, counts, memory_bytes, edges, out, err);
    tp_states_close(counts);
    return ok;
}

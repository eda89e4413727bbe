#include "operators/tags/rankings.h"

#include "operators/tags/ties.h"

/* Tables that have not spilled stay in memory beside the ties. */
static size_t tie_bytes(const tp_gather *gather) {
    const size_t most = gather->usable_bytes;
    const size_t held = gather->spilled ? 0 : gather->claimed_bytes, left = most - MIN(held, most);
    return CLAMP(left, most / 28, tp_gather_spare_bytes(gather));
}

static bool write_apart(const tp_rankings *rankings, tp_output *out, tp_error *err) {
    const tp_gather *gather = rankings->gather;
    tp_sorter *ties = tp_sorter_create(tie_bytes(gather), gather->plan.lanes);
    const bool ok = tp_ties_gather(rankings, ties, out, err) &&
                    tp_sorter_sort(ties, out->pool, err) && tp_ties_write(rankings, ties, out, err);
    tp_sorter_destroy(ties);
    return ok;
}

/* Moves the next counts to the batch, starting with `*next`. `text` has room for the longest. */
static bool fill_batch(const tp_tagging *tagging, const tp_tag_groups *groups, tp_states *counts,
                       const tp_result **next, tp_batch *batch, char *text, tp_error *err) {
    for (batch->count = 0; batch->count < TP_BATCH_ROWS && *next != NULL; batch->count++) {
        const tp_cell key = (*next)->key;
        const uint32_t row = batch->count, size = (uint32_t)tp_tag_prefix_size(groups, key.data);
        batch->key[row] = tp_tag_group_of(groups, key.data, text);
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
static bool write_sliding(const tp_rankings *rankings, tp_output *out, tp_error *err) {
    const tp_tagging *tagging = rankings->tagging;
    tp_states *counts = tp_gather_open(rankings->gather);
    const tp_operator_setup setup = {.settings = &(tp_operator_settings){0},
                                     .memory_bytes = tp_gather_spare_bytes(rankings->gather)};
    tp_operator *op = tp_sliding_tags_create(tagging, &setup);
    tp_batch *batch = tp_batch_create();
    batch->zoned = rankings->edges[0]->zoned;
    g_autofree char *text = g_malloc(TP_BATCH_ROWS * (2 * TP_MAX_KEY_BYTES + 1) + TP_PADDING);
    const tp_result *next;
    bool ok = tp_states_next(counts, &next, err);
    while (ok && next != NULL) {
        ok = fill_batch(tagging, rankings->groups, counts, &next, batch, text, err) &&
             op->type->add(op, 0, batch, out, err);
        if (next == NULL) break;
        const tp_moment moment = {.event_ns = next->start_ns + tagging->rules.closed_right,
                                  .complete_from_ns = TP_NO_TIME};
        ok = ok && op->type->advance(op, &moment, out, err);
    }
    ok = ok && op->type->finish(op, false, out, err);
    tp_batch_destroy(batch);
    op->type->destroy(op);
    tp_states_close(counts);
    return ok;
}

bool tp_rankings_write(const tp_rankings *rankings, tp_output *out, tp_error *err) {
    return (rankings->tagging->rules.steps > 1 ? write_sliding : write_apart)(rankings, out, err);
}

#include "operators/window/streak.h"

bool tp_streak_step(tp_streak *streak, tp_decimal size, uint64_t order) {
    if (size == TP_NO_VALUE) return true;
    if (streak->levels == 0 || size != streak->size) {
        const bool newest_first =
            order < streak->order && (order ^ streak->order) >> TP_ORDER_POSITION_BITS == 0;
        streak->decided = streak->levels > 0 && (size < streak->size) != newest_first;
        streak->levels += !streak->decided;
    }
    streak->size = size;
    streak->order = order;
    streak->decided |= streak->levels > TP_STREAK_RISES;
    return streak->levels <= TP_STREAK_RISES;
}

bool tp_streak_refuse(const tp_input *input, tp_cell key, tp_error *err) {
    return tp_fail(err,
                   "%s: the size of %s only grows over its first %d changes, as a running total "
                   "does; give --cumulative if it is the day's total, or --no-cumulative to sum it",
                   input->name, tp_quote(tp_cell_text(key)).text, TP_STREAK_RISES);
}

static tp_streak *streaks_up_to(tp_streaks *streaks, uint32_t id_limit) {
    tp_buffer_extend(&streaks->streaks, id_limit * sizeof(tp_streak));
    return (tp_streak *)streaks->streaks.data;
}

/* Followed by the key. */
typedef struct __attribute__((packed)) note {
    tp_decimal size;
    uint64_t order;
    const tp_input *input;
    uint32_t key_size;
} note;

void tp_streaks_note(tp_streaks *lane, const tp_batch *batch, const uint32_t *ids,
                     uint32_t id_limit, tp_buffer *notes) {
    tp_streak *streaks = streaks_up_to(lane, id_limit);
    for (uint32_t row = 0; row < batch->count; row++) {
        tp_streak *streak = &streaks[ids[row]];
        if (G_LIKELY(streak->decided) || batch->size[row] == TP_NO_VALUE) continue;
        tp_streak_step(streak, batch->size[row], batch->order[row]);
        const note head = {batch->size[row], batch->order[row], batch->input, batch->key[row].size};
        tp_buffer_append(notes, &head, sizeof head);
        tp_buffer_append(notes, batch->key[row].data, head.key_size);
    }
}

bool tp_streaks_judge(tp_streaks *judge, tp_text notes, tp_error *err) {
    for (const char *at = notes.data; at < notes.data + notes.size;) {
        const note *heads[TP_BATCH_ROWS];
        tp_cell keys[TP_BATCH_ROWS];
        uint32_t ids[TP_BATCH_ROWS], count = 0;
        for (; count < TP_BATCH_ROWS && at < notes.data + notes.size; count++) {
            heads[count] = (const note *)at;
            keys[count] = (tp_cell){.data = at + sizeof(note), .size = heads[count]->key_size};
            at += sizeof(note) + keys[count].size;
        }
        tp_keys_intern(&judge->keys, keys, count, ids);
        tp_streak *streaks = streaks_up_to(judge, tp_keys_limit(&judge->keys));
        for (uint32_t i = 0; i < count; i++)
            if (!streaks[ids[i]].decided &&
                !tp_streak_step(&streaks[ids[i]], heads[i]->size, heads[i]->order))
                return tp_streak_refuse(heads[i]->input, keys[i], err);
    }
    return true;
}

void tp_streaks_free(tp_streaks *streaks) {
    tp_buffer_free(&streaks->streaks);
    tp_keys_free(&streaks->keys);
}

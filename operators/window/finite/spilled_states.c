/* The states that went through a sorter. A part of it stays in memory, so keys are not copied. */
#include "operators/window/finite/states.h"
#include "stream/sort/scratch.h"

enum { PANE_BYTES = sizeof(int64_t), TAKEN_RECORDS = 128 };

typedef struct spilled_states {
    tp_states base;
    tp_spill_form form;
    tp_sorter *sorter; /* For further parts; or NULL. */
    tp_sorter_part *part;
    const tp_sorted_record *next, *end; /* Of those that were taken from it. */
    tp_sorted_record records[TAKEN_RECORDS];
} spilled_states;

/* A value is the number of a mould, as u16, and a state that was squeezed in it. */
static bool spill_sheet(const tp_states *states, tp_spill_form form, const tp_word_column *columns,
                        tp_sorter *sorter, unsigned lane, tp_error *err) {
    char squeezed[TP_SHEET_ROWS * (sizeof(tp_fold_state) + sizeof(uint64_t)) + TP_PADDING];
    const tp_mould *mould = tp_squeeze(form.squeezer, columns, states->count, squeezed);
    const uint16_t number = mould->number;
    const size_t stride = tp_mould_stride(mould), value_size = sizeof number + mould->row_bytes;
    const size_t head = form.timeless ? 0 : PANE_BYTES;
    size_t longest = 0;
    for (uint32_t i = 0; i < states->count; i++) longest = MAX(longest, states->sheet[i].key.size);
    tp_buffer *run = tp_sorter_extend_run(sorter, lane, head + longest + value_size, err);
    if (run == NULL) return false;
    tp_cell state = {.data = squeezed, .size = mould->row_bytes};
    for (const tp_result *next = states->sheet, *end = next + states->count; next < end; next++) {
        char *at = tp_record_open(run, head + next->key.size, value_size);
        memcpy(at, &(uint64_t){GUINT64_TO_BE(tp_ranked_number(next->start_ns))}, PANE_BYTES);
        at = tp_cell_copy(at + head, next->key);
        tp_cell_copy(mempcpy(at, &number, sizeof number), state);
        state.data += stride;
    }
    return true;
}

bool tp_states_spill(tp_states *states, tp_spill_form form, tp_sorter *sorter, unsigned lane,
                     tp_error *err) {
    static_assert(TP_FOLD_MAX_BYTES <= 8 * TP_SQUEEZE_MAX_WORDS, "any state can be squeezed");
    tp_word_column columns[TP_SQUEEZE_MAX_WORDS];
    for (size_t i = 0; i < TP_SQUEEZE_MAX_WORDS; i++)
        columns[i] = (tp_word_column){(uint64_t *)states->space + i, states->fold->state_bytes};
    while (tp_states_read(states, err)) {
        if (states->count == 0) return true;
        if (!spill_sheet(states, form, columns, sorter, lane, err)) break;
    }
    return false;
}

TP_INLINE bool has_record(spilled_states *self) {
    if (G_LIKELY(self->next != self->end)) return true;
    if (self->part == NULL) return false;
    self->next = self->records;
    self->end = self->records + tp_sorter_part_take(self->part, self->records, TAKEN_RECORDS);
    return self->next != self->end;
}

TP_INLINE bool take_state(spilled_states *self, char *state) {
    const tp_text value = self->next++->value;
    if (self->form.squeezer == NULL) {
        tp_fold_copy(self->base.fold, state, value.data);
        return true;
    }
    const tp_mould *mould = tp_squeezer_mould(self->form.squeezer, (uint16_t)tp_load64(value.data));
    if (G_UNLIKELY(mould == NULL || value.size != sizeof mould->number + mould->row_bytes))
        return false;
    tp_unsqueeze_row(mould, value.data + sizeof mould->number, state);
    return true;
}

TP_INLINE bool take_first(spilled_states *self, char *state, tp_result *result) {
    const bool by_key = self->form.by_key;
    const size_t pane_bytes = self->form.timeless ? 0 : PANE_BYTES;
    const size_t head = by_key ? sizeof(uint16_t) : pane_bytes, tail = by_key ? PANE_BYTES : 0;
    const tp_text key = self->next->key;
    result->start_ns =
        pane_bytes == 0 ? 0 : tp_sort_key_signed(key.data + (by_key ? key.size - tail : 0));
    result->key.data = key.data + head;
    result->key.size = (uint32_t)(key.size - head - tail);
    result->state = state;
    result->filled =
        self->form.squeezer == NULL && self->next->value.size > self->base.fold->state_bytes;
    return take_state(self, state);
}

static bool fill(tp_states *base, tp_error *err) {
    spilled_states *self = (spilled_states *)base;
    if (!has_record(self) && self->sorter != NULL) {
        tp_sorter_part *part;
        g_clear_pointer(&self->part, tp_sorter_part_destroy);
        if (!tp_sorter_split(self->sorter, &part, err)) return false;
        self->part = part;
    }
    for (char *state = base->space; base->count < TP_SHEET_ROWS && has_record(self);
         state += base->fold->state_bytes) {
        if (!take_first(self, state, &base->sheet[base->count++]))
            return tp_scratch_fail_damaged(err);
        while (has_record(self) && self->next->repeats) {
            tp_fold_state more;
            if (!take_state(self, more.bytes)) return tp_scratch_fail_damaged(err);
            base->fold->merge(state, &more);
        }
    }
    return true;
}

static void close_spilled(tp_states *base) {
    tp_sorter_part_destroy(((spilled_states *)base)->part);
    g_free(base->space);
    g_free(base);
}

tp_states *tp_states_of_sorter(tp_spill_form form, tp_sorter *sorter, tp_sorter_part *part) {
    spilled_states *self = g_new(spilled_states, 1);
    *self = (spilled_states){.base = {.fold = form.fold,
                                      .space = g_malloc(TP_SHEET_ROWS * sizeof(tp_fold_state)),
                                      .fill = fill,
                                      .close = close_spilled},
                             .form = form,
                             .sorter = part == NULL ? sorter : NULL,
                             .part = part};
    return &self->base;
}

/* The states that went through a sorter. A part of it stays in memory, so keys are not copied. */
#include "operators/window/finite/states.h"

enum { PANE_BYTES = sizeof(int64_t) };

typedef struct spilled_states {
    tp_states base;
    bool by_key;
    tp_sorter *sorter; /* For further parts; or NULL. */
    tp_sorter_part *part;
    tp_text key, value; /* The part's next record; no key at its end. */
} spilled_states;

bool tp_states_spill(tp_states *states, tp_sorter *sorter, unsigned lane, tp_error *err) {
    const tp_fold *fold = states->fold;
    bool ok;
    while ((ok = tp_states_read(states, err)) && states->count > 0) {
        for (const tp_result *next = states->sheet; next < states->sheet + states->count; next++) {
            char *at = tp_sorter_open_record(sorter, lane, PANE_BYTES + next->key.size,
                                             fold->state_bytes, err);
            if (at == NULL) return false;
            const uint64_t pane = GUINT64_TO_BE(tp_ranked_number(next->start_ns));
            at = tp_cell_copy(mempcpy(at, &pane, sizeof pane), next->key);
            tp_fold_copy(fold, at, next->state);
        }
    }
    return ok;
}

static void start_part(spilled_states *self, tp_sorter_part *part) {
    self->part = part;
    if (part != NULL) tp_sorter_part_next(part, &self->key, &self->value);
}

TP_INLINE void take_first(const spilled_states *self, char *state, tp_result *result) {
    const size_t head = self->by_key ? sizeof(uint16_t) : PANE_BYTES;
    const size_t tail = self->by_key ? PANE_BYTES : 0;
    const tp_text key = self->key;
    tp_fold_copy(self->base.fold, state, self->value.data);
    result->start_ns = tp_sort_key_signed(key.data + (self->by_key ? key.size - tail : 0));
    result->key.data = key.data + head;
    result->key.size = (uint32_t)(key.size - head - tail);
    result->state = state;
    result->filled = self->value.size > self->base.fold->state_bytes;
}

static bool fill(tp_states *base, tp_error *err) {
    spilled_states *self = (spilled_states *)base;
    if (self->key.data == NULL && self->sorter != NULL) {
        tp_sorter_part *part;
        g_clear_pointer(&self->part, tp_sorter_part_destroy);
        if (!tp_sorter_split(self->sorter, &part, err)) return false;
        start_part(self, part);
    }
    for (char *state = base->space; base->count < TP_SHEET_ROWS && self->key.data != NULL;
         state += base->fold->state_bytes) {
        take_first(self, state, &base->sheet[base->count++]);
        while (tp_sorter_part_next(self->part, &self->key, &self->value)) {
            tp_fold_state more;
            tp_fold_copy(base->fold, &more, self->value.data);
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

tp_states *tp_states_of_sorter(const tp_fold *fold, bool by_key, tp_sorter *sorter,
                               tp_sorter_part *part) {
    spilled_states *self = g_new(spilled_states, 1);
    *self = (spilled_states){.base = {.fold = fold,
                                      .space = g_malloc(TP_SHEET_ROWS * sizeof(tp_fold_state)),
                                      .fill = fill,
                                      .close = close_spilled},
                             .by_key = by_key,
                             .sorter = part == NULL ? sorter : NULL};
    start_part(self, part);
    return &self->base;
}

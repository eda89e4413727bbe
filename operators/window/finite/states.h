/* Reading a finite run's states in order, with those of one key and pane merged. Each comes as the
 * result of a window that has that pane alone. Threads: a reader for each. */
#pragma once

#include "operators/window/finite/order.h"
#include "operators/window/finite/squeeze.h"
#include "operators/window/printer.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { TP_SHEET_ROWS = 64 };

typedef struct tp_states {
    /* The last sheet, valid until the next is read. Its states are the caller's to change. */
    tp_result sheet[TP_SHEET_ROWS];
    uint32_t count;
    uint32_t given; /* By tp_states_next. */
    bool keyless;   /* Set by a caller for whom ranks are enough. */
    bool printed;   /* Set by one who will read the padding of keys too. */
    const tp_fold *fold;
    char *space; /* Has the sheet's states, one after another. */
    bool (*fill)(struct tp_states *self, tp_error *err);
    void (*close)(struct tp_states *self);
} tp_states;

/* Reads from `cuts[0]` up to `cuts[1]`; with NULL, everything. Results have their key's rank. It
 * never fails. */
tp_states *tp_states_of_order(const tp_fold *fold, const tp_order *order, const tp_ranked *cuts);

/* What a sorter holds. Keys are as from tp_spill_key. Values are from tp_states_spill if there is a
 * squeezer; else they are states, each with one more byte if it is `filled`. */
typedef struct tp_spill_form {
    const tp_fold *fold;
    tp_squeezer *squeezer;
    bool timeless; /* All panes are 0, and keys leave them out. */
    bool by_key;
} tp_spill_form;

/* Reads what a sorter has left, if `part` is NULL; else that part of it, which it takes over. */
tp_states *tp_states_of_sorter(tp_spill_form form, tp_sorter *sorter, tp_sorter_part *part);

/* Extends a lane's run with all that is left, for tp_states_of_sorter to read by pane. */
TP_NODISCARD bool tp_states_spill(tp_states *states, tp_spill_form form, tp_sorter *sorter,
                                  unsigned lane, tp_error *err);

/* Reads the next sheet, which is empty at the end. */
TP_NODISCARD TP_INLINE bool tp_states_read(tp_states *self, tp_error *err) {
    self->count = self->given = 0;
    return self->fill(self, err);
}

/* Or one state at a time; NULL at the end. */
TP_NODISCARD TP_INLINE bool tp_states_next(tp_states *self, const tp_result **next, tp_error *err) {
    const bool ok = self->given < self->count || tp_states_read(self, err);
    *next = ok && self->count > 0 ? &self->sheet[self->given++] : NULL;
    return ok;
}

TP_INLINE void tp_states_close(tp_states *self) { self->close(self); }

/* Makes a sort key in `space`: the pane and then the key; or the key's size, the key and the pane.
 */
TP_INLINE tp_text tp_spill_key(tp_buffer *space, bool by_key, int64_t pane_ns, tp_cell key) {
    const uint16_t size = (uint16_t)key.size;
    space->size = 0;
    if (by_key)
        tp_buffer_append(space, &size, sizeof size);
    else
        tp_sort_key_add_signed(space, pane_ns);
    tp_buffer_append_cell(space, key);
    if (by_key) tp_sort_key_add_signed(space, pane_ns);
    return tp_buffer_text(space);
}

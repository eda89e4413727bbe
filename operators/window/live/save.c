/* Saved state. Each value starts with a version byte, and numbers are little-endian.
 *
 *   z               times have a zone
 *   f               the floors of forgotten series
 *   s KEY           a series: floor, streak
 *   p START KEY     a pane: its next window, whether it has changed since written, its state;
 *                   then any of the panes just before it, each led by its start
 *
 * A backlog finishes many panes between two saves, and a store's cost is by the record, so those
 * share one. It stays until its last pane is forgotten: the series' floor rules out the others. */
#include <stdlib.h>

#include "operators/window/live/parts.h"

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "states are saved as they lie in memory");

enum { VERSION = 1, MOST_PANES_A_RECORD = 32 };
/* Two of the longest windows before the first time that a tick can have, and after the last. */
#define FIRST_WINDOW_NS (-34000 * TP_DAY)
#define LAST_WINDOW_NS (88000 * TP_DAY)

void tp_live_mark_unsaved(tp_live *live, uint32_t id, tp_pane *pane) {
    if (!live->saves) return;
    bool *unsaved = pane != NULL ? &pane->unsaved : &tp_live_series(live, id)->unsaved;
    if (*unsaved) return;
    *unsaved = true;
    const tp_ranked entry = {.number = (uint64_t)(pane != NULL ? pane->start_ns : TP_NO_TIME),
                             .rank = id};
    tp_buffer_append(&live->unsaved, &entry, sizeof entry);
}

static void append_key(const tp_live *live, uint32_t id, const tp_pane *pane, tp_buffer *out) {
    const tp_cell key = tp_keys_cell(&live->keys, id);
    tp_buffer_append(out, pane != NULL ? "p" : "s", 1);
    if (pane != NULL) tp_buffer_append(out, &pane->start_ns, sizeof pane->start_ns);
    tp_buffer_append(out, key.data, key.size);
}

void tp_live_mark_dropped(tp_live *live, uint32_t id, const tp_pane *pane) {
    if (!(pane != NULL ? pane->stored : tp_live_series(live, id)->stored)) return;
    const size_t at = live->dropped.size;
    uint64_t size = 0;
    tp_buffer_append(&live->dropped, &size, sizeof size);
    append_key(live, id, pane, &live->dropped);
    size = live->dropped.size - at - sizeof size;
    memcpy(live->dropped.data + at, &size, sizeof size);
}

static bool remove_dropped(tp_live *live, tp_store *store, tp_error *err) {
    for (size_t at = 0; at < live->dropped.size;) {
        const tp_text key = {live->dropped.data + at + sizeof(uint64_t),
                             tp_load64(live->dropped.data + at)};
        if (!store->put(store, key, (tp_text){"", 0}, err)) return false;
        at += sizeof(uint64_t) + key.size;
    }
    live->dropped.size = 0;
    return true;
}

/* The scratch buffer takes a key, and then its value. */
static size_t start_value(tp_live *live) {
    tp_buffer_append(&live->scratch, &(char){VERSION}, 1);
    return live->scratch.size - 1;
}

static bool put_record(tp_live *live, size_t key_size, tp_store *store, tp_error *err) {
    const tp_text value = {live->scratch.data + key_size, live->scratch.size - key_size};
    live->scratch.size = 0;
    return store->put(store, (tp_text){live->scratch.data, key_size}, value, err);
}

static bool put_single(tp_live *live, const char *key, tp_text value, tp_store *store,
                       tp_error *err) {
    tp_buffer_append(&live->scratch, key, 1);
    const size_t key_size = start_value(live);
    tp_buffer_append(&live->scratch, value.data, value.size);
    return put_record(live, key_size, store, err);
}

static bool put_series(tp_live *live, uint32_t id, tp_store *store, tp_error *err) {
    tp_series *series = tp_live_series(live, id);
    series->unsaved = false;
    series->stored = true;
    append_key(live, id, NULL, &live->scratch);
    const size_t key_size = start_value(live);
    tp_buffer_append(&live->scratch, &series->floor_ns, sizeof series->floor_ns);
    tp_buffer_append(&live->scratch, &series->streak, sizeof series->streak);
    return put_record(live, key_size, store, err);
}

static void append_pane(tp_live *live, const tp_series *series, tp_pane *pane) {
    pane->unsaved = false;
    tp_buffer_append(&live->scratch, &pane->next_ns, sizeof pane->next_ns);
    tp_buffer_append(&live->scratch, &(char){(char)pane->changed}, 1);
    if (live->rules.subject->pack != NULL)
        live->rules.subject->pack(series, pane, &live->scratch);
    else
        tp_buffer_append(&live->scratch, pane->state, live->rules.fold->state_bytes);
}

static bool put_panes(tp_live *live, uint32_t id, uint32_t first, uint32_t last, tp_store *store,
                      tp_error *err) {
    const tp_series *series = tp_live_series(live, id);
    tp_pane *named = tp_series_pane(series, last);
    named->stored = true;
    append_key(live, id, named, &live->scratch);
    const size_t key_size = start_value(live);
    append_pane(live, series, named);
    for (uint32_t index = first; index < last; index++) {
        tp_pane *pane = tp_series_pane(series, index);
        tp_buffer_append(&live->scratch, &pane->start_ns, sizeof pane->start_ns);
        append_pane(live, series, pane);
    }
    return put_record(live, key_size, store, err);
}

/* A pane that is open will be saved again, and one that its subject packs may be large. */
static bool may_share_record(const tp_live *live, const tp_series *series, uint32_t index) {
    return live->rules.subject->pack == NULL && index < series->panes.count &&
           tp_live_is_finished(live, series, index);
}

/* Writes the record that a pane belongs in, or as many as it must now be cut into. */
static bool put_around(tp_live *live, uint32_t id, uint32_t index, tp_store *store, tp_error *err) {
    const tp_series *series = tp_live_series(live, id);
    tp_live_cool(live, id);
    while (index > 0 && !tp_series_pane(series, index - 1)->stored) index--;
    for (uint32_t first = index;; index++) {
        const bool ends = index + 1 == series->panes.count || tp_series_pane(series, index)->stored;
        if (!ends && index + 1 - first < MOST_PANES_A_RECORD &&
            may_share_record(live, series, index) && may_share_record(live, series, index + 1))
            continue;
        if (!put_panes(live, id, first, index, store, err)) return false;
        if (ends) return true;
        first = index + 1;
    }
}

/* What an entry names may have been forgotten since. */
static bool put_unsaved(tp_live *live, tp_ranked entry, tp_store *store, tp_error *err) {
    const tp_series *series = tp_live_series(live, entry.rank);
    if ((int64_t)entry.number == TP_NO_TIME)
        return !series->unsaved || put_series(live, entry.rank, store, err);
    const uint32_t index = tp_deque_seek(&series->panes, (int64_t)entry.number);
    return index == series->panes.count || !tp_series_pane(series, index)->unsaved ||
           put_around(live, entry.rank, index, store, err);
}

static void start_saving(tp_live *live) {
    live->saves = true;
    for (uint32_t id = 0; id < live->series.size / sizeof(tp_series); id++) {
        tp_series *series = tp_live_series(live, id);
        tp_live_unpack(live, series);
        if (series->exists) tp_live_mark_unsaved(live, id, NULL);
        for (uint32_t index = 0; index < series->panes.count; index++)
            tp_live_mark_unsaved(live, id, tp_series_pane(series, index));
    }
}

bool tp_live_save(tp_operator *op, tp_store *store, tp_error *err) {
    tp_live *live = (tp_live *)op;
    if (!live->saves) start_saving(live);
    if (!remove_dropped(live, store, err)) return false;
    for (size_t i = 0; i < live->unsaved.size / sizeof(tp_ranked); i++)
        if (!put_unsaved(live, ((tp_ranked *)live->unsaved.data)[i], store, err)) return false;
    live->unsaved.size = 0;
    if (live->printer.edges.zoned != live->zoned_stored &&
        !put_single(live, "z", (tp_text){0}, store, err))
        return false;
    live->zoned_stored = live->printer.edges.zoned;
    const tp_text floors = {(char *)live->floors, TP_FLOORS * sizeof *live->floors};
    if (live->floors_unsaved && !put_single(live, "f", floors, store, err)) return false;
    live->floors_unsaved = false;
    return true;
}

static uint32_t id_of(tp_live *live, tp_text key) {
    char *padded = tp_buffer_reserve(&live->scratch, key.size);
    memcpy(padded, key.data, key.size);
    return tp_keys_intern_one(&live->keys, (tp_text){padded, key.size});
}

static bool load_series(tp_live *live, tp_text key, tp_text value) {
    tp_series *series = tp_live_open_series(live, id_of(live, key));
    series->stored = true;
    return tp_text_take(&value, &series->floor_ns, sizeof series->floor_ns) &&
           tp_text_take(&value, &series->streak, sizeof series->streak) && value.size == 0;
}

/* Panes come in any order, and are sorted once all are there. */
static bool load_pane(tp_live *live, uint32_t id, int64_t start_ns, bool named, tp_text *value) {
    const tp_fold *fold = live->rules.fold;
    tp_series *series = tp_live_open_series(live, id);
    int64_t next_ns;
    char changed;
    if (!tp_text_take(value, &next_ns, sizeof next_ns) || !tp_text_take(value, &changed, 1))
        return false;
    if (start_ns < FIRST_WINDOW_NS || start_ns > LAST_WINDOW_NS) return false;
    if (!named && start_ns < series->floor_ns)
        return tp_text_take(value, &(tp_fold_state){0}, fold->state_bytes);
    tp_pane *pane = tp_live_insert_pane(live, series, series->panes.count, start_ns);
    pane->stored = named;
    pane->next_ns = next_ns;
    if (next_ns < pane->first_ns || next_ns > LAST_WINDOW_NS) return false;
    if (changed) tp_live_mark_changed(live, id, pane, false);
    if (live->rules.subject->unpack == NULL)
        return tp_text_take(value, pane->state, fold->state_bytes) && fold->is_sound(pane->state);
    const tp_text packed = *value;
    value->size = 0;
    return live->rules.subject->unpack(live, series, pane, packed);
}

static bool load_panes(tp_live *live, tp_text key, tp_text value) {
    int64_t last_ns, start_ns;
    if (!tp_text_take(&key, &last_ns, sizeof last_ns)) return false;
    const uint32_t id = id_of(live, key);
    bool ok = load_pane(live, id, last_ns, true, &value);
    while (ok && value.size > 0)
        ok = tp_text_take(&value, &start_ns, sizeof start_ns) && start_ns < last_ns &&
             load_pane(live, id, start_ns, false, &value);
    return ok;
}

static bool fail_damaged(tp_error *err) {
    return tp_fail(err, "the saved windows are damaged, or another operator's");
}

typedef struct loading {
    tp_live *live;
    int64_t *floors;  /* Held back, as they are not for the series that are being loaded. */
    bool takes_panes; /* The second time through, once each series has its floor. */
} loading;

static bool load_record(void *state, tp_text key, tp_text value, tp_error *err) {
    loading *self = state;
    char kind = 0, version = 0;
    if (tp_text_take(&value, &version, 1) && version != VERSION)
        return tp_fail(err, "the saved windows have version %d, and this tickpipe reads only %d",
                       version, VERSION);
    bool ok = tp_text_take(&key, &kind, 1);
    if ((kind == 'p') != self->takes_panes) kind = 0;
    if (kind == 'p') ok = load_panes(self->live, key, value);
    if (kind == 's') ok = load_series(self->live, key, value);
    if (kind == 'z') self->live->printer.edges.zoned = self->live->zoned_stored = true;
    if (kind == 'f') {
        self->floors = g_renew(int64_t, self->floors, TP_FLOORS);
        ok = tp_text_take(&value, self->floors, TP_FLOORS * sizeof *self->floors);
    }
    return ok || fail_damaged(err);
}

static int compare_panes(const void *a, const void *b) {
    const int64_t left = ((const tp_pane *)a)->start_ns, right = ((const tp_pane *)b)->start_ns;
    return (left > right) - (left < right);
}

bool tp_live_load(tp_operator *op, tp_store *store, tp_error *err) {
    tp_live *live = (tp_live *)op;
    live->saves = true;
    loading state = {.live = live};
    bool ok = store->each(store, tp_text_of(""), load_record, &state, err);
    state.takes_panes = true;
    ok = ok && store->each(store, tp_text_of(""), load_record, &state, err);
    live->floors = state.floors;
    for (uint32_t id = 0; ok && id < live->series.size / sizeof(tp_series); id++) {
        const tp_deque *panes = &tp_live_series(live, id)->panes;
        if (panes->count > 1)
            qsort(tp_deque_at(panes, 0), panes->count, panes->item_bytes, compare_panes);
        for (uint32_t index = 0; index < panes->count; index++) {
            if (index > 0 &&
                compare_panes(tp_deque_at(panes, index - 1), tp_deque_at(panes, index)) == 0)
                return fail_damaged(err);
            tp_live_schedule(live, id, index);
        }
    }
    return ok;
}

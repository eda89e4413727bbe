#include "operators/window/finite/results.h"

#include "operators/window/finite/sweep.h"
#include "operators/window/finite/walker.h"
#include "stream/core/turns.h"

/* Large writes are cheaper, byte for byte. */
enum { PART_STATE_BYTES = 128 << 10, LEAST_PART_ROWS = 64, MOST_RELAYED_PARTS = 256 };

typedef struct writer {
    const tp_gather *gather;
    const tp_folding *folding;
    tp_printer *const *printers;
    size_t part_rows;
    const tp_ranked *cuts;
    /* Where parts must be taken in order, they take turns at that, and are formatted apart. */
    tp_turns turns;
    uint64_t first_turn;
    bool over;
    tp_sweep *sweep;
    tp_sorter *sorter;
} writer;

static bool print_states(tp_printer *printer, tp_states *states, tp_output *out, tp_error *err) {
    bool ok;
    while ((ok = tp_states_read(states, err)) && states->count > 0)
        tp_printer_write_all(printer, states->sheet, states->count, TP_STATUS_NONE, out);
    tp_states_close(states);
    return ok;
}

static bool write_cut_part(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    const writer *self = state;
    tp_states *states =
        tp_states_of_order(self->folding->fold, &self->gather->order, self->cuts + part);
    return print_states(self->printers[lane], states, out, err);
}

static bool write_panes(writer *self, tp_output *out, tp_error *err) {
    size_t parts;
    g_autofree tp_ranked *cuts = tp_order_cut(&self->gather->order, self->part_rows, &parts);
    self->cuts = cuts;
    return tp_output_parts(out, parts, write_cut_part, self, err);
}

/* Makes parts until one finds that they are `over`. */
static bool relay(writer *self, tp_output_part *make, tp_output *out, tp_error *err) {
    for (size_t parts = 1; !self->over; parts = MIN(4 * parts, MOST_RELAYED_PARTS)) {
        if (!tp_output_parts(out, parts, make, self, err)) return false;
        self->first_turn += parts;
    }
    return true;
}

static bool write_swept_part(void *state, size_t part, unsigned lane, tp_output *out,
                             G_GNUC_UNUSED tp_error *err) {
    writer *self = state;
    g_autofree tp_result *results = g_new(tp_result, self->part_rows);
    g_autofree char *states = g_malloc(self->part_rows * self->folding->fold->state_bytes);
    tp_turns_await(&self->turns, self->first_turn + part);
    const size_t count = tp_sweep_take(self->sweep, results, states, self->part_rows);
    self->over = count < self->part_rows;
    tp_turns_pass(&self->turns);
    tp_printer_write_all(self->printers[lane], results, count, TP_STATUS_NONE, out);
    return true;
}

static bool write_swept(writer *self, tp_output *out, tp_error *err) {
    self->sweep = tp_sweep_create(&self->gather->order, self->folding);
    const bool ok = relay(self, write_swept_part, out, err);
    tp_sweep_destroy(self->sweep);
    return ok;
}

static bool write_sorted_part(void *state, size_t part, unsigned lane, tp_output *out,
                              tp_error *err) {
    writer *self = state;
    tp_sorter_part *records = NULL;
    tp_turns_await(&self->turns, self->first_turn + part);
    const bool ok = self->over || tp_sorter_split(self->sorter, &records, err);
    self->over = records == NULL;
    tp_turns_pass(&self->turns);
    if (records == NULL) return ok;
    tp_states *states = tp_states_of_sorter(self->folding->fold, false, NULL, records);
    return print_states(self->printers[lane], states, out, err);
}

/* With too many panes to sweep, stocks are walked one by one and their results sorted again. */
typedef struct lone_walk {
    tp_walk walk;
    tp_states *panes;
    const tp_result *next_pane;
    tp_buffer stock, sort_key;
    tp_sorter *results;
} lone_walk;

/* Moves to the next pane, and tells the walker if that is its stock's. */
static bool read_pane(lone_walk *self, tp_walker *walker, tp_error *err) {
    if (!tp_states_next(self->panes, &self->next_pane, err)) return false;
    const tp_result *pane = self->next_pane;
    const bool follows =
        pane != NULL && tp_text_equal(tp_cell_text(pane->key), tp_cell_text(walker->key));
    walker->following_ns = follows ? pane->start_ns : TP_NEVER;
    return true;
}

static bool sort_window(lone_walk *self, tp_walker *walker, tp_error *err) {
    while (walker->following_ns < self->walk.window.panes_until_ns) {
        tp_walk_take(&self->walk, 0, self->next_pane);
        if (!read_pane(self, walker, err)) return false;
    }
    tp_fold_state state;
    tp_result result;
    tp_walk_step(&self->walk, 0, &state, &result);
    const size_t state_bytes = self->walk.folding->fold->state_bytes;
    state.bytes[state_bytes] = 0;
    return tp_sorter_add(self->results, 0,
                         tp_spill_key(&self->sort_key, false, result.start_ns, result.key),
                         (tp_text){state.bytes, state_bytes + result.filled}, err);
}

static bool sort_stock(lone_walk *self, tp_error *err) {
    tp_walk *walk = &self->walk;
    tp_walker *walker = tp_walker_of(walk, 0);
    tp_walk_reset(walk);
    self->stock.size = 0;
    tp_buffer_append_cell(&self->stock, self->next_pane->key);
    walker->key = (tp_cell){.data = self->stock.data, .size = (uint32_t)self->stock.size};
    walker->following_ns = self->next_pane->start_ns;
    while (walker->start_ns != TP_NEVER || walker->following_ns != TP_NEVER) {
        tp_walk_move(walk, walker->start_ns != TP_NEVER
                               ? walker->start_ns
                               : tp_walk_start_for(walk, walker->following_ns));
        if (!sort_window(self, walker, err)) return false;
    }
    return true;
}

static bool sort_walks(const writer *self, tp_error *err) {
    lone_walk lone = {.panes = tp_gather_open(self->gather), .results = self->sorter};
    tp_walk_init(&lone.walk, self->folding, 1);
    bool ok = tp_states_next(lone.panes, &lone.next_pane, err);
    while (ok && lone.next_pane != NULL) ok = sort_stock(&lone, err);
    tp_states_close(lone.panes);
    tp_buffer_free(&lone.stock);
    tp_buffer_free(&lone.sort_key);
    tp_walk_free(&lone.walk);
    return ok;
}

static bool write_spilled_walks(writer *self, tp_output *out, tp_error *err) {
    self->sorter = tp_sorter_create(tp_gather_spare_bytes(self->gather), 1);
    const bool ok = sort_walks(self, err) && tp_sorter_sort(self->sorter, out->pool, err) &&
                    relay(self, write_sorted_part, out, err);
    tp_sorter_destroy(self->sorter);
    return ok;
}

bool tp_results_write(const tp_gather *gather, tp_printer *const *printers, tp_output *out,
                      tp_error *err) {
    const tp_folding *folding = printers[0]->folding;
    const size_t part_bytes =
        MIN(gather->plan.memory_bytes / 128 / gather->plan.lanes, PART_STATE_BYTES);
    writer self = {.gather = gather,
                   .folding = folding,
                   .printers = printers,
                   .part_rows = MAX(part_bytes / folding->fold->state_bytes, LEAST_PART_ROWS),
                   .sorter = gather->sorter};
    if (tp_folding_walks(folding))
        return (gather->spilled ? write_spilled_walks : write_swept)(&self, out, err);
    return gather->spilled ? relay(&self, write_sorted_part, out, err)
                           : write_panes(&self, out, err);
}

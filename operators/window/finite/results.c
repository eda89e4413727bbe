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
    const tp_folding *folding;
    tp_grid *grid;
    tp_states *panes;
    const tp_result *next_pane;
    tp_walker *walker;
    tp_buffer stock, sort_key;
    tp_sorter *results;
} lone_walk;

/* Moves to the next pane, and tells the walker if that is its stock's. */
static bool read_pane(lone_walk *self, tp_error *err) {
    if (!tp_states_next(self->panes, &self->next_pane, err)) return false;
    const tp_result *pane = self->next_pane;
    const bool follows =
        pane != NULL && tp_text_equal(tp_cell_text(pane->key), tp_buffer_text(&self->stock));
    self->walker->following_ns = follows ? pane->start_ns : TP_NEVER;
    return true;
}

static bool sort_window(lone_walk *self, const tp_window *window, tp_error *err) {
    tp_walker *walker = self->walker;
    while (walker->following_ns < window->panes_until_ns) {
        tp_walker_take(walker, self->folding, self->grid, walker->following_ns,
                       (void *)self->next_pane->state);
        if (!read_pane(self, err)) return false;
    }
    tp_fold_state state;
    const bool filled = tp_walker_step(walker, self->folding, self->grid, window, &state);
    const size_t state_bytes = self->folding->fold->state_bytes;
    state.bytes[state_bytes] = 0;
    const tp_cell stock = {.data = self->stock.data, .size = (uint32_t)self->stock.size};
    return tp_sorter_add(self->results, 0,
                         tp_spill_key(&self->sort_key, false, window->start_ns, stock),
                         (tp_text){state.bytes, state_bytes + filled}, err);
}

static bool sort_stock(lone_walk *self, tp_error *err) {
    tp_walker *walker = self->walker;
    self->stock.size = 0;
    tp_buffer_append_cell(&self->stock, self->next_pane->key);
    tp_walker_init(walker);
    walker->following_ns = self->next_pane->start_ns;
    tp_window window = {.start_ns = TP_NO_TIME};
    bool ok = true;
    while (ok && (walker->start_ns != TP_NEVER || walker->following_ns != TP_NEVER)) {
        const int64_t start_ns = walker->start_ns != TP_NEVER
                                     ? walker->start_ns
                                     : tp_walk_start(self->grid, &window, walker->following_ns);
        window = tp_grid_window(self->grid, start_ns);
        ok = sort_window(self, &window, err);
    }
    tp_walker_free(walker);
    return ok;
}

static bool sort_walks(const writer *self, tp_error *err) {
    const tp_fold *fold = self->folding->fold;
    lone_walk walk = {.folding = self->folding,
                      .grid = self->printers[0]->edges.grid,
                      .panes = tp_gather_open(self->gather),
                      .walker = g_malloc(tp_walker_bytes(fold)),
                      .results = self->sorter};
    bool ok = tp_states_next(walk.panes, &walk.next_pane, err);
    while (ok && walk.next_pane != NULL) ok = sort_stock(&walk, err);
    tp_states_close(walk.panes);
    tp_buffer_free(&walk.stock);
    tp_buffer_free(&walk.sort_key);
    g_free(walk.walker);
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

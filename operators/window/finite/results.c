#include "operators/window/finite/results.h"

#include "operators/window/finite/lone_walks.h"
#include "operators/window/finite/sweep.h"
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
                             tp_error *err) {
    writer *self = state;
    g_autofree tp_result *results = g_new(tp_result, self->part_rows);
    g_autofree char *states = g_malloc(self->part_rows * self->folding->fold->state_bytes);
    tp_turns_await(&self->turns, self->first_turn + part);
    size_t count = self->over ? 0 : self->part_rows;
    const bool ok = tp_sweep_take(self->sweep, results, states, &count, err);
    self->over = !ok || count < self->part_rows;
    tp_turns_pass(&self->turns);
    if (ok) tp_printer_write_all(self->printers[lane], results, count, TP_STATUS_NONE, out);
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

static bool write_walks(writer *self, tp_output *out, tp_error *err) {
    tp_survey survey;
    bool ok = tp_survey_make(&survey, self->gather, self->folding, err);
    if (ok && survey.fits) {
        self->sweep = tp_sweep_create(&survey, self->folding);
        ok = relay(self, write_swept_part, out, err);
        tp_sweep_destroy(self->sweep);
    } else if (ok) {
        self->sorter = tp_sorter_create(tp_gather_spare_bytes(self->gather) / 2, 1);
        ok = tp_walk_each_stock(self->gather, self->folding, self->sorter, err) &&
             tp_sorter_sort(self->sorter, NULL, err) && relay(self, write_sorted_part, out, err);
        tp_sorter_destroy(self->sorter);
    }
    tp_survey_free(&survey);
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
    if (tp_folding_walks(folding)) return write_walks(&self, out, err);
    return gather->spilled ? relay(&self, write_sorted_part, out, err)
                           : write_panes(&self, out, err);
}

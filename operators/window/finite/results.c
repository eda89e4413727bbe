#include "operators/window/finite/results.h"

#include "operators/window/finite/lone_walks.h"
#include "operators/window/finite/parts.h"
#include "operators/window/finite/sweep.h"

typedef struct writer {
    const tp_gather *gather;
    const tp_folding *folding;
    tp_printer *const *printers;
    tp_relay relay;
    tp_sweep *sweep;
} writer;

static bool print_states(void *state, tp_states *states, unsigned lane, tp_output *out,
                         tp_error *err) {
    tp_printer *printer = ((writer *)state)->printers[lane];
    states->printed = true;
    bool ok;
    while ((ok = tp_states_read(states, err)) && states->count > 0)
        tp_printer_write_all(printer, states->sheet, states->count, TP_STATUS_NONE, out);
    return ok;
}

static bool write_swept_part(void *state, size_t part, unsigned lane, tp_output *out,
                             tp_error *err) {
    writer *self = state;
    const size_t rows = tp_parts_rows(&self->gather->plan);
    g_autofree tp_result *results = g_new(tp_result, rows);
    g_autofree char *states = g_malloc(rows * self->folding->fold->state_bytes);
    size_t count = tp_relay_await(&self->relay, part) ? rows : 0;
    const bool ok = tp_sweep_take(self->sweep, results, states, &count, err);
    tp_relay_pass(&self->relay, !ok || count < rows);
    if (ok) tp_printer_write_all(self->printers[lane], results, count, TP_STATUS_NONE, out);
    return ok;
}

static bool write_walks(writer *self, tp_output *out, tp_error *err) {
    tp_survey survey;
    bool ok = tp_survey_make(&survey, self->gather, self->folding, err);
    if (ok && survey.fits) {
        self->sweep = tp_sweep_create(&survey, self->folding);
        ok = tp_relay_run(&self->relay, write_swept_part, self, out, err);
        tp_sweep_destroy(self->sweep);
    } else if (ok) {
        tp_sorter *sorter = tp_sorter_create(tp_gather_spare_bytes(self->gather) / 2, 1);
        ok = tp_walk_each_stock(self->gather, self->folding, sorter, err) &&
             tp_sorter_sort(sorter, NULL, err) &&
             tp_parts_of_sorter((tp_spill_form){.fold = self->folding->fold}, sorter, print_states,
                                self, out, err);
        tp_sorter_destroy(sorter);
    }
    tp_survey_free(&survey);
    return ok;
}

bool tp_results_write(const tp_gather *gather, tp_printer *const *printers, tp_output *out,
                      tp_error *err) {
    writer self = {.gather = gather, .folding = printers[0]->folding, .printers = printers};
    return tp_folding_walks(self.folding)
               ? write_walks(&self, out, err)
               : tp_parts_of_gather(gather, print_states, &self, out, err);
}

#include "operators/window/finite/parts.h"

/* Large writes are cheaper, byte for byte. */
enum { PART_STATE_BYTES = 128 << 10, LEAST_PART_ROWS = 64, MOST_RELAYED_PARTS = 256 };

bool tp_relay_run(tp_relay *relay, tp_output_part *make, void *state, tp_output *out,
                  tp_error *err) {
    for (size_t parts = 1; !relay->over; parts = MIN(4 * parts, MOST_RELAYED_PARTS)) {
        if (!tp_output_parts(out, parts, make, state, err)) return false;
        relay->first_turn += parts;
    }
    return true;
}

bool tp_relay_await(tp_relay *relay, size_t part) {
    tp_turns_await(&relay->turns, relay->first_turn + part);
    return !relay->over;
}

void tp_relay_pass(tp_relay *relay, bool over) {
    relay->over = over;
    tp_turns_pass(&relay->turns);
}

size_t tp_parts_rows(const tp_gather_plan *plan) {
    const size_t bytes = MIN(plan->memory_bytes / 128 / plan->lanes, PART_STATE_BYTES);
    return MAX(bytes / plan->fold->state_bytes, LEAST_PART_ROWS);
}

typedef struct tour {
    tp_spill_form form;
    tp_parts_visit *visit;
    void *state;
    const tp_order *order;
    const tp_ranked *cuts;
    tp_sorter *sorter;
    tp_relay relay;
} tour;

static bool visit_and_close(const tour *self, tp_states *states, unsigned lane, tp_output *out,
                            tp_error *err) {
    const bool ok = self->visit(self->state, states, lane, out, err);
    tp_states_close(states);
    return ok;
}

static bool visit_cut(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    const tour *self = state;
    return visit_and_close(
        self, tp_states_of_order(self->form.fold, self->order, self->cuts + part), lane, out, err);
}

static bool visit_split(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    tour *self = state;
    tp_sorter_part *records = NULL;
    const bool ok =
        !tp_relay_await(&self->relay, part) || tp_sorter_split(self->sorter, &records, err);
    tp_relay_pass(&self->relay, records == NULL);
    if (records == NULL) return ok;
    return visit_and_close(self, tp_states_of_sorter(self->form, NULL, records), lane, out, err);
}

bool tp_parts_of_sorter(tp_spill_form form, tp_sorter *sorter, tp_parts_visit *visit, void *state,
                        tp_output *out, tp_error *err) {
    tour self = {form, visit, state, .sorter = sorter};
    const bool ok = tp_relay_run(&self.relay, visit_split, &self, out, err);
    tp_sorter_drop_files(sorter, out->pool);
    return ok;
}

bool tp_parts_of_gather(const tp_gather *gather, tp_parts_visit *visit, void *state, tp_output *out,
                        tp_error *err) {
    const tp_spill_form form = gather->form;
    if (gather->spilled) return tp_parts_of_sorter(form, gather->sorter, visit, state, out, err);
    size_t parts;
    g_autofree tp_ranked *cuts = tp_order_cut(&gather->order, tp_parts_rows(&gather->plan), &parts);
    tour self = {form, visit, state, .order = &gather->order, .cuts = cuts};
    return tp_output_parts(out, parts, visit_cut, &self, err);
}

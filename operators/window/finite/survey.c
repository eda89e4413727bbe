#include "operators/window/finite/survey.h"

#include "operators/window/finite/walker.h"

/* A stock's last state so far, or a pane's first. */
typedef struct sighting {
    int64_t pane_ns;
    uint64_t after; /* Its index plus one; 0 for none. */
} sighting;

typedef struct pass {
    tp_survey *survey;
    const tp_folding *folding;
    tp_grid *grid;
    uint64_t count;
    tp_buffer stocks; /* Of sighting. */
    tp_deque window;  /* Of sighting: the panes of the last window. */
    uint64_t most_held;
} pass;

/* Until there are ranks, the keys' numbers stand in for them. */
bool tp_survey_read(tp_survey *survey, tp_states *states, tp_error *err) {
    states->keyless = true;
    if (!tp_states_read(states, err)) return false;
    if (!survey->gather->spilled) return true;
    tp_cell keys[TP_SHEET_ROWS];
    uint32_t ids[TP_SHEET_ROWS];
    for (uint32_t i = 0; i < states->count; i++) keys[i] = states->sheet[i].key;
    if (states->count > 0) tp_keys_intern(&survey->keys, keys, states->count, ids);
    for (uint32_t i = 0; i < states->count; i++)
        states->sheet[i].rank = survey->ranks != NULL ? survey->ranks[ids[i]] : ids[i];
    return true;
}

static void note_gap(pass *self, const tp_result *pane) {
    tp_buffer *bridged = &self->survey->bridged;
    tp_buffer_extend(bridged, self->count / 8 + 1);
    tp_buffer_extend(&self->stocks, (pane->rank + (size_t)1) * sizeof(sighting));
    sighting *last = (sighting *)self->stocks.data + pane->rank;
    if (last->after > 0 && tp_walk_bridges(self->grid, last->pane_ns, pane->start_ns))
        ((uint8_t *)bridged->data)[(last->after - 1) / 8] |= 1 << (last->after - 1) % 8;
    *last = (sighting){pane->start_ns, self->count + 1};
}

TP_INLINE const sighting *pane_at(const tp_deque *window, uint32_t index) {
    return tp_deque_at(window, index);
}

static void note_held(pass *self, int64_t pane_ns) {
    tp_deque *window = &self->window;
    if (window->count == 0 || pane_at(window, window->count - 1)->pane_ns != pane_ns) {
        *(sighting *)tp_deque_push(window) = (sighting){pane_ns, self->count + 1};
        const int64_t start_ns = tp_grid_first_window(self->grid, pane_ns);
        while (pane_at(window, 0)->pane_ns < start_ns) tp_deque_shift(window);
    }
    self->most_held = MAX(self->most_held, self->count + 2 - pane_at(window, 0)->after);
}

/* The sorter keeps the rest. */
static bool sweep_fits(const pass *self) {
    const tp_survey *survey = self->survey;
    const size_t bytes =
        tp_keys_bytes(&survey->keys) + survey->bridged.size +
        survey->keys.count * (tp_walk_stock_bytes(self->folding) + 2 * sizeof(tp_ranked)) +
        self->most_held * tp_walk_pane_bytes(self->folding);
    return !survey->gather->spilled || bytes <= survey->gather->usable_bytes / 7 * 5;
}

static bool go_over_states(pass *self, tp_error *err) {
    tp_survey *survey = self->survey;
    tp_states *states = tp_gather_open(survey->gather);
    bool ok;
    while ((ok = tp_survey_read(survey, states, err)) && states->count > 0 &&
           (survey->fits = sweep_fits(self))) {
        for (uint32_t i = 0; i < states->count; i++, self->count++) {
            if (self->folding->fill) note_gap(self, &states->sheet[i]);
            if (self->folding->rules.steps > 1) note_held(self, states->sheet[i].start_ns);
        }
    }
    tp_states_close(states);
    return ok;
}

static void rank_keys(tp_survey *survey) {
    survey->stock_count = survey->keys.count;
    survey->by_rank = tp_key_order(&survey->keys);
    survey->ranks = g_new(uint32_t, survey->stock_count);
    for (uint32_t rank = 0; rank < survey->stock_count; rank++)
        survey->ranks[survey->by_rank[rank].ref] = rank;
}

bool tp_survey_make(tp_survey *survey, const tp_gather *gather, const tp_folding *folding,
                    tp_error *err) {
    *survey = (tp_survey){gather, .fits = true, .stock_count = gather->order.rank_count};
    if (!gather->spilled && !folding->fill) return true;
    pass self = {survey, folding, tp_grid_create(&folding->rules),
                 .window.item_bytes = sizeof(sighting)};
    const bool ok = go_over_states(&self, err);
    tp_grid_destroy(self.grid);
    tp_buffer_free(&self.stocks);
    tp_deque_free(&self.window);
    if (!ok || !survey->fits)
        tp_survey_free(survey);
    else if (gather->spilled)
        rank_keys(survey);
    return ok;
}

void tp_survey_free(tp_survey *survey) {
    tp_buffer_free(&survey->bridged);
    tp_keys_free(&survey->keys);
    g_clear_pointer(&survey->ranks, g_free);
    g_clear_pointer(&survey->by_rank, g_free);
}

tp_cell tp_survey_key(const tp_survey *survey, uint32_t rank) {
    return survey->gather->spilled ? tp_keys_cell(&survey->keys, survey->by_rank[rank].ref)
                                   : tp_order_key(&survey->gather->order, rank);
}

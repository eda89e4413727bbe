#include "operators/window/finite/sweep.h"

#include "operators/window/finite/walker.h"

/* All stocks move through time together. A stock is listed from the first window of a pane for as
 * long as it has a next window of its own. */
struct tp_sweep {
    tp_survey *survey;
    tp_walk walk; /* Its stocks are ranks. */
    tp_states *panes;
    uint32_t next_pane; /* In their sheet. */
    uint64_t taken;
    bool over;
    /* Ranks. Those before `kept` stay listed, and those from `at` on have yet to take this step. */
    uint32_t *listed;
    size_t kept, at, listed_count;
    int64_t soonest_ns; /* The next window of those that stay. */
    tp_buffer woken;    /* Of tp_ranked. */
};

tp_sweep *tp_sweep_create(tp_survey *survey, const tp_folding *folding) {
    tp_sweep *self = g_new(tp_sweep, 1);
    *self = (tp_sweep){.survey = survey,
                       .panes = tp_gather_open(survey->gather),
                       .listed = g_new(uint32_t, survey->stock_count),
                       .soonest_ns = TP_NEVER};
    tp_walk_init(&self->walk, folding, survey->stock_count);
    for (uint32_t rank = 0; rank < survey->stock_count; rank++)
        tp_walker_of(&self->walk, rank)->key = tp_survey_key(survey, rank);
    return self;
}

void tp_sweep_destroy(tp_sweep *self) {
    tp_walk_free(&self->walk);
    tp_states_close(self->panes);
    tp_buffer_free(&self->woken);
    g_free(self->listed);
    g_free(self);
}

/* Takes the window's panes from the sheet. Returns whether that has run out. */
static bool take_sheet(tp_sweep *self) {
    const tp_walk walk = self->walk;
    const tp_result *sheet = self->panes->sheet, *end = sheet + self->panes->count;
    const tp_result *pane = sheet + self->next_pane;
    for (; pane < end && pane->start_ns < walk.window.panes_until_ns; pane++) {
        tp_walker *walker = tp_walker_of(&walk, pane->rank);
        if (walker->start_ns == TP_NEVER) {
            ((tp_ranked *)tp_buffer_reserve(&self->woken, sizeof(tp_ranked)))->rank = pane->rank;
            self->woken.size += sizeof(tp_ranked);
        }
        if (walk.folding->fill) walker->bridged = tp_survey_is_bridged(self->survey, self->taken++);
        tp_walk_take(&walk, pane->rank, pane);
    }
    self->next_pane = (uint32_t)(pane - sheet);
    return pane == end;
}

/* Leaves the sheet at the first pane of a later window, or empty. */
static bool take_panes(tp_sweep *self, tp_error *err) {
    while (take_sheet(self)) {
        self->next_pane = 0;
        if (!tp_survey_read(self->survey, self->panes, err)) return false;
        if (self->panes->count == 0) break;
    }
    return true;
}

/* Merges from the back, in place. */
static void list_woken(tp_sweep *self) {
    size_t woken_count = self->woken.size / sizeof(tp_ranked);
    self->listed_count = self->kept + woken_count;
    if (woken_count == 0) return;
    tp_ranked *spare = (tp_ranked *)tp_buffer_reserve(&self->woken, self->woken.size);
    tp_ranked *woken = (tp_ranked *)self->woken.data;
    tp_radix_by_rank(woken, spare, woken_count);
    uint32_t *listed = self->listed;
    for (size_t kept = self->kept, to = self->listed_count; woken_count > 0;)
        listed[--to] = kept > 0 && listed[kept - 1] > woken[woken_count - 1].rank
                           ? listed[--kept]
                           : woken[--woken_count].rank;
    self->woken.size = 0;
}

static bool next_window(tp_sweep *self, tp_error *err) {
    const tp_states *panes = self->panes;
    if (self->walk.window.start_ns == TP_NO_TIME && !tp_survey_read(self->survey, self->panes, err))
        return false;
    self->over = !tp_walk_move(&self->walk, self->soonest_ns,
                               panes->count > 0 ? &panes->sheet[self->next_pane] : NULL);
    if (!take_panes(self, err)) return false;
    list_woken(self);
    self->at = self->kept = 0;
    self->soonest_ns = TP_NEVER;
    return true;
}

/* Goes through up to `most` of the listed stocks, and returns how many results they gave. */
static size_t step_listed(tp_sweep *self, tp_result *results, char *states, size_t most) {
    const tp_walk *walk = &self->walk;
    const size_t until = MIN(self->listed_count, self->at + most);
    const size_t state_bytes = walk->folding->fold->state_bytes;
    size_t count = 0, kept = self->kept;
    int64_t soonest_ns = self->soonest_ns;
    for (size_t at = self->at; at < until; at++) {
        const uint32_t rank = self->listed[at];
        const tp_walker *walker = tp_walker_of(walk, rank);
        if (walker->start_ns == walk->window.start_ns) {
            tp_walk_step(walk, rank, states + count * state_bytes, &results[count]);
            count++;
        }
        self->listed[kept] = rank;
        kept += walker->start_ns != TP_NEVER;
        soonest_ns = MIN(soonest_ns, walker->start_ns);
    }
    self->at = until;
    self->kept = kept;
    self->soonest_ns = soonest_ns;
    return count;
}

bool tp_sweep_take(tp_sweep *self, tp_result *results, char *states, size_t *count, tp_error *err) {
    const size_t state_bytes = self->walk.folding->fold->state_bytes, most = *count;
    for (*count = 0; *count < most && !self->over;) {
        if (self->at == self->listed_count && !next_window(self, err)) return false;
        *count += step_listed(self, results + *count, states + *count * state_bytes, most - *count);
    }
    return true;
}

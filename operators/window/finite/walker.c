#include "operators/window/finite/walker.h"

size_t tp_walker_bytes(const tp_fold *fold) {
    return sizeof(tp_walker) + (fold->settle != NULL ? 2 : 1) * fold->state_bytes;
}

void tp_walker_init(tp_walker *walker) {
    *walker = (tp_walker){
        .start_ns = TP_NEVER, .following_ns = TP_NEVER, .day = TP_NO_DAY, .broken_day = TP_NO_DAY};
}

void tp_walker_free(tp_walker *walker) { g_clear_pointer(&walker->roller, tp_roller_destroy); }

static void settle(tp_walker *walker, const tp_fold *fold, int32_t day, void *state) {
    char *broken = walker->last + fold->state_bytes;
    if (day < walker->day) {
        walker->broken_day = walker->day;
        tp_fold_copy(fold, broken, walker->last);
    }
    fold->settle(state, day == walker->day          ? walker->last
                        : day == walker->broken_day ? broken
                                                    : NULL);
    walker->day = day;
}

void tp_walker_take(tp_walker *walker, const tp_folding *folding, tp_grid *grid, int64_t pane_ns,
                    void *state) {
    const tp_fold *fold = folding->fold;
    if (fold->settle != NULL) settle(walker, fold, tp_grid_window(grid, pane_ns).day, state);
    walker->pane_ns = pane_ns;
    tp_fold_copy(fold, walker->last, state);
    if (folding->rules.steps == 1) return;
    if (walker->roller == NULL) walker->roller = tp_roller_create(fold);
    tp_roller_push(walker->roller, fold, pane_ns, state);
}

static int64_t next_filled(const tp_walker *walker, tp_grid *grid, const tp_window *window) {
    const int64_t after_ns = tp_grid_first_window(grid, walker->following_ns);
    if (after_ns <= window->next_ns ||
        (walker->pane_ns == window->start_ns && !tp_grid_bridges(grid, walker->pane_ns, after_ns)))
        return TP_NEVER;
    const int64_t empty_ns = tp_grid_fillable(grid, walker->pane_ns, window->next_ns);
    return empty_ns < after_ns ? empty_ns : TP_NEVER;
}

bool tp_walker_step(tp_walker *walker, const tp_folding *folding, tp_grid *grid,
                    const tp_window *window, void *state) {
    if (walker->roller == NULL ||
        !tp_roller_total(walker->roller, folding->fold, window->start_ns, state))
        tp_fold_copy(folding->fold, state, walker->last);
    if (walker->pane_ns > window->start_ns) {
        walker->start_ns = window->next_ns;
        return false;
    }
    tp_walker_free(walker);
    const bool may_fill = folding->fill && walker->following_ns != TP_NEVER;
    walker->start_ns = may_fill ? next_filled(walker, grid, window) : TP_NEVER;
    return walker->pane_ns < window->start_ns;
}

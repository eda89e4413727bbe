#include "operators/window/finite/walker.h"

tp_walker *tp_walker_create(const tp_folding *folding, tp_grid *grid,
                            const tp_gather_reader *reader, tp_cell key) {
    const size_t states = folding->fold->settle != NULL ? 2 : 1;
    tp_walker *walker = g_malloc(sizeof *walker + states * folding->fold->state_bytes);
    *walker =
        (tp_walker){.reader = *reader,
                    .key = key,
                    .start_ns = tp_grid_first_window(grid, reader->pane_ns),
                    .more = true,
                    .day = TP_NO_DAY,
                    .broken_day = TP_NO_DAY,
                    .roller = folding->rules.steps > 1 ? tp_roller_create(folding->fold) : NULL};
    return walker;
}

void tp_walker_destroy(tp_walker *walker) {
    if (walker != NULL) tp_roller_destroy(walker->roller);
    g_free(walker);
}

static void settle(tp_walker *walker, const tp_fold *fold, int32_t day) {
    char *broken = walker->last + fold->state_bytes;
    if (day < walker->day) {
        walker->broken_day = walker->day;
        tp_fold_copy(fold, broken, walker->last);
    }
    fold->settle(walker->reader.state, day == walker->day          ? walker->last
                                       : day == walker->broken_day ? broken
                                                                   : NULL);
    walker->day = day;
}

static bool take_pane(tp_walker *walker, const tp_fold *fold, tp_grid *grid, tp_error *err) {
    tp_gather_reader *reader = &walker->reader;
    if (fold->settle != NULL) settle(walker, fold, tp_grid_window(grid, reader->pane_ns).day);
    walker->pane_ns = reader->pane_ns;
    tp_fold_copy(fold, walker->last, reader->state);
    if (walker->roller != NULL)
        tp_roller_push(walker->roller, fold, reader->pane_ns, reader->state);
    if (!tp_gather_read(reader, err)) return false;
    walker->more = reader->state != NULL &&
                   (reader->cursor == NULL ||
                    tp_text_equal(tp_cell_text(reader->key), tp_cell_text(walker->key)));
    return true;
}

static int64_t next_start(const tp_walker *walker, const tp_folding *folding, tp_grid *grid,
                          const tp_window *window) {
    if (walker->pane_ns > window->start_ns) return window->next_ns;
    if (!walker->more) return TP_NEVER;
    const int64_t after_ns = tp_grid_first_window(grid, walker->reader.pane_ns);
    if (after_ns <= window->start_ns) return window->next_ns;
    if (!folding->fill || after_ns <= window->next_ns) return after_ns;
    if (walker->pane_ns == window->start_ns && !tp_grid_bridges(grid, walker->pane_ns, after_ns))
        return after_ns;
    const int64_t empty_ns = tp_grid_fillable(grid, walker->pane_ns, window->next_ns);
    return MIN(empty_ns, after_ns);
}

bool tp_walker_step(tp_walker *walker, const tp_folding *folding, tp_grid *grid,
                    const tp_window *window, void *space, tp_result *result, tp_error *err) {
    while (walker->more && walker->reader.pane_ns < window->panes_until_ns)
        if (!take_pane(walker, folding->fold, grid, err)) return false;
    *result = (tp_result){.start_ns = window->start_ns,
                          .key = walker->key,
                          .state = walker->last,
                          .filled = walker->pane_ns < window->start_ns};
    if (walker->roller != NULL &&
        tp_roller_total(walker->roller, folding->fold, window->start_ns, space))
        result->state = space;
    walker->start_ns = next_start(walker, folding, grid, window);
    return true;
}

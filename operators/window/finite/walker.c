#include "operators/window/finite/walker.h"

static size_t walker_bytes(const tp_folding *folding) {
    const size_t states = folding->fold->settle != NULL ? 2 : folding->fill;
    return sizeof(tp_walker) + states * folding->fold->state_bytes;
}

size_t tp_walk_stock_bytes(const tp_folding *folding) {
    const size_t rolled = sizeof(tp_rolled_stock) + 2 * folding->fold->state_bytes;
    return walker_bytes(folding) + (folding->rules.steps > 1 ? rolled : 0);
}

size_t tp_walk_pane_bytes(const tp_folding *folding) {
    return folding->rules.steps > 1 ? 2 * (sizeof(tp_rolled_pane) + folding->fold->state_bytes) : 0;
}

void tp_walk_init(tp_walk *walk, const tp_folding *folding, size_t stock_count) {
    const bool rolls = folding->rules.steps > 1;
    *walk = (tp_walk){.folding = folding,
                      .grid = tp_grid_create(&folding->rules),
                      .roller = rolls ? tp_roller_create(folding->fold, stock_count) : NULL,
                      .stock_count = stock_count,
                      .walker_bytes = walker_bytes(folding)};
    walk->walkers = tp_prefer_huge_pages(g_malloc(stock_count * walk->walker_bytes));
    tp_walk_reset(walk);
}

void tp_walk_reset(tp_walk *walk) {
    walk->window = (tp_window){.start_ns = TP_NO_TIME};
    if (walk->roller != NULL) tp_roller_clear(walk->roller);
    for (size_t stock = 0; stock < walk->stock_count; stock++)
        *tp_walker_of(walk, stock) = (tp_walker){.start_ns = TP_NEVER,

                                                 .day = TP_NO_DAY,
                                                 .broken_day = TP_NO_DAY};
}

void tp_walk_free(tp_walk *walk) {
    tp_grid_destroy(walk->grid);
    tp_roller_destroy(walk->roller);
    g_free(walk->walkers);
}

bool tp_walk_move(tp_walk *walk, int64_t start_ns, const tp_result *pane) {
    if (pane != NULL) {
        const int64_t first_ns = tp_grid_first_window(walk->grid, pane->start_ns);
        start_ns =
            MIN(start_ns, first_ns > walk->window.start_ns ? first_ns : walk->window.next_ns);
    }
    if (start_ns == TP_NEVER) return false;
    walk->window = tp_grid_window(walk->grid, start_ns);
    if (walk->roller != NULL) tp_roller_advance(walk->roller, start_ns);
    return true;
}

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

void tp_walker_keep(const tp_walk *walk, tp_walker *walker, void *state) {
    const tp_fold *fold = walk->folding->fold;
    if (fold->settle != NULL)
        settle(walker, fold,
               walker->pane_ns == walk->window.start_ns
                   ? walk->window.day
                   : tp_grid_window(walk->grid, walker->pane_ns).day,
               state);
    tp_fold_copy(fold, walker->last, state);
}

#include "operators/window/finite/gather.h"

enum { LEAST_TABLE_BYTES = 16 << 10, LEAST_RUN_BYTES = 2 << 20, AMPLE_TABLE_BYTES = 12 << 20 };
enum { RUN_BYTES = 16 << 20, RUN_BYTES_A_LANE = 3 << 20 };

static size_t usable_bytes(const tp_gather_plan *plan) {
    const size_t memory = plan->memory_bytes;
    const size_t run = RUN_BYTES + (size_t)RUN_BYTES_A_LANE * plan->lanes;
    return memory - CLAMP(run, memory / 8, memory / 2);
}

void tp_gather_init(tp_gather *gather, const tp_gather_plan *plan) {
    const tp_fold *fold = plan->fold;
    *gather = (tp_gather){
        .plan = *plan,
        .usable_bytes = usable_bytes(plan),
        .lanes = g_aligned_alloc0(plan->lanes, sizeof(tp_gather_lane), _Alignof(tp_gather_lane)),
        .sorter = tp_sorter_create(usable_bytes(plan) / 7 * 2, plan->lanes),
        .form = {fold, tp_squeezer_create((uint32_t)(fold->state_bytes / sizeof(uint64_t))),
                 .timeless = plan->timeless}};
    for (unsigned lane = 0; lane < plan->lanes; lane++)
        gather->lanes[lane].table.state_bytes =
            fold->tally != NULL ? fold->tally->bytes : fold->state_bytes;
}

void tp_gather_free(tp_gather *gather) {
    tp_order_free(&gather->order);
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++)
        tp_table_free(&gather->lanes[lane].table);
    g_aligned_free(gather->lanes);
    tp_sorter_destroy(gather->sorter);
    tp_squeezer_destroy(gather->form.squeezer);
}

static bool spill(tp_gather *gather, unsigned lane, tp_error *err) {
    const tp_fold *fold = gather->plan.fold;
    tp_table *table = &gather->lanes[lane].table;
    gather->spilled = true;
    tp_order order;
    tp_order_init(&order, &table, 1, NULL);
    tp_states *states = tp_states_of_order(fold, &order, NULL);
    const bool ok = tp_states_spill(states, gather->form, gather->sorter, lane, err);
    tp_states_close(states);
    tp_order_free(&order);
    /* Fresh pages are dear, so a small table keeps those of its states. */
    tp_buffer kept = {0};
    if (table->states.size <= gather->usable_bytes / 14 / gather->plan.lanes)
        tp_buffer_swap(&kept, &table->states);
    tp_table_free(table);
    table->states = (tp_buffer){kept.data, .capacity = kept.capacity};
    gather->claimed_bytes -= gather->lanes[lane].reported_bytes;
    gather->lanes[lane].reported_bytes = 0;
    return ok && tp_sorter_end_run(gather->sorter, lane, err);
}

/* The most that a table will take, whether it spills or is read where it lies. */
static size_t bytes_claimed(const tp_gather_plan *plan, const tp_table *table) {
    const size_t held =
        MIN(tp_table_most_records(table), tp_table_pane_limit(table) * plan->held_panes);
    const size_t to_read =
        table->keys.count * plan->reader_key_bytes + held * plan->reader_pane_bytes;
    return table->keys.count * plan->owner_key_bytes +
           MAX(tp_table_bytes(table), tp_order_bytes(table, to_read));
}

/* Spills leave the allocator with memory that lies idle. */
static size_t budget_of(const tp_gather *gather) {
    const size_t whole = gather->usable_bytes / 7 * (gather->spilled ? 6 : 7);
    return whole - MIN(gather->charged_bytes + gather->lent_bytes, whole / 8 * 7);
}

size_t tp_gather_lendable_bytes(const tp_gather *gather) {
    const size_t budget = budget_of(gather);
    const size_t kept = gather->claimed_bytes + (size_t)AMPLE_TABLE_BYTES * gather->plan.lanes;
    return budget - MIN(kept, budget);
}

size_t tp_gather_share_bytes(const tp_gather *gather) {
    return budget_of(gather) / gather->plan.lanes;
}

static void report(tp_gather *gather, tp_gather_lane *lane, size_t claimed, size_t budget) {
    const size_t more = claimed - lane->reported_bytes;
    const size_t total = atomic_fetch_add(&gather->claimed_bytes, more) + more;
    lane->reported_bytes = claimed;
    if (total > budget / 8 * 7 && !atomic_exchange(&gather->trimmed, true))
        tp_return_freed_memory();
}

/* Lanes seldom get equal parts of the input, so they draw on one budget. While it is overdrawn,
 * all of them spill. */
bool tp_gather_relieve(tp_gather *gather, unsigned number, tp_error *err) {
    tp_gather_lane *lane = &gather->lanes[number];
    tp_table *table = &lane->table;
    const size_t budget = budget_of(gather), share = budget / gather->plan.lanes;
    const size_t claimed = bytes_claimed(&gather->plan, table);
    if (claimed > lane->reported_bytes + share / 64) report(gather, lane, claimed, budget);
    const size_t records = tp_table_bytes(table) - table->index.slot_count * sizeof(tp_table_slot);
    table->room_bytes = MIN(share - MIN(records, share), share / 3);
    const bool full =
        claimed > MAX(share / 16, LEAST_TABLE_BYTES) && gather->claimed_bytes > budget;
    return (!full && table->count < UINT32_MAX / 8 / gather->plan.lanes) ||
           spill(gather, number, err);
}

/* Its states are still in the cache. */
bool tp_gather_retire(tp_gather *gather, unsigned lane, tp_error *err) {
    tp_table *table = &gather->lanes[lane].table;
    tp_table_empty_index(table);
    return !gather->spilled || tp_table_bytes(table) < LEAST_RUN_BYTES || spill(gather, lane, err);
}

static bool spill_lane(void *gather, size_t lane, tp_error *err) {
    const bool ok = spill(gather, (unsigned)lane, err);
    tp_table_free(&((tp_gather *)gather)->lanes[lane].table);
    return ok;
}

bool tp_gather_sort(tp_gather *gather, tp_pool *pool, tp_error *err) {
    const unsigned lanes = gather->plan.lanes;
    if (gather->spilled) {
        if (!tp_pool_try_each(pool, lanes, spill_lane, gather, err)) return false;
        /* Long keys leave small blocks behind, of no use to the reader's large buffers. */
        tp_return_freed_memory();
        return tp_sorter_sort(gather->sorter, pool, err);
    }
    g_autofree tp_table **tables = g_new(tp_table *, lanes);
    for (unsigned lane = 0; lane < lanes; lane++) tables[lane] = &gather->lanes[lane].table;
    tp_order_init(&gather->order, tables, lanes, pool);
    return true;
}

tp_states *tp_gather_open(const tp_gather *gather) {
    const tp_fold *fold = gather->plan.fold;
    if (!gather->spilled) return tp_states_of_order(fold, &gather->order, NULL);
    tp_sorter_rewind(gather->sorter);
    return tp_states_of_sorter(gather->form, gather->sorter, NULL);
}

#include "operators/window/finite/gather.h"

#include "stream/sort/sort_key.h"

enum { PANE_BYTES = sizeof(int64_t), AHEAD = 12, LEAST_TABLE_BYTES = 16 << 10 };

void tp_gather_init(tp_gather *gather, const tp_gather_plan *plan) {
    *gather = (tp_gather){
        .plan = *plan,
        .lanes = g_aligned_alloc0(plan->lanes, sizeof(tp_gather_lane), _Alignof(tp_gather_lane)),
        .lane_bits = g_bit_storage(plan->lanes - 1),
        .sorter = tp_sorter_create(plan->memory_bytes / 4, plan->lanes)};
    for (unsigned lane = 0; lane < plan->lanes; lane++)
        gather->lanes[lane].table.state_bytes = plan->fold->state_bytes;
}

void tp_gather_free(tp_gather *gather) {
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++) {
        tp_table_free(&gather->lanes[lane].table);
        tp_buffer_free(&gather->lanes[lane].sort_key);
    }
    g_aligned_free(gather->lanes);
    tp_sorter_destroy(gather->sorter);
    g_free(gather->items);
    g_free(gather->keys);
}

static bool is_by_key(const tp_gather *gather) { return gather->plan.order == TP_BY_KEY_AND_PANE; }

/* A sort key is the pane and then the key; or the key's size, the key and the pane. */
static void make_sort_key(tp_buffer *sort_key, bool by_key, int64_t pane_ns, tp_cell key) {
    const uint16_t size = (uint16_t)key.size;
    sort_key->size = 0;
    if (by_key)
        tp_buffer_append(sort_key, &size, sizeof size);
    else
        tp_sort_key_add_signed(sort_key, pane_ns);
    tp_buffer_append(sort_key, key.data, key.size);
    if (by_key) tp_sort_key_add_signed(sort_key, pane_ns);
}

static void read_sort_key(tp_gather_reader *reader, tp_text sort_key) {
    const bool by_key = is_by_key(reader->gather);
    const size_t head = by_key ? sizeof(uint16_t) : PANE_BYTES, tail = by_key ? PANE_BYTES : 0;
    reader->key =
        (tp_cell){.data = sort_key.data + head, .size = (uint32_t)(sort_key.size - head - tail)};
    reader->pane_ns = tp_sort_key_signed(sort_key.data + (by_key ? sort_key.size - tail : 0));
}

static bool spill(tp_gather *gather, unsigned number, tp_error *err) {
    tp_gather_lane *lane = &gather->lanes[number];
    const tp_table *table = &lane->table;
    for (uint32_t record = 0; record < table->count; record++) {
        const tp_table_head *head = tp_table_head_at(table, record);
        if (record + AHEAD < table->count)
            __builtin_prefetch(tp_keys_at(&table->keys, head[AHEAD].key));
        make_sort_key(&lane->sort_key, is_by_key(gather), head->pane_ns,
                      tp_keys_cell(&table->keys, head->key));
        const tp_text state = {tp_table_state_at(table, record), table->state_bytes};
        if (!tp_sorter_add(gather->sorter, number, tp_buffer_text(&lane->sort_key), state, err))
            return false;
    }
    gather->spilled = true;
    tp_table_clear(&lane->table);
    return true;
}

static size_t items_in(const tp_gather_plan *plan, const tp_table *table) {
    return plan->order == TP_BY_PANE ? table->runs.count : table->count;
}

/* A table that never spills is sorted and read where it lies, and the sorter's share stays unused.
 * One that does must leave that share free. */
static size_t bytes_claimed(const tp_gather_plan *plan, const tp_table *table) {
    const size_t held = tp_table_bytes(table), keys = table->keys.count, panes = table->count;
    const size_t to_sort = items_in(plan, table) * sizeof(tp_ranked);
    const size_t to_read =
        keys * plan->reader_key_bytes +
        MIN(panes, tp_table_pane_limit(table) * plan->held_panes) * plan->reader_pane_bytes;
    return MAX(held / 5 * 7, held + keys * sizeof(tp_cell) + to_sort + MAX(to_sort, to_read));
}

/* Lanes seldom get equal parts of the input, so up to the first spill they draw on one budget. */
bool tp_gather_relieve(tp_gather *gather, unsigned number, tp_error *err) {
    tp_gather_lane *lane = &gather->lanes[number];
    const size_t whole = gather->plan.memory_bytes / 8 * 7, charged = gather->charged_bytes;
    const size_t budget = whole - MIN(charged, whole / 2), share = budget / gather->plan.lanes;
    const size_t claimed = bytes_claimed(&gather->plan, &lane->table);
    if (claimed > lane->reported_bytes + share / 64) {
        gather->claimed_bytes += claimed - lane->reported_bytes;
        lane->reported_bytes = claimed;
    }
    const bool full = claimed > MAX(share, LEAST_TABLE_BYTES) &&
                      (gather->spilled || gather->claimed_bytes > budget);
    if (!full && lane->table.count < UINT32_MAX / 8 >> gather->lane_bits) return true;
    const bool ok = spill(gather, number, err);
    if (claimed > share + share / 16) tp_table_free(&lane->table);
    return ok;
}

static tp_table *table_of(const tp_gather *gather, uint32_t ref) {
    return &gather->lanes[ref & ((1U << gather->lane_bits) - 1)].table;
}

static tp_cell key_of(const void *state, uint32_t ref) {
    const tp_gather *gather = state;
    return tp_keys_cell(&table_of(gather, ref)->keys, ref >> gather->lane_bits);
}

/* Leaves each key's rank in its `value`, and returns how many ranks there are. There are no more
 * keys than items. */
static size_t rank_keys(tp_gather *gather, tp_ranked *spare) {
    tp_ranked *items = gather->items;
    size_t count = 0, ranks = 0;
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++)
        for (uint32_t id = 0; id < gather->lanes[lane].table.keys.count; id++)
            items[count++] = (tp_ranked){.ref = id << gather->lane_bits | lane};
    tp_radix_by_text(items, spare, count, key_of, gather);
    gather->keys = tp_prefer_huge_pages(g_new(tp_cell, count));
    for (size_t i = 0; i < count; i++) {
        const uint32_t ref = items[i].ref, coming = items[MIN(i + AHEAD, count - 1)].ref;
        __builtin_prefetch(
            tp_keys_at(&table_of(gather, coming)->keys, coming >> gather->lane_bits));
        const tp_cell key = key_of(gather, ref);
        if (ranks == 0 || items[i].number != items[i - 1].number ||
            !tp_text_equal(tp_cell_text(key), tp_cell_text(gather->keys[ranks - 1])))
            gather->keys[ranks++] = key;
        tp_keys_at(&table_of(gather, ref)->keys, ref >> gather->lane_bits)->value =
            (uint32_t)ranks - 1;
    }
    return ranks;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Gives each run's pane as `number`, its length as `rank`, and its first reference. */
static size_t list_runs(const tp_gather *gather, tp_ranked *runs) {
    size_t count = 0;
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++) {
        const tp_table *table = &gather->lanes[lane].table;
        for (uint32_t from = 0, until; from < table->count; from = until) {
            const int64_t pane_ns = tp_table_head_at(table, from)->pane_ns;
            until = from + 1;
            while (until < table->count && tp_table_head_at(table, until)->pane_ns == pane_ns)
                until++;
            runs[count++] =
                (tp_ranked){(uint64_t)pane_ns, until - from, from << gather->lane_bits | lane};
        }
    }
    return count;
}

/* Panes are numbered in the largest unit that tells them apart, which saves the sort passes. */
static void number_panes(tp_gather *gather, tp_ranked *runs, size_t count) {
    int64_t first_ns = TP_NEVER;
    for (size_t i = 0; i < count; i++) first_ns = MIN(first_ns, (int64_t)runs[i].number);
    uint64_t unit_ns = 0;
    for (size_t i = 0; i < count; i++)
        unit_ns = common_divisor(runs[i].number -= (uint64_t)first_ns, unit_ns);
    unit_ns = MAX(unit_ns, 1);
    for (size_t i = 0; i < count; i++) runs[i].number /= unit_ns;
    gather->first_pane_ns = first_ns;
    gather->pane_unit_ns = (int64_t)unit_ns;
}

/* Input in time order has far fewer runs than records. */
static size_t sort_runs(tp_gather *gather, tp_ranked *runs, tp_ranked *spare) {
    const size_t count = list_runs(gather, runs);
    number_panes(gather, runs, count);
    tp_radix_by_number(runs, spare, count);
    return count;
}

TP_INLINE uint32_t rank_of(const tp_table *table, uint32_t record) {
    return tp_keys_at(&table->keys, tp_table_head_at(table, record)->key)->value;
}

/* Makes an item of each record, at the next of its rank's `places` or, with NULL, in turn. */
TP_INLINE void list_records(tp_gather *gather, const tp_ranked *runs, size_t count,
                            uint32_t *places) {
    tp_ranked *items = gather->items;
    const unsigned bits = gather->lane_bits;
    for (size_t i = 0, listed = 0; i < count; i++) {
        const tp_ranked run = runs[i];
        const uint32_t coming = runs[MIN(i + AHEAD, count - 1)].ref;
        __builtin_prefetch(tp_table_head_at(table_of(gather, coming), coming >> bits));
        const tp_table *table = table_of(gather, run.ref);
        for (uint32_t ref = run.ref; ref < run.ref + (run.rank << bits); ref += 1U << bits) {
            const uint32_t rank = rank_of(table, ref >> bits);
            tp_ranked *item = &items[places != NULL ? places[rank]++ : listed++];
            __builtin_prefetch(item + 4, 1);
            *item = (tp_ranked){run.number, rank, ref};
        }
    }
}

/* Where each rank's items start. */
static uint32_t *places_by_rank(const tp_gather *gather, size_t ranks) {
    uint32_t *places = g_new0(uint32_t, ranks + 1);
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++) {
        const tp_table *table = &gather->lanes[lane].table;
        for (uint32_t record = 0; record < table->count; record++)
            places[rank_of(table, record) + 1]++;
    }
    for (size_t rank = 1; rank < ranks; rank++) places[rank] += places[rank - 1];
    return places;
}

static void sort_each_pane(tp_ranked *items, tp_ranked *spare, size_t count) {
    for (size_t from = 0, until; from < count; from = until) {
        for (until = from + 1; until < count && items[until].number == items[from].number;) until++;
        tp_radix_by_rank(items + from, spare, until - from);
    }
}

static void sort_in_memory(tp_gather *gather) {
    const size_t count = gather->item_count;
    if (count == 0) return;
    gather->items = tp_prefer_huge_pages(g_new(tp_ranked, count));
    g_autofree tp_ranked *spare = tp_prefer_huge_pages(g_new(tp_ranked, count));
    if (gather->plan.order == TP_BY_PANE) {
        sort_runs(gather, gather->items, spare);
        return;
    }
    const size_t ranks = rank_keys(gather, spare);
    const size_t run_count = sort_runs(gather, spare, gather->items);
    if (is_by_key(gather)) {
        g_autofree uint32_t *places = places_by_rank(gather, ranks);
        list_records(gather, spare, run_count, places);
    } else {
        list_records(gather, spare, run_count, NULL);
        sort_each_pane(gather->items, spare, count);
    }
}

bool tp_gather_sort(tp_gather *gather, tp_pool *pool, tp_error *err) {
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++) {
        tp_table *table = &gather->lanes[lane].table;
        gather->item_count += items_in(&gather->plan, table);
        tp_table_drop_index(table);
    }
    if (!gather->spilled) {
        sort_in_memory(gather);
        return true;
    }
    for (unsigned lane = 0; lane < gather->plan.lanes; lane++) {
        if (!spill(gather, lane, err)) return false;
        tp_table_free(&gather->lanes[lane].table);
    }
    gather->item_count = 0;
    return tp_sorter_sort(gather->sorter, pool, err);
}

struct tp_spill_cursor {
    tp_fold_state state, more;
    tp_buffer sort_key;
    bool started;
    tp_text next_key, next_state;
};

static bool continues(const tp_gather *gather, size_t item) {
    return item > 0 && item < gather->item_count &&
           gather->items[item].rank == gather->items[item - 1].rank &&
           gather->items[item].number == gather->items[item - 1].number;
}

tp_gather_reader tp_gather_open(const tp_gather *gather, size_t from, size_t until) {
    while (continues(gather, from)) from++;
    return (tp_gather_reader){.gather = gather,
                              .at = from,
                              .until = MIN(until, gather->item_count),
                              .cursor = gather->spilled ? g_new0(struct tp_spill_cursor, 1) : NULL};
}

static bool read_spilled(tp_gather_reader *reader, tp_error *err) {
    struct tp_spill_cursor *cursor = reader->cursor;
    tp_sorter *sorter = reader->gather->sorter;
    if (!cursor->started && !tp_sorter_next(sorter, &cursor->next_key, &cursor->next_state, err))
        return false;
    cursor->started = true;
    if (cursor->next_key.data == NULL) return true;
    cursor->sort_key.size = 0;
    tp_buffer_append(&cursor->sort_key, cursor->next_key.data, cursor->next_key.size);
    read_sort_key(reader, tp_buffer_text(&cursor->sort_key));
    reader->state = memcpy(&cursor->state, cursor->next_state.data, cursor->next_state.size);
    for (;;) {
        if (!tp_sorter_next(sorter, &cursor->next_key, &cursor->next_state, err)) return false;
        if (cursor->next_key.data == NULL ||
            !tp_text_equal(cursor->next_key, tp_buffer_text(&cursor->sort_key)))
            return true;
        memcpy(&cursor->more, cursor->next_state.data, cursor->next_state.size);
        reader->gather->plan.fold->merge(reader->state, &cursor->more);
    }
}

static char *state_of(const tp_gather *gather, size_t item) {
    const uint32_t ref = gather->items[item].ref;
    return tp_table_state_at(table_of(gather, ref), ref >> gather->lane_bits);
}

TP_INLINE void prefetch_item(const tp_gather *gather, size_t item) {
    const char *state = state_of(gather, item);
    const size_t size = gather->plan.fold->state_bytes;
    for (size_t at = 0; at < size; at += 64) __builtin_prefetch(state + at);
    __builtin_prefetch(state + size - 1);
    __builtin_prefetch(gather->keys[gather->items[item].rank].data);
}

static void read_from_run(tp_gather_reader *reader) {
    const tp_gather *gather = reader->gather;
    const tp_ranked run = gather->items[reader->at];
    const tp_table *table = table_of(gather, run.ref);
    const uint32_t record = (run.ref >> gather->lane_bits) + reader->taken;
    const tp_table_head *head = tp_table_head_at(table, record);
    if (record + AHEAD < table->count)
        __builtin_prefetch(tp_keys_at(&table->keys, head[AHEAD].key));
    reader->state = tp_table_state_at(table, record);
    reader->pane_ns = head->pane_ns;
    reader->key = tp_keys_cell(&table->keys, head->key);
    if (++reader->taken < run.rank) return;
    reader->taken = 0;
    if (++reader->at + AHEAD >= reader->until) return;
    const uint32_t coming = gather->items[reader->at + AHEAD].ref;
    __builtin_prefetch(tp_table_head_at(table_of(gather, coming), coming >> gather->lane_bits));
    __builtin_prefetch(state_of(gather, reader->at + AHEAD));
}

bool tp_gather_read(tp_gather_reader *reader, tp_error *err) {
    const tp_gather *gather = reader->gather;
    reader->state = NULL;
    if (reader->cursor != NULL) return read_spilled(reader, err);
    if (reader->at >= reader->until) return true;
    if (gather->plan.order == TP_BY_PANE) {
        read_from_run(reader);
        return true;
    }
    reader->state = state_of(gather, reader->at);
    reader->pane_ns = tp_gather_pane_of(gather, reader->at);
    reader->key = gather->keys[gather->items[reader->at].rank];
    /* A reader of one key takes turns with those of all others, so it must not look far ahead. */
    const size_t ahead = is_by_key(gather) ? 2 : AHEAD;
    __builtin_prefetch(gather->items + reader->at + AHEAD);
    for (;;) {
        if (reader->at + ahead < reader->until) prefetch_item(gather, reader->at + ahead);
        if (!continues(gather, ++reader->at)) return true;
        gather->plan.fold->merge(reader->state, state_of(gather, reader->at));
    }
}

void tp_gather_close(tp_gather_reader *reader) {
    if (reader->cursor != NULL) tp_buffer_free(&reader->cursor->sort_key);
    g_clear_pointer(&reader->cursor, g_free);
}

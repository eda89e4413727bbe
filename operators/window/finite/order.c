#include "operators/window/finite/order.h"

/* A pane that has one key in this many is sorted by counting. */
enum { DENSE = 8, SAMPLES_A_PART = 8, AHEAD = 16 };

static void sort_keys(void *state, size_t number, G_GNUC_UNUSED unsigned lane) {
    tp_sorted_table *sorted = &((tp_order *)state)->tables[number];
    tp_table_drop_index(sorted->table);
    sorted->keys = tp_key_order(&sorted->table->keys);
}

/* A table's keys that have no rank yet. */
typedef struct unranked {
    tp_sorted_key *at, *until;
    const tp_keys *keys;
    uint32_t table;
} unranked;

TP_INLINE int compare_keys(const unranked *a, const unranked *b) {
    const tp_key *left = tp_keys_at(a->keys, a->at->ref), *right = tp_keys_at(b->keys, b->at->ref);
    if (G_UNLIKELY(MAX(left->size, right->size) > TP_KEY_INLINE_BYTES))
        return tp_text_compare(tp_cell_text(tp_keys_cell(a->keys, a->at->ref)),
                               tp_cell_text(tp_keys_cell(b->keys, b->at->ref)));
    const unsigned __int128 first = tp_key_words_number(left->words);
    const unsigned __int128 second = tp_key_words_number(right->words);
    return (first > second) - (first < second);
}

TP_INLINE void prefetch_keys(const unranked *list) {
    if (list->until - list->at <= 2 * AHEAD) return;
    __builtin_prefetch(tp_keys_at(list->keys, list->at[2 * AHEAD].ref));
    if (list->keys->far_bytes > 0)
        __builtin_prefetch(tp_keys_cell(list->keys, list->at[AHEAD].ref).data);
}

static void rank_keys(tp_order *order) {
    g_autofree unranked *lists = g_new(unranked, order->table_count);
    g_autofree unranked **least = g_new(unranked *, order->table_count);
    size_t list_count = 0, key_count = 0;
    for (uint32_t table = 0; table < order->table_count; table++) {
        const tp_keys *keys = &order->tables[table].table->keys;
        tp_sorted_key *first = order->tables[table].keys;
        if (keys->count > 0)
            lists[list_count++] = (unranked){first, first + keys->count, keys, table};
        key_count += keys->count;
    }
    order->keys = tp_prefer_huge_pages(g_new(uint32_t, key_count));
    for (; list_count > 0; order->rank_count++) {
        size_t tied = 1;
        least[0] = lists;
        for (unranked *list = lists + 1; list < lists + list_count; list++) {
            const int side = compare_keys(list, least[0]);
            if (side < 0) tied = 0;
            if (side <= 0) least[tied++] = list;
        }
        order->keys[order->rank_count] = least[0]->at->ref << order->table_bits | least[0]->table;
        while (tied > 0) {
            unranked *list = least[--tied];
            list->at->rank = order->rank_count;
            if (list_count > 1) prefetch_keys(list);
            if (++list->at == list->until) *list = lists[--list_count];
        }
    }
}

/* Leaves each run's length as its `rank`. */
static void sort_runs(const tp_table *table) {
    tp_ranked *runs = (tp_ranked *)table->runs.data;
    const size_t count = tp_table_run_count(table);
    for (size_t i = 0; i < count; i++)
        runs[i].rank = (i + 1 < count ? runs[i + 1].ref : table->count) - runs[i].ref;
    if (!table->went_back) return;
    g_autofree tp_ranked *spare = tp_prefer_huge_pages(g_new(tp_ranked, count));
    tp_radix_by_number(runs, spare, count);
}

/* Sorts the records of one table's panes. */
typedef struct sorter {
    uint32_t rank_count;
    const uint32_t *ranks; /* By record. */
    tp_buffer space;
} sorter;

/* Fails if a key has several records. */
static bool sort_distinct(sorter *self, const tp_ranked *from, const tp_ranked *until, size_t count,
                          tp_order_item *items) {
    const size_t bytes = self->rank_count * sizeof(uint32_t);
    uint32_t *afters = memset(tp_buffer_reserve(&self->space, bytes), 0, bytes);
    const uint32_t *ranks = self->ranks;
    for (const tp_ranked *run = from; run < until; run++)
        for (uint32_t record = run->ref, end = record + run->rank; record < end; record++)
            afters[ranks[record]] = record + 1;
    size_t listed = 0;
    for (uint32_t rank = 0, end = self->rank_count; rank < end; rank++) {
        items[listed] = (tp_order_item){rank, afters[rank] - 1};
        listed += afters[rank] != 0;
    }
    return listed == count;
}

static void sort_dense(sorter *self, const tp_ranked *from, const tp_ranked *until,
                       tp_order_item *items) {
    const size_t bytes = self->rank_count * sizeof(uint32_t);
    uint32_t *places = memset(tp_buffer_reserve(&self->space, bytes), 0, bytes);
    const uint32_t *ranks = self->ranks;
    for (const tp_ranked *run = from; run < until; run++)
        for (size_t record = run->ref, end = record + run->rank; record < end; record++)
            places[ranks[record]]++;
    for (uint32_t rank = 0, total = 0, end = self->rank_count; rank < end; rank++) {
        const uint32_t count = places[rank];
        places[rank] = total;
        total += count;
    }
    for (const tp_ranked *run = from; run < until; run++)
        for (uint32_t record = run->ref, end = record + run->rank; record < end; record++)
            items[places[ranks[record]]++] = (tp_order_item){ranks[record], record};
}

static void sort_sparse(sorter *self, const tp_ranked *from, const tp_ranked *until, size_t count,
                        tp_order_item *items) {
    tp_ranked *listed = (tp_ranked *)tp_buffer_reserve(&self->space, 2 * count * sizeof *listed);
    tp_ranked *next = listed;
    for (const tp_ranked *run = from; run < until; run++)
        for (uint32_t record = run->ref; record < run->ref + run->rank; record++)
            *next++ = (tp_ranked){.rank = self->ranks[record], .ref = record};
    tp_radix_by_rank(listed, next, count);
    for (size_t i = 0; i < count; i++) items[i] = (tp_order_item){listed[i].rank, listed[i].ref};
}

/* Puts each record's rank in the place of its key's number. */
static const uint32_t *rank_records(tp_sorted_table *sorted) {
    const tp_table *table = sorted->table;
    g_autofree uint32_t *ranks = tp_prefer_huge_pages(g_new(uint32_t, table->keys.count));
    for (const tp_sorted_key *key = sorted->keys; key < sorted->keys + table->keys.count; key++)
        ranks[key->ref] = key->rank;
    g_clear_pointer(&sorted->keys, g_free);
    uint32_t *ids = (uint32_t *)table->ids.data;
    for (size_t record = 0, count = table->count; record < count; record++)
        ids[record] = ranks[ids[record]];
    return ids;
}

/* The list of panes takes the place of the runs. */
static void sort_records(void *state, size_t number, G_GNUC_UNUSED unsigned lane) {
    const tp_order *order = state;
    tp_sorted_table *sorted = &order->tables[number];
    tp_table *table = sorted->table;
    sorter self = {.rank_count = order->rank_count, .ranks = rank_records(sorted)};
    const tp_ranked *end = (tp_ranked *)tp_buffer_reserve(&table->runs, sizeof *end);
    tp_ranked *panes = (tp_ranked *)table->runs.data;
    sort_runs(table);
    sorted->panes = panes;
    sorted->items = tp_prefer_huge_pages(g_new(tp_order_item, table->count + 1));
    uint32_t listed = 0;
    for (const tp_ranked *from = panes, *until = from; from < end; from = until) {
        uint32_t count = 0;
        for (; until < end && until->number == from->number; until++) {
            if (until + AHEAD < end) __builtin_prefetch(self.ranks + until[AHEAD].ref);
            count += until->rank;
        }
        if (count < self.rank_count / DENSE)
            sort_sparse(&self, from, until, count, sorted->items + listed);
        else if (!sort_distinct(&self, from, until, count, sorted->items + listed))
            sort_dense(&self, from, until, sorted->items + listed);
        *panes++ = (tp_ranked){.number = from->number, .ref = listed};
        listed += count;
    }
    *panes = (tp_ranked){.number = UINT64_MAX, .ref = listed};
    sorted->pane_count = (uint32_t)(panes - sorted->panes);
    tp_buffer_free(&self.space);
    tp_buffer_free(&table->ids);
}

void tp_order_init(tp_order *order, tp_table *const *tables, unsigned count, tp_pool *pool) {
    *order = (tp_order){.tables = g_new(tp_sorted_table, count)};
    for (unsigned i = 0; i < count; i++)
        if (tp_table_most_records(tables[i]) > 0)
            order->tables[order->table_count++] = (tp_sorted_table){.table = tables[i]};
    if (order->table_count == 0) return;
    order->table_bits = g_bit_storage(order->table_count - 1);
    tp_pool_each(pool, order->table_count, sort_keys, order);
    rank_keys(order);
    tp_pool_each(pool, order->table_count, sort_records, order);
}

void tp_order_free(tp_order *order) {
    for (unsigned i = 0; i < order->table_count; i++) g_free(order->tables[i].items);
    g_free(order->tables);
    g_free(order->keys);
    *order = (tp_order){0};
}

size_t tp_order_bytes(const tp_table *table, size_t reader_bytes) {
    const size_t keys = table->keys.count, ranks = keys * sizeof(uint32_t);
    const size_t items = tp_table_most_records(table) * sizeof(tp_order_item);
    /* The allocator may still hold on to the keys' index then. */
    const size_t to_rank = 2 * keys * sizeof(tp_sorted_key) + tp_keys_index_bytes(&table->keys);
    const size_t to_sort = 2 * ranks + MAX(items, table->went_back ? table->runs.size : 0);
    const size_t to_read = ranks + items - table->ids.size + reader_bytes;
    return tp_table_bytes(table) - tp_table_index_bytes(table) +
           MAX(to_rank, MAX(to_sort, to_read));
}

tp_ranked *tp_order_cut(const tp_order *order, size_t records, size_t *part_count) {
    const size_t gap = records / SAMPLES_A_PART;
    size_t count = 0;
    for (unsigned i = 0; i < order->table_count; i++) count += order->tables[i].table->count / gap;
    tp_ranked *cuts = g_new(tp_ranked, 2 * count + 2), *samples = cuts + 1, *next = samples;
    for (const tp_sorted_table *sorted = order->tables; next < samples + count; sorted++) {
        const tp_ranked *pane = sorted->panes;
        for (size_t item = gap - 1; item < sorted->table->count; item += gap) {
            while (pane[1].ref <= item) pane++;
            *next++ = (tp_ranked){.number = pane->number, .rank = sorted->items[item].rank};
        }
    }
    tp_radix_by_rank(samples, next, count);
    tp_radix_by_number(samples, next, count);
    *part_count = count / SAMPLES_A_PART + 1;
    cuts[0] = (tp_ranked){0};
    for (size_t part = 1; part < *part_count; part++) cuts[part] = cuts[part * SAMPLES_A_PART];
    cuts[*part_count] = (tp_ranked){.number = UINT64_MAX};
    return cuts;
}

tp_order_place tp_order_seek(const tp_sorted_table *sorted, tp_ranked cut) {
    const tp_ranked *pane = sorted->panes;
    for (size_t count = sorted->pane_count; count > 0; count /= 2)
        if (pane[count / 2].number < cut.number) pane += count - count / 2;
    const tp_order_item *item = sorted->items + pane->ref;
    if (pane->number != cut.number || cut.rank == 0) return (tp_order_place){pane, item};
    for (size_t count = pane[1].ref - pane->ref; count > 0; count /= 2)
        if (item[count / 2].rank < cut.rank) item += count - count / 2;
    return (tp_order_place){pane + (item == sorted->items + pane[1].ref), item};
}

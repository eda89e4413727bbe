/* The levels of a lone segment are ranked where they lie. Several are merged as sorted runs:
 *
 *   group | TOTAL          ->  u32 rows | currency
 *   group | LEVEL | price  ->  level_record
 *
 * A group is led by its size, and has a TOTAL for each segment that it is in. */
#include "operators/tiers/levels.h"

#include "operators/tiers/bins.h"
#include "operators/tiers/order.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { TOTAL, LEVEL };
enum { MOST_SEGMENT_ROWS = 1 << 30, AHEAD = 64 };

typedef struct level_record {
    uint32_t segment, level, rows;
} level_record;

struct tp_levels {
    const tp_cuts *cuts;
    size_t memory_bytes;
    tp_numbering *numbering;
    /* A group's `value` counts its priced rows, and its `mark` is its currency. */
    tp_keys groups, currencies;
    uint32_t row_groups[TP_BATCH_ROWS];
    uint32_t segment_rows;
    GArray *segment_sizes; /* Of uint32_t. */
    guint next_segment;
    tp_sorter *by_price;
    tp_bins *bins; /* NULL for a lone segment. */
    tp_standing *standings;
    tp_buffer key, value;
};

tp_levels *tp_levels_create(const tp_cuts *cuts, tp_numbering *numbering, size_t memory_bytes) {
    tp_levels *self = g_new(tp_levels, 1);
    *self = (tp_levels){.cuts = cuts,
                        .numbering = numbering,
                        .memory_bytes = memory_bytes,
                        .segment_sizes = g_array_new(false, false, sizeof(uint32_t)),
                        .by_price = tp_sorter_create(memory_bytes / 2, 1)};
    return self;
}

void tp_levels_destroy(tp_levels *self) {
    if (self == NULL) return;
    tp_keys_free(&self->groups);
    tp_keys_free(&self->currencies);
    g_array_unref(self->segment_sizes);
    tp_sorter_destroy(self->by_price);
    tp_bins_destroy(self->bins);
    g_free(self->standings);
    tp_buffer_free(&self->key);
    tp_buffer_free(&self->value);
    g_free(self);
}

static tp_text currency_of(const tp_levels *self, const tp_key *group) {
    return tp_cell_text(group->mark == TP_NO_TIME
                            ? TP_EMPTY_CELL
                            : tp_keys_cell(&self->currencies, (uint32_t)group->mark));
}

TP_INLINE bool fits_currency(tp_levels *self, tp_key *group, tp_cell currency) {
    if (group->mark == TP_NO_TIME)
        group->mark = tp_keys_intern_one(&self->currencies, tp_cell_text(currency));
    const tp_text own = currency_of(self, group), found = tp_cell_text(currency);
    return own.size == found.size &&
           (own.size <= 8 ? tp_text_word(own) == tp_text_word(found) : tp_text_equal(own, found));
}

uint32_t tp_levels_count(tp_levels *self, const tp_batch *batch, const tp_cell *groups,
                         uint16_t *kept) {
    if (groups != NULL)
        tp_keys_intern(&self->groups, groups, batch->count, self->row_groups);
    else
        tp_keys_intern_one(&self->groups, tp_cell_text(TP_EMPTY_CELL));
    tp_level_key *keys = tp_numbering_room(self->numbering, batch->count);
    uint32_t count = 0;
    for (uint32_t row = 0, rows = batch->count; row < rows; row++) {
        const tp_decimal price = batch->price[row];
        const uint32_t group = self->row_groups[row];
        /* A price that names no currency fits any. */
        if (batch->currency[row].size > 0 && price != TP_NO_VALUE &&
            !fits_currency(self, tp_keys_at(&self->groups, group), batch->currency[row]))
            continue;
        keys[count] = price != TP_NO_VALUE ? tp_level_key_make(price, group) : 0;
        kept[count++] = (uint16_t)row;
    }
    tp_numbering_add(self->numbering, count);
    self->segment_rows += count;
    return count;
}

static bool fail_mixed(tp_text found, tp_text before, tp_error *err) {
    return tp_fail(
        err,
        "a price in %s cannot be ranked among prices in %s, as the currencies are mixed; "
        "choose one with --where, or rank each by itself with --key",
        tp_quote(found).text, tp_quote(before).text);
}

void tp_levels_explain(const tp_levels *self, const tp_batch *batch, uint32_t row, tp_error *err) {
    fail_mixed(tp_cell_text(batch->currency[row]),
               currency_of(self, tp_keys_at(&self->groups, self->row_groups[row])), err);
}

static size_t group_bytes(const tp_levels *self) {
    return tp_keys_bytes(&self->groups) + tp_keys_bytes(&self->currencies);
}

bool tp_levels_are_full(const tp_levels *self) {
    /* Sorting takes more room than the table's buckets, and as much again as the groups. */
    const size_t level_bytes = sizeof(tp_level) + 2 * sizeof(tp_ranked);
    return tp_numbering_level_count(self->numbering) * level_bytes + 2 * group_bytes(self) >
               self->memory_bytes ||
           self->segment_rows > MOST_SEGMENT_ROWS;
}

static void start_key(tp_levels *self, uint32_t group, uint8_t kind) {
    const tp_cell text = tp_keys_cell(&self->groups, group);
    self->key.size = 0;
    tp_buffer_append(&self->key, &(uint16_t){GUINT16_TO_BE(text.size)}, sizeof(uint16_t));
    tp_buffer_append(&self->key, text.data, text.size);
    tp_buffer_append(&self->key, &kind, 1);
}

static bool put_total(tp_levels *self, uint32_t id, tp_error *err) {
    tp_key *group = tp_keys_at(&self->groups, id);
    const tp_text currency = currency_of(self, group);
    start_key(self, id, TOTAL);
    self->value.size = 0;
    tp_buffer_append(&self->value, &group->value, sizeof group->value);
    tp_buffer_append(&self->value, currency.data, currency.size);
    group->value = 0;
    return tp_sorter_extend_run(self->by_price, 0, tp_buffer_text(&self->key),
                                tp_buffer_text(&self->value), err);
}

/* Follows its group's TOTAL, whose key is `lead_size` long. */
static bool put_level(tp_levels *self, size_t lead_size, const tp_level *level, uint32_t id,
                      tp_error *err) {
    const level_record record = {self->segment_sizes->len, id, level->rows};
    self->key.size = lead_size;
    self->key.data[lead_size - 1] = LEVEL;
    tp_sort_key_add_count(&self->key, (uint64_t)(level->key >> 64));
    tp_sort_key_add_count(&self->key, (uint64_t)level->key);
    self->key.size -= TP_GROUP_BITS / 8;
    return tp_sorter_extend_run(self->by_price, 0, tp_buffer_text(&self->key),
                                (tp_text){(const char *)&record, sizeof record}, err);
}

static bool starts_group(tp_level_order order, size_t index) {
    return index == 0 || order.items[index].rank != order.items[index - 1].rank;
}

/* Totals each group's rows too. */
static tp_level_order order_levels(tp_levels *self, const tp_level_table *table) {
    for (uint32_t id = 0; id < table->count; id++) {
        const tp_level *level = tp_level_at(table, id);
        if (level->key != 0) tp_keys_at(&self->groups, (uint32_t)level->key)->value += level->rows;
    }
    return tp_level_order_make(table, &self->groups);
}

static bool put_run(tp_levels *self, const tp_level_table *table, tp_error *err) {
    const tp_level_order order = order_levels(self, table);
    bool ok = true;
    for (size_t i = 0, lead_size = 0; ok && i < order.count; i++) {
        const tp_level *level = tp_level_order_at(order, table, i);
        if (starts_group(order, i)) {
            ok = put_total(self, (uint32_t)level->key, err);
            lead_size = self->key.size;
        }
        ok = ok && put_level(self, lead_size, level, order.items[i].ref, err);
    }
    g_free(order.items);
    return ok && tp_sorter_end_run(self->by_price, 0, err);
}

bool tp_levels_end_segment(tp_levels *self, tp_error *err) {
    tp_level_table table;
    const bool ok = tp_numbering_drain(self->numbering, &table, err) && put_run(self, &table, err);
    g_array_append_vals(self->segment_sizes, &(uint32_t){table.count}, 1);
    self->segment_rows = 0;
    tp_level_table_free(&table);
    /* Groups stay while they are few, so that a row in the wrong currency is named by its place. */
    if (group_bytes(self) > self->memory_bytes / 4) {
        tp_keys_free(&self->groups);
        tp_keys_free(&self->currencies);
    }
    return ok;
}

/* Where the walk through one group's sorted levels stands. */
typedef struct walk {
    tp_buffer last_key, currency;
    uint64_t priced_rows, rows_passed;
    tp_standing standing;
} walk;

TP_INLINE tp_standing pass_rows(const tp_levels *self, walk *at, bool same_price, uint32_t rows) {
    const uint64_t rank = at->rows_passed + 1;
    if (!same_price) at->standing = rank << 8 | tp_cuts_tier(self->cuts, rank, at->priced_rows);
    at->rows_passed += rows;
    return at->standing;
}

static bool rank_lone_segment(tp_levels *self, tp_error *err) {
    tp_level_table table;
    const bool ok = tp_numbering_drain(self->numbering, &table, err);
    const tp_level_order order = order_levels(self, &table);
    self->standings = tp_prefer_huge_pages(g_new0(tp_standing, table.count));
    walk at = {0};
    for (size_t i = 0; i < order.count; i++) {
        const tp_level *level = tp_level_order_at(order, &table, i);
        if (starts_group(order, i))
            at = (walk){.priced_rows = tp_keys_at(&self->groups, (uint32_t)level->key)->value};
        __builtin_prefetch(&self->standings[order.items[MIN(i + AHEAD, order.count - 1)].ref]);
        self->standings[order.items[i].ref] = pass_rows(self, &at, false, level->rows);
    }
    g_free(order.items);
    tp_level_table_free(&table);
    return ok;
}

static bool pass_total(walk *at, bool same_key, tp_text value, tp_error *err) {
    uint32_t rows = 0;
    tp_text_take(&value, &rows, sizeof rows);
    if (!same_key) at->priced_rows = at->rows_passed = at->currency.size = 0;
    at->priced_rows += rows;
    if (at->currency.size == 0) tp_buffer_append(&at->currency, value.data, value.size);
    return value.size == 0 || tp_text_equal(value, tp_buffer_text(&at->currency)) ||
           fail_mixed(value, tp_buffer_text(&at->currency), err);
}

static bool pass_level(tp_levels *self, walk *at, bool same_key, tp_text value, tp_error *err) {
    level_record record;
    memcpy(&record, value.data, sizeof record);
    return tp_bins_put(self->bins, record.segment, record.level,
                       pass_rows(self, at, same_key, record.rows), err);
}

static bool walk_prices(tp_levels *self, tp_error *err) {
    walk at = {0};
    tp_text key, value;
    bool ok = true;
    while (ok && (ok = tp_sorter_next(self->by_price, &key, &value, err)) && key.data != NULL) {
        const bool same_key = tp_text_equal(key, tp_buffer_text(&at.last_key));
        const uint8_t kind =
            (uint8_t)key.data[sizeof(uint16_t) + GUINT16_FROM_BE(tp_load64(key.data))];
        ok = kind == TOTAL ? pass_total(&at, same_key, value, err)
                           : pass_level(self, &at, same_key, value, err);
        at.last_key.size = 0;
        tp_buffer_append(&at.last_key, key.data, key.size);
    }
    tp_buffer_free(&at.last_key);
    tp_buffer_free(&at.currency);
    g_clear_pointer(&self->by_price, tp_sorter_destroy);
    return ok;
}

bool tp_levels_rank(tp_levels *self, tp_error *err) {
    if (self->segment_sizes->len == 0) return rank_lone_segment(self, err);
    if (!tp_levels_end_segment(self, err)) return false;
    const uint32_t *sizes = (const uint32_t *)self->segment_sizes->data;
    uint32_t most = 0;
    for (guint i = 0; i < self->segment_sizes->len; i++) most = MAX(most, sizes[i]);
    self->standings = tp_prefer_huge_pages(g_new(tp_standing, most));
    self->bins = tp_bins_create(sizes, self->segment_sizes->len, self->memory_bytes / 3);
    return tp_sorter_sort(self->by_price, NULL, err) && walk_prices(self, err);
}

bool tp_levels_next_segment(tp_levels *self, const tp_standing **standings, tp_error *err) {
    const guint segment = self->next_segment++;
    *standings = self->standings;
    if (self->bins == NULL) return true;
    memset(self->standings, 0,
           g_array_index(self->segment_sizes, uint32_t, segment) * sizeof(tp_standing));
    return tp_bins_read(self->bins, segment, self->standings, err);
}

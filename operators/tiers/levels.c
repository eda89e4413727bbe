/* The levels of a small, lone segment are ranked where they lie, and all others in the stash. */
#include "operators/tiers/levels.h"

#include "operators/tiers/bands.h"
#include "operators/tiers/eras.h"
#include "stream/core/keys.h"

/* From about here on, two lanes make up for the cost of stashing. */
enum { MANY_LEVELS = 400000 };

struct tp_levels {
    const tp_cuts *cuts;
    size_t memory_bytes;
    tp_numbering *numbering;
    tp_keys groups, currencies; /* A group's `mark` is its currency. */
    uint32_t row_groups[TP_BATCH_ROWS];
    tp_stash stash;
    GArray *segment_sizes; /* Of uint32_t. */
    tp_eras *eras;         /* NULL while the groups of all segments fit in memory. */
    tp_bands *bands;       /* NULL if nothing is stashed. */
    guint next_segment;
    const tp_standing *standings; /* In `space`. */
    tp_buffer space;
};

tp_levels *tp_levels_create(const tp_cuts *cuts, size_t memory_bytes) {
    tp_levels *self = g_new(tp_levels, 1);
    *self = (tp_levels){.cuts = cuts,
                        .memory_bytes = memory_bytes,
                        .numbering = tp_numbering_create(memory_bytes / 4, &self->stash),
                        .stash = TP_EMPTY_STASH(memory_bytes / 4),
                        .segment_sizes = g_array_new(false, false, sizeof(uint32_t))};
    return self;
}

static void forget_groups(tp_levels *self) {
    tp_keys_free(&self->groups);
    tp_keys_free(&self->currencies);
}

void tp_levels_destroy(tp_levels *self) {
    if (self == NULL) return;
    tp_numbering_destroy(self->numbering);
    forget_groups(self);
    tp_bands_destroy(self->bands);
    tp_eras_destroy(self->eras);
    tp_stash_free(&self->stash);
    g_array_unref(self->segment_sizes);
    tp_buffer_free(&self->space);
    g_free(self);
}

tp_numbering *tp_levels_numbering(const tp_levels *self) { return self->numbering; }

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
    return count;
}

void tp_levels_explain(const tp_levels *self, const tp_batch *batch, uint32_t row, tp_error *err) {
    tp_fail_mixed_currencies(tp_cell_text(batch->currency[row]),
                             currency_of(self, tp_keys_at(&self->groups, self->row_groups[row])),
                             err);
}

static size_t group_bytes(const tp_levels *self) {
    return tp_keys_bytes(&self->groups) + tp_keys_bytes(&self->currencies);
}

/* Ranking takes more room than the table's buckets, and groups double as they grow. */
static size_t most_levels(const tp_levels *self) {
    return (self->memory_bytes - MIN(self->memory_bytes, 2 * group_bytes(self))) / TP_RANKING_BYTES;
}

bool tp_levels_are_full(const tp_levels *self) {
    return tp_numbering_is_full(self->numbering, most_levels(self));
}

static bool end_era(tp_levels *self, tp_error *err) {
    if (self->eras == NULL) self->eras = tp_eras_create(&self->stash, self->memory_bytes / 4);
    for (uint32_t id = 0; id < tp_keys_limit(&self->groups); id++)
        if (!tp_eras_add_group(self->eras, tp_cell_text(tp_keys_cell(&self->groups, id)),
                               currency_of(self, tp_keys_at(&self->groups, id)), err))
            return false;
    tp_eras_end(self->eras);
    forget_groups(self);
    return true;
}

static bool stash_segment(tp_levels *self, tp_error *err) {
    uint32_t size;
    const bool ok = tp_numbering_end_segment(self->numbering, most_levels(self), &size, err);
    g_array_append_val(self->segment_sizes, size);
    return ok;
}

/* Groups stay while they are few, so that a row in the wrong currency is named by its place. */
bool tp_levels_end_segment(tp_levels *self, tp_error *err) {
    return stash_segment(self, err) &&
           (group_bytes(self) <= self->memory_bytes / 4 || end_era(self, err));
}

static bool rank_lone_segment(tp_levels *self, tp_error *err) {
    tp_level_table table;
    const bool ok = tp_numbering_drain(self->numbering, &table, err);
    self->standings =
        tp_rank_levels((const tp_level *)table.levels.data, table.count, (tp_outsiders){0},
                       (tp_outsiders){0}, self->cuts, &self->space);
    tp_level_table_free(&table);
    return ok;
}

bool tp_levels_rank(tp_levels *self, tp_pool *pool, tp_error *err) {
    const bool worth_sharing =
        tp_pool_lanes(pool) > 1 && tp_numbering_level_count(self->numbering) >= MANY_LEVELS;
    if (self->segment_sizes->len == 0 && !worth_sharing) return rank_lone_segment(self, err);
    if (!stash_segment(self, err) ||
        (self->eras != NULL && !(end_era(self, err) && tp_eras_unite(self->eras, err))))
        return false;
    g_clear_pointer(&self->eras, tp_eras_destroy);
    forget_groups(self);
    if (self->segment_sizes->len > 1) tp_return_freed_memory();
    self->bands = tp_bands_create(&self->stash, self->cuts, self->memory_bytes * 3 / 4);
    return tp_bands_rank(self->bands, pool, err);
}

bool tp_levels_next_segment(tp_levels *self, const tp_standing **standings, tp_error *err) {
    *standings = self->standings;
    if (self->bands == NULL) return true;
    const uint32_t count = g_array_index(self->segment_sizes, uint32_t, self->next_segment++);
    tp_standing *room = (tp_standing *)tp_buffer_reserve(&self->space, count * sizeof *room);
    *standings = room;
    return tp_bands_take(self->bands, room, count, err);
}

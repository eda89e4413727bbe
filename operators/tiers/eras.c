/* The groups of all eras meet in the sorter:
 *
 *   u16 size | group | u32 era   ->   u32 the group's number in that era | currency */
#include "operators/tiers/eras.h"

#include "operators/tiers/bins.h"
#include "operators/tiers/table.h"
#include "stream/sort/sorter.h"

enum { LEVELS_AT_ONCE = 8192 };

struct tp_eras {
    const tp_stash *levels;
    size_t memory_bytes;
    tp_sorter *by_text;
    GArray *sizes;        /* Of uint32_t: the groups of each. */
    GArray *ends;         /* Of uint64_t, in the stash. */
    uint32_t group_count; /* Of the era in hand and, as they are united, of all. */
    tp_buffer key, value;
};

tp_eras *tp_eras_create(const tp_stash *levels, size_t memory_bytes) {
    tp_eras *self = g_new(tp_eras, 1);
    *self = (tp_eras){.levels = levels,
                      .memory_bytes = memory_bytes,
                      .by_text = tp_sorter_create(memory_bytes, 1),
                      .sizes = g_array_new(false, false, sizeof(uint32_t)),
                      .ends = g_array_new(false, false, sizeof(uint64_t))};
    return self;
}

void tp_eras_destroy(tp_eras *self) {
    if (self == NULL) return;
    tp_sorter_destroy(self->by_text);
    g_array_unref(self->sizes);
    g_array_unref(self->ends);
    tp_buffer_free(&self->key);
    tp_buffer_free(&self->value);
    g_free(self);
}

bool tp_eras_add_group(tp_eras *self, tp_text group, tp_text currency, tp_error *err) {
    self->key.size = self->value.size = 0;
    tp_buffer_append(&self->key, &(uint16_t){GUINT16_TO_BE(group.size)}, sizeof(uint16_t));
    tp_buffer_append(&self->key, group.data, group.size);
    tp_buffer_append(&self->key, &(uint32_t){GUINT32_TO_BE(self->sizes->len)}, sizeof(uint32_t));
    tp_buffer_append(&self->value, &self->group_count, sizeof self->group_count);
    tp_buffer_append(&self->value, currency.data, currency.size);
    self->group_count++;
    return tp_sorter_add(self->by_text, 0, tp_buffer_text(&self->key), tp_buffer_text(&self->value),
                         err);
}

void tp_eras_end(tp_eras *self) {
    g_array_append_val(self->sizes, self->group_count);
    g_array_append_vals(self->ends, &self->levels->size, 1);
    self->group_count = 0;
}

bool tp_fail_mixed_currencies(tp_text found, tp_text before, tp_error *err) {
    return tp_fail(
        err,
        "a price in %s cannot be ranked among prices in %s, as the currencies are mixed; "
        "choose one with --where, or rank each by itself with --key",
        tp_quote(found).text, tp_quote(before).text);
}

/* `key` and `value` hold the text and the currency of the group in hand. */
static bool number_group(tp_eras *self, tp_text key, tp_text currency, tp_bins *bins,
                         tp_error *err) {
    uint32_t id = 0;
    tp_text_take(&currency, &id, sizeof id);
    key.size -= sizeof(uint32_t);
    if (!tp_text_equal(key, tp_buffer_text(&self->key))) {
        if (++self->group_count == UINT32_MAX)
            return tp_fail(err, "tiers ranks up to %u groups, which is the limit", UINT32_MAX - 1);
        self->key.size = self->value.size = 0;
        tp_buffer_append(&self->key, key.data, key.size);
    }
    if (self->value.size == 0) tp_buffer_append(&self->value, currency.data, currency.size);
    if (currency.size > 0 && !tp_text_equal(currency, tp_buffer_text(&self->value)))
        return tp_fail_mixed_currencies(currency, tp_buffer_text(&self->value), err);
    const uint32_t era = GUINT32_FROM_BE((uint32_t)tp_load64(key.data + key.size));
    return tp_bins_put(bins, era, id, self->group_count, err);
}

static bool number_groups(tp_eras *self, tp_bins *bins, tp_error *err) {
    self->key.size = 0;
    bool ok = tp_sorter_sort(self->by_text, NULL, err);
    for (tp_text key, value;
         ok && (ok = tp_sorter_next(self->by_text, &key, &value, err)) && key.data != NULL;)
        ok = number_group(self, key, value, bins, err);
    g_clear_pointer(&self->by_text, tp_sorter_destroy);
    return ok;
}

static bool renumber_levels(const tp_stash *stash, uint64_t from, uint64_t until,
                            const uint32_t *numbers, tp_error *err) {
    g_autofree tp_level *levels = g_new(tp_level, LEVELS_AT_ONCE);
    for (size_t size; from < until; from += size) {
        size = MIN(until - from, LEVELS_AT_ONCE * sizeof *levels);
        if (!tp_stash_read(stash, from, levels, size, err)) return false;
        for (size_t i = 0; i < size / sizeof *levels; i++) {
            const uint32_t id = tp_level_key_group(levels[i].key);
            if (levels[i].key != 0)
                levels[i].key ^= (tp_level_key)(id ^ numbers[id]) << TP_PRICE_BITS;
        }
        if (!tp_stash_write(stash, from, levels, size, err)) return false;
    }
    return true;
}

bool tp_eras_unite(tp_eras *self, tp_error *err) {
    const uint32_t *sizes = (const uint32_t *)self->sizes->data;
    const uint64_t *ends = (const uint64_t *)self->ends->data;
    tp_bins *bins = tp_bins_create(sizes, self->sizes->len, self->memory_bytes);
    bool ok = number_groups(self, bins, err);
    for (guint era = 0; ok && era < self->sizes->len; era++) {
        g_autofree uint32_t *numbers = g_new(uint32_t, sizes[era]);
        ok = tp_bins_read(bins, era, numbers, err) &&
             renumber_levels(self->levels, era > 0 ? ends[era - 1] : 0, ends[era], numbers, err);
    }
    tp_bins_destroy(bins);
    return ok;
}

/* The stash is taken in sheets of equal size, and rewritten in place three times:
 *
 *   deal     each sheet's levels are put in slices, one for each band
 *   rank     each band's slices are ranked together, and the front of each takes its standings
 *   gather   each sheet's standings go to its front, in the order that its levels had at first */
#include "operators/tiers/bands.h"

enum { DRAWS_A_BAND = 32, SIDE_BY_SIDE = 8 };
/* Sheets grow with the root of the total, so that slices stay worth a read each. */
enum { LEAST_SHEET = 1024, GOOD_SLICE = 1024, LEAST_SLICE = 64 };

typedef uint16_t band_number;
/* Each draw that is kept may add two bounds. */
enum { MOST_SHEETS = UINT16_MAX / 2 };

#define ABOVE_ALL_KEYS (~(tp_level_key)0)

typedef struct band_edges {
    /* Its rows in the groups of its lower and its upper bound. */
    atomic_uint_least64_t first_rows, last_rows;
    tp_outsiders cheaper, dearer;
} band_edges;

struct tp_bands {
    const tp_stash *levels;
    const tp_cuts *cuts;
    size_t memory_bytes;
    uint64_t level_count, taken;
    size_t sheet_size, sheet_count, band_count;
    /* Band i has the keys from bounds[i] up to bounds[i + 1]; band 0 has only that of no price.
     * They are filled to a power of two. */
    tp_level_key *bounds;
    size_t bound_count;
    band_edges *bands;
    uint32_t *slice_starts; /* For each sheet, one more than there are bands. */
    tp_stash homes;         /* Each level's band_number. */
};

/* What one lane works with. */
typedef struct desk {
    tp_buffer levels, spare, homes, cursors;
} desk;

typedef bool step(tp_bands *self, size_t index, desk *own, tp_error *err);

/* A band may come out at twice the size of a sheet. */
static size_t levels_that_fit(const tp_bands *self) {
    return self->memory_bytes * 7 / 8 / TP_RANKING_BYTES / 2;
}

static size_t choose_sheet_size(const tp_bands *self) {
    for (size_t size = LEAST_SHEET;; size += size / 8) {
        const uint64_t sheets = self->level_count / size + 1, slice = size / sheets;
        if (sheets <= MOST_SHEETS &&
            slice >= (size + size / 8 > levels_that_fit(self) ? LEAST_SLICE : GOOD_SLICE))
            return size;
    }
}

tp_bands *tp_bands_create(const tp_stash *levels, const tp_cuts *cuts, size_t memory_bytes) {
    tp_bands *self = g_new(tp_bands, 1);
    *self = (tp_bands){.levels = levels,
                       .cuts = cuts,
                       .memory_bytes = memory_bytes,
                       .level_count = levels->size / sizeof(tp_level),
                       .homes = TP_EMPTY_STASH(memory_bytes / 8)};
    self->sheet_size = choose_sheet_size(self);
    self->sheet_count = (self->level_count + self->sheet_size - 1) / self->sheet_size;
    return self;
}

void tp_bands_destroy(tp_bands *self) {
    if (self == NULL) return;
    g_free(self->bounds);
    g_free(self->bands);
    g_free(self->slice_starts);
    tp_stash_free(&self->homes);
    g_free(self);
}

static int compare_keys(const void *a, const void *b) {
    const tp_level_key left = *(const tp_level_key *)a, right = *(const tp_level_key *)b;
    return (left > right) - (left < right);
}

/* One from each of `count` equal stretches. The lot decides only how the work is shared. */
static bool draw_keys(const tp_bands *self, tp_level_key *keys, size_t count, tp_error *err) {
    g_autoptr(GRand) lot = g_rand_new_with_seed((uint32_t)self->level_count);
    for (size_t i = 0; i < count; i++) {
        const double share = ((double)i + g_rand_double(lot)) / (double)count;
        const uint64_t at =
            MIN((uint64_t)(share * (double)self->level_count), self->level_count - 1);
        if (!tp_stash_read(self->levels, at * sizeof(tp_level), &keys[i], sizeof *keys, err))
            return false;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    return true;
}

/* A key that is common enough to swell a band gets one to itself, which needs no sorting. */
static bool draw_bounds(tp_bands *self, tp_error *err) {
    const size_t draws = self->sheet_count * DRAWS_A_BAND;
    g_autofree tp_level_key *keys = g_new(tp_level_key, draws);
    if (!draw_keys(self, keys, draws, err)) return false;
    tp_level_key *bounds = self->bounds = g_new(tp_level_key, 4 * self->sheet_count);
    size_t count = 0;
    bounds[count++] = 0;
    bounds[count++] = 1;
    for (size_t i = DRAWS_A_BAND; i < draws; i += DRAWS_A_BAND) {
        if (keys[i] > bounds[count - 1]) bounds[count++] = keys[i];
        if (keys[i] == bounds[count - 1] && keys[i] == keys[i + DRAWS_A_BAND / 4])
            bounds[count++] = keys[i] + 1;
    }
    self->band_count = count;
    self->bound_count = (size_t)1 << g_bit_storage(count - 1);
    while (count <= self->bound_count) bounds[count++] = ABOVE_ALL_KEYS;
    return true;
}

static bool has_one_key(const tp_bands *self, size_t band) {
    return self->bounds[band + 1] - self->bounds[band] == 1;
}

static uint32_t *slices_of(const tp_bands *self, size_t sheet) {
    return self->slice_starts + sheet * (self->band_count + 1);
}

static size_t size_of_sheet(const tp_bands *self, size_t sheet) {
    return MIN(self->sheet_size, self->level_count - sheet * self->sheet_size);
}

static uint64_t offset_of(const tp_bands *self, size_t sheet, size_t level) {
    return (sheet * self->sheet_size + level) * sizeof(tp_level);
}

static void *room(tp_buffer *buffer, size_t count, size_t size) {
    return tp_buffer_reserve(buffer, count * size);
}

/* Searches for several levels side by side, as each step waits for the one before. */
static void find_homes(const tp_bands *self, const tp_level *levels, size_t count,
                       band_number *homes) {
    const tp_level_key *bounds = self->bounds;
    for (size_t first = 0; first < count; first += SIDE_BY_SIDE) {
        size_t found[SIDE_BY_SIDE] = {0};
        for (size_t half = self->bound_count / 2; half > 0; half /= 2)
#pragma GCC unroll SIDE_BY_SIDE
            for (size_t i = 0; i < SIDE_BY_SIDE; i++)
                found[i] += half & -(size_t)(levels[first + i].key >= bounds[found[i] + half]);
        for (size_t i = 0; i < SIDE_BY_SIDE; i++) homes[first + i] = (band_number)found[i];
    }
}

static void count_edges(tp_bands *self, size_t band, const tp_level *levels, size_t count) {
    const uint32_t first = tp_level_key_group(self->bounds[band]);
    const uint32_t last = tp_level_key_group(self->bounds[band + 1]);
    uint64_t first_rows = 0, last_rows = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t group = tp_level_key_group(levels[i].key);
        first_rows += levels[i].rows & -(uint32_t)(group == first);
        last_rows += levels[i].rows & -(uint32_t)(group == last);
    }
    self->bands[band].first_rows += first_rows;
    self->bands[band].last_rows += last_rows;
}

static bool deal_sheet(tp_bands *self, size_t sheet, desk *own, tp_error *err) {
    const size_t count = size_of_sheet(self, sheet), bytes = count * sizeof(tp_level);
    tp_level *levels = room(&own->levels, count + SIDE_BY_SIDE, sizeof *levels);
    tp_level *dealt = room(&own->spare, count, sizeof *dealt);
    band_number *homes = room(&own->homes, count + SIDE_BY_SIDE, sizeof *homes);
    if (!tp_stash_read(self->levels, offset_of(self, sheet, 0), levels, bytes, err)) return false;
    memset(levels + count, 0, SIDE_BY_SIDE * sizeof *levels);
    find_homes(self, levels, count, homes);

    uint32_t *starts = slices_of(self, sheet);
    uint32_t *next = room(&own->cursors, self->band_count, sizeof *next);
    memset(next, 0, self->band_count * sizeof *next);
    for (size_t i = 0; i < count; i++) next[homes[i]]++;
    for (size_t band = 0; band < self->band_count; band++) {
        starts[band + 1] = starts[band] + next[band];
        next[band] = starts[band];
    }
    for (size_t i = 0; i < count; i++) dealt[next[homes[i]]++] = levels[i];
    for (size_t band = 1; band < self->band_count; band++)
        count_edges(self, band, dealt + starts[band], starts[band + 1] - starts[band]);
    return tp_stash_write(self->levels, offset_of(self, sheet, 0), dealt, bytes, err) &&
           tp_stash_write(&self->homes, sheet * self->sheet_size * sizeof *homes, homes,
                          count * sizeof *homes, err);
}

/* Only the group of a bound can have rows on both sides of it. */
static void count_outsiders(tp_bands *self) {
    band_edges *bands = self->bands;
    for (size_t i = 1; i < self->band_count; i++) {
        const uint32_t group = tp_level_key_group(self->bounds[i]);
        const tp_outsiders more = bands[i - 1].cheaper;
        bands[i].cheaper =
            (tp_outsiders){group, bands[i - 1].last_rows + (more.group == group ? more.rows : 0)};
    }
    for (size_t i = self->band_count - 1; i > 0; i--) {
        const uint32_t group = tp_level_key_group(self->bounds[i]);
        const tp_outsiders more = bands[i].dearer;
        bands[i - 1].dearer =
            (tp_outsiders){group, bands[i].first_rows + (more.group == group ? more.rows : 0)};
    }
}

static bool read_band(const tp_bands *self, size_t band, tp_buffer *levels, tp_error *err) {
    for (size_t sheet = 0; sheet < self->sheet_count; sheet++) {
        const uint32_t *slice = slices_of(self, sheet) + band;
        const size_t bytes = (slice[1] - slice[0]) * sizeof(tp_level);
        if (!tp_stash_read(self->levels, offset_of(self, sheet, slice[0]),
                           tp_buffer_reserve(levels, bytes), bytes, err))
            return false;
        levels->size += bytes;
    }
    return true;
}

static bool rank_band(tp_bands *self, size_t band, desk *own, tp_error *err) {
    if (has_one_key(self, band)) return true;
    own->levels.size = 0;
    if (!read_band(self, band, &own->levels, err)) return false;
    const tp_standing *standings = tp_rank_levels(
        (const tp_level *)own->levels.data, (uint32_t)(own->levels.size / sizeof(tp_level)),
        self->bands[band].cheaper, self->bands[band].dearer, self->cuts, &own->spare);
    for (size_t sheet = 0; sheet < self->sheet_count; sheet++) {
        const uint32_t *slice = slices_of(self, sheet) + band;
        if (!tp_stash_write(self->levels, offset_of(self, sheet, slice[0]), standings,
                            (slice[1] - slice[0]) * sizeof *standings, err))
            return false;
        standings += slice[1] - slice[0];
    }
    return true;
}

static void rank_one_key(const tp_bands *self, size_t index, char *slice, size_t count) {
    const band_edges *own = &self->bands[index];
    const uint64_t rows = own->cheaper.rows + own->first_rows + own->dearer.rows;
    const tp_standing standing =
        index > 0 ? tp_standing_make(self->cuts, own->cheaper.rows + 1, rows) : 0;
    for (size_t i = 0; i < count; i++)
        memcpy(slice + i * sizeof standing, &standing, sizeof standing);
}

static bool gather_sheet(tp_bands *self, size_t sheet, desk *own, tp_error *err) {
    const size_t count = size_of_sheet(self, sheet);
    const uint64_t offset = offset_of(self, sheet, 0);
    char *slices = room(&own->levels, count, sizeof(tp_level));
    band_number *homes = room(&own->homes, count, sizeof *homes);
    if (!tp_stash_read(self->levels, offset, slices, count * sizeof(tp_level), err) ||
        !tp_stash_read(&self->homes, sheet * self->sheet_size * sizeof *homes, homes,
                       count * sizeof *homes, err))
        return false;
    const uint32_t *starts = slices_of(self, sheet);
    char **next = room(&own->cursors, self->band_count, sizeof *next);
    for (size_t band = 0; band < self->band_count; band++) {
        next[band] = slices + starts[band] * sizeof(tp_level);
        if (has_one_key(self, band))
            rank_one_key(self, band, next[band], starts[band + 1] - starts[band]);
    }
    tp_standing *standings = room(&own->spare, count, sizeof *standings);
    for (size_t i = 0; i < count; i++) {
        standings[i] = tp_load64(next[homes[i]]);
        next[homes[i]] += sizeof *standings;
    }
    return tp_stash_write(self->levels, offset, standings, count * sizeof *standings, err);
}

typedef struct pass {
    tp_bands *bands;
    step *run;
    size_t count;
    atomic_size_t next;
} pass;

static bool take_steps(void *state, G_GNUC_UNUSED size_t part, tp_error *err) {
    pass *self = state;
    desk own = {0};
    bool ok = true;
    for (size_t index; ok && (index = self->next++) < self->count;)
        ok = self->run(self->bands, index, &own, err);
    tp_buffer_free(&own.levels);
    tp_buffer_free(&own.spare);
    tp_buffer_free(&own.homes);
    tp_buffer_free(&own.cursors);
    return ok;
}

/* On as many lanes as memory has desks for. */
static bool run_pass(tp_bands *self, step *run, size_t count, tp_pool *pool, tp_error *err) {
    const size_t desks = CLAMP(levels_that_fit(self) / self->sheet_size, 1, tp_pool_lanes(pool));
    return tp_pool_try_each(pool, desks, take_steps, &(pass){self, run, .count = count}, err);
}

bool tp_bands_rank(tp_bands *self, tp_pool *pool, tp_error *err) {
    if (!draw_bounds(self, err) ||
        !tp_stash_extend(&self->homes, self->level_count * sizeof(band_number), err))
        return false;
    self->bands = g_new0(band_edges, self->band_count);
    self->slice_starts = g_new0(uint32_t, self->sheet_count * (self->band_count + 1));
    if (!run_pass(self, deal_sheet, self->sheet_count, pool, err)) return false;
    count_outsiders(self);
    return run_pass(self, rank_band, self->band_count, pool, err) &&
           run_pass(self, gather_sheet, self->sheet_count, pool, err);
}

bool tp_bands_take(tp_bands *self, tp_standing *standings, size_t count, tp_error *err) {
    for (size_t some; count > 0; count -= some, standings += some, self->taken += some) {
        const size_t sheet = self->taken / self->sheet_size, at = self->taken % self->sheet_size;
        some = MIN(count, self->sheet_size - at);
        if (!tp_stash_read(self->levels, offset_of(self, sheet, 0) + at * sizeof *standings,
                           standings, some * sizeof *standings, err))
            return false;
    }
    return true;
}

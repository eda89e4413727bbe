#include "operators/tiers/numbering.h"

#include "stream/sort/spool.h"

enum { MOST_JOB_BYTES = 512 << 10, MOST_SEGMENT_ROWS = 1 << 30 };
/* The first table is judged once it has so many levels, and so is each listed segment. */
enum { TRIAL_LEVELS = 1 << 19 };

typedef struct load {
    tp_buffer keys;       /* Of tp_level_key. */
    tp_buffer block_ends; /* Of size_t, in rows. */
} load;

struct tp_numbering {
    tp_job job;
    tp_pool *pool; /* Set while the job is out. It then has all from `working` to `err`. */
    load filling, working;
    tp_buffer numbers;
    tp_level_table table;
    tp_level_table sample; /* Of the rows that are listed: tells when a table would pay again. */
    size_t sampled_rows;
    tp_stash *stash;
    bool failed;
    tp_error err;

    size_t level_count, row_count; /* Of the segment, up to the last job that was collected. */
    bool on_trial, listing;
    size_t job_bytes, ended_rows;
    tp_spool *spool;
};

static bool list_rows(tp_numbering *self, const tp_level_key *keys, size_t rows,
                      uint32_t *numbers) {
    self->sampled_rows += tp_level_table_sample(&self->sample, keys, rows);
    tp_level *levels = (tp_level *)tp_buffer_reserve(&self->table.levels, rows * sizeof *levels);
    for (size_t row = 0, first = self->row_count; row < rows; row++) {
        levels[row] = (tp_level){keys[row], 1};
        numbers[row] = (uint32_t)(first + row);
    }
    return tp_stash_append(self->stash, (tp_text){(char *)levels, rows * sizeof *levels},
                           &self->err);
}

static void number_rows(tp_job *job, G_GNUC_UNUSED unsigned lane) {
    tp_numbering *self = (tp_numbering *)job;
    const tp_level_key *keys = (const tp_level_key *)self->working.keys.data;
    const size_t rows = self->working.keys.size / sizeof *keys;
    uint32_t *numbers = (uint32_t *)tp_buffer_reserve(&self->numbers, rows * sizeof *numbers);
    if (self->listing)
        self->failed = !list_rows(self, keys, rows, numbers);
    else
        tp_level_table_count(&self->table, keys, rows, numbers);
}

tp_numbering *tp_numbering_create(size_t memory_bytes, tp_stash *stash) {
    tp_numbering *self = g_new(tp_numbering, 1);
    *self = (tp_numbering){.job.run = number_rows,
                           .stash = stash,
                           .on_trial = true,
                           .job_bytes = MIN(memory_bytes / 8, MOST_JOB_BYTES),
                           .spool = tp_spool_create(memory_bytes / 2)};
    return self;
}

static void await_job(tp_numbering *self) {
    if (self->pool != NULL) tp_pool_wait(g_steal_pointer(&self->pool), &self->job);
}

static void free_load(load *rows) {
    tp_buffer_free(&rows->keys);
    tp_buffer_free(&rows->block_ends);
}

void tp_numbering_destroy(tp_numbering *self) {
    await_job(self);
    free_load(&self->filling);
    free_load(&self->working);
    tp_buffer_free(&self->numbers);
    tp_level_table_free(&self->table);
    tp_level_table_free(&self->sample);
    tp_spool_destroy(self->spool);
    g_free(self);
}

tp_level_key *tp_numbering_room(tp_numbering *self, uint32_t count) {
    return (tp_level_key *)tp_buffer_reserve(&self->filling.keys, count * sizeof(tp_level_key));
}

void tp_numbering_add(tp_numbering *self, uint32_t count) {
    self->filling.keys.size += count * sizeof(tp_level_key);
}

static bool collect(tp_numbering *self, tp_error *err) {
    await_job(self);
    if (self->failed) {
        *err = self->err;
        return false;
    }
    self->row_count += self->working.keys.size / sizeof(tp_level_key);
    self->level_count = self->listing ? self->row_count : self->table.count;
    tp_text ends = tp_buffer_text(&self->working.block_ends);
    self->working.keys.size = self->working.block_ends.size = 0;
    for (size_t from = 0, until; tp_text_take(&ends, &until, sizeof until); from = until) {
        const tp_text block = {self->numbers.data + from * sizeof(uint32_t),
                               (until - from) * sizeof(uint32_t)};
        if (!tp_spool_add(self->spool, block, NULL, err)) return false;
    }
    return true;
}

static bool hand_over(tp_numbering *self, tp_pool *pool, tp_error *err) {
    if (!collect(self, err)) return false;
    const load emptied = self->working;
    self->working = self->filling;
    self->filling = emptied;
    self->ended_rows = 0;
    self->pool = pool;
    if (pool != NULL)
        tp_pool_submit(pool, &self->job);
    else
        number_rows(&self->job, 0);
    return true;
}

bool tp_numbering_end_block(tp_numbering *self, tp_pool *pool, tp_error *err) {
    const size_t rows = self->filling.keys.size / sizeof(tp_level_key);
    if (rows == self->ended_rows) return true;
    self->ended_rows = rows;
    tp_buffer_append(&self->filling.block_ends, &rows, sizeof rows);
    return (pool != NULL && self->filling.keys.size < self->job_bytes) ||
           hand_over(self, pool, err);
}

size_t tp_numbering_level_count(const tp_numbering *self) { return self->level_count; }

/* Rows drawn from n levels have repeated about seen^2 / 2n times when `seen` have come up. */
static bool will_outgrow(const tp_numbering *self, size_t most_levels) {
    const double seen = (double)self->level_count;
    return seen * seen > 2 * ((double)self->row_count - seen) * (double)most_levels;
}

bool tp_numbering_is_full(const tp_numbering *self, size_t most_levels) {
    return self->level_count >= most_levels || self->row_count >= MOST_SEGMENT_ROWS ||
           (self->level_count >= TRIAL_LEVELS &&
            (self->listing || (self->on_trial && will_outgrow(self, most_levels))));
}

bool tp_numbering_drain(tp_numbering *self, tp_level_table *table, tp_error *err) {
    const bool ok = hand_over(self, NULL, err) && collect(self, err);
    tp_buffer_free(&self->table.buckets); /* Makes room for what is done with the levels. */
    *table = self->table;
    self->table = (tp_level_table){0};
    return ok;
}

static bool table_pays(size_t rows, size_t levels) { return rows > 2 * levels; }

static void choose_way(tp_numbering *self, size_t most_levels) {
    self->on_trial = false;
    self->listing = self->listing ? !table_pays(self->sampled_rows, self->sample.count)
                                  : !table_pays(self->row_count, self->level_count);
    if (self->listing && self->sample.count < most_levels / TP_LEVELS_A_SAMPLE) return;
    tp_level_table_free(&self->sample);
    self->sampled_rows = 0;
}

bool tp_numbering_end_segment(tp_numbering *self, size_t most_levels, uint32_t *level_count,
                              tp_error *err) {
    tp_level_table table;
    const bool ok =
        tp_numbering_drain(self, &table, err) && tp_stash_take(self->stash, &table.levels, err);
    tp_level_table_free(&table);
    choose_way(self, most_levels);
    *level_count = (uint32_t)self->level_count;
    self->level_count = self->row_count = 0;
    return ok;
}

bool tp_numbering_read(const tp_numbering *self, size_t block, tp_buffer *space,
                       const uint32_t **numbers, tp_error *err) {
    tp_text bytes;
    const bool ok = tp_spool_read(self->spool, block, space, &bytes, err);
    *numbers = (const uint32_t *)bytes.data;
    return ok;
}

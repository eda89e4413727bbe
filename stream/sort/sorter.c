#include "stream/sort/sorter.h"

#include "stream/sort/merge.h"

enum {
    LEAST_PILE_BYTES = 16 << 10,
    LEAST_ORDERED_PILE_BYTES = 16 << 20,
    MOST_PILE_BYTES = 1 << 30, /* Its offsets have 32 bits. */
    LEAST_READ_BYTES = 8 << 10,
    MOST_READ_BYTES = 128 << 10,
    WRITE_BYTES = 128 << 10,
};

typedef struct sorter_lane {
    tp_pile pile;
    bool failed;
    tp_error *err;  /* While sorting. */
    char apart[64]; /* From the next lane's cache line. */
} sorter_lane;

struct tp_sorter {
    size_t memory_bytes, pile_bytes;
    /* Records that come in order gain nothing by waiting, and fresh memory is dear. */
    size_t ordered_pile_bytes;
    tp_scratch scratch;
    pthread_mutex_t runs_lock;
    GArray *runs;
    tp_sorted_run given; /* What is in the file of the run being extended. */
    tp_buffer unwritten;
    tp_merge *merge;
    unsigned lane_count;
    sorter_lane lanes[];
};

tp_sorter *tp_sorter_create(size_t memory_bytes, unsigned lanes) {
    tp_sorter *sorter = g_malloc0(sizeof *sorter + lanes * sizeof(sorter_lane));
    sorter->memory_bytes = memory_bytes;
    sorter->pile_bytes = CLAMP(memory_bytes / lanes, LEAST_PILE_BYTES, MOST_PILE_BYTES);
    sorter->ordered_pile_bytes =
        MAX(sorter->pile_bytes / 8, MIN(sorter->pile_bytes, LEAST_ORDERED_PILE_BYTES));
    sorter->scratch = TP_EMPTY_SCRATCH;
    pthread_mutex_init(&sorter->runs_lock, NULL);
    sorter->runs = g_array_new(false, false, sizeof(tp_sorted_run));
    sorter->lane_count = lanes;
    return sorter;
}

void tp_sorter_destroy(tp_sorter *sorter) {
    if (sorter == NULL) return;
    tp_merge_destroy(sorter->merge);
    for (unsigned i = 0; i < sorter->lane_count; i++) tp_pile_free(&sorter->lanes[i].pile);
    tp_buffer_free(&sorter->unwritten);
    g_array_unref(sorter->runs);
    tp_scratch_close(&sorter->scratch);
    g_free(sorter);
}

/* Writes all that `merge` gives as a new run, whose size is known, and destroys it. */
static bool write_run(tp_sorter *sorter, tp_merge *merge, tp_sorted_run *run, tp_error *err) {
    bool ok = tp_scratch_claim(&sorter->scratch, run->size, &run->offset, err);
    tp_buffer pending = {0};
    for (uint64_t written = 0; ok && written < run->size; written += pending.size) {
        const char *record = NULL;
        pending.size = 0;
        while (pending.size < WRITE_BYTES && (ok = tp_merge_next(merge, &record, err)) && record)
            tp_buffer_append(&pending, record, tp_record_size(record));
        ok = ok && tp_scratch_write(&sorter->scratch, run->offset + written,
                                    tp_buffer_text(&pending), err);
    }
    tp_buffer_free(&pending);
    tp_merge_destroy(merge);
    return ok;
}

static bool write_pile(tp_sorter *sorter, tp_pile *pile, tp_sorted_run *run, tp_error *err) {
    if (!pile->disordered)
        return tp_scratch_claim(&sorter->scratch, run->size, &run->offset, err) &&
               tp_scratch_write(&sorter->scratch, run->offset, tp_buffer_text(&pile->records), err);
    tp_pile_sort(pile);
    tp_merge *merge = tp_merge_create(NULL, 0);
    tp_merge_add_pile(merge, pile);
    return write_run(sorter, merge, run, err);
}

static bool spill(tp_sorter *sorter, tp_pile *pile, tp_error *err) {
    if (tp_pile_count(pile) == 0) return true;
    tp_sorted_run run = {.size = pile->records.size, .largest_record = pile->largest_record};
    const bool ok = write_pile(sorter, pile, &run, err);
    pthread_mutex_lock(&sorter->runs_lock);
    if (ok) g_array_append_val(sorter->runs, run);
    pthread_mutex_unlock(&sorter->runs_lock);
    tp_pile_clear(pile);
    return ok;
}

bool tp_sorter_add(tp_sorter *sorter, unsigned lane, tp_text key, tp_text value, tp_error *err) {
    tp_pile *pile = &sorter->lanes[lane].pile;
    tp_pile_add(pile, key, value);
    const size_t most_bytes = pile->disordered ? sorter->pile_bytes : sorter->ordered_pile_bytes;
    return tp_pile_bytes(pile) < most_bytes || spill(sorter, pile, err);
}

static bool write_given(tp_sorter *sorter, tp_error *err) {
    const tp_text bytes = tp_buffer_text(&sorter->unwritten);
    uint64_t offset;
    if (bytes.size == 0) return true;
    if (!tp_scratch_claim(&sorter->scratch, bytes.size, &offset, err)) return false;
    if (sorter->given.size == 0) sorter->given.offset = offset;
    sorter->given.size += bytes.size;
    sorter->unwritten.size = 0;
    return tp_scratch_write(&sorter->scratch, offset, bytes, err);
}

bool tp_sorter_extend_run(tp_sorter *sorter, tp_text key, tp_text value, tp_error *err) {
    const size_t size = tp_record_append(&sorter->unwritten, key, value);
    sorter->given.largest_record = MAX(sorter->given.largest_record, size);
    return sorter->unwritten.size < WRITE_BYTES || write_given(sorter, err);
}

bool tp_sorter_end_run(tp_sorter *sorter, tp_error *err) {
    if (!write_given(sorter, err)) return false;
    if (sorter->given.size > 0) g_array_append_val(sorter->runs, sorter->given);
    sorter->given = (tp_sorted_run){0};
    return true;
}

static void sort_lane(void *state, size_t part, G_GNUC_UNUSED unsigned lane) {
    tp_sorter *sorter = state;
    tp_pile_sort(&sorter->lanes[part].pile);
}

static void spill_lane(void *state, size_t part, G_GNUC_UNUSED unsigned lane) {
    tp_sorter *sorter = state;
    sorter_lane *own = &sorter->lanes[part];
    own->failed = !spill(sorter, &own->pile, own->err);
    tp_pile_free(&own->pile);
}

static void each_lane(tp_sorter *sorter, tp_pool *pool, void (*work)(void *, size_t, unsigned)) {
    if (sorter->lane_count == 1)
        work(sorter, 0, 0);
    else
        tp_pool_each(pool, sorter->lane_count, work, sorter);
}

static bool spill_all(tp_sorter *sorter, tp_pool *pool, tp_error *err) {
    g_autofree tp_error *errors = g_new(tp_error, sorter->lane_count);
    for (unsigned i = 0; i < sorter->lane_count; i++) sorter->lanes[i].err = &errors[i];
    each_lane(sorter, pool, spill_lane);
    for (unsigned i = 0; i < sorter->lane_count; i++) {
        if (!sorter->lanes[i].failed) continue;
        *err = errors[i];
        return false;
    }
    return true;
}

/* Merges as many runs from `*first` on as fit in memory, but at least two. Moves `*first` past
 * them, and adds them up in `total`. */
static tp_merge *merge_runs(tp_sorter *sorter, guint *first, tp_sorted_run *total) {
    const size_t read_bytes = CLAMP(sorter->memory_bytes / (sorter->runs->len - *first),
                                    LEAST_READ_BYTES, MOST_READ_BYTES);
    tp_merge *merge = tp_merge_create(&sorter->scratch, read_bytes);
    for (size_t taken = 0, bytes = 0; *first < sorter->runs->len; taken++, ++*first) {
        const tp_sorted_run run = g_array_index(sorter->runs, tp_sorted_run, *first);
        bytes += MAX(read_bytes, run.largest_record);
        if (taken >= 2 && bytes > sorter->memory_bytes) break;
        tp_merge_add_run(merge, run);
        total->size += run.size;
        total->largest_record = MAX(total->largest_record, run.largest_record);
    }
    return merge;
}

static bool open_runs(tp_sorter *sorter, tp_error *err) {
    for (guint first = 0, released = 0;;) {
        tp_sorted_run total = {0};
        tp_merge *merge = merge_runs(sorter, &first, &total);
        if (first == sorter->runs->len) {
            sorter->merge = merge;
            return true;
        }
        if (!write_run(sorter, merge, &total, err)) return false;
        g_array_append_val(sorter->runs, total);
        for (; released < first; released++) {
            const tp_sorted_run run = g_array_index(sorter->runs, tp_sorted_run, released);
            tp_scratch_release(&sorter->scratch, run.offset, run.size);
        }
    }
}

bool tp_sorter_sort(tp_sorter *sorter, tp_pool *pool, tp_error *err) {
    if (sorter->runs->len > 0) return spill_all(sorter, pool, err) && open_runs(sorter, err);
    each_lane(sorter, pool, sort_lane);
    sorter->merge = tp_merge_create(NULL, 0);
    for (unsigned i = 0; i < sorter->lane_count; i++)
        tp_merge_add_pile(sorter->merge, &sorter->lanes[i].pile);
    return true;
}

bool tp_sorter_next(tp_sorter *sorter, tp_text *key, tp_text *value, tp_error *err) {
    const char *record;
    *key = *value = (tp_text){0};
    if (!tp_merge_next(sorter->merge, &record, err)) return false;
    if (record == NULL) return true;
    *key = tp_record_key(record);
    *value =
        (tp_text){key->data + key->size, tp_record_size(record) - TP_RECORD_HEAD_BYTES - key->size};
    return true;
}

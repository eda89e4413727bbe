#include "stream/sort/sorter.h"

#include "stream/sort/merge.h"

enum {
    LEAST_PILE_BYTES = 16 << 10,
    LEAST_ORDERED_PILE_BYTES = 16 << 20,
    MOST_PILE_BYTES = 1 << 30, /* Its offsets have 32 bits. */
    LEAST_READ_BYTES = 8 << 10,
    MOST_READ_BYTES = 128 << 10,
    MOST_PART_BYTES = 256 << 10,
    WRITE_BYTES = 128 << 10,
};

typedef struct sorter_lane {
    tp_pile pile;
    tp_scratch scratch;  /* Of its own, as writers to one file wait for each other. */
    tp_sorted_run given; /* What is in the file of the run being extended. */
    tp_buffer unwritten;
    char apart[64]; /* From the next lane's cache line. */
} sorter_lane;

struct tp_sorter {
    size_t memory_bytes, pile_bytes;
    /* Records that come in order gain nothing by waiting, and fresh memory is dear. */
    size_t ordered_pile_bytes;
    pthread_mutex_t runs_lock;
    GArray *runs;
    tp_merge *merge;
    guint first_merged; /* Earlier runs have gone into later ones. */
    unsigned lane_count;
    sorter_lane lanes[];
};

tp_sorter *tp_sorter_create(size_t memory_bytes, unsigned lanes) {
    tp_sorter *sorter = g_malloc0(sizeof *sorter + lanes * sizeof(sorter_lane));
    sorter->memory_bytes = memory_bytes;
    sorter->pile_bytes = CLAMP(memory_bytes / lanes, LEAST_PILE_BYTES, MOST_PILE_BYTES);
    sorter->ordered_pile_bytes =
        MAX(sorter->pile_bytes / 8, MIN(sorter->pile_bytes, LEAST_ORDERED_PILE_BYTES));
    for (unsigned i = 0; i < lanes; i++) sorter->lanes[i].scratch = TP_EMPTY_SCRATCH;
    pthread_mutex_init(&sorter->runs_lock, NULL);
    sorter->runs = g_array_new(false, false, sizeof(tp_sorted_run));
    sorter->lane_count = lanes;
    return sorter;
}

void tp_sorter_destroy(tp_sorter *sorter) {
    if (sorter == NULL) return;
    tp_merge_destroy(sorter->merge);
    for (sorter_lane *lane = sorter->lanes; lane < sorter->lanes + sorter->lane_count; lane++) {
        tp_pile_free(&lane->pile);
        tp_buffer_free(&lane->unwritten);
        tp_scratch_close(&lane->scratch);
    }
    g_array_unref(sorter->runs);
    g_free(sorter);
}

/* Writes all that `merge` gives as a new run, whose size is known, and destroys it. */
static bool write_run(tp_merge *merge, tp_sorted_run *run, tp_error *err) {
    bool ok = tp_scratch_claim(run->scratch, run->size, &run->offset, err);
    tp_buffer pending = {0};
    for (uint64_t written = 0; ok && written < run->size; written += pending.size) {
        const char *record = NULL;
        pending.size = 0;
        while (pending.size < WRITE_BYTES && (ok = tp_merge_next(merge, &record, err)) && record)
            tp_buffer_append(&pending, record, tp_record_size(record));
        ok = ok &&
             tp_scratch_write(run->scratch, run->offset + written, tp_buffer_text(&pending), err);
    }
    tp_buffer_free(&pending);
    tp_merge_destroy(merge);
    return ok;
}

static bool write_pile(tp_pile *pile, tp_sorted_run *run, tp_error *err) {
    if (!pile->disordered)
        return tp_scratch_claim(run->scratch, run->size, &run->offset, err) &&
               tp_scratch_write(run->scratch, run->offset, tp_buffer_text(&pile->records), err);
    tp_pile_sort(pile);
    tp_merge *merge = tp_merge_create(0);
    tp_merge_add_pile(merge, pile);
    return write_run(merge, run, err);
}

static void list_run(tp_sorter *sorter, tp_sorted_run run) {
    pthread_mutex_lock(&sorter->runs_lock);
    g_array_append_val(sorter->runs, run);
    pthread_mutex_unlock(&sorter->runs_lock);
}

static bool spill(tp_sorter *sorter, sorter_lane *lane, tp_error *err) {
    tp_pile *pile = &lane->pile;
    if (tp_pile_count(pile) == 0) return true;
    tp_sorted_run run = {&lane->scratch, .size = pile->records.size,
                         .largest_record = pile->largest_record};
    const bool ok = write_pile(pile, &run, err);
    if (ok) list_run(sorter, run);
    tp_pile_clear(pile);
    return ok;
}

bool tp_sorter_add(tp_sorter *sorter, unsigned lane, tp_text key, tp_text value, tp_error *err) {
    tp_pile *pile = &sorter->lanes[lane].pile;
    tp_pile_add(pile, key, value);
    const size_t most_bytes = pile->disordered ? sorter->pile_bytes : sorter->ordered_pile_bytes;
    return tp_pile_bytes(pile) < most_bytes || spill(sorter, &sorter->lanes[lane], err);
}

static bool write_given(sorter_lane *lane, tp_error *err) {
    const tp_text bytes = tp_buffer_text(&lane->unwritten);
    uint64_t offset;
    if (bytes.size == 0) return true;
    if (!tp_scratch_claim(&lane->scratch, bytes.size, &offset, err)) return false;
    if (lane->given.size == 0) lane->given.offset = offset;
    lane->given.size += bytes.size;
    lane->unwritten.size = 0;
    return tp_scratch_write(&lane->scratch, offset, bytes, err);
}

tp_buffer *tp_sorter_extend_run(tp_sorter *sorter, unsigned number, size_t most_bytes,
                                tp_error *err) {
    sorter_lane *lane = &sorter->lanes[number];
    if (lane->unwritten.size >= WRITE_BYTES && !write_given(lane, err)) return NULL;
    lane->given.largest_record = MAX(lane->given.largest_record, TP_RECORD_HEAD_BYTES + most_bytes);
    return &lane->unwritten;
}

bool tp_sorter_end_run(tp_sorter *sorter, unsigned number, tp_error *err) {
    sorter_lane *lane = &sorter->lanes[number];
    if (!write_given(lane, err)) return false;
    lane->given.scratch = &lane->scratch;
    if (lane->given.size > 0) list_run(sorter, lane->given);
    lane->given = (tp_sorted_run){0};
    return true;
}

static void sort_lane(void *state, size_t part, G_GNUC_UNUSED unsigned lane) {
    tp_sorter *sorter = state;
    tp_pile_sort(&sorter->lanes[part].pile);
}

static bool spill_lane(void *state, size_t part, tp_error *err) {
    tp_sorter *sorter = state;
    const bool ok = spill(sorter, &sorter->lanes[part], err);
    tp_pile_free(&sorter->lanes[part].pile);
    return ok;
}

/* Merges as many runs from `*first` on as fit in memory, but at least two. Moves `*first` past
 * them, and adds them up in `total`. */
static tp_merge *merge_runs(tp_sorter *sorter, guint *first, tp_sorted_run *total) {
    const size_t read_bytes = CLAMP(sorter->memory_bytes / (sorter->runs->len - *first),
                                    LEAST_READ_BYTES, MOST_READ_BYTES);
    tp_merge *merge = tp_merge_create(read_bytes);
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
        tp_sorted_run total = {.scratch = &sorter->lanes[0].scratch};
        tp_merge *merge = merge_runs(sorter, &first, &total);
        if (first == sorter->runs->len) {
            sorter->merge = merge;
            sorter->first_merged = released;
            return true;
        }
        if (!write_run(merge, &total, err)) return false;
        g_array_append_val(sorter->runs, total);
        for (; released < first; released++) {
            const tp_sorted_run run = g_array_index(sorter->runs, tp_sorted_run, released);
            tp_scratch_release(run.scratch, run.offset, run.size);
        }
    }
}

bool tp_sorter_sort(tp_sorter *sorter, tp_pool *pool, tp_error *err) {
    if (sorter->runs->len > 0)
        return tp_pool_try_each(pool, sorter->lane_count, spill_lane, sorter, err) &&
               open_runs(sorter, err);
    tp_pool_each(pool, sorter->lane_count, sort_lane, sorter);
    sorter->merge = tp_merge_create(0);
    for (unsigned i = 0; i < sorter->lane_count; i++)
        tp_merge_add_pile(sorter->merge, &sorter->lanes[i].pile);
    return true;
}

static void close_lane(void *state, size_t part, G_GNUC_UNUSED unsigned lane) {
    tp_scratch_close(&((tp_sorter *)state)->lanes[part].scratch);
}

void tp_sorter_drop_files(tp_sorter *sorter, tp_pool *pool) {
    tp_pool_each(pool, sorter->lane_count, close_lane, sorter);
}

void tp_sorter_rewind(tp_sorter *sorter) {
    assert(sorter->runs->len > 0);
    guint first = sorter->first_merged;
    tp_merge_destroy(sorter->merge);
    sorter->merge = merge_runs(sorter, &first, &(tp_sorted_run){0});
}

bool tp_sorter_next(tp_sorter *sorter, tp_text *key, tp_text *value, tp_error *err) {
    const char *record = NULL;
    const bool ok = tp_merge_next(sorter->merge, &record, err);
    *key = record != NULL ? tp_record_key(record) : (tp_text){0};
    *value = record != NULL ? tp_record_value(record) : (tp_text){0};
    return ok;
}

bool tp_sorter_split(tp_sorter *sorter, tp_sorter_part **part, tp_error *err) {
    const size_t bytes = sorter->memory_bytes / 16 / sorter->lane_count;
    return tp_merge_split(sorter->merge, CLAMP(bytes, LEAST_READ_BYTES, MOST_PART_BYTES), part,
                          err);
}

size_t tp_sorter_part_take(tp_sorter_part *part, tp_sorted_record *records, size_t most) {
    return tp_merge_take(part, records, most);
}

void tp_sorter_part_destroy(tp_sorter_part *part) { tp_merge_destroy(part); }

#include "operators/window/finite/judge.h"

#include <stdatomic.h>

#include "stream/core/keys.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { NEAR_STOCKS = 8192, LEAST_BYTES = 64 << 10 };

/* Followed by the key. */
typedef struct __attribute__((packed)) note {
    tp_decimal size;
    uint64_t order;
    const char *input_name;
    uint32_t key_size;
} note;

static tp_streak *streaks_of(tp_buffer *buffer, uint32_t id_limit, const uint32_t *ids,
                             uint32_t count) {
    tp_buffer_extend(buffer, id_limit * sizeof(tp_streak));
    tp_streak *streaks = (tp_streak *)buffer->data;
    for (uint32_t i = 0; id_limit > NEAR_STOCKS && i < count; i++)
        __builtin_prefetch(&streaks[ids[i]], 1);
    return streaks;
}

static void write_note(const tp_batch *batch, uint32_t row, tp_buffer *notes) {
    note *head = (note *)tp_buffer_reserve(notes, sizeof *head);
    head->size = batch->size[row];
    head->order = batch->order[row];
    head->input_name = batch->input->name;
    head->key_size = batch->key[row].size;
    notes->size += sizeof *head;
    tp_buffer_append_cell(notes, batch->key[row]);
}

void tp_witness_note(tp_witness *self, const tp_batch *batch, const uint32_t *ids,
                     uint32_t id_limit, tp_buffer *notes) {
    if (self->decided == id_limit) return;
    tp_streak *streaks = streaks_of(&self->streaks, id_limit, ids, batch->count);
    const uint64_t first = batch->order[0], last = batch->order[batch->count - 1];
    const uint64_t least = MIN(first, last), spread = MAX(first, last) - least;
    for (uint32_t row = 0; row < batch->count; row++) {
        tp_streak *streak = &streaks[ids[row]];
        if (G_LIKELY(streak->decided) || batch->size[row] == TP_NO_VALUE) continue;
        /* Within a batch, no other lane has seen a size in between. */
        if (streak->levels > 0 && streak->size == batch->size[row] &&
            streak->order - least <= spread)
            continue;
        tp_streak_step(streak, batch->size[row], batch->order[row]);
        self->decided += streak->decided;
        self->most_levels = MAX(self->most_levels, streak->levels);
        write_note(batch, row, notes);
    }
}

void tp_witness_free(tp_witness *self) {
    if (self->streaks.size > 0) self->most_levels = TP_STREAK_RISES + 1; /* It no longer knows. */
    tp_buffer_free(&self->streaks);
    self->decided = 0;
}

/* What is put off: a stock's streak so far, or one further size of it. Its sort key is the stock's
 * size and bytes, and then a count. */
typedef struct __attribute__((packed)) evidence {
    tp_streak streak;
    const char *input_name; /* NULL for the streak so far. */
} evidence;

enum { UNDECIDED, PINNED, PUTTING_OFF };

struct tp_judge {
    const tp_judge *before;
    atomic_int course;
    size_t most_bytes, sorter_bytes;
    tp_keys keys;
    tp_buffer streaks;    /* By the key's number. */
    uint32_t most_levels; /* Of those that are undecided, once it has finished. */
    /* Once there are too many stocks. */
    tp_sorter *put_off;
    uint64_t put_off_count;
    tp_buffer sort_key;
};

tp_judge *tp_judge_create(size_t memory_bytes, const tp_judge *before) {
    tp_judge *self = g_new0(tp_judge, 1);
    self->before = before != NULL && before->keys.count > 0 ? before : NULL;
    self->sorter_bytes = memory_bytes / 7 * 2;
    self->most_bytes = MAX(memory_bytes - self->sorter_bytes, LEAST_BYTES);
    return self;
}

void tp_judge_destroy(tp_judge *self) {
    if (self == NULL) return;
    tp_keys_free(&self->keys);
    tp_buffer_free(&self->streaks);
    tp_sorter_destroy(self->put_off);
    tp_buffer_free(&self->sort_key);
    g_free(self);
}

static bool choose_course(tp_judge *self, int course) {
    int chosen = UNDECIDED;
    return atomic_compare_exchange_strong(&self->course, &chosen, course) || chosen == course;
}

bool tp_judge_pin(tp_judge *self) { return choose_course(self, PINNED); }

bool tp_judge_may_refuse(const tp_judge *self, const tp_witness *witness) {
    return self->most_levels + witness->most_levels > TP_STREAK_RISES;
}

/* Sets the streaks of up to a batch of new stocks. */
static void inherit(const tp_judge *self, const tp_cell *keys, uint32_t count, tp_streak *streaks) {
    if (self->before == NULL) return;
    uint32_t ids[TP_BATCH_ROWS];
    tp_keys_find(&self->before->keys, keys, count, ids);
    for (uint32_t i = 0; i < count; i++)
        if (ids[i] != TP_NO_KEY)
            streaks[i] = ((const tp_streak *)self->before->streaks.data)[ids[i]];
}

static size_t held_bytes(const tp_judge *self) {
    return self->streaks.size + tp_keys_bytes(&self->keys);
}

/* Takes in what it may need at a stroke: a larger index, or the sorter. */
size_t tp_judge_bytes(const tp_judge *self) {
    return self->put_off != NULL ? self->sorter_bytes : held_bytes(self) / 5 * 7;
}

static bool put_off(tp_judge *self, tp_cell key, evidence found, tp_error *err) {
    self->sort_key.size = 0;
    tp_buffer_append(&self->sort_key, &(uint16_t){(uint16_t)key.size}, sizeof(uint16_t));
    tp_buffer_append_cell(&self->sort_key, key);
    tp_sort_key_add_count(&self->sort_key, self->put_off_count++);
    return tp_sorter_add(self->put_off, 0, tp_buffer_text(&self->sort_key),
                         (tp_text){(const char *)&found, sizeof found}, err);
}

static bool start_putting_off(tp_judge *self, tp_error *err) {
    self->put_off = tp_sorter_create(self->sorter_bytes, 1);
    const tp_streak *streaks = (const tp_streak *)self->streaks.data;
    for (uint32_t id = 0; id < self->keys.count; id++)
        if (!put_off(self, tp_keys_cell(&self->keys, id), (evidence){streaks[id], NULL}, err))
            return false;
    tp_keys_free(&self->keys);
    tp_buffer_free(&self->streaks);
    return true;
}

static bool put_off_notes(tp_judge *self, const note *const *heads, const tp_cell *keys,
                          uint32_t count, tp_error *err) {
    for (uint32_t i = 0; i < count; i++) {
        const evidence size = {{.size = heads[i]->size, .order = heads[i]->order},
                               heads[i]->input_name};
        if (!put_off(self, keys[i], size, err)) return false;
    }
    return true;
}

static bool judge_notes(tp_judge *self, const note *const *heads, const tp_cell *keys,
                        uint32_t count, tp_error *err) {
    uint32_t ids[TP_BATCH_ROWS];
    const uint32_t known = self->keys.count;
    tp_keys_intern(&self->keys, keys, count, ids);
    tp_streak *streaks = streaks_of(&self->streaks, self->keys.count, ids, count);
    tp_cell new_keys[TP_BATCH_ROWS];
    for (uint32_t id = known; id < self->keys.count; id++)
        new_keys[id - known] = tp_keys_cell(&self->keys, id);
    inherit(self, new_keys, self->keys.count - known, streaks + known);
    for (uint32_t i = 0; i < count; i++)
        if (!streaks[ids[i]].decided &&
            !tp_streak_step(&streaks[ids[i]], heads[i]->size, heads[i]->order))
            return tp_streak_refuse(heads[i]->input_name, keys[i], err);
    return held_bytes(self) <= self->most_bytes || !choose_course(self, PUTTING_OFF) ||
           start_putting_off(self, err);
}

bool tp_judge_read(tp_judge *self, tp_text notes, tp_error *err) {
    for (const char *at = notes.data; at < notes.data + notes.size;) {
        const note *heads[TP_BATCH_ROWS];
        tp_cell keys[TP_BATCH_ROWS];
        uint32_t count = 0;
        for (; count < TP_BATCH_ROWS && at < notes.data + notes.size; count++) {
            heads[count] = (const note *)at;
            keys[count] = (tp_cell){.data = at + sizeof(note), .size = heads[count]->key_size};
            at += sizeof(note) + keys[count].size;
        }
        if (!(self->put_off != NULL ? put_off_notes : judge_notes)(self, heads, keys, count, err))
            return false;
    }
    return true;
}

bool tp_judge_finish(tp_judge *self, tp_error *err) {
    const tp_streak *streaks = (const tp_streak *)self->streaks.data;
    for (uint32_t id = 0; id < self->keys.count; id++)
        if (!streaks[id].decided) self->most_levels = MAX(self->most_levels, streaks[id].levels);
    if (self->put_off == NULL) return true;
    if (!tp_sorter_sort(self->put_off, NULL, err)) return false;
    tp_buffer *stock = &self->sort_key;
    stock->size = 0;
    tp_streak streak = {0};
    for (tp_text key, value; tp_sorter_next(self->put_off, &key, &value, err);) {
        if (key.data == NULL) return true;
        key.size -= sizeof(uint64_t);
        const tp_cell name = {.data = key.data + sizeof(uint16_t),
                              .size = (uint32_t)(key.size - sizeof(uint16_t))};
        if (!tp_text_equal(key, tp_buffer_text(stock))) {
            stock->size = 0;
            tp_buffer_append(stock, key.data, key.size);
            streak = (tp_streak){0};
            inherit(self, &name, 1, &streak);
        }
        const evidence *found = (const evidence *)value.data;
        if (found->input_name == NULL) {
            streak = found->streak;
        } else if (!streak.decided &&
                   !tp_streak_step(&streak, found->streak.size, found->streak.order)) {
            return tp_streak_refuse(found->input_name, name, err);
        }
    }
    return false;
}

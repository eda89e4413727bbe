#include "stream/sort/merge.h"

#include "stream/core/key_words.h"

enum { LEAST_BYTES_A_CURSOR = 1024 };

typedef struct cursor {
    const tp_pile *pile; /* NULL for a run. */
    size_t at;           /* The next entry of the pile, or the next byte of `window`. */
    tp_sorted_run unread;
    tp_buffer window;
    const char *record; /* The one that it has in the tree; NULL at its end. */
    size_t seen;        /* A place in `window` up to which a split has already gone through it. */
} cursor;

typedef struct contender {
    uint64_t high, low; /* The number of its key's words; at the cursor's end, all ones. */
    size_t cursor;
} contender;

struct tp_merge {
    size_t read_bytes;
    GArray *cursors;
    size_t depth; /* All keys start with the same so many bytes. */
    /* The winner, and then the loser of each match, whose players come from twice its place and
     * the next. The cursors count as the places that follow. NULL before the first record. */
    contender *tree;
    /* From the last split: the most that a cursor gives to a part, and the one that gave most. */
    size_t share_bytes, leader;
};

tp_merge *tp_merge_create(size_t read_bytes) {
    tp_merge *merge = g_new(tp_merge, 1);
    *merge = (tp_merge){read_bytes, .cursors = g_array_new(false, false, sizeof(cursor))};
    return merge;
}

void tp_merge_add_pile(tp_merge *merge, const tp_pile *pile) {
    g_array_append_vals(merge->cursors, &(cursor){.pile = pile}, 1);
}

void tp_merge_add_run(tp_merge *merge, tp_sorted_run run) {
    g_array_append_vals(merge->cursors, &(cursor){.unread = run}, 1);
}

void tp_merge_destroy(tp_merge *merge) {
    if (merge == NULL) return;
    for (guint i = 0; i < merge->cursors->len; i++)
        tp_buffer_free(&g_array_index(merge->cursors, cursor, i).window);
    g_array_unref(merge->cursors);
    g_free(merge->tree);
    g_free(merge);
}

/* Leaves the window holding at least one whole record, or none if the run is over. */
static bool refill(const tp_merge *merge, cursor *from, tp_error *err) {
    tp_buffer *window = &from->window;
    window->size -= from->at;
    if (window->size > 0) memmove(window->data, window->data + from->at, window->size);
    from->at = from->seen = 0;
    const size_t room = MAX(merge->read_bytes, from->unread.largest_record) - window->size;
    const size_t size = MIN(room, from->unread.size);
    char *end = tp_buffer_reserve(window, size);
    if (!tp_scratch_read(from->unread.scratch, from->unread.offset, end, size, err)) return false;
    window->size += size;
    from->unread.offset += size;
    from->unread.size -= size;
    return true;
}

/* The record at a place in the pile or the window; NULL if there is no whole one. */
TP_INLINE const char *record_at(const cursor *from, size_t at) {
    if (from->pile != NULL)
        return at < tp_pile_count(from->pile) ? tp_pile_record(from->pile, at) : NULL;
    const size_t left = from->window.size - at;
    return left >= TP_RECORD_HEAD_BYTES && left >= tp_record_size(from->window.data + at)
               ? from->window.data + at
               : NULL;
}

TP_INLINE size_t place_after(const cursor *from, size_t at, const char *record) {
    return at + (from->pile != NULL ? 1 : tp_record_size(record));
}

/* Gives the cursor's next record without taking it, or NULL at its end. */
TP_INLINE bool peek(const tp_merge *merge, cursor *from, const char **record, tp_error *err) {
    *record = record_at(from, from->at);
    if (G_LIKELY(*record != NULL) || from->unread.size == 0) return true;
    if (!refill(merge, from, err)) return false;
    *record = record_at(from, from->at);
    return true;
}

TP_INLINE cursor *cursor_at(const tp_merge *merge, size_t index) {
    return &g_array_index(merge->cursors, cursor, index);
}

/* Takes the next record of the contender's cursor. */
TP_INLINE bool step(const tp_merge *merge, contender *next, tp_error *err) {
    cursor *from = cursor_at(merge, next->cursor);
    if (!peek(merge, from, &from->record, err)) return false;
    next->high = next->low = UINT64_MAX;
    if (G_UNLIKELY(from->record == NULL)) return true;
    from->at = place_after(from, from->at, from->record);
    const tp_text key = tp_record_key(from->record);
    const tp_key_words start =
        tp_key_words_of((tp_text){key.data + merge->depth, key.size - merge->depth});
    next->high = GUINT64_FROM_BE(start.words[0]);
    next->low = GUINT64_FROM_BE(start.words[1]);
    return true;
}

/* Whether it takes more than their words to compare two keys. */
TP_INLINE bool is_undecided(contender a, contender b) {
    return ((a.high ^ b.high) | (a.low ^ b.low) | ((uint8_t)a.low ^ TP_KEY_WORDS_CUT)) == 0;
}

G_GNUC_NO_INLINE static bool rest_is_less(const tp_merge *merge, const char *a, const char *b) {
    return tp_key_less(tp_record_key(a), tp_record_key(b), merge->depth + TP_KEY_INLINE_BYTES);
}

TP_INLINE void swap_where(uint64_t mask, uint64_t *a, uint64_t *b) {
    const uint64_t difference = (*a ^ *b) & mask;
    *a ^= difference;
    *b ^= difference;
}

/* Leaves the loser in `*held`. Who wins is a toss-up, so nothing branches on it. */
TP_INLINE contender play(const tp_merge *merge, contender *held, contender comer) {
    contender other = *held;
    bool loses = ((unsigned __int128)other.high << 64 | other.low) <
                 ((unsigned __int128)comer.high << 64 | comer.low);
    if (G_UNLIKELY(is_undecided(other, comer)))
        loses = rest_is_less(merge, cursor_at(merge, other.cursor)->record,
                             cursor_at(merge, comer.cursor)->record);
    const uint64_t mask = -(uint64_t)loses;
    swap_where(mask, &other.high, &comer.high);
    swap_where(mask, &other.low, &comer.low);
    swap_where(mask, &other.cursor, &comer.cursor);
    *held = other;
    return comer;
}

G_GNUC_NO_INLINE static bool build_tree(tp_merge *merge, tp_error *err) {
    if (merge->cursors->len == 0) tp_merge_add_run(merge, (tp_sorted_run){0});
    const size_t count = merge->cursors->len;
    g_autofree contender *winners = g_new0(contender, 2 * count);
    for (size_t i = 0; i < count; i++) {
        winners[count + i].cursor = i;
        if (!step(merge, &winners[count + i], err)) return false;
    }
    merge->tree = g_new(contender, count);
    for (size_t at = count - 1; at > 0; at--) {
        merge->tree[at] = winners[2 * at];
        winners[at] = play(merge, &merge->tree[at], winners[2 * at + 1]);
    }
    merge->tree[0] = winners[1];
    return true;
}

TP_INLINE bool replace_winner(tp_merge *merge, tp_error *err) {
    if (G_UNLIKELY(merge->tree == NULL)) return build_tree(merge, err);
    contender *tree = merge->tree, next = {.cursor = tree->cursor};
    if (!step(merge, &next, err)) return false;
    for (size_t at = (merge->cursors->len + next.cursor) / 2; at > 0; at /= 2)
        next = play(merge, &tree[at], next);
    *tree = next;
    return true;
}

bool tp_merge_next(tp_merge *merge, const char **record, tp_error *err) {
    if (!replace_winner(merge, err)) return false;
    *record = cursor_at(merge, merge->tree->cursor)->record;
    return true;
}

size_t tp_merge_take(tp_merge *part, tp_sorted_record *records, size_t most) {
    contender last = part->tree != NULL ? *part->tree : (contender){0};
    const char *last_record = cursor_at(part, last.cursor)->record;
    for (size_t count = 0; count < most; count++) {
        if (!replace_winner(part, NULL)) g_assert_not_reached(); /* It reads no file. */
        const contender next = *part->tree;
        const char *record = cursor_at(part, next.cursor)->record;
        if (G_UNLIKELY(record == NULL)) return count;
        bool repeats = ((last.high ^ next.high) | (last.low ^ next.low)) == 0;
        if (G_UNLIKELY(is_undecided(last, next)))
            repeats = !rest_is_less(part, last_record, record);
        records[count] =
            (tp_sorted_record){tp_record_key(record), tp_record_value(record), repeats};
        last = next;
        last_record = record;
    }
    return most;
}

/* Makes `bound` the key that lies `bytes` ahead, if that is less. It points into the cursor. */
static bool lower_bound(const tp_merge *merge, cursor *from, size_t bytes, tp_text *bound,
                        tp_error *err) {
    if (from->unread.size > 0 && from->window.size - from->at < MIN(bytes, merge->read_bytes / 2) &&
        !refill(merge, from, err))
        return false;
    const char *record;
    if (!peek(merge, from, &record, err)) return false;
    if (record == NULL) return true;
    /* It goes in steps, so that a cursor with little to give costs little. */
    for (size_t at = from->at, passed = 0, reach = 0;;) {
        if (bound->data != NULL && tp_key_less(*bound, tp_record_key(record), 0)) return true;
        from->seen = at;
        if (reach == bytes) break;
        reach = MIN(reach + LEAST_BYTES_A_CURSOR, bytes);
        /* Each record leads to the next, so the loads would else come one by one. */
        for (size_t ahead = at; ahead < MIN(at + 2 * LEAST_BYTES_A_CURSOR, from->window.size);
             ahead += 64)
            __builtin_prefetch(from->window.data + ahead, 0, 2);
        for (const char *next; passed + tp_record_size(record) < reach &&
                               (next = record_at(from, place_after(from, at, record))) != NULL;
             record = next) {
            passed += tp_record_size(record);
            at = place_after(from, at, record);
        }
    }
    *bound = tp_record_key(record);
    return true;
}

/* Passes most of a window's records up to `bound`, looking at few keys. Returns their size. */
static size_t skip_up_to(cursor *from, tp_text bound) {
    enum { STRIDE = 16 };
    const size_t start = from->at;
    const char *record = from->window.data + from->seen;
    if (from->seen > start && !tp_key_less(bound, tp_record_key(record), 0)) from->at = from->seen;
    for (size_t at = from->at, count = 1; (record = record_at(from, at)) != NULL; count++) {
        at += tp_record_size(record);
        if (count % STRIDE != 0) continue;
        if (tp_key_less(bound, tp_record_key(record), 0)) break;
        from->at = at;
    }
    return from->at - start;
}

/* Copies the cursor's next records, up to and with those of the key `bound`. */
static bool take_up_to(const tp_merge *merge, cursor *from, tp_text bound, tp_buffer *taken,
                       tp_error *err) {
    for (const char *first; peek(merge, from, &first, err);) {
        const char *end = first;
        /* Records that lie one after another are copied in one piece. */
        if (first != NULL && from->pile == NULL) end += skip_up_to(from, bound);
        while (end != NULL && record_at(from, from->at) == end &&
               !tp_key_less(bound, tp_record_key(end), 0)) {
            from->at = place_after(from, from->at, end);
            end += tp_record_size(end);
        }
        if (end == first) return true;
        tp_buffer_append(taken, first, (size_t)(end - first));
    }
    return false;
}

static size_t shared_bytes(tp_text a, tp_text b, size_t most) {
    size_t count = 0;
    for (most = MIN(most, MIN(a.size, b.size)); count < most && a.data[count] == b.data[count];)
        count++;
    return count;
}

/* Cursors differ in how densely their keys lie, so the share goes by what the last one yielded. */
static bool take_part(tp_merge *merge, tp_text bound, size_t bytes, tp_merge *part, tp_error *err) {
    size_t total = 0, most = 0;
    part->depth = bound.size;
    for (size_t i = 0; i < merge->cursors->len; i++) {
        cursor taken = {0};
        const bool ok = take_up_to(merge, cursor_at(merge, i), bound, &taken.window, err);
        if (taken.window.size > 0) {
            g_array_append_val(part->cursors, taken);
            part->depth = shared_bytes(tp_record_key(taken.window.data), bound, part->depth);
        }
        if (!ok) return false;
        if (taken.window.size > most) merge->leader = i;
        most = MAX(most, taken.window.size);
        total += taken.window.size;
    }
    const size_t share = merge->share_bytes;
    merge->share_bytes = MIN(share * bytes / (total + 1) + 1, MIN(2 * share, bytes));
    return true;
}

bool tp_merge_split(tp_merge *merge, size_t bytes, tp_merge **part, tp_error *err) {
    cursor *cursors = (cursor *)merge->cursors->data;
    const size_t count = merge->cursors->len;
    /* A split looks at every cursor, so with many of them a small part would not pay for it. */
    bytes = MAX(bytes, count * LEAST_BYTES_A_CURSOR);
    if (merge->share_bytes == 0) merge->share_bytes = bytes / MAX(count, 1);
    tp_text least = {0};
    *part = NULL;
    for (size_t i = 0; i < count; i++)
        if (!lower_bound(merge, &cursors[(merge->leader + i) % count], merge->share_bytes, &least,
                         err))
            return false;
    if (least.data == NULL) return true;
    tp_buffer bound = {0};
    tp_buffer_append(&bound, least.data, least.size);
    *part = tp_merge_create(0);
    const bool ok = take_part(merge, tp_buffer_text(&bound), bytes, *part, err);
    tp_buffer_free(&bound);
    if (!ok) g_clear_pointer(part, tp_merge_destroy);
    return ok;
}

#include "stream/sort/merge.h"

enum { LEAST_BYTES_A_CURSOR = 1024 };

typedef struct cursor {
    const tp_pile *pile; /* NULL for a run. */
    size_t at;           /* The next entry of the pile, or the next byte of `window`. */
    tp_sorted_run unread;
    tp_buffer window;
} cursor;

typedef struct contender {
    unsigned __int128 prefix; /* Many keys start with a time, which leaves half of it the same. */
    const char *record;
    cursor *from;
} contender;

struct tp_merge {
    size_t read_bytes;
    GArray *cursors;
    contender *heap; /* NULL before the first record. */
    size_t heap_size;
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
    g_free(merge->heap);
    g_free(merge);
}

/* Leaves the window holding at least one whole record, or none if the run is over. */
static bool refill(const tp_merge *merge, cursor *from, tp_error *err) {
    tp_buffer *window = &from->window;
    window->size -= from->at;
    if (window->size > 0) memmove(window->data, window->data + from->at, window->size);
    from->at = 0;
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

TP_INLINE bool step(const tp_merge *merge, contender *next, tp_error *err) {
    cursor *from = next->from;
    if (!peek(merge, from, &next->record, err)) return false;
    if (next->record == NULL) return true;
    from->at = place_after(from, from->at, next->record);
    const tp_text key = tp_record_key(next->record);
    next->prefix = (unsigned __int128)tp_key_prefix(key, 0) << 64 | tp_key_prefix(key, 8);
    return true;
}

TP_INLINE bool comes_before(const contender *a, const contender *b) {
    if (G_LIKELY(a->prefix != b->prefix)) return a->prefix < b->prefix;
    return tp_key_less(tp_record_key(a->record), tp_record_key(b->record), sizeof a->prefix);
}

TP_INLINE void sift_down(tp_merge *merge, size_t at, contender moved) {
    contender *heap = merge->heap;
    for (size_t child; (child = 2 * at + 1) < merge->heap_size; at = child) {
        child += child + 1 < merge->heap_size && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &moved)) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static bool build_heap(tp_merge *merge, tp_error *err) {
    merge->heap = g_new0(contender, merge->cursors->len + 1);
    for (guint i = 0; i < merge->cursors->len; i++) {
        contender first = {.from = &g_array_index(merge->cursors, cursor, i)};
        if (!step(merge, &first, err)) return false;
        if (first.record != NULL) merge->heap[merge->heap_size++] = first;
    }
    for (size_t i = merge->heap_size / 2; i-- > 0;) sift_down(merge, i, merge->heap[i]);
    return true;
}

bool tp_merge_next(tp_merge *merge, const char **record, tp_error *err) {
    if (G_UNLIKELY(merge->heap == NULL)) {
        if (!build_heap(merge, err)) return false;
    } else if (merge->heap_size > 0) {
        contender next = {.from = merge->heap[0].from};
        if (!step(merge, &next, err)) return false;
        sift_down(merge, 0, next.record != NULL ? next : merge->heap[--merge->heap_size]);
    }
    *record = merge->heap_size > 0 ? merge->heap[0].record : NULL;
    return true;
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
    /* It looks twice as far each time, so that a cursor with little to give costs little. */
    for (size_t at = from->at, passed = 0, reach = 0;;) {
        if (bound->data != NULL && tp_key_less(*bound, tp_record_key(record), 0)) return true;
        if (reach == bytes) break;
        reach = MIN(MAX(2 * reach, LEAST_BYTES_A_CURSOR), bytes);
        /* Each record leads to the next, so the loads would else come one by one. */
        for (size_t ahead = at; ahead < MIN(from->at + reach, from->window.size); ahead += 64)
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

/* Copies the cursor's next records, up to and with those of the key `bound`. */
static bool take_up_to(const tp_merge *merge, cursor *from, tp_text bound, tp_buffer *taken,
                       tp_error *err) {
    for (const char *first; peek(merge, from, &first, err);) {
        const char *end = first;
        /* Records that lie one after another are copied in one piece. */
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

/* Cursors differ in how densely their keys lie, so the share goes by what the last one yielded. */
static bool take_part(tp_merge *merge, tp_text bound, size_t bytes, tp_merge *part, tp_error *err) {
    size_t total = 0, most = 0;
    for (size_t i = 0; i < merge->cursors->len; i++) {
        cursor taken = {0};
        const bool ok =
            take_up_to(merge, &g_array_index(merge->cursors, cursor, i), bound, &taken.window, err);
        if (taken.window.size > 0) g_array_append_val(part->cursors, taken);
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

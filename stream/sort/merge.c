#include "stream/sort/merge.h"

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
    const tp_scratch *scratch;
    size_t read_bytes;
    GArray *cursors;
    contender *heap; /* NULL before the first record. */
    size_t heap_size;
};

tp_merge *tp_merge_create(const tp_scratch *scratch, size_t read_bytes) {
    tp_merge *merge = g_new(tp_merge, 1);
    *merge = (tp_merge){scratch, read_bytes, .cursors = g_array_new(false, false, sizeof(cursor))};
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
    if (!tp_scratch_read(merge->scratch, from->unread.offset, end, size, err)) return false;
    window->size += size;
    from->unread.offset += size;
    from->unread.size -= size;
    return true;
}

TP_INLINE bool step(const tp_merge *merge, contender *next, tp_error *err) {
    cursor *from = next->from;
    next->record = NULL;
    if (from->pile != NULL) {
        if (from->at == tp_pile_count(from->pile)) return true;
        next->record = tp_pile_record(from->pile, from->at++);
    } else {
        const size_t left = from->window.size - from->at;
        const bool whole =
            left >= TP_RECORD_HEAD_BYTES && left >= tp_record_size(from->window.data + from->at);
        if (!whole && !refill(merge, from, err)) return false;
        if (from->window.size == 0) return true;
        next->record = from->window.data + from->at;
        from->at += tp_record_size(next->record);
    }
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

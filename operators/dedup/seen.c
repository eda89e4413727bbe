#include "operators/dedup/seen_parts.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SPANS_A_HORIZON = 16, KEPT_SPANS = SPANS_A_HORIZON + 2, STOCK_BYTES = 256, SPAN_BYTES = 96 };

static size_t capacity_bytes(const tp_seen_span *span) {
    return span->capacity * (sizeof *span->prints + 2 * sizeof *span->slots);
}

static void clear_span(void *element) {
    tp_seen_span *span = element;
    g_free(span->prints);
    g_free(span->slots);
}

static void free_stock(void *element) {
    tp_seen_stock *stock = element;
    if (stock != NULL) g_array_unref(stock->spans);
    g_free(stock);
}

tp_seen *tp_seen_create(int64_t horizon_ns) {
    tp_seen *seen = g_new(tp_seen, 1);
    *seen = (tp_seen){.span_ns = horizon_ns / SPANS_A_HORIZON + 1,
                      .floor_ns = TP_NO_TIME,
                      .stocks = g_ptr_array_new_with_free_func(free_stock),
                      .grown = g_array_new(false, false, sizeof(uint32_t)),
                      .changed = g_array_new(false, false, sizeof(uint32_t)),
                      .removed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    return seen;
}

void tp_seen_destroy(tp_seen *seen) {
    tp_keys_free(&seen->names);
    g_ptr_array_unref(seen->stocks);
    g_array_unref(seen->grown);
    g_array_unref(seen->changed);
    g_ptr_array_unref(seen->removed);
    g_free(seen);
}

tp_seen_stock *tp_seen_find_stock(tp_seen *seen, tp_text name) {
    const uint32_t id = tp_keys_intern_one(&seen->names, name);
    if (id == seen->stocks->len) g_ptr_array_add(seen->stocks, NULL);
    if (seen->stocks->pdata[id] != NULL) return seen->stocks->pdata[id];
    tp_seen_stock *stock = seen->stocks->pdata[id] = g_new(tp_seen_stock, 1);
    *stock = (tp_seen_stock){.use.data = stock,
                             .spans = g_array_new(false, false, sizeof(tp_seen_span)),
                             .floor_ns = seen->floor_ns,
                             .id = id};
    g_array_set_clear_func(stock->spans, clear_span);
    g_queue_push_tail_link(&seen->idle, &stock->use);
    seen->bytes += STOCK_BYTES + name.size;
    return stock;
}

static tp_seen_span *span_at(const tp_seen_stock *stock, guint index) {
    return &g_array_index(stock->spans, tp_seen_span, index);
}

static GQueue *queue_of(tp_seen *seen, const tp_seen_stock *stock) {
    return stock->spans->len > 0 ? &seen->by_use : &seen->idle;
}

tp_seen_span *tp_seen_find_span(tp_seen *seen, tp_seen_stock *stock, int64_t number) {
    guint at = stock->spans->len;
    while (at > 0 && span_at(stock, at - 1)->number > number) at--;
    if (at > 0 && span_at(stock, at - 1)->number == number) return span_at(stock, at - 1);
    g_queue_unlink(queue_of(seen, stock), &stock->use);
    g_queue_push_tail_link(&seen->by_use, &stock->use);
    g_array_insert_vals(stock->spans, at, &(tp_seen_span){.number = number}, 1);
    seen->bytes += SPAN_BYTES;
    if (!stock->grown) g_array_append_val(seen->grown, stock->id);
    stock->grown = true;
    return span_at(stock, at);
}

/* The slot that holds `print`, or the free one where it belongs. */
static uint32_t *find_slot(const tp_seen_span *span, tp_fingerprint print) {
    for (uint64_t at = print.low;; at++) {
        uint32_t *slot = &span->slots[at & (2 * (uint64_t)span->capacity - 1)];
        if (*slot == 0) return slot;
        const tp_fingerprint held = span->prints[*slot - 1];
        if (held.low == print.low && held.high == print.high) return slot;
    }
}

static void grow(tp_seen *seen, tp_seen_span *span) {
    seen->bytes -= capacity_bytes(span);
    span->capacity = MAX(2, 2 * span->capacity);
    seen->bytes += capacity_bytes(span);
    span->prints = g_renew(tp_fingerprint, span->prints, span->capacity);
    g_free(span->slots);
    span->slots = g_new0(uint32_t, 2 * (size_t)span->capacity);
    for (uint32_t i = 0; i < span->count; i++) *find_slot(span, span->prints[i]) = i + 1;
}

bool tp_seen_insert(tp_seen *seen, tp_seen_span *span, tp_fingerprint print) {
    if (span->count == span->capacity) grow(seen, span);
    uint32_t *slot = find_slot(span, print);
    if (*slot != 0) return false;
    span->prints[span->count++] = print;
    *slot = span->count;
    return true;
}

static void note_change(tp_seen *seen, tp_seen_stock *stock) {
    if (seen->tracks_changes && !stock->changed) g_array_append_val(seen->changed, stock->id);
    stock->changed = true;
}

tp_sighting tp_seen_note(tp_seen *seen, tp_text stock_name, int64_t time_ns, tp_text id) {
    tp_seen_stock *stock = tp_seen_find_stock(seen, stock_name);
    if (time_ns < stock->floor_ns) return TP_SEEN_TOO_LATE;
    tp_seen_span *span = tp_seen_find_span(seen, stock, tp_floor_divide(time_ns, seen->span_ns));
    const XXH128_hash_t hash = XXH3_128bits(id.data, id.size);
    const uint64_t whole[] = {hash.low64, hash.high64, (uint64_t)time_ns};
    const XXH128_hash_t print = XXH3_128bits(whole, sizeof whole);
    if (!tp_seen_insert(seen, span, (tp_fingerprint){print.low64, print.high64}))
        return TP_SEEN_BEFORE;
    note_change(seen, stock);
    return TP_SEEN_FIRST;
}

static bool has_passed(const tp_seen *seen, const tp_seen_stock *stock, guint index,
                       int64_t passed_ns) {
    return index < stock->spans->len &&
           span_at(stock, index)->number < tp_floor_divide(passed_ns, seen->span_ns);
}

static void forget_oldest(tp_seen *seen, tp_seen_stock *stock) {
    const tp_seen_span *oldest = span_at(stock, 0);
    tp_seen_unsave_span(seen, stock, oldest);
    seen->bytes -= SPAN_BYTES + capacity_bytes(oldest);
    stock->floor_ns = (oldest->number + 1) * seen->span_ns;
    stock->floor_saved = false;
    g_array_remove_index(stock->spans, 0);
    note_change(seen, stock);
    if (stock->spans->len > 0) return;
    g_queue_unlink(&seen->by_use, &stock->use);
    g_queue_push_tail_link(&seen->idle, &stock->use);
}

static void forget_idle_stock(tp_seen *seen) {
    tp_seen_stock *stock = g_queue_pop_head_link(&seen->idle)->data;
    tp_seen_unsave_stock(seen, stock);
    seen->floor_ns = MAX(seen->floor_ns, stock->floor_ns);
    seen->floor_changed = true;
    seen->bytes -= STOCK_BYTES + tp_keys_cell(&seen->names, stock->id).size;
    tp_keys_remove(&seen->names, stock->id);
    g_clear_pointer(&seen->stocks->pdata[stock->id], free_stock);
}

/* Each stock in turn gives up its oldest span, the longest silent first, until an eighth of the
 * memory is free or a whole round finds none that the clock has passed. */
static bool make_room(tp_seen *seen, int64_t passed_ns, size_t memory_bytes) {
    bool forgot = false;
    for (guint spared = 0; seen->bytes > memory_bytes / 8 * 7;) {
        if (seen->idle.length * (size_t)STOCK_BYTES > memory_bytes / 4) {
            forget_idle_stock(seen);
            continue;
        }
        if (spared >= seen->by_use.length) break;
        tp_seen_stock *stock = g_queue_pop_head_link(&seen->by_use)->data;
        g_queue_push_tail_link(&seen->by_use, &stock->use);
        const bool passed = has_passed(seen, stock, 0, passed_ns);
        if (passed) forget_oldest(seen, stock);
        spared = passed ? 0 : spared + 1;
        forgot |= passed;
    }
    return forgot;
}

bool tp_seen_forget(tp_seen *seen, int64_t passed_ns, size_t memory_bytes) {
    for (guint i = 0; i < seen->grown->len; i++) {
        tp_seen_stock *stock = seen->stocks->pdata[g_array_index(seen->grown, uint32_t, i)];
        stock->grown = false;
        while (has_passed(seen, stock, KEPT_SPANS, passed_ns)) forget_oldest(seen, stock);
    }
    g_array_set_size(seen->grown, 0);
    /* While what is still open takes all the memory, another round would find nothing new. */
    const int64_t passed_span = tp_floor_divide(passed_ns, seen->span_ns);
    if (seen->bytes <= memory_bytes || passed_span == seen->barren_span) return false;
    const bool forgot = make_room(seen, passed_ns, memory_bytes);
    seen->barren_span = seen->bytes > memory_bytes ? passed_span : TP_NO_TIME;
    return forgot;
}

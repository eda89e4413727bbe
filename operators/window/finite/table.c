#include "operators/window/finite/table.h"

enum { FIRST_SLOTS = 4 * TP_BATCH_ROWS, AHEAD = 32 };
/* States that take more than this are no longer found in the nearer caches. */
enum { NEAR_BYTES = 512 << 10 };

TP_INLINE uint32_t hash_of(int64_t pane_ns, uint32_t key) {
    const unsigned __int128 product = (unsigned __int128)((uint64_t)pane_ns ^ 0x9E3779B97F4A7C15) *
                                      (key * 0x2545F4914F6CDD1DU + 0xD6E8FEB86659FD93);
    const uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15;
    return (uint32_t)(mixed >> 32);
}

TP_INLINE uint64_t *slot_at(const tp_table *table, uint32_t at) {
    return &table->slots[at & (table->slot_count - 1)];
}

TP_INLINE void start_run(tp_table_runs *runs, uint32_t record, bool goes_back) {
    runs->count++;
    runs->longest = MAX(runs->longest, record - runs->last_from);
    runs->last_from = record;
    runs->went_back |= goes_back;
}

TP_INLINE uint32_t add_record(tp_table *table, int64_t pane_ns, uint32_t key) {
    tp_table_head *head = (tp_table_head *)table->heads.data + table->count;
    const int64_t before_ns = table->count > 0 ? head[-1].pane_ns : TP_NO_TIME;
    if (pane_ns != before_ns) start_run(&table->runs, table->count, pane_ns < before_ns);
    *head = (tp_table_head){pane_ns, key};
    return table->count++;
}

static uint32_t record_hash(const tp_table *table, uint32_t record) {
    const tp_table_head *head = tp_table_head_at(table, record);
    return hash_of(head->pane_ns, head->key);
}

static void update_index(tp_table *table) {
    const uint32_t needed = 2 * (table->count + TP_BATCH_ROWS);
    if (table->slot_count < needed) {
        tp_table_drop_index(table);
        for (table->slot_count = FIRST_SLOTS; table->slot_count < needed;) table->slot_count *= 2;
        table->slots = tp_prefer_huge_pages(g_new0(uint64_t, table->slot_count));
    }
    for (; table->indexed < table->count; table->indexed++) {
        if (table->indexed + AHEAD < table->count)
            __builtin_prefetch(slot_at(table, record_hash(table, table->indexed + AHEAD)), 1);
        const uint32_t hash = record_hash(table, table->indexed);
        uint32_t at = hash;
        while (*slot_at(table, at) != 0) at++;
        *slot_at(table, at) = (uint64_t)hash << 32 | (table->indexed + 1);
    }
}

/* The first slot from `at` on that is empty or has this hash. */
TP_INLINE uint32_t likely_slot(const tp_table *table, uint32_t hash, uint32_t at) {
    while (*slot_at(table, at) != 0 && *slot_at(table, at) >> 32 != hash) at++;
    return at;
}

TP_INLINE uint32_t find_record(tp_table *table, int64_t pane_ns, uint32_t key, uint32_t hash,
                               uint32_t at) {
    for (;; at = likely_slot(table, hash, at + 1)) {
        uint64_t *slot = slot_at(table, at);
        if (*slot == 0) {
            *slot = (uint64_t)hash << 32 | ++table->indexed;
            return add_record(table, pane_ns, key);
        }
        const tp_table_head *head = tp_table_head_at(table, (uint32_t)*slot - 1);
        if (head->pane_ns == pane_ns && head->key == key) return (uint32_t)*slot - 1;
    }
}

/* Each pass starts the loads that the next one needs. */
static void find_earlier(tp_table *table, const uint16_t *rows, uint32_t count,
                         const int64_t *panes, const uint32_t *ids, void **states) {
    update_index(table);
    uint32_t hashes[TP_BATCH_ROWS], slots[TP_BATCH_ROWS];
    for (uint32_t i = 0; i < count; i++) {
        hashes[i] = hash_of(panes[rows[i]], ids[rows[i]]);
        __builtin_prefetch(slot_at(table, hashes[i]));
    }
    for (uint32_t i = 0; i < count; i++) {
        slots[i] = likely_slot(table, hashes[i], hashes[i]);
        const tp_table_head *after = tp_table_head_at(table, (uint32_t)*slot_at(table, slots[i]));
        __builtin_prefetch(after - 1);
        __builtin_prefetch((const char *)after - 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = rows[i];
        states[row] =
            tp_table_state_at(table, find_record(table, panes[row], ids[row], hashes[i], slots[i]));
    }
}

TP_INLINE void prefetch_states(const tp_table *table, void *const *states, uint32_t count) {
    for (size_t at = 0; at < table->state_bytes; at += 64)
        for (uint32_t row = 0; row < count; row++) __builtin_prefetch((char *)states[row] + at, 1);
}

void tp_table_find(tp_table *table, const tp_cell *keys, const int64_t *panes, uint32_t count,
                   uint32_t *ids, void **states) {
    tp_keys_intern(&table->keys, keys, count, ids);
    const size_t state_bytes = table->state_bytes;
    tp_buffer_reserve(&table->heads, count * sizeof(tp_table_head));
    char *fresh = tp_buffer_reserve(&table->states, count * state_bytes);
    char *first_state = table->states.data;
    tp_key *first_key = tp_keys_at(&table->keys, 0);
    uint16_t earlier[TP_BATCH_ROWS];
    uint32_t earlier_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        tp_key *key = first_key + ids[row];
        if (G_UNLIKELY(key->mark != panes[row])) {
            if (key->mark > panes[row]) {
                earlier[earlier_count++] = (uint16_t)row;
                continue;
            }
            key->mark = panes[row];
            key->value = add_record(table, panes[row], ids[row]);
        }
        states[row] = first_state + key->value * state_bytes;
    }
    if (earlier_count > 0) find_earlier(table, earlier, earlier_count, panes, ids, states);
    table->heads.size = table->count * sizeof(tp_table_head);
    table->states.size = table->count * state_bytes;
    memset(fresh, 0, (size_t)(first_state + table->states.size - fresh));
    if (earlier_count > count / 4 || table->keys.count * state_bytes > NEAR_BYTES)
        prefetch_states(table, states, count);
}

size_t tp_table_bytes(const tp_table *table) {
    return tp_keys_bytes(&table->keys) + table->heads.size + table->states.size +
           table->slot_count * sizeof *table->slots;
}

size_t tp_table_pane_limit(const tp_table *table) {
    const tp_table_runs *runs = &table->runs;
    return runs->went_back ? table->keys.count : MAX(runs->longest, table->count - runs->last_from);
}

void tp_table_drop_index(tp_table *table) {
    g_clear_pointer(&table->slots, g_free);
    table->slot_count = table->indexed = 0;
}

void tp_table_clear(tp_table *table) {
    tp_keys_clear(&table->keys);
    tp_table_drop_index(table);
    table->heads.size = table->states.size = table->count = 0;
    table->runs = (tp_table_runs){0};
}

void tp_table_free(tp_table *table) {
    tp_keys_free(&table->keys);
    tp_table_clear(table);
    tp_buffer_free(&table->heads);
    tp_buffer_free(&table->states);
}

#include "operators/window/finite/table.h"

#include "operators/window/spans.h"

enum { FIRST_SLOTS = 4 * TP_BATCH_ROWS, AHEAD = 32, LEAST_STEP_ROWS = 32 };
/* States that take more than this are no longer found in the nearer caches. */
enum { NEAR_BYTES = 512 << 10, MOST_LEAP_BYTES = 64 << 20 };

TP_INLINE uint32_t *ids_of(const tp_table *table) { return (uint32_t *)table->ids.data; }
TP_INLINE tp_ranked *runs_of(const tp_table *table) { return (tp_ranked *)table->runs.data; }

/* Growing by steps would copy the buffer and leave fresh pages behind. Unused room costs nothing.
 */
static void reserve_in(const tp_table *table, tp_buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->size > extra) return;
    const size_t leap = buffer->size < NEAR_BYTES ? 0 : MIN(table->room_bytes, MOST_LEAP_BYTES);
    tp_buffer_grow(buffer, MAX(extra, leap));
}

static void reserve(tp_table *table, uint32_t records) {
    reserve_in(table, &table->ids, records * sizeof(uint32_t));
    reserve_in(table, &table->states, records * table->state_bytes);
    reserve_in(table, &table->runs, records * sizeof(tp_ranked));
}

/* Takes in the records that were added since `reserve`. */
static void settle(tp_table *table) {
    table->ids.size = table->count * sizeof(uint32_t);
    tp_buffer_extend(&table->states, table->count * table->state_bytes);
}

/* Makes the last run one of this pane. */
TP_INLINE void enter_pane(tp_table *table, int64_t pane_ns) {
    tp_ranked *end = (tp_ranked *)(table->runs.data + table->runs.size);
    if (table->runs.size > 0) {
        const int64_t last_ns = tp_ranked_time(end[-1].number);
        if (last_ns == pane_ns) return;
        table->went_back |= pane_ns < last_ns;
        table->longest_run = MAX(table->longest_run, table->count - end[-1].ref);
    } else {
        table->least_ns = table->greatest_ns = pane_ns;
    }
    table->least_ns = MIN(table->least_ns, pane_ns);
    table->greatest_ns = MAX(table->greatest_ns, pane_ns);
    *end = (tp_ranked){.number = tp_ranked_number(pane_ns), .ref = table->count};
    table->runs.size += sizeof *end;
}

TP_INLINE uint32_t add_record(tp_table *table, uint32_t id, int64_t pane_ns) {
    enter_pane(table, pane_ns);
    ids_of(table)[table->count] = id;
    return table->count++;
}

TP_INLINE uint32_t hash_of(uint32_t id, int64_t pane_ns) {
    const unsigned __int128 product = (unsigned __int128)((uint64_t)pane_ns ^ 0x9E3779B97F4A7C15) *
                                      (id * 0x2545F4914F6CDD1DU + 0xD6E8FEB86659FD93);
    const uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15;
    return (uint32_t)(mixed >> 32);
}

TP_INLINE tp_table_slot *slot_at(const tp_table_index *index, uint32_t at) {
    return &index->slots[at & (index->slot_count - 1)];
}

/* The slot of this key and pane, or the empty one that it would take. */
TP_INLINE tp_table_slot *probe(const tp_table_index *index, uint32_t id, int64_t pane_ns,
                               uint32_t hash) {
    for (;; hash++) {
        tp_table_slot *slot = slot_at(index, hash);
        if (((uint64_t)(slot->pane_ns ^ pane_ns) | (slot->id ^ id)) == 0 || slot->after == 0)
            return slot;
    }
}

static void skip_to_end(tp_table *table) {
    table->index.records = table->count;
    table->index.runs = (uint32_t)tp_table_run_count(table);
}

/* Leaves room for a batch, and for the records that the index has yet to see. */
static void fit_index(tp_table *table) {
    tp_table_index *index = &table->index;
    const size_t most_slots = MAX(table->room_bytes / sizeof(tp_table_slot), FIRST_SLOTS);
    if (index->used + (table->count - index->records) + TP_BATCH_ROWS <= index->slot_count / 8 * 5)
        return;
    g_free(index->slots);
    index->slot_count = FIRST_SLOTS;
    index->used = 0;
    index->records = index->first_record;
    index->runs = index->first_run;
    while (table->count - index->first_record + TP_BATCH_ROWS > index->slot_count / 8 * 5) {
        if (2 * (size_t)index->slot_count > most_slots) {
            skip_to_end(table);
            break;
        }
        index->slot_count *= 2;
    }
    index->slots = tp_prefer_huge_pages(g_new0(tp_table_slot, index->slot_count));
}

/* A later record takes the place of an earlier one. */
static void update_index(tp_table *table) {
    fit_index(table);
    tp_table_index *index = &table->index;
    const tp_ranked *runs = runs_of(table);
    const size_t run_count = tp_table_run_count(table);
    while (index->records < table->count) {
        tp_table_slot coming[AHEAD];
        uint32_t hashes[AHEAD], count = 0;
        for (; count < AHEAD && index->records < table->count; count++, index->records++) {
            index->runs += index->runs < run_count && runs[index->runs].ref == index->records;
            coming[count] = (tp_table_slot){tp_ranked_time(runs[index->runs - 1].number),
                                            ids_of(table)[index->records], index->records + 1};
            hashes[count] = hash_of(coming[count].id, coming[count].pane_ns);
            __builtin_prefetch(slot_at(index, hashes[count]), 1);
        }
        for (uint32_t i = 0; i < count; i++) {
            tp_table_slot *slot = probe(index, coming[i].id, coming[i].pane_ns, hashes[i]);
            index->used += slot->after == 0;
            *slot = coming[i];
        }
    }
}

static void find_earlier(tp_table *table, const uint16_t *rows, uint32_t count,
                         const int64_t *panes, const uint32_t *ids, void **states) {
    update_index(table);
    table->rows_gone_back += count;
    tp_table_index *index = &table->index;
    uint32_t hashes[TP_BATCH_ROWS];
    for (uint32_t i = 0; i < count; i++) {
        hashes[i] = hash_of(ids[rows[i]], panes[rows[i]]);
        __builtin_prefetch(slot_at(index, hashes[i]));
    }
    /* Most rows are in their first slot. Setting the others aside takes no guess. */
    uint16_t missed[TP_BATCH_ROWS];
    uint32_t miss_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = rows[i];
        const tp_table_slot *slot = slot_at(index, hashes[i]);
        states[row] = tp_table_state_at(table, slot->after) - table->state_bytes;
        missed[miss_count] = (uint16_t)i;
        miss_count +=
            ((uint64_t)(slot->pane_ns ^ panes[row]) | (slot->id ^ ids[row]) | !slot->after) != 0;
        __builtin_prefetch(slot + 3);
    }
    for (const uint16_t *i = missed; i < missed + miss_count; i++) {
        const uint32_t row = rows[*i];
        tp_table_slot *slot = probe(index, ids[row], panes[row], hashes[*i]);
        if (slot->after == 0) {
            *slot = (tp_table_slot){panes[row], ids[row], table->count + 1};
            add_record(table, ids[row], panes[row]);
            index->used++;
        }
        states[row] = tp_table_state_at(table, slot->after - 1);
    }
    skip_to_end(table);
}

/* Takes the rows from `row` on that are in the last run's pane and do not go back for their key.
 * Whether a key is new to a pane is a toss-up, so nothing branches on it. */
TP_INLINE uint32_t find_in_pane(tp_table *table, const uint32_t *ids, const int64_t *panes,
                                uint32_t row, uint32_t until, void **states) {
    tp_key *first_key = tp_keys_at(&table->keys, 0);
    uint32_t *record_ids = ids_of(table);
    char *first_state = table->states.data;
    const size_t state_bytes = table->state_bytes;
    const int64_t pane_ns = panes[row];
    uint32_t records = table->count;
    for (; row < until && panes[row] == pane_ns; row++) {
        const uint32_t id = ids[row];
        tp_key *key = first_key + id;
        if (G_UNLIKELY(key->mark > pane_ns)) break;
        const uint32_t is_new = key->mark < pane_ns;
        const uint32_t record = key->value ^ ((key->value ^ records) & -is_new);
        key->mark = pane_ns;
        key->value = record;
        record_ids[records] = id;
        records += is_new;
        states[row] = first_state + record * state_bytes;
    }
    table->count = records;
    return row;
}

/* Returns whether many of the rows went back in time. */
static bool find_records(tp_table *table, const uint32_t *ids, const int64_t *panes, uint32_t count,
                         void **states) {
    reserve(table, count);
    const tp_key *first_key = tp_keys_at(&table->keys, 0);
    char *first_state = table->states.data;
    const size_t state_bytes = table->state_bytes;
    uint16_t earlier[TP_BATCH_ROWS];
    uint32_t earlier_count = 0;
    for (uint32_t row = 0; row < count;) {
        const tp_key *key = first_key + ids[row];
        if (G_LIKELY(key->mark == panes[row])) {
            states[row++] = first_state + key->value * state_bytes;
        } else if (key->mark > panes[row]) {
            earlier[earlier_count++] = (uint16_t)row++;
        } else {
            enter_pane(table, panes[row]);
            row = find_in_pane(table, ids, panes, row, count, states);
        }
    }
    if (earlier_count > 0) find_earlier(table, earlier, earlier_count, panes, ids, states);
    settle(table);
    return earlier_count > count / 4;
}

TP_INLINE uint32_t copy_used(const char *from, const char *end, size_t state_bytes, uint32_t *ids,
                             char *states) {
    uint32_t count = 0;
    for (uint32_t id = 0; from < end; from += state_bytes, id++) {
        uint64_t any = 0;
        for (size_t at = 0; at < state_bytes; at += sizeof any) {
            const uint64_t word = tp_load64(from + at);
            memcpy(states + count * state_bytes + at, &word, sizeof word);
            any |= word;
        }
        ids[count] = id;
        count += any != 0;
    }
    return count;
}

uint32_t tp_table_take_open(tp_table *table, uint32_t *ids, char *states) {
    const char *from = tp_table_state_at(table, table->count);
    const char *end = table->states.data + table->states.size;
    table->open = false;
    table->states.size = table->count * table->state_bytes;
    if (table->state_bytes == 8) return copy_used(from, end, 8, ids, states);
    if (table->state_bytes == 16) return copy_used(from, end, 16, ids, states);
    return copy_used(from, end, table->state_bytes, ids, states);
}

/* Closes it for a table that gets no more rows. */
static void record_pane(tp_table *table) {
    if (!table->open) return;
    reserve_in(table, &table->ids, table->keys.count * sizeof(uint32_t));
    reserve_in(table, &table->runs, sizeof(tp_ranked));
    enter_pane(table, table->pane_ns);
    table->count += tp_table_take_open(table, ids_of(table) + table->count,
                                       tp_table_state_at(table, table->count));
    table->states.size = table->count * table->state_bytes;
    settle(table);
}

static void close_pane(tp_table *table) {
    const uint32_t first = table->count;
    record_pane(table);
    const int64_t pane_ns = table->pane_ns;
    tp_key *first_key = tp_keys_at(&table->keys, 0);
    const uint32_t *ids = ids_of(table);
    for (uint32_t record = first, records = table->count; record < records; record++) {
        tp_key *key = first_key + ids[record];
        if (key->mark > pane_ns) continue;
        key->mark = pane_ns;
        key->value = record;
    }
}

static bool is_busy(const tp_table *table) {
    return table->pane_rows >= MAX(table->keys.count, LEAST_STEP_ROWS);
}

/* A chunk's ends may leave a lane with little of a busy pane, so the one before counts too. */
static bool may_open(const tp_table *table, int64_t pane_ns) {
    return table->count == 0 || ((pane_ns > table->greatest_ns || pane_ns < table->least_ns) &&
                                 (is_busy(table) || table->was_busy) &&
                                 table->keys.count * table->state_bytes <= table->room_bytes);
}

/* Whether rows seem to come a stock at a time. */
static bool is_clustered(const uint32_t *ids, uint32_t count) {
    return count >= LEAST_STEP_ROWS && ids[0] == ids[1] && ids[count / 2] == ids[count / 2 + 1] &&
           ids[count - 2] == ids[count - 1] && ids[count / 4] == ids[count / 4 + 1];
}

/* Looks up only the first of the rows in a row that have one key and pane. */
static void find_clusters(tp_table *table, const uint32_t *ids, const int64_t *panes,
                          uint32_t count, void **states) {
    uint32_t first_ids[TP_BATCH_ROWS];
    int64_t first_panes[TP_BATCH_ROWS];
    uint16_t clusters[TP_BATCH_ROWS];
    size_t last = 0;
    uint32_t id = first_ids[0] = ids[0];
    int64_t pane_ns = first_panes[0] = panes[0];
    for (size_t row = 0; row < count; row++) {
        last += ((uint64_t)(panes[row] ^ pane_ns) | (ids[row] ^ id)) != 0;
        first_ids[last] = id = ids[row];
        first_panes[last] = pane_ns = panes[row];
        clusters[row] = (uint16_t)last;
    }
    void *found[TP_BATCH_ROWS];
    find_records(table, first_ids, first_panes, (uint32_t)last + 1, found);
    for (size_t row = 0; row < count; row++) states[row] = found[clusters[row]];
}

static void start_pane(tp_table *table, int64_t pane_ns) {
    close_pane(table);
    table->open = may_open(table, pane_ns);
    table->was_busy = is_busy(table);
    table->pane_ns = pane_ns;
    table->pane_rows = 0;
}

/* Takes the rows of one pane if it is open, or busy enough for the next one to open; else all. */
static uint32_t find_some(tp_table *table, const uint32_t *ids, const int64_t *panes,
                          uint32_t count, void **states) {
    const tp_spans *spans = TP_KERNEL_PICK(table->keys.kernel, tp_spans);
    if (panes[0] != table->pane_ns || table->pane_rows == 0) start_pane(table, panes[0]);
    const uint32_t in_pane = spans->measure(panes, count);
    table->pane_rows += in_pane;
    if (table->open || is_busy(table)) count = in_pane;
    const size_t state_bytes = table->state_bytes;
    bool scattered = table->keys.count * state_bytes > NEAR_BYTES;
    if (table->open) {
        const size_t bytes = tp_table_most_records(table) * state_bytes;
        reserve_in(table, &table->states, bytes - table->states.size);
        tp_buffer_extend(&table->states, bytes);
        spans->locate(ids, count, tp_table_state_at(table, table->count), (uint32_t)state_bytes,
                      states);
    } else if (is_clustered(ids, count)) {
        find_clusters(table, ids, panes, count, states);
        return count;
    } else {
        scattered |= find_records(table, ids, panes, count, states);
    }
    for (size_t at = 0; scattered && at < state_bytes; at += 64)
        for (uint32_t row = 0; row < count; row++) __builtin_prefetch((char *)states[row] + at, 1);
    return count;
}

uint32_t tp_table_find(tp_table *table, const uint32_t *ids, const int64_t *panes, uint32_t from,
                       uint32_t until, void **states) {
    return from + find_some(table, ids + from, panes + from, until - from, states + from);
}

void *tp_table_renew(tp_table *table, uint32_t id, int64_t pane_ns) {
    close_pane(table);
    reserve(table, 1);
    const uint32_t record = add_record(table, id, pane_ns);
    tp_key *key = tp_keys_at(&table->keys, id);
    if (key->mark == pane_ns) key->value = record;
    settle(table);
    return tp_table_state_at(table, record);
}

void tp_table_empty_index(tp_table *table) {
    close_pane(table);
    skip_to_end(table);
    tp_table_index *index = &table->index;
    if (index->used > 0) memset(index->slots, 0, index->slot_count * sizeof *index->slots);
    index->used = 0;
    index->first_record = index->records;
    index->first_run = index->runs;
}

uint32_t *tp_table_recent_records(const tp_table *table, int64_t pane_ns) {
    enum { RECENT_RUNS = 64 };
    uint32_t *after = g_new0(uint32_t, table->keys.count);
    const tp_ranked *runs = runs_of(table);
    const size_t count = tp_table_run_count(table);
    for (size_t run = count - MIN(count, RECENT_RUNS); run < count; run++) {
        if (runs[run].number != tp_ranked_number(pane_ns)) continue;
        const uint32_t until = run + 1 < count ? runs[run + 1].ref : table->count;
        for (uint32_t record = runs[run].ref; record < until; record++)
            after[ids_of(table)[record]] = record + 1;
    }
    return after;
}

size_t tp_table_index_bytes(const tp_table *table) {
    return table->index.slot_count * sizeof(tp_table_slot) + tp_keys_index_bytes(&table->keys);
}

size_t tp_table_bytes(const tp_table *table) {
    return tp_keys_bytes(&table->keys) + table->ids.size + table->states.size + table->runs.size +
           table->index.slot_count * sizeof(tp_table_slot);
}

size_t tp_table_pane_limit(const tp_table *table) {
    if (table->went_back || table->count == 0) return table->keys.count;
    const uint32_t last_from = runs_of(table)[tp_table_run_count(table) - 1].ref;
    const size_t open = table->open ? MIN(table->keys.count, table->pane_rows) : 0;
    return MAX(MAX(table->longest_run, table->count - last_from), open);
}

void tp_table_drop_index(tp_table *table) {
    record_pane(table);
    g_free(table->index.slots);
    table->index = (tp_table_index){0};
    tp_keys_drop_index(&table->keys);
}

void tp_table_free(tp_table *table) {
    tp_table_drop_index(table);
    tp_keys_free(&table->keys);
    tp_buffer_free(&table->ids);
    tp_buffer_free(&table->states);
    tp_buffer_free(&table->runs);
    *table = (tp_table){.state_bytes = table->state_bytes};
}

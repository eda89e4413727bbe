#include "operators/tags/board.h"

enum { SPARE_LEADERS = 16 };

typedef struct standing {
    uint64_t count;
    uint32_t items; /* Bags' items that name it. */
    bool leads;
} standing;

static standing *standing_of(const tp_board *board, uint32_t tag) {
    return (standing *)board->standings.data + tag;
}

static tp_ranked *leaders_of(const tp_board *board) { return (tp_ranked *)board->leaders.data; }
static size_t leader_count(const tp_board *board) {
    return board->leaders.size / sizeof(tp_ranked);
}
static tp_bag *bag_of(tp_pane *pane) { return (tp_bag *)pane->state; }

static bool is_counted(const tp_board *board, const tp_pane *pane) {
    return pane->start_ns >= board->from_ns && pane->start_ns < board->until_ns;
}

tp_board *tp_board_create(void) { return g_new0(tp_board, 1); }

void tp_board_destroy(tp_board *board) {
    tp_keys_free(&board->tags);
    tp_buffer_free(&board->standings);
    tp_buffer_free(&board->leaders);
    tp_buffer_free(&board->bar_tag);
    g_free(board);
}

size_t tp_board_bytes(const tp_board *board) {
    enum { OVERHEAD = 8 * TP_PADDING, TAG_BYTES = sizeof(tp_key) + 3 * sizeof(standing) };
    return sizeof *board + OVERHEAD + (size_t)board->tags.count * TAG_BYTES +
           board->tags.far_bytes + board->bag_bytes;
}

TP_INLINE void raise_count(tp_board *board, uint32_t tag, uint64_t count) {
    standing *raised = standing_of(board, tag);
    raised->count += count;
    if (G_LIKELY(raised->count < board->bar_count || raised->leads)) return;
    raised->leads = true;
    tp_buffer_append(&board->leaders, &(tp_ranked){.ref = tag}, sizeof(tp_ranked));
}

/* The bag has room. */
TP_INLINE void put(tp_board *board, tp_pane *pane, uint32_t tag, uint64_t count) {
    tp_bag *bag = bag_of(pane);
    tp_key *key = tp_keys_at(&board->tags, tag);
    if (key->mark == pane->start_ns) {
        bag->items[key->value].count += count;
        return;
    }
    key->mark = pane->start_ns;
    key->value = bag->count;
    bag->items[bag->count++] = (tp_bag_item){count, tag};
    standing_of(board, tag)->items++;
}

/* Ticks that go back and forth between panes leave a tag in a bag many times. */
static void join_repeats(tp_board *board, tp_pane *pane) {
    tp_bag *bag = bag_of(pane);
    const uint32_t count = bag->count;
    for (uint32_t i = 0; i < count; i++) {
        tp_keys_at(&board->tags, bag->items[i].tag)->mark = TP_NO_TIME;
        standing_of(board, bag->items[i].tag)->items--;
    }
    bag->count = 0;
    for (uint32_t i = 0; i < count; i++) put(board, pane, bag->items[i].tag, bag->items[i].count);
}

static void make_room(tp_board *board, tp_pane *pane, uint32_t more) {
    tp_bag *bag = bag_of(pane);
    if (bag->count + more <= bag->capacity) return;
    if (bag->count > board->tags.count) join_repeats(board, pane);
    const uint32_t capacity = bag->count + bag->count / 2 + more;
    board->bag_bytes += ((size_t)capacity - bag->capacity) * sizeof *bag->items;
    bag->items = g_renew(tp_bag_item, bag->items, capacity);
    bag->capacity = capacity;
}

void tp_board_add(tp_board *board, tp_pane *pane, const tp_cell *tags, const uint64_t *counts,
                  uint32_t count) {
    uint32_t ids[TP_BATCH_ROWS];
    tp_keys_intern(&board->tags, tags, count, ids);
    tp_buffer_extend(&board->standings, tp_keys_limit(&board->tags) * sizeof(standing));
    make_room(board, pane, count);
    for (uint32_t i = 0; i < count; i++) put(board, pane, ids[i], counts != NULL ? counts[i] : 1);
    for (uint32_t i = 0; is_counted(board, pane) && i < count; i++)
        raise_count(board, ids[i], counts != NULL ? counts[i] : 1);
}

static void count_in(tp_board *board, const tp_bag *bag) {
    for (uint32_t i = 0; i < bag->count; i++)
        raise_count(board, bag->items[i].tag, bag->items[i].count);
}

static void count_out(tp_board *board, const tp_bag *bag) {
    for (uint32_t i = 0; i < bag->count; i++)
        standing_of(board, bag->items[i].tag)->count -= bag->items[i].count;
}

void tp_board_release(tp_board *board, tp_pane *pane) {
    tp_bag *bag = bag_of(pane);
    if (is_counted(board, pane)) count_out(board, bag);
    for (uint32_t i = 0; i < bag->count; i++)
        if (--standing_of(board, bag->items[i].tag)->items == 0)
            tp_keys_remove(&board->tags, bag->items[i].tag);
    board->bag_bytes -= bag->capacity * sizeof *bag->items;
    g_free(bag->items);
    *bag = (tp_bag){0};
}

static void each_bag(tp_board *board, const tp_series *series, int64_t from_ns, int64_t until_ns,
                     void (*visit)(tp_board *, const tp_bag *)) {
    if (from_ns >= until_ns) return;
    for (uint32_t index = tp_deque_seek(&series->panes, from_ns);
         index < series->panes.count && tp_series_pane(series, index)->start_ns < until_ns; index++)
        visit(board, bag_of(tp_series_pane(series, index)));
}

static void slide(tp_board *board, const tp_series *series, int64_t from_ns, int64_t until_ns) {
    each_bag(board, series, board->from_ns, MIN(board->until_ns, from_ns), count_out);
    each_bag(board, series, MAX(board->from_ns, until_ns), board->until_ns, count_out);
    each_bag(board, series, from_ns, MIN(until_ns, board->from_ns), count_in);
    each_bag(board, series, MAX(from_ns, board->until_ns), until_ns, count_in);
    board->from_ns = from_ns;
    board->until_ns = until_ns;
}

static tp_cell text_of(const void *tags, uint32_t tag) { return tp_keys_cell(tags, tag); }

static bool clears_bar(const tp_board *board, uint32_t tag) {
    const uint64_t count = standing_of(board, tag)->count;
    if (count == 0 || count != board->bar_count) return count > board->bar_count;
    return tp_text_compare(tp_cell_text(text_of(&board->tags, tag)),
                           tp_buffer_text(&board->bar_tag)) <= 0;
}

static void drop_fallen(tp_board *board) {
    tp_ranked *leaders = leaders_of(board);
    size_t kept = 0;
    for (size_t i = 0; i < leader_count(board); i++) {
        leaders[kept] = leaders[i];
        kept += standing_of(board, leaders[i].ref)->leads = clears_bar(board, leaders[i].ref);
    }
    board->leaders.size = kept * sizeof *leaders;
}

static void remove_bar(tp_board *board) {
    board->bar_count = 0;
    for (uint32_t tag = 0; tag < tp_keys_limit(&board->tags); tag++)
        if (standing_of(board, tag)->count > 0) raise_count(board, tag, 0);
}

/* Puts the first `wanted` leaders in order. Tags are compared only among equal counts. */
static void sort_leaders(tp_board *board, size_t wanted) {
    const size_t count = leader_count(board);
    tp_ranked *spare = (tp_ranked *)tp_buffer_reserve(&board->leaders, board->leaders.size);
    tp_ranked *leaders = leaders_of(board);
    for (size_t i = 0; i < count; i++)
        leaders[i].number = ~standing_of(board, leaders[i].ref)->count;
    tp_radix_by_number(leaders, spare, count);
    for (size_t from = 0, until; from < MIN(count, wanted); from = until) {
        for (until = from + 1; until < count && leaders[until].number == leaders[from].number;)
            until++;
        if (until - from > 1)
            tp_radix_by_text(leaders + from, spare, until - from, text_of, &board->tags);
    }
}

static void set_bar(tp_board *board, size_t places) {
    tp_cell tag;
    board->bar_count = tp_board_place(board, places - 1, &tag);
    board->bar_tag.size = 0;
    tp_buffer_append(&board->bar_tag, tag.data, tag.size);
    for (size_t i = places; i < leader_count(board); i++)
        standing_of(board, leaders_of(board)[i].ref)->leads = false;
    board->leaders.size = places * sizeof(tp_ranked);
}

size_t tp_board_rank(tp_board *board, const tp_series *series, const tp_window *window,
                     size_t top) {
    slide(board, series, window->start_ns, window->panes_until_ns);
    drop_fallen(board);
    if (leader_count(board) < top && board->bar_count > 0) remove_bar(board);
    const size_t places = top > 0 ? 2 * top + SPARE_LEADERS : SIZE_MAX;
    sort_leaders(board, places);
    if (leader_count(board) > places) set_bar(board, places);
    return top > 0 ? MIN(top, leader_count(board)) : leader_count(board);
}

uint64_t tp_board_place(const tp_board *board, size_t place, tp_cell *tag) {
    const uint32_t id = leaders_of(board)[place].ref;
    *tag = text_of(&board->tags, id);
    return standing_of(board, id)->count;
}

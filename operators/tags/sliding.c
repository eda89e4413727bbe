/* Tags as the subject of live windows: a series for each group, and a bag of tags in each pane. */
#include "operators/tags/board.h"
#include "operators/tags/tags.h"

typedef struct sliding_tags {
    tp_live live;
    tp_tagging tagging;
} sliding_tags;

static tp_tagging *tagging_of(tp_live *live) { return &((sliding_tags *)live)->tagging; }

static void add_to_pane(tp_live *live, tp_series *series, tp_pane *pane, const tp_cell *tags,
                        const uint64_t *counts, uint32_t count) {
    if (series->totals != NULL)
        live->bytes -= tp_board_bytes(series->totals);
    else
        series->totals = tp_board_create();
    tp_board_add(series->totals, pane, tags, counts, count);
    live->bytes += tp_board_bytes(series->totals);
}

static void add_list(tp_live *live, const tp_placed *placed, const tp_tag_list *list,
                     const uint64_t *counts) {
    for (uint32_t from = 0, until; from < list->count; from = until) {
        void *state = placed->states[list->rows[from]];
        for (until = from + 1; until < list->count && placed->states[list->rows[until]] == state;)
            until++;
        add_to_pane(live, tp_live_series(live, placed->ids[list->rows[from]]), (tp_pane *)state - 1,
                    list->tags + from, counts != NULL ? counts + from : NULL, until - from);
    }
}

static bool tags_add(tp_live *live, const tp_placed *placed, uint32_t from, uint32_t until,
                     G_GNUC_UNUSED tp_error *err) {
    const tp_tagging *tagging = tagging_of(live);
    tp_tag_list list;
    if (tagging->live) {
        tp_split_cursor cursor = {placed->batch, tagging->separator, .row = from, .until = until};
        while (tagging->split(&cursor, &list)) add_list(live, placed, &list, NULL);
        return true;
    }
    uint64_t counts[TP_BATCH_ROWS];
    for (list.count = 0; from < until; list.count++, from++) {
        list.tags[list.count] = placed->batch->tags[from];
        list.rows[list.count] = (uint16_t)from;
        counts[list.count] = (uint64_t)placed->batch->size[from];
    }
    add_list(live, placed, &list, counts);
    return true;
}

static bool tags_write(tp_live *live, uint32_t id, G_GNUC_UNUSED uint32_t owner, tp_status status,
                       tp_output *out, tp_error *err) {
    tp_tagging *tagging = tagging_of(live);
    const tp_series *series = tp_live_series(live, id);
    if (series->totals == NULL) return true;
    if (!tp_tagging_begin(tagging, NULL, out->sink, err)) return false;
    const tp_edges *edges = &live->printer.edges;
    const size_t places = tp_board_rank(series->totals, series, &edges->window, tagging->top);
    tp_tag_row row = {.group = tp_keys_cell(&live->keys, id), .status = status};
    for (row.rank = 1; row.rank <= places; row.rank++) {
        row.freq = tp_board_place(series->totals, row.rank - 1, &row.tag);
        if (!tp_tagging_write(tagging, edges, &row, out, err)) return false;
    }
    return true;
}

static void tags_free_pane(tp_live *live, tp_series *series, tp_pane *pane) {
    if (series->totals == NULL) return;
    live->bytes -= tp_board_bytes(series->totals);
    tp_board_release(series->totals, pane);
    live->bytes += tp_board_bytes(series->totals);
}

static void tags_free_totals(tp_live *live, tp_series *series) {
    live->bytes -= tp_board_bytes(series->totals);
    tp_board_destroy(series->totals);
    series->totals = NULL;
}

/* Followed by the tag. */
typedef struct __attribute__((packed)) packed_item {
    uint64_t count;
    uint16_t size;
} packed_item;

static void tags_pack(const tp_series *series, const tp_pane *pane, tp_buffer *out) {
    const tp_bag *bag = (const tp_bag *)pane->state;
    for (uint32_t i = 0; i < bag->count; i++) {
        const tp_cell tag = tp_keys_cell(&((tp_board *)series->totals)->tags, bag->items[i].tag);
        const packed_item item = {bag->items[i].count, (uint16_t)tag.size};
        tp_buffer_append(out, &item, sizeof item);
        tp_buffer_append(out, tag.data, tag.size);
    }
}

static bool tags_unpack(tp_live *live, tp_series *series, tp_pane *pane, tp_text bytes) {
    const char *at = memcpy(tp_buffer_reserve(&live->scratch, bytes.size), bytes.data, bytes.size);
    for (const char *end = at + bytes.size; at < end;) {
        packed_item item;
        memcpy(&item, at, sizeof item);
        if ((size_t)(end - at) < sizeof item + item.size || item.size > TP_MAX_KEY_BYTES ||
            !tp_fold_ticks_are_sound(item.count))
            return false;
        const tp_cell tag = {.data = at + sizeof item, .size = item.size};
        add_to_pane(live, series, pane, &tag, &(uint64_t){item.count}, 1);
        at = tag.data + tag.size;
    }
    return true;
}

static bool sliding_start(tp_operator *op, tp_output *out, tp_error *err) {
    return tp_tagging_start(tagging_of((tp_live *)op), out->sink, err);
}

static bool sliding_add(tp_operator *op, unsigned lane, tp_batch *batch, tp_output *out,
                        tp_error *err) {
    return tp_tagging_begin(tagging_of((tp_live *)op), batch, out->sink, err) &&
           tp_live_add(op, lane, batch, out, err);
}

static bool sliding_finish(tp_operator *op, bool stopped, tp_output *out, tp_error *err) {
    return tp_tagging_begin(tagging_of((tp_live *)op), NULL, out->sink, err) &&
           tp_live_finish(op, stopped, out, err);
}

tp_operator *tp_sliding_tags_create(const tp_tagging *tagging, const tp_operator_setup *setup) {
    static const tp_subject subject = {.add = tags_add,
                                       .write = tags_write,
                                       .free_pane = tags_free_pane,
                                       .free_totals = tags_free_totals,
                                       .pack = tags_pack,
                                       .unpack = tags_unpack};
    static const tp_fold bags = {.state_bytes = sizeof(tp_bag)};
    static const tp_operator_type type = {.start = sliding_start,
                                          .add = sliding_add,
                                          .advance = tp_live_advance,
                                          .due_ns = tp_live_due_ns,
                                          .finish = sliding_finish,
                                          .save = tp_live_save,
                                          .load = tp_live_load,
                                          .destroy = tp_live_destroy};
    const tp_live_rules rules = tp_live_rules_of(setup, &subject, &bags, &tagging->rules);
    sliding_tags *self = g_new(sliding_tags, 1);
    tp_live_init(&self->live, &rules);
    self->tagging = *tagging;
    self->live.op = (tp_operator){.type = &type, .needs = tagging->needs};
    return &self->live.op;
}

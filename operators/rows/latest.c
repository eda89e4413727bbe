/* Two sorts. The first brings each stock's rows together, newest version first, which shows what
 * is superseded and which gaps are bridged. The second puts what is left in finite order.
 *
 *   by_group   group | start | rank | ~arrival  ->  row_facts | packed cells
 *   by_start   start | group | rank             ->  the same */
#include "operators/rows/latest.h"

#include "operators/rows/result_shape.h"
#include "operators/window/fill.h"
#include "stream/core/civil.h"
#include "stream/core/column_union.h"
#include "stream/core/pack.h"
#include "stream/sort/scratch.h"
#include "stream/sort/sort_key.h"
#include "stream/sort/sorter.h"

enum { KEY_TAIL_BYTES = 24 };

static const tp_needs only_cells = {.cells = true};

typedef struct row_facts {
    int64_t end_ns;
    uint64_t gap; /* 0 for a row with ticks. Else not 0, and in `by_start` the gap's number. */
} row_facts;

typedef struct latest {
    tp_operator op;
    tp_operator_setup setup;
    tp_column_union *columns; /* Those of the first row. */
    tp_result_shape shape;
    tp_edge_reader starts, ends;
    uint64_t rows;
    tp_sorter *by_group, *by_start;
    GByteArray *bridged; /* For each gap. */
    tp_batch *row;       /* One row, with every column in order. */
    tp_buffer key, value;
} latest;

static bool learn_shape(latest *self, const tp_batch *batch, tp_error *err) {
    tp_column_map map;
    if (!tp_column_union_learn(self->columns, batch, MIN(batch->count, 1), &map, err)) return false;
    const tp_columns *columns = self->row->columns = tp_column_union_columns(self->columns);
    if (batch->count == 0 && columns->count == 0) return true;
    self->row->cells =
        (tp_cell *)tp_buffer_reserve(&self->row->cell_space, columns->count * sizeof(tp_cell));
    self->row->row_start[1] = columns->count;
    return tp_result_shape_find(columns, &self->shape, err) ||
           tp_error_prefix(err, "%s: ", batch->input->name);
}

static bool line_up(latest *self, const tp_batch *batch, uint32_t row, tp_column_map *map,
                    tp_error *err) {
    tp_cell *cells = (tp_cell *)self->row->cell_space.data;
    for (uint32_t i = 0; i < self->row->columns->count; i++) cells[i] = TP_EMPTY_CELL;
    for (uint32_t i = batch->row_start[row]; i < batch->row_start[row + 1]; i++) {
        const tp_cell cell = batch->cells[i];
        const int place = tp_column_map_place(map, cell.column);
        if (place < 0)
            return tp_fail(err, "the first row has no %s; --latest reads one operator's results",
                           tp_quote(batch->columns->names[cell.column]).text);
        cells[place] = cell;
    }
    return true;
}

static tp_text cell_at(const latest *self, int column) {
    return tp_cell_text(column >= 0 ? self->row->cells[column] : TP_EMPTY_CELL);
}

static bool refuse_cell(const latest *self, int column, const char *wanted, tp_error *err) {
    return tp_fail(err, "%s is %s, not %s", tp_quote(self->row->columns->names[column]).text,
                   tp_quote(cell_at(self, column)).text, wanted);
}

static bool describe_row(latest *self, tp_error *err) {
    const tp_result_shape *shape = &self->shape;
    const tp_text status = cell_at(self, shape->status);
    if (!tp_text_is(status, "closed") && !tp_text_is(status, "revised") &&
        !tp_text_is(status, "open"))
        return refuse_cell(self, shape->status, "closed, revised or open", err);
    row_facts facts = {.gap = tp_text_is(cell_at(self, shape->ticks), "0")};
    int64_t start_ns = (int64_t)self->rows;
    int rank = 0;
    tp_text rank_text = cell_at(self, shape->rank);
    if (shape->start >= 0 && !tp_edge_read(&self->starts, cell_at(self, shape->start), &start_ns))
        return refuse_cell(self, shape->start, "a time as tickpipe writes it", err);
    if (shape->end >= 0 && !tp_edge_read(&self->ends, cell_at(self, shape->end), &facts.end_ns))
        return refuse_cell(self, shape->end, "a time as tickpipe writes it", err);
    if (shape->rank >= 0 && (!tp_take_number(&rank_text, 1, 9, &rank) || rank_text.size > 0))
        return refuse_cell(self, shape->rank, "a whole number", err);

    self->key.size = self->value.size = 0;
    tp_sort_key_add_text(&self->key, cell_at(self, shape->group));
    tp_sort_key_add_signed(&self->key, start_ns);
    tp_sort_key_add_count(&self->key, (uint64_t)rank);
    tp_sort_key_add_count(&self->key, ~self->rows++);
    tp_buffer_append(&self->value, &facts, sizeof facts);
    tp_pack_row(self->row, 0, &only_cells, &self->value);
    return true;
}

static bool add(tp_operator *op, G_GNUC_UNUSED unsigned lane, tp_batch *batch, tp_output *out,
                tp_error *err) {
    latest *self = (latest *)op;
    if (self->row->cells == NULL && !learn_shape(self, batch, err)) return false;
    tp_column_map map;
    tp_column_map_reset(&map, self->columns, batch);
    for (uint32_t row = 0; row < batch->count; row++) {
        if (!line_up(self, batch, row, &map, err) || !describe_row(self, err))
            tp_output_reject(out, batch, row, err->message);
        else if (!tp_sorter_add(self->by_group, 0, tp_buffer_text(&self->key),
                                tp_buffer_text(&self->value), err))
            return false;
    }
    return true;
}

/* Where a walk through one stock's windows stands. */
typedef struct gap_finder {
    bool after_ticks, in_gap;
    int64_t before_start_ns, before_end_ns, first_empty_ns;
} gap_finder;

static void follow_gaps(latest *self, gap_finder *finder, int64_t start_ns, row_facts *facts) {
    if (facts->gap != 0) {
        if (!finder->in_gap) {
            g_byte_array_append(self->bridged, &(guint8){false}, 1);
            finder->first_empty_ns = start_ns;
        }
        finder->in_gap = true;
        facts->gap = self->bridged->len;
        return;
    }
    if (finder->in_gap && finder->after_ticks)
        self->bridged->data[self->bridged->len - 1] =
            tp_fill_bridges(finder->before_start_ns, finder->before_end_ns, finder->first_empty_ns,
                            start_ns, facts->end_ns);
    *finder = (gap_finder){true, false, start_ns, facts->end_ns, 0};
}

static bool pass_on(latest *self, gap_finder *finder, tp_text key, tp_text value, tp_error *err) {
    const size_t group_size = key.size - KEY_TAIL_BYTES;
    const char *start = key.data + group_size;
    row_facts facts;
    memcpy(&facts, value.data, sizeof facts);
    follow_gaps(self, finder, tp_sort_key_signed(start), &facts);
    self->key.size = self->value.size = 0;
    tp_buffer_append(&self->key, start, 8);
    tp_buffer_append(&self->key, key.data, group_size);
    tp_buffer_append(&self->key, start + 8, 8);
    tp_buffer_append(&self->value, value.data, value.size);
    memcpy(self->value.data, &facts, sizeof facts);
    return tp_sorter_add(self->by_start, 0, tp_buffer_text(&self->key),
                         tp_buffer_text(&self->value), err);
}

static bool pick_latest(latest *self, tp_error *err) {
    tp_buffer last = {0};
    gap_finder finder = {0};
    tp_text key, value;
    bool ok;
    while ((ok = tp_sorter_next(self->by_group, &key, &value, err)) && key.data != NULL) {
        const bool same_group =
            key.size == last.size && memcmp(key.data, last.data, key.size - KEY_TAIL_BYTES) == 0;
        if (same_group && memcmp(key.data, last.data, key.size - 8) == 0) continue;
        if (!same_group) finder = (gap_finder){0};
        last.size = 0;
        tp_buffer_append(&last, key.data, key.size);
        if (!(ok = pass_on(self, &finder, key, value, err))) break;
    }
    tp_buffer_free(&last);
    g_clear_pointer(&self->by_group, tp_sorter_destroy);
    return ok;
}

/* Fills `shown` with the columns to write, and begins the sink. */
static bool begin(const latest *self, GArray *shown, tp_output *out, tp_error *err) {
    const tp_columns *all = self->row->columns;
    char **select = self->setup.view->select;
    const uint32_t count = select != NULL ? g_strv_length(select) : all->count - 1;
    g_autofree tp_text *names = g_new(tp_text, count);
    for (int i = 0; i < (int)count; i++) {
        const int column = select != NULL ? tp_columns_find(all, tp_text_of(select[i]))
                                          : i + (i >= self->shape.status);
        names[i] = select != NULL ? tp_text_of(select[i]) : all->names[column];
        if (column < 0)
            return tp_refuse(err, "--select: the results have no %s", tp_quote(names[i]).text);
        g_array_append_val(shown, column);
    }
    return out->sink->type->begin(out->sink, &(tp_columns){names, .count = count}, false, err);
}

static bool write_rows(latest *self, tp_output *out, tp_error *err) {
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(int));
    if (!begin(self, shown, out, err)) return false;
    g_autofree tp_cell *cells = g_new(tp_cell, shown->len);
    tp_row row = {.cells = cells, .count = shown->len, .key = TP_EMPTY_CELL, .day = TP_NO_DAY};
    for (tp_text key, value; tp_sorter_next(self->by_start, &key, &value, err);) {
        if (key.data == NULL) return true;
        row_facts facts;
        self->row->count = 0;
        if (!tp_text_take(&value, &facts, sizeof facts) ||
            !tp_unpack_row(&value, &only_cells, self->row))
            return tp_scratch_fail_damaged(err);
        if (facts.gap != 0 && !self->bridged->data[facts.gap - 1]) continue;
        for (guint i = 0; i < shown->len; i++)
            cells[i] = self->row->cells[g_array_index(shown, int, i)];
        if (self->shape.group >= 0) row.key = self->row->cells[self->shape.group];
        tp_output_row(out, &row);
        if (!tp_output_drain(out, err)) return false;
    }
    return false;
}

static bool finish(tp_operator *op, G_GNUC_UNUSED bool stopped, tp_output *out, tp_error *err) {
    latest *self = (latest *)op;
    return self->row->cells == NULL ||
           (tp_sorter_sort(self->by_group, out->pool, err) && pick_latest(self, err) &&
            tp_sorter_sort(self->by_start, out->pool, err) && write_rows(self, out, err));
}

static void destroy(tp_operator *op) {
    latest *self = (latest *)op;
    tp_column_union_destroy(self->columns);
    tp_sorter_destroy(self->by_group);
    tp_sorter_destroy(self->by_start);
    g_byte_array_unref(self->bridged);
    tp_batch_destroy(self->row);
    tp_buffer_free(&self->key);
    tp_buffer_free(&self->value);
    g_free(self);
}

tp_operator *tp_latest_create(const tp_operator_setup *setup, tp_error *err) {
    if (setup->live) {
        tp_refuse(err, "--latest needs input that ends: leave out --follow and --speed, or read a "
                       "topic with --stop-at-end");
        return NULL;
    }
    static const tp_operator_type type = {.add = add, .finish = finish, .destroy = destroy};
    latest *self = g_new(latest, 1);
    *self = (latest){.op = {&type, .needs = {.cells = true, .place = true, .ignores_select = true}},
                     .setup = *setup,
                     .columns = tp_column_union_create(),
                     .by_group = tp_sorter_create(setup->memory_bytes * 3 / 8, 1),
                     .by_start = tp_sorter_create(setup->memory_bytes * 3 / 8, 1),
                     .bridged = g_byte_array_new(),
                     .row = tp_batch_create()};
    return &self->op;
}

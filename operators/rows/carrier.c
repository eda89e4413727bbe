#include "operators/rows/carrier.h"

#include "stream/core/column_union.h"

enum { SAVED_VERSION = 1, VERBATIM_TRY_ROWS = 32 };

typedef struct carrier_lane {
    tp_buffer cells, names;
    tp_zone_span span;
} carrier_lane;

struct tp_carrier {
    tp_operator_setup setup;
    const char *const *added;
    uint32_t added_count;
    char **renamed; /* For the input's columns of those names; NULL if names may repeat. */
    bool keyed, offers_day;
    bool begun, saved;
    bool free_form;             /* Rows name their own fields, and `columns` is empty. */
    tp_column_union *columns;   /* Without the added ones. */
    const tp_columns *complete; /* The batches' own list, if `columns` is a copy of it. */
    carrier_lane lanes[];
};

tp_carrier *tp_carrier_create(const tp_operator_setup *setup, const char *const *added) {
    tp_carrier *carrier = g_malloc0(sizeof *carrier + setup->lanes * sizeof(carrier_lane));
    carrier->setup = *setup;
    carrier->added = added;
    while (added[carrier->added_count] != NULL) carrier->added_count++;
    carrier->columns = tp_column_union_create();
    return carrier;
}

void tp_carrier_destroy(tp_carrier *carrier) {
    if (carrier == NULL) return;
    for (unsigned i = 0; i < carrier->setup.lanes; i++) {
        tp_buffer_free(&carrier->lanes[i].cells);
        tp_buffer_free(&carrier->lanes[i].names);
    }
    tp_column_union_destroy(carrier->columns);
    g_strfreev(carrier->renamed);
    g_free(carrier);
}

bool tp_output_is_keyed(const tp_operator_setup *setup) {
    return setup->output != NULL && g_str_has_prefix(setup->output->target, "kafka://");
}

tp_needs tp_carrier_add_needs(tp_carrier *carrier, tp_needs *needs) {
    carrier->keyed = needs->key != TP_UNUSED && tp_output_is_keyed(&carrier->setup);
    carrier->offers_day = tp_is_partitioned_by(carrier->setup.output, "date");
    needs->cells = true;
    needs->file_column = tp_is_partitioned_by(carrier->setup.output, "_file");
    needs->place |= carrier->setup.live;
    if (carrier->offers_day && needs->time == TP_UNUSED) {
        needs->time = TP_REQUIRED;
        needs->time_unless_dated = true;
    }
    return (tp_needs){.cells = true,
                      .key = carrier->keyed ? TP_IF_FOUND : TP_UNUSED,
                      .time = carrier->offers_day ? TP_IF_FOUND : TP_UNUSED};
}

static const tp_columns *own_columns(const tp_carrier *carrier) {
    return tp_column_union_columns(carrier->columns);
}

/* Where values are found by name, the input's `rank` must not hide ours, nor ours hide it. */
static void rename_namesakes(const tp_carrier *carrier, tp_text *names, uint32_t count) {
    for (uint32_t i = 0; i < carrier->added_count; i++) {
        const tp_text added = tp_text_of(carrier->added[i]);
        for (tp_text *name = names; name < names + count; name++)
            if (tp_text_equal(*name, added)) *name = tp_text_of(carrier->renamed[i]);
    }
}

/* The result borrows from `space`. */
static tp_columns with_added(const tp_carrier *carrier, const tp_columns *columns,
                             tp_buffer *space) {
    if (carrier->added_count == 0) return *columns;
    space->size = 0;
    tp_buffer_append(space, columns->names, columns->count * sizeof(tp_text));
    if (carrier->renamed != NULL) rename_namesakes(carrier, (tp_text *)space->data, columns->count);
    for (uint32_t i = 0; i < carrier->added_count; i++)
        tp_buffer_append(space, (tp_text[]){tp_text_of(carrier->added[i])}, sizeof(tp_text));
    return (tp_columns){(tp_text *)space->data, .count = columns->count + carrier->added_count};
}

static bool begin(tp_carrier *carrier, tp_output *out, tp_error *err) {
    const tp_output_settings *output = carrier->setup.output;
    if (out->sink->free_form || (output != NULL && output->partition_by != NULL)) {
        carrier->renamed = g_new0(char *, carrier->added_count + 1);
        for (uint32_t i = 0; i < carrier->added_count; i++)
            carrier->renamed[i] = g_strconcat("input_", carrier->added[i], NULL);
    }
    const tp_columns all = with_added(carrier, own_columns(carrier), &carrier->lanes[0].names);
    carrier->begun = true;
    return out->sink->type->begin(out->sink, carrier->free_form ? NULL : &all, carrier->offers_day,
                                  err);
}

bool tp_carrier_start(tp_carrier *carrier, tp_output *out, tp_error *err) {
    for (char **name = carrier->setup.view->select; name != NULL && *name != NULL; name++)
        tp_column_union_append(carrier->columns, tp_text_of(*name));
    return own_columns(carrier)->count == 0 || begin(carrier, out, err);
}

bool tp_carrier_offer(tp_carrier *carrier, const tp_batch *batch, tp_output *out, tp_error *err) {
    if (carrier->begun) return true;
    const tp_operator_setup *setup = &carrier->setup;
    const bool settled =
        batch->columns_complete || (!batch->sparse && setup->one_input && !setup->live);
    carrier->free_form = out->sink->free_form && (batch->sparse || !settled);
    if (carrier->free_form) return begin(carrier, out, err);
    if (!settled && !setup->live) return true;
    tp_column_map map;
    uint32_t rows = 0; /* Up to the first that has any field. */
    while (rows < batch->count && batch->row_start[rows] == 0) rows++;
    if (!tp_column_union_learn(carrier->columns, batch, rows, &map, err)) return false;
    if (batch->columns_complete) carrier->complete = batch->columns;
    return own_columns(carrier)->count == 0 || begin(carrier, out, err);
}

bool tp_carrier_has_begun(const tp_carrier *carrier) { return carrier->begun; }

/* Whether the batch numbers its columns as the output does. */
static bool is_aligned(const tp_carrier *carrier, const tp_batch *batch) {
    return carrier->free_form || carrier->setup.view->select != NULL ||
           batch->columns == carrier->complete ||
           tp_columns_equal(batch->columns, own_columns(carrier));
}

static const tp_cell *find_stray(const tp_batch *batch, uint32_t row, tp_column_map *map) {
    for (uint32_t i = batch->row_start[row]; i < batch->row_start[row + 1]; i++)
        if (tp_column_map_place(map, batch->cells[i].column) < 0) return &batch->cells[i];
    return NULL;
}

void tp_carrier_screen(const tp_carrier *carrier, tp_batch *batch, const tp_needs *needs,
                       tp_output *out) {
    if (!carrier->setup.live || is_aligned(carrier, batch)) return;
    tp_column_map map;
    tp_column_map_reset(&map, carrier->columns, batch);
    uint16_t kept[TP_BATCH_ROWS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        const tp_cell *stray = find_stray(batch, row, &map);
        if (stray == NULL) {
            kept[count++] = (uint16_t)row;
            continue;
        }
        g_autofree char *reason = g_strdup_printf(
            "the field %s is new, and the columns of a live run are those of its first row; name "
            "them with --select, or write --to jsonl",
            tp_quote(batch->columns->names[stray->column]).text);
        tp_output_reject(out, batch, row, reason);
    }
    tp_batch_keep(batch, needs, kept, count);
}

static int32_t day_of(const tp_carrier *carrier, carrier_lane *own, int64_t time_ns) {
    if (time_ns == TP_NO_TIME) return TP_NO_DAY;
    if (time_ns < own->span.from_ns || time_ns >= own->span.until_ns)
        own->span = tp_calendar_span(carrier->setup.calendar, time_ns);
    return (int32_t)tp_floor_divide(time_ns + own->span.offset_ns, TP_DAY);
}

/* `map` is NULL if the cells have the output's numbers. */
static void spread(tp_row *row, tp_column_map *map, tp_cell *cells, uint32_t width) {
    for (uint32_t i = 0; i < width; i++) cells[i] = TP_EMPTY_CELL;
    for (uint32_t i = 0; i < row->count; i++) {
        const tp_cell cell = row->cells[i];
        cells[map != NULL ? tp_column_map_place(map, cell.column) : cell.column] = cell;
    }
    row->cells = cells;
    row->count = width;
}

TP_INLINE void append_added(tp_row *row, const tp_cell *added, uint32_t added_count,
                            uint32_t first_column, tp_cell *cells) {
    if (row->cells != cells && row->count > 0)
        memcpy(cells, row->cells, row->count * sizeof *cells);
    for (uint32_t i = 0; i < added_count; i++) {
        cells[row->count] = added != NULL ? added[i] : TP_EMPTY_CELL;
        cells[row->count++].column = (uint16_t)(first_column + i);
    }
    row->cells = cells;
}

/* Writes what it can from row `first` on in one piece, and returns how many rows that is. */
static uint32_t write_verbatim(const tp_batch *batch, uint32_t first, uint32_t *ends,
                               tp_output *out) {
    uint32_t until = batch->count;
    if (ends != NULL)
        for (until = first; until < batch->count && batch->price[until] != TP_NO_VALUE;) until++;
    const tp_row row = {batch->cells + batch->row_start[first], batch->columns->count,
                        .unfinished = ends != NULL};
    return (uint32_t)out->sink->format_verbatim(&row, until - first,
                                                ends != NULL ? ends + first : NULL, out->block);
}

TP_INLINE void write_rows(tp_carrier *carrier, unsigned lane, const tp_batch *batch,
                          const tp_cell *added, uint32_t *ends, tp_output *out) {
    if (batch->count == 0) return;
    carrier_lane *own = &carrier->lanes[lane];
    const uint32_t width = own_columns(carrier)->count, added_count = carrier->added_count;
    const size_t most_cells = MAX(width, batch->row_start[batch->count]) + added_count;
    tp_cell *cells = (tp_cell *)tp_buffer_reserve(&own->cells, most_cells * sizeof *cells);
    const bool aligned = is_aligned(carrier, batch);
    const bool spreads = !carrier->free_form && (batch->sparse || !aligned);
    tp_column_map map;
    if (!aligned) tp_column_map_reset(&map, carrier->columns, batch);
    const tp_columns named =
        carrier->free_form ? with_added(carrier, batch->columns, &own->names) : (tp_columns){0};

    const size_t start = out->block->size;
    tp_row row = {
        .columns = carrier->free_form ? &named : NULL, .key = TP_EMPTY_CELL, .day = TP_NO_DAY};
    const bool may_be_verbatim = out->sink->format_verbatim != NULL && !spreads &&
                                 !carrier->free_form && width > 0 &&
                                 (added_count == 0 || ends != NULL);
    /* A try must take some rows to pay for itself. */
    int credit = may_be_verbatim ? VERBATIM_TRY_ROWS : 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (credit > 0) {
            const uint32_t count = write_verbatim(batch, i, ends, out);
            credit += (int)count - VERBATIM_TRY_ROWS / 2;
            if ((i += count) == batch->count) break;
        }
        row.cells = batch->cells + batch->row_start[i];
        row.count = batch->row_start[i + 1] - batch->row_start[i];
        if (spreads) spread(&row, aligned ? NULL : &map, cells, width);
        row.unfinished = ends != NULL && batch->price[i] != TP_NO_VALUE;
        if (added_count > 0 && !row.unfinished)
            append_added(&row, ends != NULL ? NULL : added + (size_t)i * added_count, added_count,
                         batch->columns->count, cells);
        if (carrier->keyed) row.key = batch->key[i];
        if (carrier->offers_day) row.day = day_of(carrier, own, batch->time[i]);
        tp_output_row(out, &row);
        if (ends != NULL) ends[i] = (uint32_t)out->block->size;
    }
    for (uint32_t i = 0; ends != NULL && i < batch->count; i++) ends[i] -= (uint32_t)start;
}

void tp_carrier_write(tp_carrier *carrier, unsigned lane, const tp_batch *batch,
                      const tp_cell *added, tp_output *out) {
    write_rows(carrier, lane, batch, added, NULL, out);
}

void tp_carrier_open_priced(tp_carrier *carrier, unsigned lane, const tp_batch *batch,
                            uint32_t *ends, tp_output *out) {
    write_rows(carrier, lane, batch, NULL, ends, out);
}

tp_text tp_carrier_ending(const tp_carrier *carrier, const tp_cell *added, const tp_sink *sink,
                          tp_buffer *space) {
    const uint32_t width = own_columns(carrier)->count;
    g_autofree tp_cell *cells = g_new(tp_cell, width + carrier->added_count);
    tp_buffer names = {0};
    const tp_columns named = with_added(carrier, own_columns(carrier), &names);
    tp_row row = {.columns = carrier->free_form ? &named : NULL, .unfinished = true};
    spread(&row, NULL, cells, width);
    space->size = 0;
    sink->type->format(sink, &row, space);
    const size_t opening_size = space->size;
    append_added(&row, added, carrier->added_count, width, cells);
    row.unfinished = false;
    space->size = 0;
    sink->type->format(sink, &row, space);
    tp_buffer_free(&names);
    return (tp_text){space->data + opening_size, space->size - opening_size};
}

bool tp_carrier_save(tp_carrier *carrier, tp_store *store, tp_error *err) {
    if (carrier->saved || !carrier->begun || carrier->free_form ||
        carrier->setup.view->select != NULL)
        return true;
    carrier->saved = true;
    tp_buffer saved = {0};
    tp_columns_save(own_columns(carrier), &saved);
    const bool ok = tp_store_put_versioned(store, tp_text_of("columns"), SAVED_VERSION,
                                           tp_buffer_text(&saved), err);
    tp_buffer_free(&saved);
    return ok;
}

static bool load_columns(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    tp_carrier *carrier = state;
    carrier->saved = true;
    return tp_store_take_version(&value, SAVED_VERSION, "list of columns", err) &&
           (tp_column_union_load(carrier->columns, &value) ||
            tp_fail(err, "the saved list of columns is damaged"));
}

bool tp_carrier_load(tp_carrier *carrier, tp_store *store, tp_error *err) {
    return store->each(store, tp_text_of("columns"), load_columns, carrier, err);
}

/* Reading a page's columns. */
#include "stream/decode/page.h"

static size_t find_message(const tp_chunk *chunk, uint32_t position) {
    size_t from = 0;
    for (size_t until = tp_chunk_message_count(chunk) - 1; from < until;) {
        const size_t middle = (from + until) / 2;
        if (tp_chunk_messages(chunk)[middle].end <= position)
            from = middle + 1;
        else
            until = middle;
    }
    return from;
}

/* The message of a selection's row, given that of the row before. */
TP_INLINE const tp_message *message_of(const tp_page *page, const tp_selection *selection,
                                       uint32_t row, const tp_message *message) {
    const uint32_t position = tp_frame_begin(selection->frame, selection->records[row]);
    if (row == 0) return tp_chunk_messages(page->chunk) + find_message(page->chunk, position);
    while (message->end <= position) message++;
    return message;
}

int64_t tp_page_place(const tp_page *page, const tp_frame *frame, uint32_t record) {
    const tp_chunk *chunk = page->chunk;
    if (!chunk->input->is_topic) return tp_frame_line(frame, record);
    return tp_chunk_messages(chunk)[find_message(chunk, tp_frame_begin(frame, record))].offset;
}

void tp_page_places(const tp_page *page, const tp_selection *selection, int64_t *places) {
    const tp_frame *frame = selection->frame;
    const uint32_t count = selection->count;
    const tp_message *message = NULL;
    if (page->chunk->input->is_topic)
        for (uint32_t i = 0; i < count; i++)
            places[i] = (message = message_of(page, selection, i, message))->offset;
    else if (frame->json || frame->tall.size > 0)
        for (uint32_t i = 0; i < count; i++)
            places[i] = tp_frame_line(frame, selection->records[i]);
    else
        for (uint32_t i = 0; i < count; i++) places[i] = frame->first_line + selection->records[i];
}

static tp_cell with_text(tp_cell cell, tp_text text) {
    cell.data = text.data;
    cell.size = (uint32_t)text.size;
    return cell;
}

static tp_text number_text(tp_page *page, int64_t number) {
    char *digits = tp_arena_take(&page->arena, 24);
    return (tp_text){digits, number >= 0 ? tp_count_format((uint64_t)number, digits) : 0};
}

static tp_text key_text(tp_page *page, const tp_message *message) {
    const uint32_t begin = message > tp_chunk_messages(page->chunk) ? message[-1].key_end : 0;
    if (message->key_end == begin) return tp_cell_text(TP_EMPTY_CELL);
    const tp_text key = {page->chunk->keys.data + begin, message->key_end - begin};
    if (g_utf8_validate_len(key.data, key.size, NULL)) return key;
    /* Binary keys must stay apart, so they are written out in hexadecimal. */
    char *hex = tp_arena_take(&page->arena, 2 * key.size);
    for (size_t i = 0; i < 2 * key.size; i++)
        hex[i] = "0123456789abcdef"[key.data[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
    return (tp_text){hex, 2 * key.size};
}

static void message_column(tp_page *page, const tp_selection *selection, tp_origin origin,
                           tp_cell model, tp_cell *out, size_t stride) {
    const tp_message *message = NULL;
    for (uint32_t i = 0; i < selection->count; i++, out += stride) {
        message = message_of(page, selection, i, message);
        *out = with_text(model, origin == TP_FROM_MESSAGE_KEY
                                    ? key_text(page, message)
                                    : number_text(page, message->timestamp_ms));
    }
}

static int find_field(const tp_page *page, const tp_column *column) {
    const tp_columns fields = page->fields.columns;
    const int found = tp_columns_find(&fields, column->name);
    const bool fits = found >= 0 && (column->origin == TP_FROM_SIMILAR_FIELD ||
                                     tp_text_equal(fields.names[found], column->name));
    return fits ? found : -1;
}

/* With no branch, as the order of fields may be any. */
TP_INLINE uint32_t find_cell(const tp_cell *cells, uint32_t first, uint32_t until, int field) {
    uint32_t at = until;
    for (uint32_t other = first; other < until; other++)
        at -= (cells[other].column == field) * (until - other);
    return at;
}

/* For records that are next to each other and alike. False if they are not. */
static bool even_field_column(const tp_selection *selection, int field, uint16_t number,
                              tp_cell *out, size_t stride) {
    typedef uint16_t cell_parts __attribute__((vector_size(sizeof(tp_cell))));
    enum { COLUMN = offsetof(tp_cell, column) / sizeof(uint16_t) };
    const uint32_t count = selection->count, *records = selection->records;
    if (count < 2 || records[count - 1] - records[0] != count - 1) return false;
    const uint32_t *firsts = tp_frame_firsts(selection->frame) + records[0],
                   width = firsts[1] - firsts[0];
    const tp_cell *cells = tp_frame_cells(selection->frame);
    const uint32_t at = find_cell(cells, firsts[0], firsts[1], field);
    if (firsts[count] - firsts[0] != count * width || at == firsts[1] ||
        cells[at + width].column != field)
        return false;
    /* No record has a field twice, so as many cells of it as records are one from each. */
    cell_parts old = {0}, change = {0}, differences = {0};
    old[COLUMN] = (uint16_t)field;
    change[COLUMN] = (uint16_t)field ^ number;
    cells += at;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++, cells += width, out += stride) {
        cell_parts cell;
        memcpy(&cell, cells, sizeof cell);
        differences |= cell ^ old;
        cell ^= change;
        memcpy(out, &cell, sizeof cell);
    }
    return differences[COLUMN] == 0;
}

/* Looks first where the record before had the field, for as long as that pays. */
static void field_column(const tp_selection *selection, int field, tp_cell model, tp_cell *out,
                         size_t stride) {
    enum { MOST_MISSES = TP_BATCH_ROWS / 16, FEW_CELLS = 8 };
    const uint32_t *firsts = tp_frame_firsts(selection->frame), *records = selection->records;
    const tp_cell *cells = tp_frame_cells(selection->frame);
    uint32_t guess = 0, misses = 0;
    for (const uint32_t *end = records + selection->count; records < end;
         records++, out += stride) {
        const uint32_t *bounds = firsts + *records, first = bounds[0], until = bounds[1];
        uint32_t at = first + guess;
        if (G_LIKELY(at < until && cells[at].column == field)) {
            *out = cells[at];
        } else {
            at = find_cell(cells, first, until, field);
            *out = *(at < until ? &cells[at] : &model);
            const bool give_up = ++misses > MOST_MISSES && until - first < FEW_CELLS;
            guess = give_up ? FEW_CELLS : at < until ? at - first : guess;
        }
        out->column = model.column;
    }
}

/* `space` has room for a batch. */
static tp_csv_rows rows_of(const tp_page *page, const tp_selection *selection, uint32_t *space) {
    const uint32_t *records = selection->records, count = selection->count;
    const uint32_t *firsts = tp_frame_firsts(selection->frame);
    const bool has_gaps = records[count - 1] - records[0] >= count;
    for (uint32_t i = 0; has_gaps && i < count; i++) space[i] = firsts[records[i]];
    return (tp_csv_rows){selection->frame, has_gaps ? space : firsts + records[0], count,
                         page->table->columns.count};
}

static bool has_whole_rows(const tp_selection *selection) {
    return !selection->frame->json && !selection->flawed && selection->count > 0;
}

static void cell_column(tp_page *page, const tp_selection *selection, uint32_t column,
                        tp_cell model, tp_cell *out, size_t stride) {
    uint32_t firsts[TP_BATCH_ROWS];
    if (has_whole_rows(selection) && stride == 1) {
        tp_csv_column(rows_of(page, selection, firsts), page->plan->kernel, column, model,
                      &page->arena, out);
        return;
    }
    for (uint32_t i = 0; i < selection->count; i++) {
        const tp_cell cell =
            tp_csv_cell(selection->frame, selection->records[i], column, &page->arena);
        out[i * stride] = with_text(model, tp_cell_text(cell));
    }
}

static bool read_column(tp_page *page, const tp_selection *selection, const tp_column *column,
                        uint16_t number, tp_cell *out, size_t stride) {
    tp_cell model = {TP_EMPTY_CELL.data, 0, number, (uint16_t)column->kind};
    int field = -1;
    switch (column->origin) {
    case TP_FROM_CELL: cell_column(page, selection, column->index, model, out, stride); return true;
    case TP_FROM_FIELD:
    case TP_FROM_SIMILAR_FIELD:
        if ((field = find_field(page, column)) < 0) break;
        if (!even_field_column(selection, field, number, out, stride))
            field_column(selection, field, model, out, stride);
        return true;
    case TP_FROM_MESSAGE_KEY:
    case TP_FROM_MESSAGE_TIME:
        message_column(page, selection, column->origin, model, out, stride);
        return true;
    case TP_FROM_CONSTANT: model = with_text(model, column->constant); break;
    case TP_FROM_ARRIVAL:
        model = with_text(model, number_text(page, page->chunk->arrival_unix_ns));
        break;
    case TP_ABSENT: break;
    }
    for (uint32_t i = 0; i < selection->count; i++) out[i * stride] = model;
    return column->origin == TP_FROM_CONSTANT || column->origin == TP_FROM_ARRIVAL;
}

bool tp_page_column(tp_page *page, const tp_selection *selection, const tp_column *column,
                    tp_cell *out) {
    return read_column(page, selection, column, 0, out, 1);
}

void tp_page_columns(tp_page *page, const tp_selection *selection, const tp_column *columns,
                     uint32_t count, tp_cell *out, bool *found) {
    const bool by_rows = has_whole_rows(selection);
    if (by_rows) {
        /* A column that is no cell has the first in its place until it is read below. */
        tp_cell *models = tp_arena_new(&page->arena, tp_cell, count + 8);
        for (uint32_t i = 0; i < count; i++)
            models[i] = (tp_cell){.size = columns[i].origin == TP_FROM_CELL ? columns[i].index : 0,
                                  .column = (uint16_t)i,
                                  .kind = (uint16_t)columns[i].kind};
        uint32_t firsts[TP_BATCH_ROWS];
        tp_csv_columns(rows_of(page, selection, firsts), page->plan->kernel, models, count,
                       &page->arena, out);
    }
    for (uint32_t i = 0; i < count; i++)
        found[i] = (by_rows && columns[i].origin == TP_FROM_CELL) ||
                   read_column(page, selection, &columns[i], (uint16_t)i, out + i, count);
}

bool tp_page_values(tp_page *page, const tp_selection *selection, const tp_column *column,
                    tp_cell *out) {
    const bool found = tp_page_column(page, selection, column, out);
    const bool is_field =
        column->origin == TP_FROM_FIELD || column->origin == TP_FROM_SIMILAR_FIELD;
    if (!found || ((is_field || column->origin == TP_FROM_CELL) && !selection->frame->untidy))
        return found;
    for (tp_cell *cell = out, *end = out + selection->count; cell < end; cell++) {
        if (is_field && cell->kind == TP_CELL_NUMBER) continue;
        if (G_UNLIKELY(cell->size > 0 && tp_text_may_need_trim(tp_cell_text(*cell))))
            *cell = with_text(*cell, tp_text_trim(tp_cell_text(*cell)));
    }
    return found;
}

bool tp_page_are_constant(const tp_page *page, const tp_selection *selection,
                          const tp_column *columns, size_t count) {
    uint32_t least = UINT32_MAX, most = 0;
    for (const tp_column *column = columns; column < columns + count; column++) {
        if (column->origin == TP_ABSENT || column->origin == TP_FROM_CONSTANT) continue;
        if (column->origin != TP_FROM_CELL || !has_whole_rows(selection)) return false;
        least = MIN(least, column->index);
        most = MAX(most, column->index);
    }
    uint32_t firsts[TP_BATCH_ROWS];
    return least > most ||
           TP_KERNEL_PICK(page->plan->kernel, tp_csv)
               ->are_constant(rows_of(page, selection, firsts), least, most + 1 - least);
}

tp_cell tp_page_value(tp_page *page, const tp_frame *frame, uint32_t record,
                      const tp_column *column) {
    tp_selection one;
    one.frame = frame;
    one.count = 1;
    one.flawed = true;
    one.records[0] = record;
    tp_cell cell;
    tp_page_values(page, &one, column, &cell);
    return cell;
}

#include "stream/decode/convert.h"

#include "stream/decode/python_list.h"
#include "stream/decode/reasons.h"

/* Stands in the place of a `tags` cell that cannot be used. */
enum { TAGS_NOT_A_LIST = 100, TAGS_TOO_LONG };

/* The first `count` rows' cells, which if the column is `constant` are copies of the first. */
static const tp_cell *values_if_any(tp_page *page, const tp_selection *selection,
                                    const tp_column *column, bool constant, uint32_t count,
                                    tp_cell *cells) {
    if (column->origin == TP_ABSENT) return NULL;
    if (!constant) {
        tp_page_values(page, selection, column, cells);
        return cells;
    }
    const tp_cell first = tp_page_value(page, selection->frame, selection->records[0], column);
#pragma GCC unroll 4
    for (uint32_t row = 0; row < count; row++) memcpy(&cells[row], &first, sizeof first);
    return cells;
}

static void repeat_first(int64_t *times, uint32_t count) {
    const int64_t first = times[0];
#pragma GCC unroll 4
    for (uint32_t row = 1; row < count; row++) times[row] = first;
}

/* A date column seldom changes within a batch, nor does the time in a snapshot of many stocks or in
 * daily rows. What does not change is read once. */
tp_times_seen tp_convert_times(tp_page *page, const tp_binding *binding,
                               const tp_selection *selection, int64_t *times) {
    const tp_column *time = &binding->roles[TP_ROLE_TIME], *date = &binding->roles[TP_ROLE_DATE],
                    *millis = &binding->roles[TP_ROLE_MILLIS];
    const tp_time_spelling *spelling = &binding->lessons.spelling;
    if (time->origin == TP_ABSENT || selection->count == 0) {
        for (uint32_t i = 0; i < selection->count; i++) times[i] = TP_NO_TIME;
        return (tp_times_seen){0};
    }
    const bool doubted = tp_times_are_doubted(spelling);
    static_assert(TP_ROLE_DATE == TP_ROLE_TIME + 1 && TP_ROLE_MILLIS == TP_ROLE_TIME + 2,
                  "all three");
    const bool one_time = !doubted && tp_page_are_constant(page, selection, time, 3);
    const bool one_date = one_time || tp_page_are_constant(page, selection, date, 1);
    const uint32_t count = one_time ? 1 : selection->count;
    _Alignas(64) tp_cell space[3][TP_BATCH_ROWS];
    const tp_time_cells cells = {values_if_any(page, selection, time, one_time, count, space[0]),
                                 values_if_any(page, selection, date, one_date, count, space[1]),
                                 values_if_any(page, selection, millis, one_time, count, space[2]),
                                 one_date};
    if (doubted) tp_clock_proof_add(binding->clock_proof, spelling, cells.time, count);
    const tp_times_seen seen =
        tp_times_convert(&binding->time_rules, spelling, cells, count, times);
    if (one_time) repeat_first(times, selection->count);
    return seen;
}

static void filter_by_time(const tp_conversion *c, tp_selection *selection, int64_t *times) {
    bool passes[TP_BATCH_ROWS];
    tp_convert_times(c->page, c->binding, selection, times);
    for (uint32_t i = 0; i < selection->count; i++)
        passes[i] = times[i] == TP_NO_TIME ||
                    (times[i] >= c->view->since_ns && times[i] < c->view->until_ns);
    c->ledger->filtered += tp_selection_keep(selection, passes);
}

static tp_numbers_seen convert_numbers(const tp_conversion *c, const tp_selection *selection,
                                       tp_role role, tp_decimal *values, tp_cell *currencies) {
    _Alignas(64) tp_cell cells[TP_BATCH_ROWS];
    /* Only the slow path minds spaces, and it trims for itself. */
    tp_page_column(c->page, selection, &c->binding->roles[role], cells);
    const tp_number_rules rules = tp_binding_number_rules(c->binding, &c->view->view, role);
    return TP_KERNEL_PICK(c->page->plan->kernel, tp_numbers_convert)(cells, selection->count,
                                                                     &rules, values, currencies);
}

static tp_numbers_seen convert_quotes(const tp_conversion *c, const tp_selection *selection,
                                      tp_batch *batch) {
    /* A live batch outlasts the cache, so it is not used for scratch. */
    _Alignas(64) tp_decimal scratch[2][TP_BATCH_ROWS];
    const bool kept = c->view->view.needs.sides;
    tp_decimal *low = kept ? batch->low : scratch[0], *high = kept ? batch->high : scratch[1];
    const tp_numbers_seen bids = convert_numbers(c, selection, TP_ROLE_BID, low, batch->currency);
    const tp_numbers_seen asks = convert_numbers(c, selection, TP_ROLE_ASK, high, batch->currency);
    return (tp_numbers_seen){.none = TP_KERNEL_PICK(c->page->plan->kernel, tp_quotes_join)(
                                 low, high, selection->count, batch->price, kept),
                             .bad = bids.bad || asks.bad};
}

static tp_numbers_seen convert_prices(const tp_conversion *c, const tp_selection *selection,
                                      tp_batch *batch) {
    if (c->binding->from_quotes) return convert_quotes(c, selection, batch);
    const tp_numbers_seen seen =
        convert_numbers(c, selection, TP_ROLE_PRICE, batch->price, batch->currency);
    if (c->view->view.needs.sides) {
        memcpy(batch->high, batch->price, selection->count * sizeof(tp_decimal));
        memcpy(batch->low, batch->price, selection->count * sizeof(tp_decimal));
    }
    return seen;
}

/* Returns whether some key may be empty or too long. */
static bool convert_keys(const tp_conversion *c, const tp_selection *selection, tp_batch *batch) {
    static const tp_column none;
    const tp_need need = c->view->view.needs.key;
    /* --stock may have found a key that the operator does not group by. */
    const bool unwanted = need == TP_IF_GIVEN && c->view->view.settings->roles[TP_ROLE_KEY] == NULL;
    tp_page_values(c->page, selection, unwanted ? &none : &c->binding->roles[TP_ROLE_KEY],
                   batch->key);
    const uint32_t least = need == TP_REQUIRED;
    /* Two chains of steps go twice as fast as one. */
    uint32_t sizes = selection->count % 2 != 0 ? batch->key[selection->count - 1].size - least : 0;
    uint32_t others = 0;
#pragma GCC unroll 4
    for (size_t i = 1, count = selection->count; i < count; i += 2) {
        sizes |= batch->key[i - 1].size - least;
        others |= batch->key[i].size - least;
    }
    return (sizes | others) >= TP_MAX_KEY_BYTES;
}

static bool has_long_tag(tp_text tags, tp_text separator) {
    for (const char *end = tags.data + tags.size, *at = tags.data, *next; at < end;
         at = next + separator.size) {
        next = memmem(at, (size_t)(end - at), separator.data, separator.size);
        if (next == NULL) next = end;
        if (tp_text_trim((tp_text){at, (size_t)(next - at)}).size > TP_MAX_KEY_BYTES) return true;
    }
    return false;
}

static bool read_list(const tp_conversion *c, tp_text text, tp_text *list) {
    tp_arena *arena = &c->page->arena;
    const tp_kernel kernel = c->page->plan->kernel;
    return text.size > 0 && text.data[0] == '[' &&
           (tp_json_list(text, kernel, arena, list) ||
            tp_json_list(tp_python_list_as_json(text, arena), kernel, arena, list));
}

static void convert_odd_tags(const tp_conversion *c, tp_cell *cell) {
    const tp_text text = tp_text_trim(tp_cell_text(*cell));
    tp_text list;
    const bool is_list = read_list(c, text, &list);
    if (is_list)
        *cell = (tp_cell){.data = list.data, .size = (uint32_t)list.size, .kind = TP_CELL_JSON};
    else if (cell->kind == TP_CELL_JSON)
        cell->kind = cell->data[0] == '[' || cell->data[0] == '{' ? TAGS_NOT_A_LIST : TP_CELL_TEXT;
    else if (text.size > 1 && text.data[0] == '[' && (text.data[1] == '"' || text.data[1] == '\''))
        cell->kind = TAGS_NOT_A_LIST;
    const char *separator = c->view->view.tag_separator != NULL ? c->view->view.tag_separator : ",";
    if (cell->size > TP_MAX_KEY_BYTES && cell->kind != TAGS_NOT_A_LIST &&
        has_long_tag(tp_cell_text(*cell), is_list ? (tp_text){"", 1} : tp_text_of(separator)))
        cell->kind = TAGS_TOO_LONG;
}

/* Returns whether some cell cannot be used. */
static bool convert_tags(const tp_conversion *c, const tp_selection *selection, tp_batch *batch) {
    tp_page_column(c->page, selection, &c->binding->roles[TP_ROLE_TAGS], batch->tags);
    bool bad = false;
    for (tp_cell *cell = batch->tags, *end = cell + selection->count; cell < end; cell++) {
        if (G_LIKELY(cell->kind != TP_CELL_JSON && cell->data[0] != '[' && cell->data[0] != ' ' &&
                     cell->size <= TP_MAX_KEY_BYTES))
            continue;
        convert_odd_tags(c, cell);
        bad |= cell->kind >= TAGS_NOT_A_LIST;
    }
    return bad;
}

static void convert_order(const tp_conversion *c, const tp_selection *selection, tp_batch *batch) {
    const uint64_t positions = (UINT64_C(1) << TP_ORDER_POSITION_BITS) - 1;
    const uint64_t rank = (uint64_t)c->page->chunk->rank << TP_ORDER_POSITION_BITS;
    const uint64_t base = c->binding->lessons.newest_first ? rank | positions : rank;
    /* A frame has no more records than bytes, so this rises from one frame to the next. */
    const bool by_place = c->page->chunk->input->is_topic;
    const uint64_t offset = selection->frame->offset;
    for (uint32_t i = 0, count = selection->count; i < count; i++)
        batch->order[i] =
            base ^
            ((by_place ? (uint64_t)batch->place[i] : offset + selection->records[i]) & positions);
}

static void convert_dense_cells(const tp_conversion *c, const tp_selection *selection,
                                tp_batch *batch) {
    const uint32_t width = c->binding->shown_names.count;
    batch->cell_space.size = 0;
    tp_cell *cells = (tp_cell *)tp_buffer_reserve(&batch->cell_space, (size_t)selection->count *
                                                                          width * sizeof(tp_cell));
    bool *found = tp_arena_new(&c->page->arena, bool, width);
    tp_page_columns(c->page, selection, c->binding->shown, width, cells, found);
    for (uint32_t column = 0; c->view->select_count > 0 && column < width; column++)
        if (found[column]) tp_flag_raise(&c->view->demands[c->view->where_count + column].met);
    for (uint32_t row = 0; row <= selection->count; row++) batch->row_start[row] = row * width;
    batch->cell_space.size = (size_t)selection->count * width * sizeof(tp_cell);
    batch->columns = &c->binding->shown_names;
}

/* A constant takes the place of a field of the same name. */
static void add_constant(tp_buffer *space, size_t row_begin, tp_cell constant) {
    for (tp_cell *cell = (tp_cell *)(space->data + row_begin);
         (char *)cell < space->data + space->size; cell++) {
        if (cell->column != constant.column) continue;
        *cell = constant;
        return;
    }
    tp_buffer_append(space, &constant, sizeof constant);
}

static void convert_sparse_cells(const tp_conversion *c, const tp_selection *selection,
                                 tp_batch *batch) {
    tp_page *page = c->page;
    const uint32_t constant_count = c->binding->shown_names.count;
    tp_cell *constants = tp_arena_new(&page->arena, tp_cell, constant_count);
    for (uint32_t i = 0; i < constant_count; i++) {
        const tp_column *shown = &c->binding->shown[i];
        tp_flaw_kind ignored;
        const uint32_t field = tp_json_field_of(&page->fields, 0, shown->name, &ignored);
        constants[i] = (tp_cell){shown->constant.data, (uint32_t)shown->constant.size,
                                 (uint16_t)tp_json_field_in(&page->fields, field)->column,
                                 (uint16_t)shown->kind};
    }
    tp_buffer *space = &batch->cell_space;
    space->size = 0;
    for (uint32_t row = 0; row < selection->count; row++) {
        const uint32_t record = selection->records[row];
        const size_t row_begin = space->size;
        batch->row_start[row] = (uint32_t)(row_begin / sizeof(tp_cell));
        tp_buffer_append(
            space, tp_frame_cells(selection->frame) + tp_frame_firsts(selection->frame)[record],
            tp_frame_width(selection->frame, record) * sizeof(tp_cell));
        for (uint32_t i = 0; i < constant_count; i++) add_constant(space, row_begin, constants[i]);
    }
    batch->row_start[selection->count] = (uint32_t)(space->size / sizeof(tp_cell));
    batch->columns = &page->fields.columns;
}

static bool explain_numbers(const tp_conversion *c, const tp_frame *frame, uint32_t record,
                            tp_error *reason) {
    for (tp_role role = TP_ROLE_PRICE; role <= TP_ROLE_ASK; role++) {
        const tp_cell cell = tp_page_value(c->page, frame, record, &c->binding->roles[role]);
        const tp_number_rules rules = tp_binding_number_rules(c->binding, &c->view->view, role);
        tp_decimal value;
        tp_cell currency;
        if (tp_number_parse(cell, &rules, &value, &currency) == TP_NUMBER_OK &&
            (role != TP_ROLE_SIZE || value >= 0 || value == TP_NO_VALUE))
            continue;
        tp_explain_number(role, cell, &rules, reason);
        break;
    }
    return false;
}

/* A row with no price need have no time; but one that it has must be a time. */
static bool check_time(const tp_conversion *c, const tp_frame *frame, uint32_t record, bool matters,
                       tp_error *reason) {
    tp_cell cells[3];
    const tp_cell *present[3];
    for (int i = 0; i < 3; i++) {
        const tp_column *column = &c->binding->roles[TP_ROLE_TIME + i];
        cells[i] = tp_page_value(c->page, frame, record, column);
        present[i] = column->origin != TP_ABSENT ? &cells[i] : NULL;
    }
    if (present[0] == NULL) return true;
    const bool empty = cells[0].size == 0 || (present[1] != NULL && cells[1].size == 0);
    if (empty && !matters) return true;
    if (cells[0].size == 0)
        return tp_fail(reason, "the time, %s, is empty",
                       tp_quote(c->binding->roles[TP_ROLE_TIME].name).text);
    tp_times_explain(&c->binding->time_rules, &c->binding->lessons.spelling,
                     (tp_time_cells){present[0], present[1], .millis = present[2]}, 0, reason);
    return false;
}

static bool check_row(const tp_conversion *c, const tp_selection *selection, const tp_batch *batch,
                      uint32_t row, tp_error *reason) {
    const tp_needs *needs = &c->view->view.needs;
    const tp_frame *frame = selection->frame;
    const uint32_t record = selection->records[row];
    if (selection->flawed && selection->flaws[row] != TP_SOUND) {
        tp_explain_flaw(c->page, frame, record, selection->flaws[row], reason);
        return false;
    }
    if (c->binding->problem != NULL) return tp_fail(reason, "%s", c->binding->problem->message);
    const bool matters = !needs->price || needs->listed_price || batch->price[row] != TP_NO_VALUE;
    if ((needs->time || tp_view_has_bounds(c->view)) && batch->time[row] == TP_NO_TIME &&
        !check_time(c, frame, record, matters, reason))
        return false;
    if ((needs->price && batch->price[row] == TP_BAD_VALUE) ||
        (matters && batch->has_size && batch->size[row] < 0 && batch->size[row] != TP_NO_VALUE))
        return explain_numbers(c, frame, record, reason);
    if (needs->key == TP_REQUIRED && matters && batch->key[row].size == 0)
        return tp_fail(reason, "the key, %s, is empty", tp_quote(batch->key_name).text);
    if (needs->key && batch->key[row].size > TP_MAX_KEY_BYTES)
        return tp_fail(reason, "the key goes past the limit of 1 KiB: %s",
                       tp_quote(tp_cell_text(batch->key[row])).text);
    if (needs->tags && batch->tags[row].kind >= TAGS_NOT_A_LIST)
        return tp_fail(reason, "%s: %s",
                       batch->tags[row].kind == TAGS_TOO_LONG ? "a tag goes past the limit of 1 KiB"
                                                              : "the tags are not a list of texts",
                       tp_quote(tp_cell_text(batch->tags[row])).text);
    return true;
}

/* Lists the sound rows in `kept`, and reports the others. */
static uint32_t weed_rows(const tp_conversion *c, const tp_selection *selection,
                          const tp_batch *batch, uint16_t *kept) {
    uint32_t count = 0;
    tp_error reason;
    for (uint32_t row = 0; row < selection->count; row++) {
        const uint32_t record = selection->records[row];
        if (check_row(c, selection, batch, row, &reason)) {
            kept[count++] = (uint16_t)row;
        } else if (!tp_page_is_header(c->page, selection->frame, record)) {
            const tp_reject reject = {.input = batch->input,
                                      .partition = batch->partition,
                                      .place = tp_page_place(c->page, selection->frame, record),
                                      .reason = reason.message,
                                      .record = tp_frame_record(selection->frame, record)};
            c->ledger->rejected++;
            c->rejecter->reject(c->rejecter->state, &reject);
        }
    }
    return count;
}

/* What the columns had in them besides good values. */
typedef struct findings {
    bool bad, unpriced;
} findings;

static findings convert_columns(const tp_conversion *c, const tp_selection *selection,
                                tp_batch *batch) {
    const tp_needs *needs = &c->view->view.needs;
    findings found = {.bad = selection->flawed || c->binding->problem != NULL};
    if (needs->time || tp_view_has_bounds(c->view)) {
        const tp_times_seen times = tp_convert_times(c->page, c->binding, selection, batch->time);
        batch->zoned = times.zoned;
        found.bad |= times.bad;
    }
    if (needs->price) {
        const tp_numbers_seen prices = convert_prices(c, selection, batch);
        found.bad |= prices.bad;
        found.unpriced = prices.none;
    }
    if (batch->has_size) {
        const tp_numbers_seen sizes =
            convert_numbers(c, selection, TP_ROLE_SIZE, batch->size, NULL);
        found.bad |= sizes.bad || sizes.negative;
    }
    for (uint32_t i = 0; needs->size && !batch->has_size && i < selection->count; i++)
        batch->size[i] = TP_NO_VALUE;
    if (needs->key) found.bad |= convert_keys(c, selection, batch);
    if (needs->tags) found.bad |= convert_tags(c, selection, batch);
    if (needs->id) tp_page_values(c->page, selection, &c->binding->roles[TP_ROLE_ID], batch->id);
    if (needs->place || (needs->order && batch->input->is_topic))
        tp_page_places(c->page, selection, batch->place);
    if (needs->order) convert_order(c, selection, batch);
    if (needs->cells)
        (c->binding->sparse ? convert_sparse_cells : convert_dense_cells)(c, selection, batch);
    batch->cells = (const tp_cell *)batch->cell_space.data;
    return found;
}

void tp_convert(const tp_conversion *c, tp_selection *selection, tp_batch *batch) {
    const tp_needs *needs = &c->view->view.needs;
    if (selection->count > 0) tp_flag_raise(&c->view->had_rows);
    if (c->binding->wants_nothing) {
        c->ledger->filtered += selection->count;
        selection->count = 0;
    }
    if (!c->binding->unfiltered)
        tp_page_filter(c->page, c->view, c->binding, true, selection, c->ledger);
    if (tp_view_has_bounds(c->view)) filter_by_time(c, selection, batch->time);

    batch->count = selection->count;
    batch->input = c->page->chunk->input;
    batch->partition = c->page->chunk->partition;
    batch->zoned = false;
    batch->has_size = c->binding->roles[TP_ROLE_SIZE].origin != TP_ABSENT;
    batch->key_name = c->binding->roles[TP_ROLE_KEY].name;
    batch->sparse = c->binding->sparse;
    const findings found = convert_columns(c, selection, batch);
    if (!found.bad && !found.unpriced) {
        c->ledger->used += batch->count;
        return;
    }
    uint16_t kept[TP_BATCH_ROWS];
    for (uint32_t row = 0; row < TP_BATCH_ROWS; row++) kept[row] = (uint16_t)row;
    const uint32_t sound = found.bad ? weed_rows(c, selection, batch, kept) : batch->count;
    uint32_t priced = 0;
    for (uint32_t i = 0; i < sound; i++) {
        const uint16_t row = kept[i];
        kept[priced] = row;
        priced += needs->listed_price || !found.unpriced || batch->price[row] != TP_NO_VALUE;
    }
    c->ledger->no_price += sound - priced;
    c->ledger->used += priced;
    tp_batch_keep(batch, needs, kept, priced);
}

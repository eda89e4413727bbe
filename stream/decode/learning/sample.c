#include "stream/decode/learning/sample.h"

#include "stream/decode/reasons.h"
#include "stream/decode/roles.h"

typedef struct sample {
    tp_page *page;
    size_t view;
    GPtrArray *parts; /* Of tp_selection. */
    uint32_t rows;
} sample;

/* The first sound rows that pass the binding's filters; with no binding, any. */
static void take_rows(sample *s, const tp_binding *binding, bool by_stock) {
    g_ptr_array_set_size(s->parts, 0);
    s->rows = 0;
    tp_selection part;
    tp_ledger ignored = {0};
    for (tp_cursor cursor = {0};
         s->rows < TP_SAMPLE_ROWS && tp_page_select(s->page, &cursor, false, &part);) {
        uint32_t sound = 0;
        for (uint32_t i = 0; part.flawed && i < part.count; i++)
            if (part.flaws[i] == TP_SOUND) part.records[sound++] = part.records[i];
        if (part.flawed) part.count = sound;
        part.flawed = false;
        if (binding != NULL)
            tp_page_filter(s->page, &s->page->plan->views[s->view], binding, by_stock, &part,
                           &ignored);
        part.count = MIN(part.count, TP_SAMPLE_ROWS - s->rows);
        s->rows += part.count;
        if (part.count > 0) g_ptr_array_add(s->parts, g_memdup2(&part, sizeof part));
    }
}

/* Valid until the page's next chunk. NULL for a column that is absent. */
static const tp_cell *values_of(const sample *s, const tp_column *column) {
    if (column->origin == TP_ABSENT) return NULL;
    tp_cell *cells = tp_arena_new(&s->page->arena, tp_cell, s->rows);
    for (guint i = 0, row = 0; i < s->parts->len; i++) {
        const tp_selection *part = s->parts->pdata[i];
        tp_page_values(s->page, part, column, cells + row);
        row += part->count;
    }
    return cells;
}

static void place_at(const sample *s, uint32_t row, tp_error *problem) {
    const tp_selection *part = s->parts->pdata[0];
    for (guint i = 1; row >= part->count && i < s->parts->len; part = s->parts->pdata[i++])
        row -= part->count;
    const int64_t place =
        tp_page_place(s->page, part->frame, part->records[MIN(row, part->count - 1)]);
    tp_error_place(problem, s->page->chunk->input->name, s->page->chunk->partition, place);
}

static tp_lesson unclear_at(const sample *s, tp_binding *binding, uint32_t row, tp_error *problem) {
    place_at(s, row, problem);
    tp_binding_refuse(binding, problem);
    return TP_UNCLEAR;
}

/* The fields in `known`, then the others that the sample has. */
static tp_columns fields_of(const sample *s, const tp_columns *known) {
    const tp_columns all = s->page->fields.columns;
    tp_text *names = tp_arena_new(&s->page->arena, tp_text, known->count + all.count);
    tp_columns fields = {names, .count = known->count};
    for (uint32_t i = 0; i < known->count; i++) names[i] = known->names[i];
    bool *seen = g_new0(bool, all.count);
    for (guint i = 0; i < s->parts->len; i++) {
        const tp_selection *part = s->parts->pdata[i];
        const uint32_t *firsts = tp_frame_firsts(part->frame);
        for (uint32_t row = 0; row < part->count; row++) {
            for (uint32_t at = firsts[part->records[row]]; at < firsts[part->records[row] + 1];
                 at++) {
                const uint16_t field = tp_frame_cells(part->frame)[at].column;
                if (seen[field] || fields.count >= TP_MAX_COLUMNS) continue;
                seen[field] = true;
                const int same = tp_columns_find(known, all.names[field]);
                if (same < 0 || !tp_text_equal(known->names[same], all.names[field]))
                    names[fields.count++] = all.names[field];
            }
        }
    }
    g_free(seen);
    return fields;
}

static tp_text kinds_of(const sample *s) {
    const uint32_t count = s->page->table->columns.count;
    char *kinds = tp_arena_take(&s->page->arena, count);
    tp_cell cells[TP_BATCH_ROWS];
    for (uint32_t column = 0; column < count; column++) {
        bool numbers = true;
        for (guint i = 0; numbers && i < s->parts->len; i++) {
            const tp_selection *part = s->parts->pdata[i];
            tp_page_values(s->page, part, &(tp_column){.origin = TP_FROM_CELL, .index = column},
                           cells);
            for (uint32_t row = 0; numbers && row < part->count; row++)
                numbers = tp_number_is_none(tp_cell_text(cells[row])) ||
                          tp_is_json_number(tp_cell_text(cells[row]));
        }
        kinds[column] = numbers ? 'n' : 't';
    }
    return (tp_text){kinds, count};
}

typedef struct mark_votes {
    uint32_t points, commas;
    tp_cell doubtful; /* The first value like 1,200, if its size is not 0. */
    uint32_t doubtful_row;
} mark_votes;

static mark_votes count_marks(const sample *s, const tp_cell *cells, bool listed) {
    enum { CLEAR_LEAD = 16 };
    mark_votes votes = {0};
    for (uint32_t row = 0;
         cells != NULL && row < s->rows && votes.points < votes.commas + CLEAR_LEAD; row++) {
        const char shown = tp_number_mark_shown(cells[row], listed);
        votes.points += shown == '.';
        votes.commas += shown == ',';
        if (shown != '?' || votes.doubtful.size > 0) continue;
        votes.doubtful = cells[row];
        votes.doubtful_row = row;
    }
    return votes;
}

static char winning_mark(mark_votes votes) {
    return votes.commas > votes.points ? ',' : votes.points > 0 ? '.' : 0;
}

/* A column goes by its own values, or else by those of the others. */
static tp_lesson learn_marks(const sample *s, tp_binding *binding) {
    const tp_plan *plan = s->page->plan;
    char *marks = binding->lessons.marks;
    memset(marks, plan->settings->decimal, TP_ROLE_COUNT);
    if (plan->settings->decimal != 0) return TP_LEARNED;
    mark_votes votes[TP_ROLE_COUNT], all = {0};
    for (tp_role role = TP_ROLE_PRICE; role <= TP_ROLE_ASK; role++) {
        votes[role] = count_marks(s, values_of(s, &binding->roles[role]),
                                  plan->views[s->view].view.needs.listed_price);
        all.points += votes[role].points;
        all.commas += votes[role].commas;
    }
    for (tp_role role = TP_ROLE_PRICE; role <= TP_ROLE_ASK; role++) {
        marks[role] = winning_mark(winning_mark(votes[role]) != 0 ? votes[role] : all);
        if (marks[role] != 0 || votes[role].doubtful.size == 0) continue;
        tp_error problem;
        tp_explain_number(role, votes[role].doubtful,
                          &(tp_number_rules){.scale = 1, .listed = true}, &problem);
        problem.fault = TP_WRONG_CALL;
        return unclear_at(s, binding, votes[role].doubtful_row, &problem);
    }
    return TP_LEARNED;
}

static bool falls_and_never_rises(const sample *s, const tp_binding *binding, tp_time_cells cells) {
    int64_t times[TP_BATCH_ROWS], first = TP_NO_TIME, last = TP_NEVER;
    for (uint32_t row = 0, count; row < s->rows; row += count) {
        count = MIN(s->rows - row, row == 0 ? 32 : TP_BATCH_ROWS);
        const tp_time_cells some = tp_time_cells_from(cells, row);
        tp_times_convert(&binding->time_rules, &binding->lessons.spelling, some, count, times);
        for (uint32_t i = 0; i < count; i++) {
            if (times[i] == TP_NO_TIME) continue;
            if (times[i] > last) return false;
            last = times[i];
            first = MAX(first, last);
        }
    }
    return last < first;
}

/* Without a zone, a time that has none cannot be compared with one that has. */
static tp_lesson check_zoning(const sample *s, tp_binding *binding) {
    tp_view_plan *view = &s->page->plan->views[s->view];
    if (tp_calendar_has_zone(view->view.calendar)) return TP_LEARNED;
    const bool zoned = binding->lessons.spelling.zoned;
    const int own = zoned ? TP_ZONED : TP_ZONELESS;
    int before = TP_ZONING_UNKNOWN;
    atomic_compare_exchange_strong(&view->zoning, &before, own);
    const bool other_inputs = before != TP_ZONING_UNKNOWN && before != own;
    if (!other_inputs && (zoned || !view->bounds_zoned)) return TP_LEARNED;
    tp_error problem;
    tp_refuse(&problem,
              "its times have %s zone, unlike those of %s; name the exchange's zone with --tz",
              zoned ? "a" : "no", other_inputs ? "another input" : "--since or --until");
    return unclear_at(s, binding, 0, &problem);
}

/* The moment at which a stored file is read says little about its rows. */
static void tell_of_arrival(const sample *s, const tp_binding *binding) {
    tp_view_plan *view = &s->page->plan->views[s->view];
    const tp_input *input = s->page->chunk->input;
    if (binding->roles[TP_ROLE_TIME].origin != TP_FROM_ARRIVAL || s->page->plan->live ||
        !input->has_place || view->view.settings->roles[TP_ROLE_TIME] != NULL ||
        view->view.context == NULL || atomic_exchange(&view->told_of_arrival, true))
        return;
    tp_notify(
        view->view.context,
        "%s: no column holds the time, so windows go by when rows are read; name one with --time",
        input->name);
}

static tp_lesson learn_times(const sample *s, tp_binding *binding) {
    const tp_time_cells cells = {values_of(s, &binding->roles[TP_ROLE_TIME]),
                                 values_of(s, &binding->roles[TP_ROLE_DATE]),
                                 .millis = values_of(s, &binding->roles[TP_ROLE_MILLIS])};
    tp_lessons *lessons = &binding->lessons;
    lessons->spelled = cells.time == NULL;
    if (cells.time == NULL) return TP_LEARNED;
    tell_of_arrival(s, binding);
    uint32_t row = 0;
    tp_error problem;
    const tp_time_lesson lesson =
        tp_times_learn(&binding->time_rules, cells, s->rows, &lessons->spelling, &row, &problem);
    tp_plan *plan = s->page->plan;
    if (lesson == TP_TIMES_LEARNED)
        tp_clock_proof_add(binding->clock_proof, &lessons->spelling, cells.time, s->rows);
    /* A live run would have written results by the time that later rows settled it. */
    if (lesson == TP_TIMES_AMBIGUOUS ||
        (lesson == TP_TIMES_DOUBTED && plan->live && !tp_clock_proof_holds(binding->clock_proof)))
        return unclear_at(s, binding, row, &problem);
    if (lesson == TP_TIMES_DOUBTED) {
        place_at(s, row, &problem);
        tp_plan_note(plan, &plan->views[s->view].clock_doubt, &problem);
    }
    lessons->spelled = lesson != TP_TIMES_UNREADABLE;
    if (!lessons->spelled) return TP_LEARNED;
    lessons->newest_first = !plan->live && !s->page->chunk->input->is_topic &&
                            plan->views[s->view].view.needs.order &&
                            falls_and_never_rises(s, binding, cells);
    return check_zoning(s, binding);
}

static void rebind(const sample *s, const tp_lessons *lessons, tp_binding **binding) {
    tp_binding *fresh =
        tp_bind(s->page->plan, s->view, s->page->chunk->input, s->page->table, lessons);
    tp_binding_release(*binding);
    *binding = fresh;
}

/* A filter's column is found among all records' fields, the key among those of the records that
 * pass --where, and the other roles among those of the records that pass --stock too. */
static void bind_to_fields(sample *s, tp_lessons *lessons, tp_binding **binding) {
    const tp_view_plan *view = &s->page->plan->views[s->view];
    const tp_columns known = lessons->fields;
    for (int round = 0; round < 3; round++) {
        if ((round == 1 && view->where_count == 0) || (round == 2 && view->stocks.value_count == 0))
            continue;
        take_rows(s, *binding, round == 2);
        if (s->rows == 0 && *binding != NULL) return;
        lessons->fields = fields_of(s, &known);
        rebind(s, lessons, binding);
    }
}

/* Whether `fresh` only fills roles that `known` lacks. A price outranks the quotes, as it would
 * have had it come first. */
static bool only_adds(const tp_binding *known, const tp_binding *fresh) {
    const bool priced_at_last = known->from_quotes && !fresh->from_quotes;
    for (tp_role role = 0; role < TP_ROLE_COUNT; role++) {
        if (priced_at_last && role >= TP_ROLE_PRICE && role <= TP_ROLE_ASK) continue;
        const tp_column *before = &known->roles[role], *after = &fresh->roles[role];
        const bool may_add = role >= TP_ROLE_MILLIS && role != TP_ROLE_PRICE;
        if (before->origin == TP_ABSENT ? !may_add && after->origin != TP_ABSENT
                                        : !tp_name_resembles(before->name, after->name))
            return false;
    }
    return fresh->problem == NULL;
}

static tp_lesson learn(sample *s, const tp_binding *known, bool may_wait, tp_binding **binding) {
    const tp_page *page = s->page;
    tp_view_plan *view = &page->plan->views[s->view];
    const bool spelled = known != NULL && known->lessons.spelled && known->problem == NULL;
    tp_lessons lessons = spelled ? known->lessons : (tp_lessons){0};
    lessons.has_message_keys |= page->chunk->input->is_topic && page->chunk->keys.size > 0;
    if (page->table->json) {
        bind_to_fields(s, &lessons, binding);
    } else {
        rebind(s, &lessons, binding);
        take_rows(s, *binding, true);
    }
    if (may_wait && s->rows > 0 && s->rows < TP_SAMPLE_ROWS && (*binding)->problem == NULL)
        return TP_NEEDS_MORE;
    if (spelled) {
        if (s->rows == 0 || !(known->wants_nothing || only_adds(known, *binding)))
            rebind(s, &known->lessons, binding);
        (*binding)->lessons.rows += s->rows;
        if (known->wants_nothing && !(*binding)->wants_nothing) (*binding)->lessons.spelled = false;
        if ((*binding)->lessons.spelled) return TP_LEARNED;
    }
    if (!page->table->json && view->view.needs.cells && s->rows > 0) {
        lessons.kinds = kinds_of(s);
        rebind(s, &lessons, binding);
    }
    tp_binding_answer_demands(*binding, page->plan, s->view, page->chunk->input, page->table);
    /* JSON has no header to find fault with, only rows. */
    if ((*binding)->problem != NULL && (s->rows > 0 || !page->table->json)) return TP_UNFIT;
    if (s->rows == 0) return TP_LEARNED;
    (*binding)->lessons.rows = s->rows;
    const tp_lesson lesson = learn_times(s, *binding);
    return lesson == TP_LEARNED ? learn_marks(s, *binding) : lesson;
}

tp_lesson tp_binding_learn(tp_page *page, size_t view, const tp_binding *known, bool may_wait,
                           tp_binding **binding) {
    sample s = {page, view, g_ptr_array_new_with_free_func(g_free), 0};
    *binding = NULL;
    const tp_lesson lesson = learn(&s, known, may_wait, binding);
    g_ptr_array_unref(s.parts);
    if (lesson == TP_NEEDS_MORE) g_clear_pointer(binding, tp_binding_release);
    return lesson;
}

/* Live input is used from its first row, but JSON records may go on to show more roles. */
bool tp_binding_is_final(const tp_binding *binding, const tp_plan *plan, const tp_table *table) {
    return binding != NULL && binding->problem == NULL && binding->lessons.spelled &&
           (!plan->live || !table->json || binding->lessons.rows >= TP_SAMPLE_ROWS);
}

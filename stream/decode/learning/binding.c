#include "stream/decode/learning/binding.h"

#include "stream/decode/learning/catalog.h"
#include "stream/decode/roles.h"

typedef struct binder {
    const tp_plan *plan;
    const tp_view_plan *view;
    const tp_view_settings *settings;
    tp_catalog catalog;
    tp_binding *binding;
    tp_column given[TP_ROLE_COUNT]; /* What each role's option names. */
} binder;

void tp_binding_refuse(tp_binding *binding, const tp_error *problem) {
    if (binding->problem == NULL) binding->problem = g_memdup2(problem, sizeof *problem);
}

G_GNUC_PRINTF(3, 4)
static void refuse(binder *b, const char *typed, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *what = g_strdup_vprintf(format, args);
    va_end(args);
    char *columns = tp_catalog_describe(&b->catalog, typed);
    tp_error problem;
    tp_refuse(&problem, "%s: %s; %s", b->catalog.input->name, what, columns);
    tp_binding_refuse(b->binding, &problem);
    g_free(columns);
    g_free(what);
}

static bool is_there(const tp_column *column) { return column->origin != TP_ABSENT; }

static bool is_given_a_role(const binder *b, const tp_column *column) {
    for (tp_role role = 0; role < TP_ROLE_ID; role++)
        if (is_there(&b->given[role]) && tp_text_equal(b->given[role].name, column->name))
            return true;
    return false;
}

static tp_column find_role(const binder *b, tp_role role, const tp_column **rival) {
    const char *typed = b->settings->roles[role];
    if (typed != NULL) return tp_catalog_find(&b->catalog, tp_text_of(typed), rival);
    for (const char *const *name = tp_role_names(role); *name != NULL; name++) {
        const tp_column *found = tp_catalog_match(&b->catalog, tp_text_of(*name), rival);
        if (found != NULL && !is_given_a_role(b, found)) return *found;
    }
    *rival = NULL;
    return (tp_column){0};
}

/* A live record that lacks one of these says little about the next. */
static bool may_come_later(const binder *b, tp_role role) {
    const tp_role other_side = role == TP_ROLE_BID ? TP_ROLE_ASK : TP_ROLE_BID;
    const bool is_side = role == TP_ROLE_BID || role == TP_ROLE_ASK;
    return b->plan->live && b->catalog.table->json &&
           (role == TP_ROLE_SIZE || role == TP_ROLE_ID ||
            (is_side && is_there(&b->given[other_side])));
}

/* Returns whether the role has a column. */
static bool bind_role(binder *b, tp_role role) {
    const tp_column *rival;
    tp_column *column = &b->binding->roles[role];
    const char *typed = b->settings->roles[role];
    *column = find_role(b, role, &rival);
    if (rival != NULL)
        refuse(b, NULL,
               "both %s and %s could be the %s; choose with %s, by exact name or by number",
               tp_quote(column->name).text, tp_quote(rival->name).text, tp_role_noun(role),
               tp_role_option(role));
    if (is_there(column) || typed == NULL) return is_there(column);
    if (may_come_later(b, role))
        column->origin = TP_FROM_SIMILAR_FIELD;
    else
        refuse(b, typed, "%s %s names no column", tp_role_option(role),
               tp_quote(tp_text_of(typed)).text);
    return is_there(column);
}

static tp_column hidden(const binder *b, const char *name) {
    const tp_column *rival;
    return tp_catalog_find(&b->catalog, tp_text_of(name), &rival);
}

/* Of the input's own, by exactly this name. */
static bool has_column(const binder *b, const char *name) {
    const tp_column *rival, *found = tp_catalog_match(&b->catalog, tp_text_of(name), &rival);
    return found != NULL && tp_text_is(found->name, name);
}

/* Then no column could tell stocks apart. */
static bool every_column_has_a_role(const binder *b) {
    for (uint32_t i = 0; i < b->catalog.count; i++) {
        const tp_column *column = &b->catalog.columns[i];
        const bool is_id = is_there(&b->given[TP_ROLE_ID]) &&
                           tp_text_equal(b->given[TP_ROLE_ID].name, column->name);
        if (column->origin != TP_FROM_CONSTANT && !is_id && !is_given_a_role(b, column) &&
            !tp_is_role_name(column->name))
            return false;
    }
    return true;
}

static void check_key_folder(binder *b) {
    const char *folder = b->view->key_folder;
    const tp_column *key = &b->binding->roles[TP_ROLE_KEY];
    if (folder != NULL && !tp_text_is(key->name, folder))
        refuse(b, NULL,
               "--stock could go by the folders named %s or by the column %s; choose with --key",
               tp_quote(tp_text_of(folder)).text, tp_quote(key->name).text);
}

static void bind_key(binder *b, tp_need need) {
    const bool required = need == TP_REQUIRED || b->view->stocks.value_count > 0;
    if (!required && need != TP_IF_FOUND && b->settings->roles[TP_ROLE_KEY] == NULL) return;
    tp_column *key = &b->binding->roles[TP_ROLE_KEY];
    if (bind_role(b, TP_ROLE_KEY))
        check_key_folder(b);
    else if (b->binding->lessons.has_message_keys)
        *key = hidden(b, "_key");
    else if (b->catalog.input->only_file && every_column_has_a_role(b))
        *key = hidden(b, "_file");
    else if (required)
        refuse(b, NULL,
               "no column names the stock; name one with --key, or give --set stockid=NAME "
               "for one stock, or --key _file for a stock in each file");
}

static void bind_time(binder *b, const tp_needs *needs) {
    tp_column *roles = b->binding->roles;
    const tp_input *input = b->catalog.input;
    const bool required = needs->time == TP_REQUIRED || tp_view_has_bounds(b->view);
    const bool given =
        b->settings->roles[TP_ROLE_TIME] != NULL || b->settings->roles[TP_ROLE_DATE] != NULL;
    if (!required && needs->time != TP_IF_FOUND && !(needs->time == TP_IF_GIVEN && given)) return;
    if (needs->time_unless_dated && has_column(b, "date") && !tp_view_has_bounds(b->view)) return;
    const bool has_time = bind_role(b, TP_ROLE_TIME);
    if (roles[TP_ROLE_TIME].origin >= TP_FROM_MESSAGE_TIME) return;
    const bool has_date = bind_role(b, TP_ROLE_DATE);
    bind_role(b, TP_ROLE_MILLIS);
    b->binding->time_rules.date_is_trading_day =
        has_time && has_date &&
        tp_name_resembles(roles[TP_ROLE_DATE].name, tp_text_of("tradingday"));
    if (has_time) return;
    roles[TP_ROLE_TIME] = roles[TP_ROLE_DATE];
    roles[TP_ROLE_DATE] = (tp_column){0};
    if (has_date) return;
    if (needs->arrival_time)
        roles[TP_ROLE_TIME] = hidden(b, input->is_topic ? "_timestamp" : "_arrival");
    else if (required)
        refuse(b, NULL, "no column holds the time; name one with --time");
}

static void bind_price(binder *b, const tp_needs *needs) {
    const char *const *typed = b->settings->roles;
    if (typed[TP_ROLE_BID] != NULL || typed[TP_ROLE_ASK] != NULL || !bind_role(b, TP_ROLE_PRICE)) {
        const bool has_bid = bind_role(b, TP_ROLE_BID), has_ask = bind_role(b, TP_ROLE_ASK);
        b->binding->from_quotes = true;
        if (!has_bid && !has_ask && needs->price == TP_REQUIRED)
            refuse(b, NULL, "no column holds the price; name one with --price, or --bid and --ask");
    }
    if (needs->size != TP_UNUSED && (!b->binding->from_quotes || typed[TP_ROLE_SIZE] != NULL))
        bind_role(b, TP_ROLE_SIZE);
}

static bool has_role(const binder *b, tp_role role) {
    const tp_column *rival;
    return find_role(b, role, &rival).origin != TP_ABSENT;
}

static bool has_only_tags(const binder *b) {
    return has_role(b, TP_ROLE_TAGS) && !has_role(b, TP_ROLE_PRICE) && !has_role(b, TP_ROLE_BID) &&
           !has_role(b, TP_ROLE_ASK);
}

static void bind_roles(binder *b) {
    const tp_needs *needs = &b->view->view.needs;
    b->binding->wants_nothing = needs->spares_tags && has_only_tags(b);
    if (b->binding->wants_nothing) return;
    if (needs->tags != TP_UNUSED && !bind_role(b, TP_ROLE_TAGS)) {
        b->binding->wants_nothing = needs->tags != TP_REQUIRED;
        if (b->binding->wants_nothing) return;
        refuse(b, NULL, "no column holds the tags; name one with --tags");
    }
    if (needs->price != TP_UNUSED) bind_price(b, needs);
    bind_time(b, needs);
    bind_key(b, needs->key);
    if (needs->id) bind_role(b, TP_ROLE_ID);
}

/* For a filter or --select, which see a missing column as empty. */
static tp_column find_or_await(const binder *b, tp_text name) {
    const tp_column *rival;
    tp_column column = tp_catalog_find(&b->catalog, name, &rival);
    if (!is_there(&column) && b->catalog.table->json) column.origin = TP_FROM_SIMILAR_FIELD;
    return column;
}

/* Keys, dates, times and tags stay text, whatever they look like. */
static void keep_as_text(const binder *b, tp_column *shown, uint32_t count) {
    static const tp_role text_roles[] = {TP_ROLE_KEY, TP_ROLE_TIME, TP_ROLE_DATE, TP_ROLE_TAGS};
    for (size_t i = 0; i < G_N_ELEMENTS(text_roles); i++) {
        const tp_column *given = &b->given[text_roles[i]];
        for (tp_column *column = shown; column < shown + count; column++)
            if (tp_role_has_name(text_roles[i], column->name) ||
                (is_there(given) && tp_text_equal(given->name, column->name)))
                column->kind = TP_CELL_TEXT;
    }
}

static void bind_shown(binder *b) {
    tp_binding *binding = b->binding;
    const size_t selected = b->view->select_count;
    const size_t most = selected > 0 ? selected : b->catalog.count;
    tp_text *names = tp_arena_new(&binding->arena, tp_text, most + 1);
    binding->shown = tp_arena_new(&binding->arena, tp_column, most + 1);
    binding->sparse = selected == 0 && b->catalog.table->json;
    uint32_t count = 0;
    for (size_t i = 0; i < most; i++) {
        if (binding->sparse && b->catalog.columns[i].origin == TP_FROM_FIELD) continue;
        names[count] = selected > 0
                           ? tp_arena_copy(&binding->arena, tp_text_of(b->settings->select[i]))
                           : b->catalog.columns[i].name;
        binding->shown[count] =
            selected > 0 ? find_or_await(b, names[count]) : b->catalog.columns[i];
        count++;
    }
    if (selected == 0 && b->view->view.needs.file_column && count < TP_MAX_COLUMNS &&
        !has_column(b, "_file")) {
        binding->shown[count] = hidden(b, "_file");
        names[count] = binding->shown[count].name;
        count++;
    }
    const bool numbers_asked_for = b->plan->least_number > 0 || b->plan->settings->header == TP_NO;
    const bool unnamed = selected == 0 && b->catalog.table->columns.numbered && !numbers_asked_for;
    binding->shown_names = (tp_columns){names, count, .numbered = unnamed};
    keep_as_text(b, binding->shown, count);
}

tp_binding *tp_bind(tp_plan *plan, size_t view, const tp_input *input, const tp_table *table,
                    const tp_lessons *lessons) {
    tp_binding *binding = g_atomic_rc_box_new0(tp_binding);
    binding->lessons = *lessons;
    binding->lessons.fields =
        tp_columns_copy(&binding->arena, lessons->fields.names, lessons->fields.count);
    binding->lessons.kinds = tp_arena_copy(&binding->arena, lessons->kinds);
    binder b = {.plan = plan,
                .view = &plan->views[view],
                .settings = plan->views[view].view.settings,
                .catalog = tp_catalog_make(plan, input, table, lessons, &binding->arena),
                .binding = binding};
    binding->clock_proof = &plan->views[view].clock_proof;
    binding->time_rules = (tp_time_rules){.calendar = b.view->view.calendar,
                                          .format = b.settings->time_format,
                                          .daily = b.view->view.needs.daily,
                                          .from_json = table->json,
                                          .kernel = plan->kernel};
    for (tp_role role = 0; role < TP_ROLE_COUNT; role++)
        if (b.settings->roles[role] != NULL) b.given[role] = hidden(&b, b.settings->roles[role]);
    bind_roles(&b);
    binding->wheres = tp_arena_new(&binding->arena, tp_column, b.view->where_count);
    for (size_t i = 0; i < b.view->where_count; i++)
        binding->wheres[i] = find_or_await(&b, b.view->wheres[i].column);
    if (b.view->view.needs.cells) bind_shown(&b);
    return binding;
}

static void clear_binding(void *state) {
    tp_binding *binding = state;
    g_free(binding->problem);
    tp_arena_free(&binding->arena);
}

void tp_binding_release(tp_binding *binding) {
    if (binding != NULL) g_atomic_rc_box_release_full(binding, clear_binding);
}

void tp_binding_answer_demands(tp_binding *binding, tp_plan *plan, size_t index,
                               const tp_input *input, const tp_table *table) {
    tp_view_plan *view = &plan->views[index];
    for (size_t i = 0; i < view->where_count + view->select_count; i++) {
        const bool is_filter = i < view->where_count;
        const tp_column *column =
            is_filter ? &binding->wheres[i] : &binding->shown[i - view->where_count];
        if (is_there(column) && column->origin != TP_FROM_SIMILAR_FIELD)
            tp_flag_raise(&view->demands[i].met);
        if (view->demands[i].met || (table->json && binding->lessons.fields.count == 0)) continue;

        const tp_catalog catalog =
            tp_catalog_make(plan, input, table, &binding->lessons, &binding->arena);
        char *columns = tp_catalog_describe(&catalog, column->name.data);
        tp_error problem;
        tp_refuse(&problem, "%s: no row has the column %s; %s", is_filter ? "--where" : "--select",
                  tp_quote(column->name).text, columns);
        g_free(columns);
        tp_plan_complain(plan, &view->demands[i], problem.message);
        if (!table->json && (input->only_file || input->is_topic))
            tp_binding_refuse(binding, &problem);
    }
}

tp_number_rules tp_binding_number_rules(const tp_binding *binding, const tp_view *view,
                                        tp_role role) {
    const bool is_size = role == TP_ROLE_SIZE, listed = view->needs.listed_price && !is_size;
    return (tp_number_rules){.mark = binding->lessons.marks[role],
                             .scale = is_size ? 1 : MAX(view->settings->price_scale, 1),
                             .keep_zero = is_size || listed || view->settings->keep_zero,
                             .listed = listed};
}

#include "stream/decode/plan.h"

#include "stream/decode/roles.h"

static void note_name(tp_plan *plan, const char *name) {
    if (name == NULL) return;
    const uint32_t number = tp_column_number(tp_text_of(name));
    if (number == 0) {
        g_ptr_array_add(plan->named, (char *)name);
        return;
    }
    plan->least_number = plan->least_number == 0 ? number : MIN(plan->least_number, number);
    plan->most_number = MAX(plan->most_number, number);
}

static bool read_bound(tp_view_plan *view, const char *option, const char *text, int64_t *time_ns,
                       tp_error *err) {
    bool zoned = false;
    if (text != NULL &&
        !tp_times_parse_option(view->view.calendar, option, text, time_ns, &zoned, err))
        return false;
    view->bounds_zoned |= zoned;
    return true;
}

static size_t length_of(char **list) { return list != NULL ? g_strv_length(list) : 0; }

static bool prepare_view(tp_plan *plan, tp_view_plan *view, tp_error *err) {
    const tp_view_settings *settings = view->view.settings;
    view->where_count = length_of(settings->wheres);
    view->select_count = view->view.needs.cells && !view->view.needs.ignores_select
                             ? length_of(settings->select)
                             : 0;
    view->wheres = g_new0(tp_filter, view->where_count);
    view->demands = g_new0(tp_demand, view->where_count + view->select_count);
    for (size_t i = 0; i < view->where_count; i++) {
        if (!tp_filter_parse(&view->wheres[i], settings->wheres[i], &plan->arena, err))
            return false;
        note_name(plan, view->wheres[i].column.data);
    }
    for (size_t i = 0; i < view->select_count; i++) note_name(plan, settings->select[i]);
    for (tp_role role = 0; role < TP_ROLE_COUNT; role++) note_name(plan, settings->roles[role]);
    if (settings->stocks != NULL) tp_filter_of_list(&view->stocks, settings->stocks, &plan->arena);
    if (view->select_count > TP_MAX_COLUMNS)
        return tp_refuse(err, "--select names more than the limit of 4,096 columns");

    view->since_ns = TP_NO_TIME;
    view->until_ns = TP_NEVER;
    if (!read_bound(view, "--since", settings->since, &view->since_ns, err) ||
        !read_bound(view, "--until", settings->until, &view->until_ns, err))
        return false;
    return view->since_ns < view->until_ns ||
           tp_refuse(err, "--until %s is not after --since %s, so no row could pass",
                     settings->until, settings->since);
}

static bool prepare_sets(tp_plan *plan, tp_error *err) {
    char **sets = plan->settings->sets;
    plan->set_count = length_of(sets);
    plan->sets = g_new0(tp_constant, plan->set_count);
    for (size_t i = 0; i < plan->set_count; i++) {
        const char *equals = strchr(sets[i], '=');
        if (equals == NULL || equals == sets[i] || !g_utf8_validate(sets[i], -1, NULL))
            return tp_refuse(err, "--set %s is not NAME=VALUE", tp_quote(tp_text_of(sets[i])).text);
        const tp_text name = {sets[i], (size_t)(equals - sets[i])};
        plan->sets[i] = (tp_constant){tp_arena_copy(&plan->arena, name).data, equals + 1};
    }
    return true;
}

static void list_whole_fields(tp_plan *plan) {
    for (size_t i = 0; i < plan->view_count; i++)
        if (plan->views[i].view.needs.cells && plan->views[i].select_count == 0) return;
    tp_text *names = tp_arena_new(&plan->arena, tp_text, plan->named->len);
    for (guint i = 0; i < plan->named->len; i++) names[i] = tp_text_of(plan->named->pdata[i]);
    plan->whole_fields = (tp_columns){.names = names, .count = plan->named->len};
}

tp_plan *tp_plan_create(const tp_read_settings *settings, const tp_view *views, size_t view_count,
                        bool live, tp_error *err) {
    tp_plan *plan = g_new(tp_plan, 1);
    *plan = (tp_plan){.settings = settings,
                      .live = live,
                      .kernel = tp_kernel_in_use(),
                      .views = g_new0(tp_view_plan, view_count),
                      .view_count = view_count,
                      .named = g_ptr_array_new(),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    if (settings->records != NULL) plan->records_path = g_strsplit(settings->records, ".", 0);
    bool ok = prepare_sets(plan, err);
    if (ok && length_of(plan->records_path) >= TP_MAX_NESTING)
        ok = tp_refuse(err, "--records goes past the nesting limit of 64");
    for (size_t i = 0; ok && i < view_count; i++) {
        plan->views[i].view = views[i];
        ok = prepare_view(plan, &plan->views[i], err);
    }
    list_whole_fields(plan);
    if (ok) return plan;
    tp_plan_destroy(plan);
    return NULL;
}

void tp_plan_destroy(tp_plan *plan) {
    if (plan == NULL) return;
    for (tp_view_plan *view = plan->views; view < plan->views + plan->view_count; view++) {
        for (size_t i = 0; i < view->where_count; i++) tp_filter_free(&view->wheres[i]);
        for (size_t i = 0; i < view->where_count + view->select_count; i++)
            g_free(view->demands[i].complaint);
        tp_filter_free(&view->stocks);
        g_free(view->wheres);
        g_free(view->demands);
        g_free(view->unbound);
        g_free(view->clock_doubt);
        g_free(view->key_folder);
    }
    g_free(plan->views);
    g_free(plan->sets);
    g_strfreev(plan->records_path);
    g_ptr_array_unref(plan->named);
    g_clear_pointer(&plan->headed, g_hash_table_unref);
    tp_arena_free(&plan->arena);
    g_free(plan);
}

static bool passes(const tp_filter *filter, const char *value) {
    tp_arena arena = {0};
    const tp_text text = tp_arena_copy(&arena, tp_text_trim(tp_text_of(value)));
    bool passed;
    tp_filter_apply(filter, TP_KERNEL_PORTABLE,
                    &(tp_cell){.data = text.data, .size = (uint32_t)text.size}, 1, &passed);
    tp_arena_free(&arena);
    return passed;
}

/* With no --key, the outermost folder with a key's name is taken for the key until a file's own
 * columns show otherwise. */
static bool is_key_folder(tp_view_plan *view, const char *name) {
    const char *given = view->view.settings->roles[TP_ROLE_KEY];
    if (given != NULL) return tp_name_resembles(tp_text_of(given), tp_text_of(name));
    if (view->key_folder == NULL && tp_role_has_name(TP_ROLE_KEY, tp_text_of(name)))
        view->key_folder = g_strdup(name);
    return g_strcmp0(view->key_folder, name) == 0;
}

static bool view_skips(tp_view_plan *view, const tp_constant *folder) {
    for (size_t i = 0; i < view->where_count; i++) {
        if (!tp_name_resembles(view->wheres[i].column, tp_text_of(folder->name))) continue;
        tp_flag_raise(&view->demands[i].met);
        if (!passes(&view->wheres[i], folder->value)) return true;
    }
    return view->stocks.value_count > 0 && is_key_folder(view, folder->name) &&
           !passes(&view->stocks, folder->value);
}

bool tp_plan_skips(const tp_plan *plan, const tp_constant *folder) {
    for (size_t i = 0; i < plan->set_count; i++)
        if (strcmp(plan->sets[i].name, folder->name) == 0) return false;
    for (size_t i = 0; i < plan->view_count; i++)
        if (!view_skips(&plan->views[i], folder)) return false;
    return true;
}

bool tp_plan_names(const tp_plan *plan, tp_text column) {
    for (guint i = 0; i < plan->named->len; i++)
        if (tp_name_resembles(tp_text_of(plan->named->pdata[i]), column)) return true;
    return false;
}

void tp_plan_complain(tp_plan *plan, tp_demand *demand, const char *complaint) {
    pthread_mutex_lock(&plan->lock);
    if (demand->complaint == NULL) demand->complaint = g_strdup(complaint);
    pthread_mutex_unlock(&plan->lock);
}

void tp_plan_note(tp_plan *plan, tp_error **kept, const tp_error *why) {
    pthread_mutex_lock(&plan->lock);
    if (*kept == NULL) *kept = g_memdup2(why, sizeof *why);
    pthread_mutex_unlock(&plan->lock);
}

bool tp_plan_finish(const tp_plan *plan, tp_error *err) {
    for (tp_view_plan *view = plan->views; view < plan->views + plan->view_count; view++) {
        if (view->unbound != NULL && !view->was_bound) {
            *err = *view->unbound;
            return false;
        }
        if (view->clock_doubt != NULL && !tp_clock_proof_holds(&view->clock_proof)) {
            *err = *view->clock_doubt;
            return false;
        }
        for (size_t i = 0; view->had_rows && i < view->where_count + view->select_count; i++)
            if (!view->demands[i].met && view->demands[i].complaint != NULL)
                return tp_refuse(err, "%s", view->demands[i].complaint);
    }
    return true;
}

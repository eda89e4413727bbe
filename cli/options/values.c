#include "cli/options/values.h"

#include <inttypes.h>

#include "cli/options/quantities.h"

static void clear_given(void *given) { g_ptr_array_unref(((tp_given *)given)->texts); }

GArray *tp_givens_create(void) {
    GArray *givens = g_array_new(false, false, sizeof(tp_given));
    g_array_set_clear_func(givens, clear_given);
    return givens;
}

GPtrArray *tp_givens_texts(GArray *givens, const tp_option *option) {
    for (unsigned i = 0; i < givens->len; i++) {
        const tp_given *given = &g_array_index(givens, tp_given, i);
        if (given->option == option) return given->texts;
    }
    const tp_given given = {option, g_ptr_array_new_with_free_func(g_free)};
    g_array_append_val(givens, given);
    return given.texts;
}

void tp_givens_add(GArray *givens, const tp_option *option, const char *text) {
    GPtrArray *texts = tp_givens_texts(givens, option);
    if (option->type != TP_VALUE_LIST) {
        g_ptr_array_add(texts, g_strdup(text));
        return;
    }
    g_autofree char **items = g_strsplit(text, ",", -1);
    for (char **item = items; *item != NULL; item++) g_ptr_array_add(texts, *item);
}

bool tp_option_takes_many(const tp_option *option) {
    return option->type == TP_VALUE_LIST || option->type == TP_VALUE_REPEATED ||
           option->type == TP_VALUE_PAIRS;
}

static void *field_of(const tp_option *option, const tp_request *request,
                      const tp_task_request *task) {
    return (option->per_task ? (char *)task : (char *)request) + option->offset;
}

/* Which of the words in the option's argument `text` is, or -1. */
static int find_word(const tp_option *option, const char *text, tp_error *err) {
    g_auto(GStrv) words = g_strsplit(option->argument, "|", -1);
    for (int i = 0; words[i] != NULL; i++)
        if (strcmp(words[i], text) == 0) return i;
    g_autofree char *hint = tp_suggest((const char *const *)words, "", tp_text_of(text));
    tp_refuse(err, "%s is not one of %s%s", tp_quote(tp_text_of(text)).text, option->argument,
              hint);
    return -1;
}

static bool spells_tab(const char *text) {
    return strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0;
}

static bool parse_character(const tp_option *option, const char *text, char *character,
                            tp_error *err) {
    if (strchr(option->argument, '|') != NULL && find_word(option, text, err) < 0) return false;
    uint64_t code = 0;
    if (strlen(text) == 1)
        code = (uint8_t)text[0];
    else if (spells_tab(text))
        code = '\t';
    else if (g_str_has_prefix(text, "0x") || g_str_has_prefix(text, "\\x") ||
             g_str_has_prefix(text, "\\u"))
        g_ascii_string_to_unsigned(text + 2, 16, 1, UINT8_MAX, &code, NULL);
    else if (text[0] == '\\')
        g_ascii_string_to_unsigned(text + 1, 8, 1, UINT8_MAX, &code, NULL);
    *character = (char)code;
    if (code > 0 && code < 0x80 && strchr("\"\r\n", *character) == NULL) return true;
    return tp_refuse(err,
                     "%s cannot separate cells: give one ASCII character other than a quote or a "
                     "line end, tab, or a code such as 0x01",
                     tp_quote(tp_text_of(text)).text);
}

/* A list has room for the power of two above its length, so that adding to it is cheap. */
static void add_to_list(char ***list, const char *text, tp_request *request) {
    const size_t count = *list != NULL ? g_strv_length(*list) : 0;
    if (((count + 1) & count) == 0) {
        char **longer = tp_request_keep(request, g_new0(char *, 2 * (count + 1)));
        if (count > 0) memcpy(longer, *list, count * sizeof *longer);
        *list = longer;
    }
    (*list)[count] = tp_request_keep(request, g_strdup(text));
}

bool tp_value_store(const tp_option *option, const char *text, tp_request *request,
                    tp_task_request *task, tp_error *err) {
    void *field = field_of(option, request, task);
    const bool on = strcmp(text, "true") == 0;
    switch (option->type) {
    case TP_VALUE_FLAG: *(bool *)field = on; return true;
    case TP_VALUE_YES: *(tp_choice *)field = on ? TP_YES : TP_NO; return true;
    case TP_VALUE_NO: *(tp_choice *)field = on ? TP_NO : TP_UNSAID; return true;
    case TP_VALUE_SEPARATOR:
        if (spells_tab(text)) text = "\t";
        G_GNUC_FALLTHROUGH;
    case TP_VALUE_TEXT:
    case TP_VALUE_PATH:
        *(char **)field = tp_request_keep(request, g_strdup(text));
        return *text != '\0' || tp_refuse(err, "the value is empty; give %s", option->argument);
    case TP_VALUE_PAIRS:
        if (strchr(text, '=') == NULL || *text == '=')
            return tp_refuse(err, "a value is not of the form %s", option->argument);
        G_GNUC_FALLTHROUGH;
    case TP_VALUE_LIST:
    case TP_VALUE_REPEATED: add_to_list(field, text, request); return true;
    case TP_VALUE_CHOICE: return (*(int *)field = find_word(option, text, err) + 1) > 0;
    case TP_VALUE_SIDE: {
        const int word = find_word(option, text, err);
        *(bool *)field = word == 1;
        return word >= 0;
    }
    case TP_VALUE_CHARACTER: return parse_character(option, text, field, err);
    case TP_VALUE_COUNT: return tp_count_parse(text, option->most, field, err);
    case TP_VALUE_SIZE: return tp_size_parse(text, field, err);
    case TP_VALUE_LENGTH:
        return tp_duration_parse(text, field, err) &&
               (*(int64_t *)field > 0 || tp_refuse(err, "the duration must be above 0"));
    case TP_VALUE_DELAY: return tp_duration_parse(text, field, err);
    case TP_VALUE_SPEED: return tp_speed_parse(text, field, err);
    }
    g_assert_not_reached();
}

static bool store_given(const tp_given *given, tp_request *request, tp_task_request *task,
                        tp_error *err) {
    const tp_option *option = given->option;
    if (option->type == TP_VALUE_LIST) {
        if (given->texts->len == 0)
            return tp_refuse(err, "the list is empty; give %s", option->argument);
        *(char ***)field_of(option, request, task) = NULL;
    }
    for (unsigned i = 0; i < given->texts->len; i++)
        if (!tp_value_store(option, given->texts->pdata[i], request, task, err)) return false;
    return true;
}

bool tp_given_store_in_tasks(const tp_given *given, tp_request *request, size_t first, size_t count,
                             tp_error *err) {
    const tp_option *option = given->option;
    unsigned asked = 0;
    for (tp_task_request *task = &request->tasks[first]; count > 0; count--, task++) {
        asked |= task->command->bit;
        if (!(option->commands & task->command->bit)) continue;
        if (!store_given(given, request, task, err)) return false;
        if (!option->per_task) break;
    }
    if (option->commands & asked) return true;
    g_autofree char *here = tp_command_names(asked);
    g_autofree char *takers = tp_command_names(option->commands);
    return tp_refuse(err, "not an option of %s, but of %s", here, takers);
}

static void describe_word(const tp_option *option, int word, GString *out) {
    g_auto(GStrv) words = g_strsplit(option->argument, "|", -1);
    if (word >= 0) g_string_append(out, words[word]);
}

void tp_value_describe(const tp_option *option, const tp_request *request,
                       const tp_task_request *task, GString *out) {
    static const char *const choices[] = {[TP_UNSAID] = "", [TP_YES] = "yes", [TP_NO] = "no"};
    const void *field = field_of(option, request, task);
    switch (option->type) {
    case TP_VALUE_FLAG: g_string_append(out, *(const bool *)field ? "yes" : ""); break;
    case TP_VALUE_YES:
    case TP_VALUE_NO: g_string_append(out, choices[*(const tp_choice *)field]); break;
    case TP_VALUE_TEXT:
    case TP_VALUE_SEPARATOR:
    case TP_VALUE_PATH:
        if (*(char *const *)field != NULL) g_string_append(out, *(char *const *)field);
        break;
    case TP_VALUE_LIST:
    case TP_VALUE_REPEATED:
    case TP_VALUE_PAIRS:
        for (char **item = *(char **const *)field; item != NULL && *item != NULL; item++) {
            g_string_append(out, *item);
            if (item[1] != NULL) g_string_append(out, option->type == TP_VALUE_LIST ? "," : " & ");
        }
        break;
    case TP_VALUE_CHOICE: describe_word(option, *(const int *)field - 1, out); break;
    case TP_VALUE_SIDE: describe_word(option, *(const bool *)field, out); break;
    case TP_VALUE_CHARACTER: g_string_append_len(out, field, *(const char *)field != '\0'); break;
    case TP_VALUE_COUNT:
    case TP_VALUE_SIZE:
        if (*(const uint64_t *)field > 0)
            g_string_append_printf(out, "%" PRIu64, *(const uint64_t *)field);
        break;
    case TP_VALUE_LENGTH:
    case TP_VALUE_DELAY:
        if (*(const int64_t *)field > 0) tp_duration_describe(*(const int64_t *)field, out);
        break;
    case TP_VALUE_SPEED: g_string_append_printf(out, "%g", *(const double *)field); break;
    }
}

/* Finding commands and options by name. */
#include "cli/options/table.h"

char *tp_suggest(const char *const *names, const char *dashes, tp_text typed) {
    const size_t count = g_strv_length((char **)names);
    g_autofree tp_text *texts = g_new(tp_text, count);
    for (size_t i = 0; i < count; i++) texts[i] = tp_text_of(names[i]);
    int nearest = tp_nearest_name(texts, count, typed);
    for (size_t i = 0; nearest < 0 && i < count && typed.size >= 3; i++)
        if (strncmp(names[i], typed.data, typed.size) == 0) nearest = (int)i;
    if (nearest < 0) return g_strdup("");
    return g_strdup_printf("; did you mean %s%s?", dashes, names[nearest]);
}

char *tp_command_names(unsigned commands) {
    GString *names = g_string_new("");
    TP_EACH_COMMAND (command) {
        if (command->bit & commands)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", command->name);
    }
    return g_string_free(names, false);
}

const tp_command *tp_command_find(const char *name, unsigned among, const char *kind,
                                  tp_error *err) {
    TP_EACH_COMMAND (command) {
        if ((command->bit & among) && strcmp(command->name, name) == 0) return command;
    }
    g_autofree char *listed = tp_command_names(among);
    g_auto(GStrv) names = g_strsplit(listed, ", ", -1);
    g_autofree char *hint = tp_suggest((const char *const *)names, "", tp_text_of(name));
    tp_refuse(err, "unknown %s %s (there are %s)%s", kind, tp_quote(tp_text_of(name)).text, listed,
              hint);
    return NULL;
}

const tp_option *tp_option_find(tp_text name, const char *dashes, tp_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    TP_EACH_OPTION (option) {
        if (tp_text_is(name, option->name)) return option;
        if (name.size == 1 && option->letter == name.data[0] && *dashes == '\0') return option;
        g_ptr_array_add(names, (char *)option->name);
    }
    if (*dashes == '\0') {
        g_ptr_array_add(names, "inputs");
        g_ptr_array_add(names, "operators");
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = tp_suggest((const char *const *)names->pdata, dashes, name);
    g_autofree char *typed = g_strdup_printf("%s%.*s", dashes, TP_TEXT_ARGS(name));
    tp_refuse(err, "unknown %s %s%s", *dashes ? "option" : "key", tp_quote(tp_text_of(typed)).text,
              hint);
    return NULL;
}

bool tp_option_is_listed(const tp_option *option, const tp_command *command) {
    if (command->bit == TP_RUN) return !option->per_task && (option->commands & TP_OPERATORS);
    return option->commands & command->bit;
}

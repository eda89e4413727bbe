#include "stream/core/fingerprint.h"

/* Of the lines that start with `prefix`, without it; NULL if there are none. */
static char *values_of(char **lines, tp_text prefix) {
    GString *values = NULL;
    for (; *lines != NULL; lines++) {
        if (strncmp(*lines, prefix.data, prefix.size) != 0) continue;
        values = values == NULL ? g_string_new("") : g_string_append_c(values, '\n');
        g_string_append(values, *lines + prefix.size);
    }
    return values != NULL ? g_string_free(values, FALSE) : NULL;
}

static tp_quoted shown(char *values) {
    if (values == NULL || values[0] == '\0') return (tp_quoted){"not given"};
    return tp_quote(tp_text_of(g_strdelimit(values, "\n", ' ')));
}

static bool check_names(char **names, char **saved, char **given, const char *holder,
                        const char *remedy, tp_error *err) {
    for (char **line = names; *line != NULL; line++) {
        const size_t name_size = strcspn(*line, "=");
        const tp_text prefix = {*line, name_size + ((*line)[name_size] == '=')};
        if (line > names && strncmp(line[-1], *line, prefix.size) == 0) continue;
        g_autofree char *before = values_of(saved, prefix);
        g_autofree char *now = values_of(given, prefix);
        if (name_size == 0 || g_strcmp0(before, now) == 0) continue;
        return tp_refuse(err,
                         "%s was saved with other settings: %s was %s and is now "
                         "%s; give the same again, or %s",
                         holder, tp_quote((tp_text){*line, name_size}).text, shown(before).text,
                         shown(now).text, remedy);
    }
    return true;
}

bool tp_settings_check(const char *saved, const char *given, const char *holder, const char *remedy,
                       tp_error *err) {
    if (g_str_equal(saved, given)) return true;
    g_auto(GStrv) before = g_strsplit(saved, "\n", -1);
    g_auto(GStrv) now = g_strsplit(given, "\n", -1);
    return check_names(now, before, now, holder, remedy, err) &&
           check_names(before, before, now, holder, remedy, err);
}

#include <dirent.h>
#include <sys/stat.h>

#include "sinks/partition/lake.h"
#include "stream/io/names.h"

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool add_entry(tp_survey *survey, DIR *listing, const struct dirent *entry) {
    const char *name = entry->d_name;
    struct stat found = {.st_mode = S_IFDIR};
    if (tp_name_is_hidden(name)) {
        survey->has_hidden |= strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
        return true;
    }
    if (entry->d_type != DT_DIR && fstatat(dirfd(listing), name, &found, 0) != 0)
        return errno == ENOENT;
    g_ptr_array_add(S_ISDIR(found.st_mode) ? survey->folders : survey->files, g_strdup(name));
    if (!S_ISDIR(found.st_mode)) survey->bytes += (uint64_t)found.st_size;
    return true;
}

static bool add_entries(tp_survey *survey, DIR *listing) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (entry == NULL) return errno == 0;
        if (!add_entry(survey, listing, entry)) return false;
    }
}

bool tp_survey_take(tp_survey *survey, const char *folder, tp_error *err) {
    DIR *listing = opendir(folder);
    const int cause = errno;
    *survey = (tp_survey){g_ptr_array_new_with_free_func(g_free),
                          g_ptr_array_new_with_free_func(g_free), .bytes = 0};
    errno = cause;
    const bool ok = (listing != NULL ? add_entries(survey, listing) : cause == ENOENT) ||
                    tp_fail_errno(err, "cannot read %s", tp_quote(tp_text_of(folder)).text);
    if (listing != NULL) closedir(listing);
    g_ptr_array_sort(survey->files, compare_names);
    g_ptr_array_sort(survey->folders, compare_names);
    return ok;
}

void tp_survey_clear(tp_survey *survey) {
    g_clear_pointer(&survey->files, g_ptr_array_unref);
    g_clear_pointer(&survey->folders, g_ptr_array_unref);
}

tp_spellings *tp_spellings_create(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* Maps our path of each folder in `parent` that we would spell otherwise to its name. */
static bool learn_spellings(tp_spellings *spellings, const char *parent, const char *our_level,
                            tp_error *err) {
    g_auto(tp_survey) survey = {0};
    tp_constant ours, theirs;
    if (!g_hash_table_insert(spellings, g_strdup(parent), NULL)) return true;
    if (!tp_survey_take(&survey, parent, err)) return false;
    if (!tp_constant_parse(our_level, &ours)) return true;
    for (guint i = 0; i < survey.folders->len; i++) {
        const char *name = g_ptr_array_index(survey.folders, i);
        if (!tp_constant_parse(name, &theirs)) continue;
        g_autofree char *respelled = tp_constant_spell(ours.name, tp_text_of(theirs.value));
        if (g_ascii_strcasecmp(ours.name, theirs.name) == 0 && strcmp(respelled, name) != 0)
            g_hash_table_insert(spellings, g_strconcat(parent, respelled, NULL), g_strdup(name));
        tp_constant_clear(&theirs);
    }
    tp_constant_clear(&ours);
    return true;
}

char *tp_spellings_find(tp_spellings *spellings, const char *root, const char *folder,
                        tp_error *err) {
    g_auto(GStrv) levels = g_strsplit(folder, "/", -1);
    g_autoptr(GString) path = g_string_new(root);
    for (char **level = levels; *level != NULL; level++) {
        g_string_append_c(path, '/');
        if (!learn_spellings(spellings, path->str, *level, err)) return NULL;
        g_autofree char *ours = g_strconcat(path->str, *level, NULL);
        const char *theirs = g_hash_table_lookup(spellings, ours);
        g_string_append(path, theirs != NULL ? theirs : *level);
    }
    return g_strdup(path->str + strlen(root) + 1);
}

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

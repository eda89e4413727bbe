#include "cli/run/places.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream/io/files.h"

static const char *brokers_of(const char *place) { return strstr(place, "://") + strlen("://"); }

const char *tp_topics_of(const char *place) {
    const char *slash = strchr(brokers_of(place), '/');
    return slash != NULL ? slash + 1 : "";
}

bool tp_is_stdout(const char *place) { return strcmp(place, "-") == 0; }

bool tp_is_stream(const char *place) {
    struct stat status;
    return tp_is_stdout(place) || g_str_has_prefix(place, "/dev/std") ||
           g_str_has_prefix(place, "/dev/fd/") ||
           (stat(place, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

char **tp_file_inputs(const tp_request *request) {
    char **paths = g_new0(char *, g_strv_length(request->inputs) + 1);
    size_t count = 0;
    for (char **input = request->inputs; *input != NULL; input++)
        if (!tp_is_kafka_url(*input)) paths[count++] = *input;
    return paths;
}

bool tp_inputs_are_one(const tp_request *request) {
    const char *first = request->inputs[0];
    if (request->inputs[1] != NULL) return false;
    if (tp_is_kafka_url(first)) return strchr(tp_topics_of(first), ',') == NULL;
    return tp_files_are_one_input(request->inputs);
}

char *tp_default_rejects(const tp_request *request) {
    for (size_t i = 0; i < request->task_count; i++) {
        const char *output = request->tasks[i].output.target;
        if (tp_is_kafka_url(output)) return g_strconcat(output, ".rejects", NULL);
        if (tp_is_stream(output)) continue;
        /* Beside a folder, not in it, where it would be read as data. */
        g_autofree char *path = g_canonicalize_filename(output, NULL);
        const bool is_folder =
            request->tasks[i].output.partition_by != NULL || g_str_has_suffix(output, "/");
        return g_strconcat(is_folder ? path : output, ".rejects.jsonl", NULL);
    }
    return NULL;
}

/* The path without links, as far as it exists. Free with g_free. */
static char *resolve(const char *path) {
    const char *root = *path == '/' ? "/" : ".";
    g_autofree char *existing = g_strdup(path);
    g_autofree char *resolved = NULL;
    size_t size = strlen(path);
    while ((resolved = realpath(size > 0 ? existing : root, NULL)) == NULL && size > 0) {
        const char *slash = strrchr(existing, '/');
        size = slash != NULL ? (size_t)(slash - existing) : 0;
        existing[size] = '\0';
    }
    return g_canonicalize_filename(path + size + strspn(path + size, "/"), resolved);
}

static bool find(const char *place, struct stat *status) {
    return (tp_is_stdout(place) ? fstat(STDOUT_FILENO, status) : stat(place, status)) == 0;
}

static bool same_file(const char *a, const char *b) {
    if (tp_is_stdout(a) && tp_is_stdout(b)) return true;
    struct stat first, second;
    if (find(a, &first) && find(b, &second))
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
               (S_ISREG(first.st_mode) || S_ISDIR(first.st_mode)) &&
               !(tp_is_stream(a) && tp_is_stream(b));
    if (tp_is_stdout(a) || tp_is_stdout(b)) return false;
    g_autofree char *first_path = resolve(a), *second_path = resolve(b);
    return strcmp(first_path, second_path) == 0;
}

/* Whether two lists, each between commas and up to a slash, have an item in common. */
static bool lists_meet(const char *a, const char *b) {
    g_autofree char *a_list = g_strndup(a, strcspn(a, "/")),
                    *b_list = g_strndup(b, strcspn(b, "/"));
    g_auto(GStrv) first = g_strsplit(a_list, ",", -1), second = g_strsplit(b_list, ",", -1);
    for (char **item = first; *item != NULL; item++)
        if (g_strv_contains((const char *const *)second, *item)) return true;
    return false;
}

static bool same_place(const char *a, const char *b) {
    if (tp_is_kafka_url(a) != tp_is_kafka_url(b)) return false;
    if (!tp_is_kafka_url(a)) return same_file(a, b);
    return lists_meet(brokers_of(a), brokers_of(b)) && lists_meet(tp_topics_of(a), tp_topics_of(b));
}

typedef struct use {
    char role[48];
    const char *place;
    bool written;
} use;

static void add_use(GArray *uses, const char *role, const char *place, bool written) {
    use added = {.place = place, .written = written};
    g_strlcpy(added.role, role, sizeof added.role);
    if (place != NULL) g_array_append_val(uses, added);
}

/* All but the inputs that are files, which may be many and are checked by their source's rules. */
static GArray *list_uses(const tp_request *request, const char *rejects) {
    GArray *uses = g_array_new(false, false, sizeof(use));
    for (size_t i = 0; i < request->task_count; i++) {
        g_autofree char *role = g_strdup_printf("the output of operators[%zu]", i);
        /* The tasks of a single command, as of `watch`, share its one output. */
        if (request->job_file != NULL || i == 0)
            add_use(uses, request->job_file ? role : "the output", request->tasks[i].output.target,
                    true);
        add_use(uses, "--holidays", request->tasks[i].op.holidays, false);
    }
    add_use(uses, "--rejects", rejects, true);
    add_use(uses, "--stats", request->stats, true);
    add_use(uses, "--checkpoint", request->checkpoint, true);
    add_use(uses, "--kafka-config", request->kafka.config_file, false);
    add_use(uses, "the job file", request->job_file, false);
    for (char **input = request->inputs; *input != NULL; input++)
        if (tp_is_kafka_url(*input)) add_use(uses, "an input", *input, false);
    return uses;
}

/* Comes before any other check, as their messages show places. */
static bool check_address(const use *checked, tp_error *err) {
    if (tp_is_kafka_url(checked->place))
        return strchr(checked->place, '@') == NULL ||
               tp_refuse(
                   err,
                   "%s has a user or password in its address; put them in a --kafka-config file",
                   checked->role);
    g_autofree char *scheme = g_uri_parse_scheme(checked->place);
    if (scheme == NULL || !g_str_has_prefix(checked->place + strlen(scheme), "://")) return true;
    return tp_refuse(err, "%s starts with %s://, but only files and kafka:// are known",
                     checked->role, scheme);
}

static bool check_pair(const use *a, const use *b, tp_error *err) {
    if ((!a->written && !b->written) || !same_place(a->place, b->place)) return true;
    const char *place = tp_is_stdout(a->place) ? b->place : a->place;
    return tp_refuse(err, "%s and %s are both %s; give each a place of its own", a->role, b->role,
                     tp_is_stdout(place) ? "stdout" : place);
}

bool tp_places_check(const tp_request *request, const char *rejects, tp_error *err) {
    g_autoptr(GArray) array = list_uses(request, rejects);
    g_autofree char **files = tp_file_inputs(request);
    const use *uses = (const use *)array->data;
    for (unsigned i = 0; i < array->len; i++)
        if (!check_address(&uses[i], err)) return false;
    for (char **file = files; *file != NULL; file++)
        if (!check_address(&(use){"an input", *file, false}, err)) return false;

    for (unsigned i = 0; i < array->len; i++) {
        for (unsigned j = 0; j < i; j++)
            if (!check_pair(&uses[j], &uses[i], err)) return false;
        if (!uses[i].written || tp_is_kafka_url(uses[i].place)) continue;
        /* The shell's >> may point at an input. */
        const char *path = tp_is_stdout(uses[i].place) ? "/dev/stdout" : uses[i].place;
        if (!tp_files_check_output(files, path, err)) return false;
    }
    return true;
}

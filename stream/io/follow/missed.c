/* Files that had a root's name only while nobody looked. They are younger than the last one seen
 * there. Their names and first lines tell them from other feeds' files, and from a feed's notes. */
#include "stream/io/follow/neighbours.h"

enum { FIRST_LINE_BYTES = 4096, NO_TEXT = -1, JSON_TEXT = -2 };

typedef enum kinship { UNRELATED, MISSED, PERHAPS_MISSED } kinship;

typedef struct succession {
    tp_roster *roster;
    tp_root *root;
    const tp_file *last_seen;
    const tp_sighting *holder; /* Has the name now; or NULL. */
} succession;

static size_t run_of(const char *name, bool words) {
    size_t size = 0;
    while (words ? g_ascii_isalnum(name[size]) : g_ascii_isdigit(name[size])) size++;
    return size;
}

/* Whether two names differ only in their numbers or, with `words`, also in such as Mon and Tue. */
static bool same_pattern(const char *a, const char *b, bool words) {
    g_autofree char *left_name = g_path_get_basename(a);
    g_autofree char *right_name = g_path_get_basename(b);
    if (words && tp_name_is_packed(right_name)) *strrchr(right_name, '.') = '\0';
    const char *left = left_name, *right = right_name;
    while (*left != '\0') {
        const bool is_word = words && run_of(left, true) > run_of(left, false);
        const size_t left_run = run_of(left, is_word), right_run = run_of(right, is_word);
        if (left_run > 0 ? right_run == 0 : *left != *right) return false;
        left += MAX(left_run, 1);
        right += MAX(right_run, 1);
    }
    return *right == '\0';
}

static bool is_named_as_elder(const succession *at, const char *path, bool words) {
    for (const tp_file *file = at->last_seen; file != NULL; file = file->elder)
        if (!g_str_equal(file->path, at->root->path) && same_pattern(file->path, path, words))
            return true;
    return false;
}

/* The number of separators in a file's first line, JSON_TEXT or NO_TEXT. */
static int first_line_shape(const char *path, const tp_identity *identity) {
    char line[FIRST_LINE_BYTES];
    const int fd = tp_open_if_same(path, identity);
    const size_t size = fd >= 0 ? tp_peek_at(fd, path, 0, line, sizeof line) : 0;
    tp_close_input(fd);
    if (size == 0) return NO_TEXT;
    if (line[0] == '{' || line[0] == '[') return JSON_TEXT;
    int separators = 0;
    for (size_t i = 0; i < size && line[i] != '\n' && line[i] != '\r'; i++)
        separators += line[i] != '\0' && strchr(",;|\t\x01", line[i]) != NULL;
    return separators;
}

static bool may_be_copy_of_elder(const succession *at, const tp_neighbour *other) {
    const int fd = tp_open_if_same(other->path, &other->seen.identity);
    bool found = fd < 0;
    for (const tp_file *file = at->last_seen; file != NULL && !found; file = file->elder)
        found = file->state.offset > 0 && tp_holds_what_was_read(fd, other->path, file);
    tp_close_input(fd);
    return found;
}

static bool came_in_between(const succession *at, const tp_neighbour *other) {
    if (at->holder == NULL) return false;
    if (!tp_name_is_packed(other->path))
        return other->seen.created_unix_ns <= at->holder->created_unix_ns;
    g_autofree char *plain = g_strdup(other->path);
    *strrchr(plain, '.') = '\0';
    return other->seen.modified_unix_ns > at->last_seen->state.modified_unix_ns &&
           !g_file_test(plain, G_FILE_TEST_EXISTS);
}

static kinship kinship_by_content(const succession *at, const tp_neighbour *other, bool named) {
    const int own = first_line_shape(other->path, &other->seen.identity);
    const int before = first_line_shape(at->last_seen->path, &at->last_seen->state.identity);
    const int after = first_line_shape(at->root->path, &at->holder->identity);
    if (own == NO_TEXT) return UNRELATED;
    if (before == NO_TEXT && after == NO_TEXT) return PERHAPS_MISSED;
    if (own != before && own != after) return UNRELATED;
    return named && !may_be_copy_of_elder(at, other) ? MISSED : PERHAPS_MISSED;
}

static kinship kinship_of(const succession *at, const tp_neighbour *other) {
    const char *name = at->root->path;
    const tp_file *last_seen = at->last_seen;
    const int64_t born_ns = tp_oldest_unix_ns(&other->seen);
    if (tp_roster_find(at->roster, &other->seen) != NULL ||
        same_pattern(name, other->path, false) || born_ns < last_seen->state.created_unix_ns ||
        born_ns <= last_seen->state.since_unix_ns)
        return UNRELATED;
    if (is_named_as_elder(at, other->path, false)) return MISSED;
    const bool derives = tp_name_derives(name, other->path);
    const bool any_name_may_do =
        !g_str_equal(name, last_seen->path) && !tp_name_derives(name, last_seen->path);
    if (!(derives || any_name_may_do) || !came_in_between(at, other)) return UNRELATED;
    return kinship_by_content(at, other,
                              derives && (g_str_has_prefix(other->path, name) ||
                                          is_named_as_elder(at, other->path, true)));
}

static void tell_of_doubt(const succession *at, const char *path) {
    g_autofree char *shown = tp_path_shown(path);
    g_autofree char *name = tp_path_shown(at->root->path);
    tp_notify(at->roster->setup.context,
              "%s: not read, though it may have been %s between two rotations; if so, feed it in "
              "by a run of its own",
              shown, name);
}

/* Sets `again` if names have changed meanwhile. */
static bool enrol_among(const succession *at, GArray *found, bool *again, tp_error *err) {
    for (guint i = 0; !*again && i < found->len; i++) {
        const tp_neighbour *other = &g_array_index(found, tp_neighbour, i);
        const kinship kin = kinship_of(at, other);
        at->root->arrivals -= kin != UNRELATED && at->root->arrivals > 0;
        if (kin == PERHAPS_MISSED) tell_of_doubt(at, other->path);
        int fd = -1;
        tp_sighting seen;
        if (kin != MISSED) continue;
        if (!tp_open_sighted(other->path, &fd, &seen, err)) return false;
        *again = fd < 0 || seen.identity.inode != other->seen.identity.inode;
        if (*again) {
            tp_close_input(fd);
            continue;
        }
        tp_file *file =
            tp_roster_enrol(at->roster, at->root - at->roster->roots, other->path, fd, &seen);
        file->state.away = file->state.renamed = true;
    }
    return true;
}

bool tp_enrol_missed(tp_roster *roster, tp_root *root, const tp_sighting *holder, tp_error *err) {
    if (root->newest == NULL || g_file_test(root->path, G_FILE_TEST_IS_SYMLINK)) return true;
    const succession at = {roster, root, root->newest, holder};
    tp_file_locate(roster, root->newest);
    bool again = true;
    for (int searches = 0; again && searches < TP_MOST_SEARCHES; searches++) {
        again = false;
        g_autoptr(GArray) found = tp_neighbours_of(root->path);
        if (!enrol_among(&at, found, &again, err)) return false;
    }
    if (holder == NULL || root->arrivals <= 1) return true;
    g_autofree char *name = tp_path_shown(root->path);
    tp_notify(roster->setup.context,
              "%s: a file of this name was moved away or deleted before it could be read", name);
    return true;
}

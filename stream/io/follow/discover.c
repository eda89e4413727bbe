#include <errno.h>
#include <time.h>

#include "stream/io/follow/neighbours.h"
#include "stream/io/names.h"
#include "stream/io/walk.h"

/* The folder that was listed last, so that many files can be looked for at the price of one. */
typedef struct listing {
    char *folder;
    GArray *files;
} listing;

static void clear_listing(listing *self) {
    g_clear_pointer(&self->folder, g_free);
    g_clear_pointer(&self->files, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(listing, clear_listing)

static bool search_for(tp_file *file, listing *last) {
    g_autofree char *real =
        g_file_test(file->path, G_FILE_TEST_IS_SYMLINK) ? realpath(file->path, NULL) : NULL;
    const char *beside = real != NULL ? real : file->path;
    g_autofree char *folder = g_path_get_dirname(beside);
    if (last->folder == NULL || !g_str_equal(folder, last->folder)) {
        clear_listing(last);
        *last = (listing){g_steal_pointer(&folder), tp_neighbours_of(beside)};
    }
    for (guint i = 0; i < last->files->len; i++) {
        const tp_neighbour *other = &g_array_index(last->files, tp_neighbour, i);
        if (!tp_file_is(file, &other->seen)) continue;
        tp_file_move(file, other->path);
        return true;
    }
    return false;
}

/* Finds out where a file is now. It counts as away until it is met in a followed place. */
static void locate_in(tp_roster *roster, tp_file *file, listing *last) {
    file->suspect = false;
    tp_sighting seen;
    if (tp_sight(-1, file->path, &seen) && tp_file_is(file, &seen)) return;
    if (file->deleted && file->state.away) return;
    file->state.away = file->state.renamed = file->unsaved = true;
    file->active_ns = roster->now_ns;
    if (file->state.root != TP_NO_ROOT)
        roster->roots[file->state.root].suspect = roster->suspicious = true;
    tp_turns_add_file(roster, file);
    if (file->fd >= 0) file->deleted = tp_sight(file->fd, NULL, &seen) && !seen.linked;
    if (!file->deleted && !search_for(file, last)) file->deleted = file->fd < 0;
}

void tp_file_locate(tp_roster *roster, tp_file *file) {
    g_auto(listing) fresh = {0};
    locate_in(roster, file, &fresh);
}

bool tp_open_sighted(const char *path, int *fd, tp_sighting *seen, tp_error *err) {
    *fd = tp_open_input(path, err);
    if (*fd < 0) return errno == ENOENT || errno == ENOTDIR;
    const bool ok = tp_sight(*fd, NULL, seen) || tp_fail_path(err, path, "cannot open");
    if (ok && seen->regular) return true;
    tp_close_input(*fd);
    *fd = -1;
    return ok;
}

bool tp_file_open(tp_roster *roster, tp_file *file, tp_error *err) {
    if (file->fd >= 0) tp_roster_touch(roster, file);
    while (file->fd < 0 && !file->deleted) {
        int fd;
        tp_sighting seen;
        if (!tp_open_sighted(file->path, &fd, &seen, err)) return false;
        if (fd >= 0 && tp_file_is(file, &seen)) {
            tp_roster_hold(roster, file, fd);
        } else {
            tp_close_input(fd);
            tp_file_locate(roster, file);
        }
    }
    return true;
}

/* As a log rotator leaves behind: NAME.gz, when NAME has been followed. */
static bool is_packed_copy(const tp_roster *roster, const char *path) {
    if (!roster->started || !tp_name_is_packed(path)) return false;
    const tp_text plain = {path, (size_t)(strrchr(path, '.') - path)};
    for (guint i = 0; i < roster->files->len; i++) {
        const tp_file *other = roster->files->pdata[i];
        if (!other->state.packed && tp_text_is(plain, other->path)) return true;
    }
    return false;
}

/* By the clock that stamps files. */
static int64_t coarse_unix_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * TP_SECOND + now.tv_nsec;
}

tp_file *tp_roster_enrol(tp_roster *roster, int64_t root, const char *path, int fd,
                         const tp_sighting *seen) {
    const tp_file *elder = root != TP_NO_ROOT ? roster->roots[root].newest : NULL;
    const tp_file_state state = {.identity = seen->identity,
                                 .root = root,
                                 .serial = roster->next_serial++,
                                 .since_unix_ns =
                                     elder != NULL ? elder->state.since_unix_ns : coarse_unix_ns(),
                                 .created_unix_ns = seen->created_unix_ns,
                                 .size = seen->size,
                                 .last_byte = '\n',
                                 .may_be_copy = root == TP_NO_ROOT && roster->started,
                                 .is_copy = root == TP_NO_ROOT && is_packed_copy(roster, path)};
    const char *origin = root != TP_NO_ROOT ? roster->roots[root].path : path;
    tp_file *file = tp_roster_add(roster, &state, state.serial, origin, path);
    tp_roster_hold(roster, file, fd);
    file->state.may_be_copy &= !state.is_copy;
    if (state.is_copy)
        tp_file_notify(roster, file, "not read, as it is a compressed copy of a followed file");
    return file;
}

typedef struct search {
    tp_roster *roster;
    tp_root *root; /* NULL inside a folder. */
    tp_choice writing;
} search;

static void meet_again(tp_roster *roster, tp_file *file, const char *path,
                       const tp_sighting *seen) {
    tp_sighting there;
    const bool moved = !g_str_equal(path, file->path) &&
                       !(tp_sight(-1, file->path, &there) && tp_file_is(file, &there));
    file->deleted = false;
    file->unsaved |= file->state.away;
    const bool was_away = file->state.away;
    file->state.away = false;
    if (moved || was_away) tp_file_move(file, path);
    if (moved || seen->size != file->state.size ||
        seen->modified_unix_ns != file->state.modified_unix_ns)
        tp_turns_add_file(roster, file);
}

static bool meet(void *state, const char *path, G_GNUC_UNUSED const struct stat *status,
                 tp_error *err) {
    const search *self = state;
    tp_roster *roster = self->roster;
    tp_sighting seen;
    int fd = -1;
    if (!tp_sight(-1, path, &seen) || tp_roster_find(roster, &seen) == NULL) {
        if (!tp_open_sighted(path, &fd, &seen, err)) return false;
        if (fd < 0) return true;
    }
    const bool named = self->root != NULL && g_str_equal(path, self->root->path);
    const bool ok = fd < 0 || !named || tp_enrol_missed(roster, self->root, &seen, err);
    tp_file *file = tp_roster_find(roster, &seen);
    if (file != NULL || !ok) tp_close_input(fd);
    if (!ok) return false;
    if (file != NULL) meet_again(roster, file, path, &seen);
    if (file == NULL)
        file = tp_roster_enrol(roster, named ? self->root - roster->roots : TP_NO_ROOT, path, fd,
                               &seen);
    if (named) self->root->arrivals = 0;
    if (self->writing != TP_UNSAID) file->writing = self->writing == TP_YES;
    return true;
}

static void enter(void *state, const char *path) {
    tp_watch_folder(((search *)state)->roster, path);
}

bool tp_discover_entry(tp_roster *roster, const char *folder, const char *name, tp_choice writing,
                       tp_error *err) {
    search state = {.roster = roster, .writing = writing};
    return tp_walk_entry(&(tp_walker){&roster->setup, meet, enter, &state}, folder, name, err);
}

static bool search_root(tp_roster *roster, tp_root *root, tp_error *err) {
    root->suspect = false;
    tp_watch_root(roster, root);
    tp_sighting seen;
    roster->absent_roots -= root->absent;
    root->absent = !tp_sight(-1, root->path, &seen);
    roster->absent_roots += root->absent;
    if (root->absent && errno == ENOENT && roster->setup.follow && !roster->started) {
        g_autofree char *shown = tp_path_shown(root->path);
        tp_notify(roster->setup.context, "%s does not exist; waiting for it", shown);
    }
    search state = {.roster = roster, .root = root};
    return (!root->absent || tp_enrol_missed(roster, root, NULL, err)) &&
           tp_walk(&(tp_walker){&roster->setup, meet, enter, &state}, root->path, err);
}

static bool search_roots(tp_roster *roster, bool all, tp_error *err) {
    for (tp_root *root = roster->roots; root < roster->roots + roster->root_count; root++)
        if ((all || root->suspect) && !search_root(roster, root, err)) return false;
    return true;
}

bool tp_discover(tp_roster *roster, tp_error *err) {
    const bool all = roster->rescan;
    if (!all && !roster->suspicious) return true;
    roster->rescan = false;
    if (!search_roots(roster, all, err)) return false;
    roster->started = true;
    g_auto(listing) last = {0};
    for (guint i = 0; i < roster->files->len; i++) {
        tp_file *file = roster->files->pdata[i];
        if (file->suspect || (all && !file->deleted)) locate_in(roster, file, &last);
        if (all && file->state.away) tp_turns_add_file(roster, file);
    }
    roster->suspicious = false;
    return search_roots(roster, false, err);
}

#include "stream/io/follow/roster.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "stream/io/names.h"

enum { FEWEST_OPEN = 12, MOST_OPEN = 256 };

static int64_t unix_ns_of(struct statx_timestamp stamp) {
    return CLAMP(stamp.tv_sec, 0, TP_NEVER / TP_SECOND - 1) * TP_SECOND + stamp.tv_nsec;
}

bool tp_sight(int fd, const char *path, tp_sighting *seen) {
    struct statx status;
    if (statx(path != NULL ? AT_FDCWD : fd, path != NULL ? path : "", AT_EMPTY_PATH,
              STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return false;
    const bool has_birth = (status.stx_mask & STATX_BTIME) != 0 && status.stx_btime.tv_sec > 0;
    const int64_t created_ns = unix_ns_of(has_birth ? status.stx_btime : status.stx_mtime);
    *seen = (tp_sighting){.identity = {status.stx_ino, has_birth ? (uint64_t)created_ns
                                                                 : makedev(status.stx_dev_major,
                                                                           status.stx_dev_minor)},
                          .regular = S_ISREG(status.stx_mode),
                          .folder = S_ISDIR(status.stx_mode),
                          .linked = status.stx_nlink > 0,
                          .size = status.stx_size,
                          .created_unix_ns = created_ns,
                          .modified_unix_ns = unix_ns_of(status.stx_mtime)};
    return true;
}

static guint hash_identity(const void *identity) {
    return (guint)((const tp_identity *)identity)->inode;
}

static gboolean same_identity(const void *a, const void *b) {
    return memcmp(a, b, sizeof(tp_identity)) == 0;
}

bool tp_file_is(const tp_file *file, const tp_sighting *seen) {
    return same_identity(&file->state.identity, &seen->identity);
}

void tp_roster_init(tp_roster *roster, const tp_files_setup *setup, bool only_file) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *roster = (tp_roster){.setup = *setup,
                          .only_file = only_file,
                          .root_count = g_strv_length(setup->paths),
                          .files = g_ptr_array_new(),
                          .by_identity = g_hash_table_new(hash_identity, same_identity),
                          .inputs = g_ptr_array_new_with_free_func(tp_input_destroy),
                          .forgotten = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                          .now_ns = tp_now_ns(setup->context),
                          .most_open = (guint)CLAMP(limit.rlim_cur / 8, FEWEST_OPEN, MOST_OPEN),
                          .inotify_fd = -1,
                          .watched_files = g_hash_table_new(NULL, NULL),
                          .watched_folders = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .rescan = true};
    roster->setup.paths = NULL;
    tp_turns_init(roster);
    roster->roots = g_new(tp_root, roster->root_count);
    for (size_t i = 0; i < roster->root_count; i++)
        roster->roots[i] = (tp_root){.path = setup->paths[i], .watch = -1};
}

static void destroy_file(tp_roster *roster, tp_file *file) {
    tp_roster_close(roster, file);
    g_free(file->origin);
    g_free(file->path);
    g_free(file);
}

void tp_roster_clear(tp_roster *roster) {
    for (guint i = 0; i < roster->files->len; i++) destroy_file(roster, roster->files->pdata[i]);
    tp_turns_clear(roster);
    if (roster->inotify_fd >= 0) close(roster->inotify_fd);
    g_ptr_array_unref(roster->files);
    g_ptr_array_unref(roster->inputs);
    g_hash_table_unref(roster->by_identity);
    g_hash_table_unref(roster->watched_files);
    g_hash_table_unref(roster->watched_folders);
    g_array_unref(roster->forgotten);
    tp_buffer_free(&roster->scratch);
    g_free(roster->roots);
}

tp_file *tp_roster_add(tp_roster *roster, const tp_file_state *state, int64_t key,
                       const char *origin, const char *path) {
    tp_file *file = g_new(tp_file, 1);
    *file = (tp_file){.state = *state,
                      .key = key,
                      .origin = g_strdup(origin),
                      .path = g_strdup(path),
                      .track = TP_NO_TRACK,
                      .watch = -1,
                      .unsaved = true,
                      .suspect = true,
                      .active_ns = roster->now_ns,
                      .fd = -1,
                      .recent.data = file};
    g_ptr_array_add(roster->files, file);
    tp_turns_add_file(roster, file);
    roster->suspicious = true;
    g_hash_table_replace(roster->by_identity, &file->state.identity, file);
    if (state->root != TP_NO_ROOT) {
        file->elder = roster->roots[state->root].newest;
        roster->roots[state->root].newest = file;
    }
    return file;
}

tp_file *tp_roster_find(const tp_roster *roster, const tp_sighting *seen) {
    return g_hash_table_lookup(roster->by_identity, &seen->identity);
}

void tp_roster_forget(tp_roster *roster, tp_file *file) {
    tp_turns_remove(roster, file);
    tp_unwatch_file(roster, file);
    g_ptr_array_remove(roster->files, file);
    if (g_hash_table_lookup(roster->by_identity, &file->state.identity) == file)
        g_hash_table_remove(roster->by_identity, &file->state.identity);
    for (guint i = 0; file->state.root != TP_NO_ROOT && i < roster->files->len; i++) {
        tp_file *other = roster->files->pdata[i];
        if (other->elder == file) other->elder = file->elder;
    }
    if (file->state.root != TP_NO_ROOT && roster->roots[file->state.root].newest == file)
        roster->roots[file->state.root].newest = file->elder;
    if (roster->setup.resumable) g_array_append_val(roster->forgotten, file->key);
    destroy_file(roster, file);
}

/* Closes the file that was used longest ago, or rather one that is easy to take up again. */
static void make_room(tp_roster *roster) {
    tp_file *choice = NULL;
    for (const GList *link = roster->open_files.head; link != NULL; link = link->next) {
        tp_file *file = link->data;
        if (file->content != NULL) continue;
        if (choice == NULL) choice = file;
        if (file->state.away && (file->unread || choice == file)) continue;
        choice = file;
        break;
    }
    if (choice != NULL) tp_roster_close(roster, choice);
}

void tp_roster_hold(tp_roster *roster, tp_file *file, int fd) {
    if (roster->open_files.length >= roster->most_open) make_room(roster);
    file->fd = fd;
    g_queue_push_tail_link(&roster->open_files, &file->recent);
    tp_watch_file(roster, file);
}

void tp_roster_touch(tp_roster *roster, tp_file *file) {
    g_queue_unlink(&roster->open_files, &file->recent);
    g_queue_push_tail_link(&roster->open_files, &file->recent);
}

void tp_roster_stop_unpacking(tp_roster *roster, tp_file *file) {
    if (file->content != NULL) roster->unpacking--;
    g_clear_pointer(&file->content, tp_content_destroy);
    file->in_text = false;
}

void tp_roster_close(tp_roster *roster, tp_file *file) {
    if (file->fd < 0) return;
    tp_roster_stop_unpacking(roster, file);
    g_clear_pointer(&file->transcoder, tp_transcoder_destroy);
    g_queue_unlink(&roster->open_files, &file->recent);
    tp_close_input(file->fd);
    file->fd = -1;
}

void tp_file_move(tp_file *file, const char *path) {
    if (g_str_equal(file->path, path)) return;
    g_free(file->path);
    file->path = g_strdup(path);
    file->unsaved = true;
    /* A file that gets its name only when it is complete goes by that name. */
    if (!file->state.started && file->state.root == TP_NO_ROOT && !file->state.away) {
        g_free(file->origin);
        file->origin = g_strdup(path);
    }
    file->state.renamed = true;
}

void tp_file_notify(const tp_roster *roster, const tp_file *file, const char *news) {
    g_autofree char *shown = tp_path_shown(file->path);
    tp_notify(roster->setup.context, "%s: %s", shown, news);
}

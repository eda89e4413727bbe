/* Each file has a watch of its own, which goes with it when it is renamed. Folders are watched only
 * for new names, so that writes to other files there wake nobody. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "stream/io/follow/roster.h"

enum {
    FILE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF | IN_DELETE_SELF,
    NAME_EVENTS = IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF | IN_DELETE_SELF | IN_MASK_ADD,
    FOLDER_EVENTS = NAME_EVENTS | IN_CLOSE_WRITE,
    EVENT_BYTES = 16 << 10,
};

static void poll_instead(tp_roster *roster, const char *why) {
    if (!roster->polled)
        tp_notify(roster->setup.context, "looking for changes once a second (%s)", why);
    roster->polled = true;
}

void tp_watch_start(tp_roster *roster) {
    roster->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (roster->inotify_fd < 0) poll_instead(roster, "see fs.inotify.max_user_instances");
}

/* The kernel hears nothing of what other machines write. */
static bool is_remote(const char *path) {
    static const uint32_t kinds[] = {NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
                                     CEPH_SUPER_MAGIC, FUSE_SUPER_MAGIC, V9FS_MAGIC};
    struct statfs status;
    if (statfs(path, &status) != 0) return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((uint32_t)status.f_type == kinds[i]) return true;
    return false;
}

static int add_watch(tp_roster *roster, const char *path, uint32_t events) {
    if (roster->inotify_fd < 0) return -1;
    const int watch = inotify_add_watch(roster->inotify_fd, path, events);
    if (watch < 0 && (errno != ENOENT || events == FILE_EVENTS))
        poll_instead(roster,
                     errno == ENOSPC ? "see fs.inotify.max_user_watches" : g_strerror(errno));
    if (!roster->polled && is_remote(path)) poll_instead(roster, "a network file system");
    return watch;
}

void tp_watch_file(tp_roster *roster, tp_file *file) {
    if (file->watch >= 0) return;
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", file->fd);
    file->watch = add_watch(roster, path, FILE_EVENTS);
    if (file->watch >= 0)
        g_hash_table_insert(roster->watched_files, GINT_TO_POINTER(file->watch), file);
}

void tp_unwatch_file(tp_roster *roster, tp_file *file) {
    if (file->watch < 0) return;
    g_hash_table_remove(roster->watched_files, GINT_TO_POINTER(file->watch));
    inotify_rm_watch(roster->inotify_fd, file->watch);
    file->watch = -1;
}

void tp_watch_folder(tp_roster *roster, const char *path) {
    const int watch = add_watch(roster, path, FOLDER_EVENTS);
    if (watch >= 0)
        g_hash_table_insert(roster->watched_folders, GINT_TO_POINTER(watch), g_strdup(path));
}

void tp_watch_root(tp_roster *roster, tp_root *root) {
    g_autofree char *folder = g_path_get_dirname(root->path);
    /* Without the departures between them, the kernel would merge two arrivals into one. */
    root->watch = add_watch(roster, folder, NAME_EVENTS | IN_MOVED_FROM | IN_DELETE);
}

static void file_event(tp_roster *roster, tp_file *file, uint32_t mask) {
    tp_turns_add_file(roster, file);
    if ((mask & (IN_MODIFY | IN_CLOSE_WRITE)) != 0) file->writing = (mask & IN_MODIFY) != 0;
    if ((mask & IN_CLOSE_WRITE) != 0) file->retry_ns = 0;
    if ((mask & (IN_MODIFY | IN_CLOSE_WRITE)) == 0) file->suspect = roster->suspicious = true;
    if ((mask & IN_DELETE_SELF) != 0) file->deleted = true;
    if ((mask & IN_IGNORED) != 0) tp_unwatch_file(roster, file);
}

static void suspect_roots(tp_roster *roster, const struct inotify_event *event) {
    for (tp_root *root = roster->roots; root < roster->roots + roster->root_count; root++) {
        const char *slash = strrchr(root->path, '/');
        if (root->watch != event->wd || !g_str_equal(slash ? slash + 1 : root->path, event->name))
            continue;
        root->suspect = roster->suspicious = true;
        root->arrivals += (event->mask & (IN_CREATE | IN_MOVED_TO)) != 0;
    }
}

static bool handle(tp_roster *roster, const struct inotify_event *event, tp_error *err) {
    const uint32_t mask = event->mask;
    void *watch = GINT_TO_POINTER(event->wd);
    tp_file *file = g_hash_table_lookup(roster->watched_files, watch);
    if (file != NULL) {
        file_event(roster, file, mask);
        return true;
    }
    if ((mask & IN_IGNORED) != 0) g_hash_table_remove(roster->watched_folders, watch);
    if ((mask & (IN_Q_OVERFLOW | IN_MOVE_SELF | IN_DELETE_SELF)) != 0) roster->rescan = true;
    if (event->len == 0) return true;
    suspect_roots(roster, event);
    g_autofree char *folder = g_strdup(g_hash_table_lookup(roster->watched_folders, watch));
    const tp_choice writing = (mask & IN_CLOSE_WRITE) != 0                   ? TP_NO
                              : (mask & (IN_CREATE | IN_ISDIR)) == IN_CREATE ? TP_YES
                                                                             : TP_UNSAID;
    return folder == NULL || tp_discover_entry(roster, folder, event->name, writing, err);
}

bool tp_watch_collect(tp_roster *roster, tp_error *err) {
    if (roster->inotify_fd < 0) return true;
    _Alignas(struct inotify_event) char events[EVENT_BYTES];
    ssize_t size;
    do {
        size = read(roster->inotify_fd, events, sizeof events);
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            return tp_fail_errno(err, "cannot learn of changes to the followed files");
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (void *)(events + at);
            if (!handle(roster, event, err)) return false;
            at += (ssize_t)(sizeof *event + event->len);
        }
    } while (size > EVENT_BYTES / 2);
    return true;
}

#include "sinks/partition/lake.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WALK_DESCRIPTORS = 8 };

struct tp_lake_change {
    char *root;
    int root_fd;
    bool created;
    char *stage;
    /* A folder that is swapped in or out holds files under their real names, and DuckDB's `**`
     * looks into hidden folders too. So it waits beside the lake, if a rename can take it there. */
    char *beside, *inside;
    tp_signal_hold hold;
};

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *found,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place) {
    return remove(path);
}

static bool remove_tree(const char *path) {
    return nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

static bool take_lock(tp_lake_change *change, const char *root) {
    change->created = access(root, F_OK) != 0;
    if (g_mkdir_with_parents(root, 0777) != 0) return false;
    change->root = realpath(root, NULL);
    change->root_fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (change->root == NULL || change->root_fd < 0) return false;
    while (flock(change->root_fd, LOCK_EX) != 0)
        if (errno != EINTR) return false;
    return true;
}

static bool make_stage(tp_lake_change *change) {
    g_autofree char *parent = g_path_get_dirname(change->root);
    g_autofree char *name = g_path_get_basename(change->root);
    change->stage = g_strconcat(change->root, "/.tickpipe", NULL);
    change->inside = g_strconcat(change->stage, "/swap", NULL);
    change->beside = g_strconcat(parent, "/.", name, ".tickpipe", NULL);
    change->hold = tp_signals_hold();
    remove_tree(change->stage);
    remove_tree(change->beside);
    return mkdir(change->stage, 0777) == 0;
}

tp_lake_change *tp_lake_begin(const char *root, tp_error *err) {
    tp_lake_change *change = g_new0(tp_lake_change, 1);
    change->root_fd = -1;
    if (take_lock(change, root) && make_stage(change)) return change;
    tp_fail_writing(err, root);
    tp_lake_end(change);
    return NULL;
}

void tp_lake_end(tp_lake_change *change) {
    if (change == NULL) return;
    if (change->stage != NULL) {
        remove_tree(change->stage);
        remove_tree(change->beside);
        if (change->created) rmdir(change->root);
    }
    if (change->root_fd >= 0) close(change->root_fd);
    tp_signals_release(&change->hold);
    free(change->root);
    g_free(change->stage);
    g_free(change->beside);
    g_free(change->inside);
    g_free(change);
}

typedef struct staged_name {
    char text[48];
} staged_name;

static staged_name name_staged(size_t number) {
    staged_name name;
    g_snprintf(name.text, sizeof name.text, ".tickpipe/.%zu.unfinished", number);
    return name;
}

int tp_lake_stage(tp_lake_change *change, size_t number) {
    return openat(change->root_fd, name_staged(number).text,
                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool move_staged(const tp_lake_change *change, size_t number, const char *folder_path,
                        const char *name) {
    g_autofree char *path = g_strconcat(folder_path, "/", name, NULL);
    return renameat(change->root_fd, name_staged(number).text, AT_FDCWD, path) == 0;
}

bool tp_lake_add(tp_lake_change *change, size_t number, const char *folder, const char *name) {
    g_autofree char *path = g_strconcat(change->root, "/", folder, NULL);
    return g_mkdir_with_parents(path, 0777) == 0 && move_staged(change, number, path, name);
}

/* Moves a folder to where readers do not look, and returns that place; or NULL. */
static const char *put_aside(const tp_lake_change *change, const char *path) {
    if (renameat2(AT_FDCWD, path, AT_FDCWD, change->beside, RENAME_NOREPLACE) == 0)
        return change->beside;
    return rename(path, change->inside) == 0 ? change->inside : NULL;
}

bool tp_lake_replace(tp_lake_change *change, size_t number, const char *folder, const char *name) {
    g_autofree char *path = g_strconcat(change->root, "/", folder, NULL);
    struct stat old;
    /* Made inside, to inherit the lake's group and access lists. */
    if (stat(path, &old) != 0 || mkdir(change->inside, 0777) != 0) return false;
    chmod(change->inside, old.st_mode);
    const char *aside = put_aside(change, change->inside);
    return aside != NULL && move_staged(change, number, aside, name) &&
           renameat2(AT_FDCWD, aside, AT_FDCWD, path, RENAME_EXCHANGE) == 0 && remove_tree(aside);
}

bool tp_lake_drop(tp_lake_change *change, const char *folder) {
    g_autofree char *path = g_strconcat(change->root, "/", folder, NULL);
    const char *aside = put_aside(change, path);
    if (aside == NULL) return errno == ENOENT;
    if (!remove_tree(aside)) return false;
    for (char *slash; (slash = strrchr(path, '/')) > path + strlen(change->root);) {
        *slash = '\0';
        if (rmdir(path) != 0) break;
    }
    return true;
}

bool tp_lake_sync(const char *root) {
    const int fd = open(root, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    const bool ok = syncfs(fd) == 0;
    close(fd);
    return ok;
}

#include "sinks/file/disk.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/sendfile.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

bool tp_copy_range(int from, uint64_t offset, uint64_t size, int to) {
    const off_t end = (off_t)(offset + size);
    for (off_t at = (off_t)offset; at < end;) {
        const ssize_t done = sendfile(to, from, &at, (size_t)(end - at));
        if (done == 0) errno = EIO;
        if (done <= 0 && errno != EINTR) return false;
    }
    return true;
}

void tp_inherit_access(int fd, const struct stat *old) {
    /* The mode is meant for the old group: under another, it must give nothing away. */
    const bool same_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    fchmod(fd, old->st_mode & (same_group ? 0777 : 0707));
}

bool tp_fail_writing(tp_error *err, const char *path) {
    const int cause = errno;
    const tp_quoted name = path != NULL ? tp_quote(tp_text_of(path)) : (tp_quoted){"the output"};
    errno = cause;
    tp_fail_errno(err, "cannot write %s", name.text);
    if (cause == EPIPE) err->fault = TP_READER_GONE;
    return false;
}

static char *hidden_name_in(const char *folder) {
    return g_strdup_printf("%s/.tickpipe-%08x%08x.unfinished", folder, g_random_int(),
                           g_random_int());
}

bool tp_draft_open(tp_draft *draft, const char *folder) {
    *draft = (tp_draft){.fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
    if (draft->fd >= 0 || errno != EOPNOTSUPP) return draft->fd >= 0;
    g_autofree char *path = hidden_name_in(folder);
    draft->fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    if (draft->fd >= 0) draft->hidden_path = g_steal_pointer(&path);
    return draft->fd >= 0;
}

static bool link_as(int fd, const char *path) {
    char link[32];
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool tp_draft_publish(tp_draft *draft, const char *path) {
    if (draft->hidden_path == NULL) {
        if (link_as(draft->fd, path)) return true;
        if (errno != EEXIST) return false;
        /* Only a rename replaces a file. */
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *hidden_path = hidden_name_in(folder);
        if (!link_as(draft->fd, hidden_path)) return false;
        draft->hidden_path = g_steal_pointer(&hidden_path);
    }
    if (rename(draft->hidden_path, path) != 0) return false;
    g_clear_pointer(&draft->hidden_path, g_free);
    return true;
}

void tp_draft_close(tp_draft *draft) {
    if (draft->hidden_path != NULL) unlink(draft->hidden_path);
    if (draft->fd >= 0) close(draft->fd);
    g_free(draft->hidden_path);
    *draft = (tp_draft){.fd = -1};
}

tp_signal_hold tp_signals_hold(void) {
    tp_signal_hold hold;
    sigset_t before;
    sigemptyset(&hold.held);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    /* Only those that nobody holds yet, so that holds may end in any order. */
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        if (!sigismember(&before, ending_signals[i])) sigaddset(&hold.held, ending_signals[i]);
    pthread_sigmask(SIG_BLOCK, &hold.held, NULL);
    return hold;
}

bool tp_signals_waiting(void) {
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
        struct sigaction action;
        if (sigismember(&pending, ending_signals[i]) &&
            sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

void tp_signals_release(const tp_signal_hold *hold) {
    pthread_sigmask(SIG_UNBLOCK, &hold->held, NULL);
}

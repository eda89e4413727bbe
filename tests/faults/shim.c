/* Preloaded into tickpipe by the tests, to make the system fail it.
 *
 *   FAULT_CALL    read, write, sync, rename or watch
 *   FAULT_AT      which of those calls fails, from 1
 *   FAULT_HOW     once, onward (every later one fails too, as on a full disk) or kill
 *   FAULT_MARK    a file that is made when the fault strikes
 *   FAULT_HASTE   how many times faster the monotonic clock runs, for more checkpoints a second */
#define _GNU_SOURCE 1 // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
static const long long second_ns = 1000000000;

static bool says(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return found != NULL && strcmp(found, value) == 0;
}

static long long number(const char *variable) {
    const char *found = getenv(variable);
    return found != NULL ? strtoll(found, NULL, 10) : 1;
}

/* Only files under the current folder fail. */
static bool is_test_file(int fd) {
    char link[32], path[4096] = "", folder[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd != STDERR_FILENO && readlink(link, path, sizeof path - 1) > 0 &&
           getcwd(folder, sizeof folder) != NULL && strncmp(path, folder, strlen(folder)) == 0;
}

static pid_t run; /* Not a process that it forks. */
__attribute__((constructor)) static void note_run(void) { run = getpid(); }

static bool strikes(const char *call, int fd, int cause) {
    static atomic_llong calls;
    if (!says("FAULT_CALL", call) || (fd != AT_FDCWD && !is_test_file(fd))) return false;
    const long long count = ++calls, at = number("FAULT_AT");
    if (count < at || (count > at && !says("FAULT_HOW", "onward"))) return false;
    const char *mark = getenv("FAULT_MARK");
    if (mark != NULL) close(open(mark, O_CREAT | O_WRONLY, 0600));
    if (says("FAULT_HOW", "kill")) return kill(run, SIGKILL) != 0;
    errno = cause;
    return true;
}

#define FAILING(type, name, call, fd, cause, parameters, arguments)                                \
    type name parameters { return strikes(call, fd, cause) ? -1 : REAL(name) arguments; }

/* clang-format off */
FAILING(ssize_t, read, "read", fd, EIO, (int fd, void *to, size_t size), (fd, to, size))
FAILING(ssize_t, pread, "read", fd, EIO, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
FAILING(ssize_t, pwrite, "write", fd, ENOSPC, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
FAILING(ssize_t, sendfile, "write", fd, ENOSPC, (int fd, int from, off_t *at, size_t size), (fd, from, at, size < 65536 ? size : 65536))
FAILING(int, fsync, "sync", fd, EIO, (int fd), (fd))
FAILING(int, fdatasync, "sync", fd, EIO, (int fd), (fd))
FAILING(int, syncfs, "sync", fd, EIO, (int fd), (fd))
FAILING(int, rename, "rename", AT_FDCWD, EIO, (const char *a, const char *b), (a, b))
FAILING(int, renameat2, "rename", AT_FDCWD, EIO, (int x, const char *a, int y, const char *b, unsigned how), (x, a, y, b, how))
FAILING(int, linkat, "rename", AT_FDCWD, EIO, (int x, const char *a, int y, const char *b, int how), (x, a, y, b, how))
FAILING(int, inotify_add_watch, "watch", AT_FDCWD, ENOSPC, (int fd, const char *path, uint32_t mask), (fd, path, mask))
/* clang-format on */

/* A disk that fills up takes part of a write. A checkpoint's header lies within one sector. */
ssize_t write(int fd, const void *bytes, size_t size) {
    static _Thread_local bool failing;
    if (failing || strikes("write", fd, ENOSPC)) {
        failing = !failing && size > 64 && lseek(fd, 0, SEEK_CUR) >= 0;
        errno = ENOSPC;
        return failing ? REAL(write)(fd, bytes, size / 2) : -1;
    }
    return REAL(write)(fd, bytes, size);
}

static struct timespec scaled(struct timespec time, long long times, long long over) {
    const long long ns = (time.tv_sec * second_ns + time.tv_nsec) * times / over;
    return (struct timespec){ns / second_ns, ns % second_ns};
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static _Atomic time_t first_second; /* Counting from there, the product cannot overflow. */
    const int status = REAL(clock_gettime)(clock, now);
    if (clock != CLOCK_MONOTONIC) return status;
    atomic_compare_exchange_strong(&first_second, &(time_t){0}, now->tv_sec - 2);
    now->tv_sec -= first_second;
    *now = scaled(*now, number("FAULT_HASTE"), 1);
    return status;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *limit, const sigset_t *mask) {
    if (limit == NULL) return REAL(ppoll)(fds, count, NULL, mask);
    const struct timespec sooner = scaled(*limit, 1, number("FAULT_HASTE"));
    return REAL(ppoll)(fds, count, &sooner, mask);
}

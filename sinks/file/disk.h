/* The system calls that files and partition folders share. Those without a tp_error set errno. */
#pragma once

#include <signal.h>
#include <sys/stat.h>

#include "stream/core/disk.h"
#include "stream/core/error.h"

/* Writes `size` bytes from `offset` in `from` at the position of `to`. */
TP_NODISCARD bool tp_copy_range(int from, uint64_t offset, uint64_t size, int to);
/* Gives a file the owners and mode of the one that it replaces, as far as we may. */
void tp_inherit_access(int fd, const struct stat *old);
/* Fails with the text of errno, or as TP_READER_GONE. `path` may be NULL for stdout. */
bool tp_fail_writing(tp_error *err, const char *path);

/* A file that has no name, so that it vanishes with the process, until it is published. Where the
 * file system has no such files, as on NFS, it has a hidden name. */
typedef struct tp_draft {
    int fd; /* -1 if there is none. */
    char *hidden_path;
} tp_draft;

TP_NODISCARD bool tp_draft_open(tp_draft *draft, const char *folder);
/* Gives it the name `path`, in one step. Hold signals meanwhile. */
TP_NODISCARD bool tp_draft_publish(tp_draft *draft, const char *path);
void tp_draft_close(tp_draft *draft);

/* Puts off the signals that end a run, for steps that must be finished or undone. */
typedef struct tp_signal_hold {
    sigset_t held;
} tp_signal_hold;

tp_signal_hold tp_signals_hold(void);
bool tp_signals_waiting(void);
void tp_signals_release(const tp_signal_hold *hold);

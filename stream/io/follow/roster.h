/* What the parts of the follower share. A file is known by its identity and not by its name, so
 * renaming it changes nothing that is read.
 *
 *   roster.c     the files and their descriptors
 *   turns.c      their tracks, and which one to attend to
 *   discover.c   finds new files, and those that have moved
 *   missed.c     finds those that came and went while nobody looked
 *   copies.c     rotation by copying and truncating
 *   watch.c      learns from the kernel what has changed
 *   read.c       one file's next chunk
 *   saved.c      checkpoints
 *   follower.c   the source */
#pragma once

#include "stream/io/content.h"

enum { TP_TAIL_BYTES = 64, TP_NO_TRACK = -1, TP_NO_ROOT = -1 };

/* Inode numbers are reused, and device numbers may change at a reboot: so the time of birth stands
 * in for the device wherever the file system keeps it. */
typedef struct tp_identity {
    uint64_t inode, birth_or_device;
} tp_identity;

typedef struct tp_sighting {
    tp_identity identity;
    bool regular, folder, linked;
    uint64_t size;
    int64_t created_unix_ns, modified_unix_ns;
} tp_sighting;

/* How far a file has been read, in the numbers that a checkpoint keeps. */
typedef struct tp_file_state {
    tp_identity identity;
    int64_t root;   /* The path that named it, or TP_NO_ROOT if it was found in a folder. */
    int64_t serial; /* Of its present input. */
    int64_t since_unix_ns, created_unix_ns;  /* When its root was first followed; its birth. */
    int64_t begun_unix_ns, modified_unix_ns; /* Its last write before the first read; the last. */
    uint64_t member;                         /* How many members of an archive are done. */
    uint64_t offset;    /* In the file or, if that is compressed, in its text. */
    uint64_t size;      /* Of the file, when last seen. */
    uint64_t last_byte; /* Of the text. */
    uint64_t packed, started, ended, renamed, away;
    uint64_t is_copy;         /* Of a file that is followed, so it is not read. */
    uint64_t may_be_copy;     /* That is judged anew whenever it changes, until it is read. */
    char tail[TP_TAIL_BYTES]; /* The bytes before `offset`: if they change, it was truncated. */
} tp_file_state;

/* Only active files are looked at for each chunk, so a folder may hold any number of others. */
typedef enum tp_attention { TP_DORMANT, TP_QUEUED, TP_ACTIVE } tp_attention;

typedef struct tp_file {
    tp_file_state state;
    int64_t key;  /* Its first serial. */
    char *origin; /* The path that names its inputs. */
    char *path;   /* Where it was last seen. */
    const tp_input *input;
    struct tp_file *elder; /* The file that had its name before: that one is read first. */
    int track, watch;
    tp_attention attention;
    uint64_t counted_size, counted_lag; /* Its shares of the roster's sums. */

    bool unread; /* May have changed since it was last read to its end. */
    bool unsaved;
    bool suspect;    /* May have been renamed or deleted. */
    bool deleted;    /* Or is out of reach. */
    bool writing;    /* Was written, and not yet closed. */
    bool incomplete; /* Compressed, and its end has not come yet. */
    int64_t active_ns, retry_ns;

    int fd; /* -1 while it is closed to make room for others. */
    GList recent;
    tp_transcoder *transcoder;
    tp_content *content;
    bool in_text; /* `content` stands at `member` and `offset`. */
    bool in_archive;
} tp_file;

typedef struct tp_root {
    const char *path;
    int watch; /* Of the folder that it is in. */
    bool suspect, absent;
    unsigned arrivals; /* Files that the kernel saw take its name, and that were not yet found. */
    tp_file *newest;
} tp_root;

typedef struct tp_roster {
    tp_files_setup setup;
    bool only_file;
    tp_root *roots;
    size_t root_count;
    GPtrArray *files; /* Oldest first. */
    GHashTable *by_identity;
    GPtrArray *inputs;
    GArray *forgotten; /* Keys that are yet to be removed from the store. */
    int64_t next_serial, now_ns;
    bool started; /* The first search is over. */

    GQueue open_files; /* The one used last is at the tail. */
    guint most_open, unpacking;
    tp_buffer scratch;

    GQueue queued;
    GPtrArray *active;
    uint64_t size, lag; /* Of all files, in bytes. */
    GArray *tracks;
    GArray *free_tracks;
    uint64_t chunks_given, chunks_retired;

    int inotify_fd;
    GHashTable *watched_files, *watched_folders;
    bool polled; /* The kernel cannot tell of every change. */
    bool rescan;
    bool suspicious; /* Of some file or root. */
    size_t absent_roots;
} tp_roster;

/* roster.c */
void tp_roster_init(tp_roster *roster, const tp_files_setup *setup, bool only_file);
void tp_roster_clear(tp_roster *roster);
/* Looks at `path`, or at `fd` if that is NULL. */
bool tp_sight(int fd, const char *path, tp_sighting *seen);
bool tp_file_is(const tp_file *file, const tp_sighting *seen);
tp_file *tp_roster_add(tp_roster *roster, const tp_file_state *state, int64_t key,
                       const char *origin, const char *path);
/* NULL if the file is not known. */
tp_file *tp_roster_find(const tp_roster *roster, const tp_sighting *seen);
void tp_roster_forget(tp_roster *roster, tp_file *file);
/* Gives `file` a descriptor that is open on it, and watches it. */
void tp_roster_hold(tp_roster *roster, tp_file *file, int fd);
void tp_roster_touch(tp_roster *roster, tp_file *file);
void tp_roster_close(tp_roster *roster, tp_file *file);
void tp_roster_stop_unpacking(tp_roster *roster, tp_file *file);
void tp_file_move(tp_file *file, const char *path);
/* Tells the user "PATH: NEWS". */
void tp_file_notify(const tp_roster *roster, const tp_file *file, const char *news);

/* turns.c */
void tp_turns_init(tp_roster *roster);
void tp_turns_clear(tp_roster *roster);
/* Has a file read, as it may have changed. */
void tp_turns_add_file(tp_roster *roster, tp_file *file);
/* Takes an active file. */
void tp_turns_remove(tp_roster *roster, tp_file *file);
/* Brings the tracks up to date, and lowers `wake_ns` to when a file will need attention. Returns
 * one that does now, if any: to be read if it is `unread`, and else to be ended. */
tp_file *tp_turns_next(tp_roster *roster, int64_t *wake_ns);
/* Gives the file a track if it has none. */
tp_track *tp_turns_track(tp_roster *roster, tp_file *file);
bool tp_file_is_over(const tp_roster *roster, const tp_file *file);

/* discover.c */
/* Looks again at whatever is suspect, or at everything if `rescan` is set. */
TP_NODISCARD bool tp_discover(tp_roster *roster, tp_error *err);
TP_NODISCARD bool tp_discover_entry(tp_roster *roster, const char *folder, const char *name,
                                    tp_choice writing, tp_error *err);
/* Opens a file wherever it is now. One that cannot be found is left closed, and marked deleted. */
TP_NODISCARD bool tp_file_open(tp_roster *roster, tp_file *file, tp_error *err);
/* Finds out where a file is now. */
void tp_file_locate(tp_roster *roster, tp_file *file);
/* Sets `fd` to -1 if no regular file is there. */
TP_NODISCARD bool tp_open_sighted(const char *path, int *fd, tp_sighting *seen, tp_error *err);
/* Adds a new file, which takes `fd`. */
tp_file *tp_roster_enrol(tp_roster *roster, int64_t root, const char *path, int fd,
                         const tp_sighting *seen);

/* missed.c. `holder` is the new file that has the root's name, or NULL. */
TP_NODISCARD bool tp_enrol_missed(tp_roster *roster, tp_root *root, const tp_sighting *holder,
                                  tp_error *err);

/* copies.c */
/* For an open file: the one that it repeats so far, or else may, as that is `truncated`. Or NULL.
 */
tp_file *tp_find_original(const tp_roster *roster, const tp_file *file, bool *truncated);
/* For a truncated file. False if no copy has all that was read of it; else discover again. */
bool tp_move_into_copy(tp_roster *roster, tp_file *file);

/* watch.c */
void tp_watch_start(tp_roster *roster);
void tp_watch_file(tp_roster *roster, tp_file *file);
void tp_unwatch_file(tp_roster *roster, tp_file *file);
void tp_watch_folder(tp_roster *roster, const char *path);
void tp_watch_root(tp_roster *roster, tp_root *root);
TP_NODISCARD bool tp_watch_collect(tp_roster *roster, tp_error *err);

/* read.c. Each takes a chunk that was started, and sets its input if it is to be handed on. */
TP_NODISCARD bool tp_file_read(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_error *err);
/* Ends the file's input, for good unless it `may_grow`. */
void tp_file_end(tp_roster *roster, tp_file *file, bool may_grow, tp_chunk *chunk);
bool tp_file_is_in_a_line(const tp_file *file);
/* Whether bytes are left that cannot be read, such as half a character. */
bool tp_file_is_cut_off(const tp_file *file);

/* saved.c */
TP_NODISCARD bool tp_roster_save(tp_roster *roster, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_roster_load(tp_roster *roster, tp_store *store, tp_error *err);

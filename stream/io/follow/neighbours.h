/* The files that lie beside a followed one, and what a look into them shows. */
#pragma once

#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

/* A search beside a file starts again if names change under it, but not for ever. */
enum { TP_MOST_SEARCHES = 20 };

typedef struct tp_neighbour {
    char *path;
    tp_sighting seen;
} tp_neighbour;

/* A compressed file is born late, but keeps the time at which its text was last written. */
TP_INLINE int64_t tp_oldest_unix_ns(const tp_sighting *seen) {
    return MIN(seen->created_unix_ns, seen->modified_unix_ns);
}

/* The files in the same folder as `path`, oldest first. */
GArray *tp_neighbours_of(const char *path);
/* Whether `path` is named as a rotator might name `original`: a.csv.1, a.old or a-0301.csv.gz. */
bool tp_name_derives(const char *original, const char *path);

/* Returns -1 if the file at `path` is another by now, or cannot be opened. */
int tp_open_if_same(const char *path, const tp_identity *identity);
/* Reads from a file's text, unpacked if `path` says so. Returns how much; 0 if it cannot. */
size_t tp_peek_at(int fd, const char *path, uint64_t offset, char *bytes, size_t size);
/* Whether its text has the bytes that were read last from `file`, in the same place. */
bool tp_holds_what_was_read(int fd, const char *path, const tp_file *file);

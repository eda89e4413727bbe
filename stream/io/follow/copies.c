/* Rotation by copying and truncating. The copy is left unread while it repeats its original. Once
 * that is truncated, its input goes on in the copy, just as if the file had been renamed. */
#include "stream/io/follow/neighbours.h"

enum { COMPARED_BYTES = 4096 };

static bool ends_as_in(int fd, const tp_file *original, const tp_file *file) {
    char own[COMPARED_BYTES], other[COMPARED_BYTES];
    const size_t size = MIN(file->state.size, sizeof own);
    const uint64_t offset = file->state.size - size;
    return !file->state.packed && tp_peek_at(file->fd, file->path, offset, own, size) == size &&
           tp_peek_at(fd, original->path, offset, other, size) == size &&
           memcmp(own, other, size) == 0;
}

tp_file *tp_find_original(const tp_roster *roster, const tp_file *file, bool *truncated) {
    for (guint i = 0; i < roster->files->len; i++) {
        tp_file *other = roster->files->pdata[i];
        if (other->state.offset == 0 || other->state.packed || other->deleted ||
            !tp_name_derives(other->path, file->path))
            continue;
        const int fd = tp_open_if_same(other->path, &other->state.identity);
        /* In this order, so that a truncation between the two is not taken for a difference. */
        const bool repeated = fd >= 0 && ends_as_in(fd, other, file);
        *truncated = fd >= 0 && !tp_holds_what_was_read(fd, other->path, other);
        tp_close_input(fd);
        if (repeated || *truncated) return other;
    }
    return NULL;
}

static bool is_copy_of(const tp_roster *roster, const tp_file *file, const tp_neighbour *other) {
    /* Where a file was transcoded, its offset counts other bytes than a compressed one's would. */
    if (!tp_name_derives(file->path, other->path) ||
        other->seen.modified_unix_ns < file->state.begun_unix_ns ||
        (tp_name_is_packed(other->path) && roster->setup.encoding != NULL))
        return false;
    const tp_file *known = tp_roster_find(roster, &other->seen);
    const int fd = tp_open_if_same(other->path, &other->seen.identity);
    /* One that has been read is a file in its own right, unless it has been written over. */
    const bool is_free = fd >= 0 && (known == NULL || !known->state.started ||
                                     !tp_holds_what_was_read(fd, other->path, known));
    const bool is_copy = is_free && tp_holds_what_was_read(fd, other->path, file);
    tp_close_input(fd);
    return is_copy;
}

static void let_go(tp_roster *roster, tp_file *file) {
    tp_roster_close(roster, file);
    tp_unwatch_file(roster, file);
    g_hash_table_remove(roster->by_identity, &file->state.identity);
    file->state.identity = (tp_identity){0};
    file->state.away = file->state.renamed = file->unsaved = true;
    file->active_ns = roster->now_ns;
    tp_turns_add_file(roster, file);
}

static void move_into(tp_roster *roster, tp_file *file, const tp_neighbour *copy) {
    tp_file *known = tp_roster_find(roster, &copy->seen);
    if (known != NULL) {
        let_go(roster, known);
        known->state.is_copy = known->deleted = true;
        known->state.may_be_copy = false;
    }
    let_go(roster, file);
    file->state.identity = copy->seen.identity;
    file->state.created_unix_ns = copy->seen.modified_unix_ns;
    file->state.packed = tp_name_is_packed(copy->path);
    file->writing = false;
    g_hash_table_replace(roster->by_identity, &file->state.identity, file);
    tp_file_move(file, copy->path);
    roster->rescan = true;
}

bool tp_move_into_copy(tp_roster *roster, tp_file *file) {
    g_autoptr(GArray) found = tp_neighbours_of(file->path);
    for (guint i = found->len; i-- > 0;) {
        const tp_neighbour *other = &g_array_index(found, tp_neighbour, i);
        if (!is_copy_of(roster, file, other)) continue;
        g_autofree char *shown = tp_path_shown(other->path);
        g_autofree char *news = g_strdup_printf(
            "truncated; reading the rest from its copy %s, and then it from its start", shown);
        tp_file_notify(roster, file, news);
        move_into(roster, file, other);
        return true;
    }
    return false;
}

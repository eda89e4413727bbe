#include "stream/io/follow/neighbours.h"

#include "stream/core/disk.h"

static void clear_neighbour(void *item) { g_free(((tp_neighbour *)item)->path); }

static int compare_births(const void *a, const void *b) {
    const tp_sighting *left = &((const tp_neighbour *)a)->seen,
                      *right = &((const tp_neighbour *)b)->seen;
    if (tp_oldest_unix_ns(left) != tp_oldest_unix_ns(right))
        return tp_oldest_unix_ns(left) < tp_oldest_unix_ns(right) ? -1 : 1;
    return (left->modified_unix_ns > right->modified_unix_ns) -
           (left->modified_unix_ns < right->modified_unix_ns);
}

/* `digest` changes if any name does. */
static GArray *list_beside(const char *path, guint *digest) {
    GArray *found = g_array_new(FALSE, FALSE, sizeof(tp_neighbour));
    g_array_set_clear_func(found, clear_neighbour);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    *digest = 0;
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        tp_neighbour next = {.path = g_build_filename(strchr(path, '/') ? folder : "", name, NULL)};
        const bool regular = tp_sight(-1, next.path, &next.seen) && next.seen.regular;
        *digest += g_str_hash(name) * (2 * (guint)next.seen.identity.inode + 1);
        if (regular) g_array_append_val(found, next);
        if (!regular) g_free(next.path);
    }
    g_array_sort(found, compare_births);
    return found;
}

/* A listing made during a rotation can miss a file, so it takes two that agree. */
GArray *tp_neighbours_of(const char *path) {
    guint digest, before;
    GArray *found = list_beside(path, &digest);
    for (int searches = 1; searches < TP_MOST_SEARCHES; searches++) {
        before = digest;
        g_array_unref(found);
        found = list_beside(path, &digest);
        if (digest == before) break;
    }
    return found;
}

bool tp_name_derives(const char *original, const char *path) {
    const char *slash = strrchr(original, '/'), *name = slash != NULL ? slash + 1 : original;
    const char *dot = strrchr(name, '.');
    const size_t size = dot != NULL && dot > name ? (size_t)(dot - original) : strlen(original);
    return strncmp(original, path, size) == 0 && !g_ascii_isalnum(path[size]) &&
           strchr(path + size, '/') == NULL && !g_str_equal(original, path);
}

static bool unpack_at(tp_content *content, uint64_t offset, size_t size, tp_buffer *text) {
    tp_error ignored;
    for (; offset > 0; offset -= text->size, text->size = 0)
        if (tp_content_read(content, text, MIN(offset, TP_CHUNK_BYTES), &ignored) != TP_FLOW_READY)
            return false;
    return tp_content_read(content, text, size, &ignored) != TP_FLOW_ERROR;
}

size_t tp_peek_at(int fd, const char *path, uint64_t offset, char *bytes, size_t size) {
    if (!tp_name_is_packed(path)) {
        const ssize_t got = tp_read_at(fd, bytes, size, offset);
        return got > 0 ? (size_t)got : 0;
    }
    const tp_files_setup plainly = {0};
    tp_content *content = tp_content_create(fd, path, &plainly);
    tp_buffer text = {0};
    const char *member;
    tp_error ignored;
    const bool ok = tp_content_next(content, &member, &ignored) == TP_FLOW_READY &&
                    unpack_at(content, offset, size, &text);
    size = ok ? MIN(size, text.size) : 0;
    if (size > 0) memcpy(bytes, text.data, size);
    tp_buffer_free(&text);
    tp_content_destroy(content);
    return size;
}

bool tp_holds_what_was_read(int fd, const char *path, const tp_file *file) {
    char found[TP_TAIL_BYTES];
    const size_t size = MIN(file->state.offset, sizeof found);
    return tp_peek_at(fd, path, file->state.offset - size, found, size) == size &&
           memcmp(found, file->state.tail + sizeof found - size, size) == 0;
}

int tp_open_if_same(const char *path, const tp_identity *identity) {
    int fd;
    tp_sighting seen;
    tp_error ignored;
    if (!tp_open_sighted(path, &fd, &seen, &ignored) || fd < 0) return -1;
    if (seen.identity.inode == identity->inode) return fd;
    tp_close_input(fd);
    return -1;
}

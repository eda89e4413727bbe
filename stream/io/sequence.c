#include "stream/io/sequence.h"

#include <sys/ioctl.h>

#include "stream/io/ahead.h"
#include "stream/io/names.h"
#include "stream/io/walk.h"

enum { MOST_WHOLE_FILE_BYTES = 4 * TP_CHUNK_BYTES, MANY_FILES = 8 };

typedef struct listed {
    char *path;
    bool regular;
    uint64_t size;
} listed;

typedef struct sequence {
    tp_source source;
    tp_files_setup setup;
    bool only_file;
    GArray *files; /* Of listed. */
    GPtrArray *inputs;
    tp_ahead *ahead;
    GQueue lent_fds; /* Of files whose last chunk a worker may still be reading. */
    tp_track track;
    uint64_t bytes_before;

    guint at;
    int fd;
    tp_content *content;
    tp_input *input; /* NULL between inputs. */
    /* The part of a large plain file that is left to the workers, who read it side by side. */
    uint64_t offset, end;
} sequence;

static listed *current(const sequence *self) {
    return &g_array_index(self->files, listed, self->at);
}

static bool open_file(sequence *self, tp_error *err) {
    self->fd = tp_open_input(current(self)->path, err);
    if (self->fd < 0) return false;
    self->content = tp_content_create(self->fd, current(self)->path, &self->setup);
    return true;
}

static void leave_file(sequence *self) {
    self->bytes_before += current(self)->size;
    g_clear_pointer(&self->content, tp_content_destroy);
    if (self->end == 0 && !self->source.live) tp_close_input(self->fd);
    if (!self->source.live) self->fd = -1;
    self->offset = self->end = 0;
    self->at++;
}

static void start_input(sequence *self, const char *member) {
    const listed *file = current(self);
    self->input = tp_input_create(file->path, member, self->inputs->len);
    self->input->only_file = self->only_file;
    self->input->has_place = file->regular && !tp_path_is_stdin(file->path);
    g_ptr_array_add(self->inputs, self->input);
    struct stat status;
    if (file->size < TP_CHUNK_BYTES || self->source.live) return;
    if (!tp_content_is_verbatim(self->content) || fstat(self->fd, &status) != 0) return;
    const uint64_t offset = tp_content_offset(self->content);
    if (offset >= (uint64_t)status.st_size) return;
    self->offset = offset;
    self->end = (uint64_t)status.st_size;
}

static bool take_begun_file(sequence *self) {
    tp_begun_file file;
    if (!tp_ahead_take(self->ahead, current(self)->path, &file)) return false;
    self->fd = file.fd;
    self->content = file.content;
    start_input(self, file.member);
    return true;
}

static tp_flow find_input(sequence *self, tp_error *err) {
    while (self->input == NULL) {
        if (self->at == self->files->len) return TP_FLOW_END;
        if (self->content == NULL && take_begun_file(self)) break;
        if (self->content == NULL && !open_file(self, err)) return TP_FLOW_ERROR;
        const char *member;
        const tp_flow flow = tp_content_next(self->content, &member, err);
        if (flow == TP_FLOW_WAIT || flow == TP_FLOW_ERROR) return flow;
        if (flow == TP_FLOW_READY) start_input(self, member);
        if (flow == TP_FLOW_END) leave_file(self);
    }
    return TP_FLOW_READY;
}

static tp_flow lend_chunk(sequence *self, tp_chunk *chunk) {
    chunk->fd = self->fd;
    chunk->file_offset = self->offset;
    /* Threads wait for each other while a file's layout is learned, so each takes a whole one. */
    const bool whole = self->end <= MOST_WHOLE_FILE_BYTES && self->files->len >= MANY_FILES;
    chunk->unread =
        whole ? self->end - self->offset : MIN(self->end - self->offset, TP_CHUNK_BYTES);
    self->offset += chunk->unread;
    if (self->offset < self->end) return TP_FLOW_READY;
    g_queue_push_tail(&self->lent_fds, GINT_TO_POINTER(self->fd));
    return TP_FLOW_END;
}

static void note_progress(sequence *self, tp_flow flow) {
    const uint64_t offset = self->end > 0 ? self->offset : tp_content_offset(self->content);
    self->source.bytes_done = self->bytes_before + offset;
    int waiting = 0;
    if (self->source.live && flow == TP_FLOW_READY) ioctl(self->fd, FIONREAD, &waiting);
    self->track.lag = waiting;
}

static tp_yield next(tp_source *source, tp_chunk *chunk, tp_error *err) {
    sequence *self = (sequence *)source;
    tp_flow flow = find_input(self, err);
    self->track.ended = flow == TP_FLOW_END;
    self->track.backlog = false;
    if (flow == TP_FLOW_END) return TP_YIELD_END;
    if (flow != TP_FLOW_READY) return flow == TP_FLOW_WAIT ? TP_YIELD_NOTHING : TP_YIELD_ERROR;

    tp_chunk_start(chunk, &self->setup);
    chunk->input = self->input;
    chunk->rank = MIN(self->inputs->len - 1, TP_MAX_RANK);
    flow = self->end > 0 ? lend_chunk(self, chunk)
                         : tp_ahead_read(self->ahead, self->content, &chunk->text, err);
    if (flow == TP_FLOW_ERROR) return TP_YIELD_ERROR;
    note_progress(self, flow);
    self->track.backlog = flow != TP_FLOW_WAIT;
    chunk->last = flow == TP_FLOW_END;
    if (chunk->last) self->input = NULL;
    return flow == TP_FLOW_WAIT && chunk->text.size == 0 ? TP_YIELD_NOTHING : TP_YIELD_CHUNK;
}

static bool fill(G_GNUC_UNUSED tp_source *source, tp_chunk *chunk, tp_error *err) {
    const size_t size = chunk->unread;
    const ssize_t got =
        tp_read_at(chunk->fd, tp_buffer_reserve(&chunk->text, size), size, chunk->file_offset);
    if (got < 0) return tp_fail_errno(err, "%s: cannot read", chunk->input->name);
    if ((size_t)got < size)
        return tp_fail(err, "%s: the file became shorter while it was read", chunk->input->name);
    chunk->text.size += size;
    chunk->unread = 0;
    return true;
}

static void retire(tp_source *source, const tp_chunk *chunk) {
    sequence *self = (sequence *)source;
    if (chunk->last && chunk->fd >= 0)
        tp_close_input(GPOINTER_TO_INT(g_queue_pop_head(&self->lent_fds)));
}

static void destroy(tp_source *source) {
    sequence *self = (sequence *)source;
    tp_ahead_destroy(self->ahead);
    tp_content_destroy(self->content);
    if (self->end == 0 || self->offset < self->end) tp_close_input(self->fd);
    while (self->lent_fds.length > 0)
        tp_close_input(GPOINTER_TO_INT(g_queue_pop_head(&self->lent_fds)));
    for (guint i = 0; i < self->files->len; i++) g_free(g_array_index(self->files, listed, i).path);
    g_array_unref(self->files);
    g_ptr_array_unref(self->inputs);
    g_free((char *)self->track.name);
    g_free(self);
}

static bool list_file(void *state, const char *path, const struct stat *status,
                      G_GNUC_UNUSED tp_error *err) {
    sequence *self = state;
    const bool regular = S_ISREG(status->st_mode);
    const listed file = {g_strdup(path), regular, regular ? (uint64_t)status->st_size : 0};
    g_array_append_val(self->files, file);
    if (regular) tp_ahead_expect(self->ahead, file.path, file.size);
    return true;
}

static uint64_t total_bytes(const GArray *files) {
    uint64_t total = 0;
    for (guint i = 0; i < files->len; i++) {
        if (!g_array_index(files, listed, i).regular) return 0;
        total += g_array_index(files, listed, i).size;
    }
    return total;
}

/* The pipe stays open until the source goes, as the engine waits on its descriptor. */
static bool go_live(sequence *self, tp_error *err) {
    if (self->files->len > 0 && !open_file(self, err)) return false;
    self->track = (tp_track){
        .name = tp_path_shown(self->setup.paths[0]), .backlog = true, .position_ns = TP_NO_TIME};
    self->source.live = true;
    self->source.wait_fd = self->fd;
    self->source.tracks = &self->track;
    self->source.track_count = 1;
    return true;
}

tp_source *tp_sequence_open(const tp_files_setup *setup, bool only_file, tp_error *err) {
    static const tp_source_type type = {
        .next = next, .fill = fill, .retire = retire, .destroy = destroy};
    sequence *self = g_new(sequence, 1);
    *self = (sequence){.source = {.type = &type, .wait_fd = -1, .skipped_before_ns = TP_NO_TIME},
                       .setup = *setup,
                       .only_file = only_file,
                       .files = g_array_new(FALSE, FALSE, sizeof(listed)),
                       .inputs = g_ptr_array_new_with_free_func(tp_input_destroy),
                       .fd = -1};
    self->ahead = tp_ahead_create(&self->setup);
    const tp_walker walker = {.setup = setup, .file = list_file, .state = self};
    bool ok = true;
    for (char **path = setup->paths; ok && *path != NULL; path++) ok = tp_walk(&walker, *path, err);
    self->source.bytes_total = total_bytes(self->files);
    if (ok && (!setup->follow || go_live(self, err))) return &self->source;
    destroy(&self->source);
    return NULL;
}

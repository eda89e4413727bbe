#include "stream/io/ahead.h"

#include "stream/io/names.h"

/* A job is short, as chunks wait behind it. */
enum { CHUNKS_A_JOB = 4, MOST_OPEN_FILES = 16, USUAL_RATIO = 6 };

typedef struct expected_file {
    const char *path;
    uint64_t likely_chunks;
} expected_file;

/* While its job is out, only that touches what follows `out`. */
typedef struct early_file {
    tp_job job;
    const char *path;
    uint64_t likely_chunks; /* That it will still ask for. */
    bool out;
    tp_begun_file begun;
    bool has_text;
    tp_flow flow;          /* Of the last step. */
    GQueue blanks, chunks; /* Of tp_buffer. */
} early_file;

struct tp_ahead {
    const tp_files_setup *setup;
    GArray *expected; /* Of expected_file. */
    guint unopened;   /* The first of those that is neither open nor past. */
    GQueue open;      /* Of early_file, in order. */
    GQueue spares;    /* Of tp_buffer. */
    size_t unused_chunks;

    /* Of the file in hand. */
    GQueue chunks;
    bool ends_with_chunks;
};

tp_ahead *tp_ahead_create(const tp_files_setup *setup) {
    tp_ahead *ahead = g_new(tp_ahead, 1);
    *ahead = (tp_ahead){setup, g_array_new(false, false, sizeof(expected_file)),
                        .unused_chunks = setup->ahead_bytes / TP_CHUNK_BYTES};
    return ahead;
}

void tp_ahead_expect(tp_ahead *ahead, const char *path, uint64_t size) {
    if (ahead->setup->ahead_bytes < TP_CHUNK_BYTES || !tp_name_is_packed(path)) return;
    const expected_file file = {path, size * USUAL_RATIO / TP_CHUNK_BYTES};
    g_array_append_val(ahead->expected, file);
}

/* NULL if there is none. */
static const expected_file *first_unopened(const tp_ahead *ahead) {
    if (ahead->unopened == ahead->expected->len) return NULL;
    return &g_array_index(ahead->expected, expected_file, ahead->unopened);
}

static void unpack(tp_job *job, G_GNUC_UNUSED unsigned lane) {
    early_file *file = (early_file *)job;
    tp_error ignored;
    if (!file->has_text) {
        file->flow = tp_content_next(file->begun.content, &file->begun.member, &ignored);
        file->has_text = file->flow == TP_FLOW_READY;
    }
    while (file->flow == TP_FLOW_READY && file->blanks.length > 0) {
        tp_buffer *chunk = g_queue_pop_head(&file->blanks);
        file->flow = tp_content_read(file->begun.content, chunk, TP_CHUNK_BYTES, &ignored);
        g_queue_push_tail(&file->chunks, chunk);
    }
}

static void recycle(tp_ahead *ahead, tp_buffer *chunk) {
    chunk->size = 0;
    g_queue_push_head(&ahead->spares, chunk);
    ahead->unused_chunks++;
}

static void recycle_all(tp_ahead *ahead, GQueue *chunks) {
    while (chunks->length > 0) recycle(ahead, g_queue_pop_head(chunks));
}

static void collect(tp_ahead *ahead, early_file *file) {
    if (!file->out) return;
    tp_pool_wait(ahead->setup->pool, &file->job);
    file->out = false;
    recycle_all(ahead, &file->blanks);
}

static void submit(tp_ahead *ahead, early_file *file) {
    for (; ahead->unused_chunks > 0 && file->blanks.length < CHUNKS_A_JOB; ahead->unused_chunks--) {
        tp_buffer *spare = g_queue_pop_head(&ahead->spares);
        g_queue_push_tail(&file->blanks, spare != NULL ? spare : g_new0(tp_buffer, 1));
    }
    file->likely_chunks -= MIN(file->likely_chunks, file->blanks.length);
    file->out = true;
    tp_pool_submit(ahead->setup->pool, &file->job);
}

static early_file *open_next(tp_ahead *ahead) {
    const expected_file *next = first_unopened(ahead);
    if (next == NULL) return NULL;
    ahead->unopened++;
    tp_error ignored;
    const int fd = tp_open_input(next->path, &ignored);
    early_file *file = g_new(early_file, 1);
    *file = (early_file){{.run = unpack},
                         next->path,
                         next->likely_chunks,
                         .begun.fd = fd,
                         .flow = fd >= 0 ? TP_FLOW_READY : TP_FLOW_ERROR};
    if (fd >= 0) file->begun.content = tp_content_create(fd, next->path, ahead->setup);
    g_queue_push_tail(&ahead->open, file);
    return file;
}

/* Gives each of the other lanes a file. Memory serves best in the nearest, which give it back
 * soonest, so a later file gets only what those are not likely to need. */
static void keep_going(tp_ahead *ahead) {
    if (ahead->expected->len == 0) return;
    unsigned idle_lanes = tp_pool_lanes(ahead->setup->pool) - 1;
    uint64_t promised = 0;
    for (guint i = 0; idle_lanes > 0 && i < MOST_OPEN_FILES; i++) {
        early_file *file = g_queue_peek_nth(&ahead->open, i);
        if (file != NULL && file->job.done) collect(ahead, file);
        if (ahead->unused_chunks <= promised) return;
        if (file == NULL && (file = open_next(ahead)) == NULL) return;
        if (!file->out && file->flow == TP_FLOW_READY) submit(ahead, file);
        if (!file->out) continue;
        idle_lanes--;
        promised += file->likely_chunks;
    }
}

static void discard(tp_ahead *ahead, early_file *file) {
    collect(ahead, file);
    recycle_all(ahead, &file->chunks);
    tp_content_destroy(file->begun.content);
    tp_close_input(file->begun.fd);
    g_free(file);
}

bool tp_ahead_take(tp_ahead *ahead, const char *path, tp_begun_file *begun) {
    if (first_unopened(ahead) != NULL && first_unopened(ahead)->path == path) ahead->unopened++;
    early_file *file = g_queue_peek_head(&ahead->open);
    if (file == NULL || file->path != path) return false;
    g_queue_pop_head(&ahead->open);
    keep_going(ahead); /* So that this thread has a job to run while it waits. */
    collect(ahead, file);
    if (!file->has_text || (file->flow != TP_FLOW_READY && file->flow != TP_FLOW_END)) {
        discard(ahead, file);
        return false;
    }
    *begun = file->begun;
    ahead->chunks = file->chunks;
    ahead->ends_with_chunks = file->flow == TP_FLOW_END;
    g_free(file);
    return true;
}

tp_flow tp_ahead_read(tp_ahead *ahead, tp_content *content, tp_buffer *text, tp_error *err) {
    keep_going(ahead);
    tp_buffer *chunk = g_queue_pop_head(&ahead->chunks);
    if (chunk == NULL) return tp_content_read(content, text, TP_CHUNK_BYTES, err);
    tp_buffer_swap(text, chunk);
    recycle(ahead, chunk);
    return ahead->chunks.length == 0 && ahead->ends_with_chunks ? TP_FLOW_END : TP_FLOW_READY;
}

static void free_chunk(void *chunk) {
    tp_buffer_free(chunk);
    g_free(chunk);
}

void tp_ahead_destroy(tp_ahead *ahead) {
    while (ahead->open.length > 0) discard(ahead, g_queue_pop_head(&ahead->open));
    g_array_unref(ahead->expected);
    g_queue_clear_full(&ahead->chunks, free_chunk);
    g_queue_clear_full(&ahead->spares, free_chunk);
    g_free(ahead);
}

#include "stream/sort/spool.h"

#include <stdatomic.h>

#include "stream/sort/scratch.h"

enum { LEAST_BLOCK_BYTES = 32 << 10, MOST_BLOCK_BYTES = 256 << 10 };

enum { LEAST_FILE_BYTES = 16 << 20 };

/* Closed once it has been read, so that the output can have its pages and its room on the disk. */
typedef struct spool_file {
    tp_scratch scratch;
    atomic_size_t unread_blocks;
    atomic_bool closed;
} spool_file;

typedef struct spooled {
    char *kept; /* NULL if the block is in the file. */
    spool_file *file;
    uint64_t offset, size;
} spooled;

struct tp_spool {
    pthread_mutex_t lock; /* For finding a block its place. It is copied there without. */
    size_t room_bytes, block_bytes;
    tp_buffer open;
    GArray *blocks;
    GArray *slabs; /* Of tp_buffer, which never grow. They hold the blocks that are kept. */
    size_t kept_bytes;
    GSList *files; /* The newest first. */
    uint64_t filed_bytes;
};

tp_spool *tp_spool_create(size_t memory_bytes) {
    tp_spool *spool = g_new(tp_spool, 1);
    *spool = (tp_spool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .room_bytes = memory_bytes,
        .block_bytes = CLAMP(memory_bytes / 64, LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES),
        .blocks = g_array_new(false, false, sizeof(spooled)),
        .slabs = g_array_new(false, true, sizeof(tp_buffer)),
    };
    return spool;
}

static void free_file(void *file) {
    tp_scratch_close(&((spool_file *)file)->scratch);
    g_free(file);
}

void tp_spool_destroy(tp_spool *spool) {
    if (spool == NULL) return;
    for (guint i = 0; i < spool->slabs->len; i++)
        tp_buffer_free(&g_array_index(spool->slabs, tp_buffer, i));
    g_array_unref(spool->slabs);
    g_array_unref(spool->blocks);
    tp_buffer_free(&spool->open);
    g_slist_free_full(spool->files, free_file);
    g_free(spool);
}

/* Files grow with the total, so they stay few. */
static bool place_in_file(tp_spool *spool, spooled *added, tp_error *err) {
    spool_file *file = g_slist_nth_data(spool->files, 0);
    if (file == NULL || file->scratch.size >= MAX(LEAST_FILE_BYTES, spool->filed_bytes / 4)) {
        file = g_new(spool_file, 1);
        *file = (spool_file){.scratch = TP_EMPTY_SCRATCH};
        spool->files = g_slist_prepend(spool->files, file);
    }
    added->file = file;
    file->unread_blocks++;
    spool->filed_bytes += added->size;
    return tp_scratch_claim(&file->scratch, added->size, &added->offset, err);
}

static tp_buffer *last_slab(const tp_spool *spool) {
    return &g_array_index(spool->slabs, tp_buffer, spool->slabs->len - 1);
}

/* Slabs grow with the total, and so soon get huge pages. */
static bool place_in_memory(tp_spool *spool, spooled *added) {
    if (added->size > spool->room_bytes) return false;
    const size_t size = (added->size + TP_PADDING - 1) / TP_PADDING * TP_PADDING;
    if (spool->slabs->len == 0 || last_slab(spool)->size + size >= last_slab(spool)->capacity) {
        g_array_set_size(spool->slabs, spool->slabs->len + 1);
        tp_buffer_reserve(last_slab(spool),
                          MAX(size, MIN(3 * spool->kept_bytes, spool->room_bytes)));
    }
    added->kept = last_slab(spool)->data + last_slab(spool)->size;
    last_slab(spool)->size += size;
    spool->kept_bytes += added->size;
    spool->room_bytes -= added->size;
    return true;
}

bool tp_spool_add(tp_spool *spool, tp_text block, size_t *index, tp_error *err) {
    spooled added = {.size = block.size};
    pthread_mutex_lock(&spool->lock);
    const bool ok = place_in_memory(spool, &added) || place_in_file(spool, &added, err);
    if (index != NULL) *index = spool->blocks->len;
    g_array_append_val(spool->blocks, added);
    pthread_mutex_unlock(&spool->lock);
    if (added.kept == NULL)
        return ok && tp_scratch_write(&added.file->scratch, added.offset, block, err);
    memcpy(added.kept, block.data, block.size);
    return true;
}

size_t tp_spool_block_bytes(const tp_spool *spool) { return spool->block_bytes; }

tp_buffer *tp_spool_open_block(tp_spool *spool) { return &spool->open; }

bool tp_spool_close_block(tp_spool *spool, tp_error *err) {
    const tp_text block = tp_buffer_text(&spool->open);
    spool->open.size = 0;
    return block.size == 0 || tp_spool_add(spool, block, NULL, err);
}

bool tp_spool_close_if_full(tp_spool *spool, tp_error *err) {
    return spool->open.size < spool->block_bytes || tp_spool_close_block(spool, err);
}

size_t tp_spool_count(const tp_spool *spool) { return spool->blocks->len; }

bool tp_spool_read_only(const tp_spool *spool, size_t index, tp_buffer *space, tp_text *block,
                        tp_error *err) {
    const spooled *found = &g_array_index(spool->blocks, spooled, index);
    *block = (tp_text){found->kept, found->size};
    if (block->data != NULL) return true;
    space->size = 0;
    *block = (tp_text){tp_buffer_reserve(space, found->size), found->size};
    tp_scratch *scratch = &found->file->scratch;
    const bool ok = tp_scratch_read(scratch, found->offset, space->data, found->size, err);
    found->file->unread_blocks--;
    return ok;
}

void tp_spool_tidy(const tp_spool *spool) {
    for (const GSList *link = spool->files; link != NULL; link = link->next) {
        spool_file *file = link->data;
        if (file->unread_blocks == 0 && !atomic_exchange(&file->closed, true))
            tp_scratch_close(&file->scratch);
    }
}

bool tp_spool_read(const tp_spool *spool, size_t index, tp_buffer *space, tp_text *block,
                   tp_error *err) {
    const bool ok = tp_spool_read_only(spool, index, space, block, err);
    tp_spool_tidy(spool);
    return ok;
}

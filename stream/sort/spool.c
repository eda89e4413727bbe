#include "stream/sort/spool.h"

#include <stdatomic.h>

#include "stream/sort/scratch.h"

enum { LEAST_BLOCK_BYTES = 32 << 10, MOST_BLOCK_BYTES = 256 << 10 };

enum { LEAST_FILE_BYTES = 16 << 20 };

/* Closed once it has been read, so that the output can have its pages and its room on the disk. */
typedef struct spool_file {
    tp_scratch scratch;
    atomic_size_t unread_blocks;
} spool_file;

typedef struct spooled {
    tp_buffer kept; /* Empty if the block is in the file. */
    spool_file *file;
    uint64_t offset, size;
} spooled;

struct tp_spool {
    size_t room_bytes, block_bytes;
    tp_buffer open;
    GArray *blocks;
    GSList *files; /* The newest first. */
    uint64_t filed_bytes;
};

tp_spool *tp_spool_create(size_t memory_bytes) {
    tp_spool *spool = g_new(tp_spool, 1);
    *spool = (tp_spool){
        .room_bytes = memory_bytes,
        .block_bytes = CLAMP(memory_bytes / 64, LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES),
        .blocks = g_array_new(false, false, sizeof(spooled)),
    };
    return spool;
}

static void free_file(void *file) {
    tp_scratch_close(&((spool_file *)file)->scratch);
    g_free(file);
}

void tp_spool_destroy(tp_spool *spool) {
    if (spool == NULL) return;
    for (guint i = 0; i < spool->blocks->len; i++)
        tp_buffer_free(&g_array_index(spool->blocks, spooled, i).kept);
    g_array_unref(spool->blocks);
    tp_buffer_free(&spool->open);
    g_slist_free_full(spool->files, free_file);
    g_free(spool);
}

/* Files grow with the total, so they stay few. */
static bool file_block(tp_spool *spool, tp_text block, spooled *added, tp_error *err) {
    spool_file *file = g_slist_nth_data(spool->files, 0);
    if (file == NULL || file->scratch.size >= MAX(LEAST_FILE_BYTES, spool->filed_bytes / 4)) {
        file = g_new(spool_file, 1);
        *file = (spool_file){.scratch = TP_EMPTY_SCRATCH};
        spool->files = g_slist_prepend(spool->files, file);
    }
    added->file = file;
    file->unread_blocks++;
    spool->filed_bytes += block.size;
    return tp_scratch_claim(&file->scratch, block.size, &added->offset, err) &&
           tp_scratch_write(&file->scratch, added->offset, block, err);
}

bool tp_spool_add(tp_spool *spool, tp_text block, tp_error *err) {
    spooled added = {.size = block.size};
    if (block.size <= spool->room_bytes) {
        spool->room_bytes -= block.size;
        tp_buffer_append(&added.kept, block.data, block.size);
    } else if (!file_block(spool, block, &added, err)) {
        return false;
    }
    g_array_append_val(spool->blocks, added);
    return true;
}

tp_buffer *tp_spool_open_block(tp_spool *spool) { return &spool->open; }

bool tp_spool_close_block(tp_spool *spool, tp_error *err) {
    const tp_text block = tp_buffer_text(&spool->open);
    spool->open.size = 0;
    return block.size == 0 || tp_spool_add(spool, block, err);
}

bool tp_spool_close_if_full(tp_spool *spool, tp_error *err) {
    return spool->open.size < spool->block_bytes || tp_spool_close_block(spool, err);
}

size_t tp_spool_count(const tp_spool *spool) { return spool->blocks->len; }

bool tp_spool_read(const tp_spool *spool, size_t index, tp_buffer *space, tp_text *block,
                   tp_error *err) {
    const spooled *found = &g_array_index(spool->blocks, spooled, index);
    *block = tp_buffer_text(&found->kept);
    if (block->data != NULL) return true;
    space->size = 0;
    *block = (tp_text){tp_buffer_reserve(space, found->size), found->size};
    tp_scratch *scratch = &found->file->scratch;
    const bool ok = tp_scratch_read(scratch, found->offset, space->data, found->size, err);
    if (atomic_fetch_sub(&found->file->unread_blocks, 1) == 1) tp_scratch_close(scratch);
    return ok;
}

#include "stream/core/arena.h"

enum { FIRST_BLOCK_BYTES = 1 << 10, LARGEST_USUAL_BLOCK_BYTES = 256 << 10 };

struct tp_arena_block {
    struct tp_arena_block *older;
    size_t size;
    char bytes[];
};

static void start_newest(tp_arena *arena) {
    arena->next = arena->newest->bytes + TP_PADDING;
    arena->left = arena->newest->size;
}

void tp_arena_grow(tp_arena *arena, size_t size) {
    const size_t doubled = arena->newest != NULL ? 2 * arena->newest->size : FIRST_BLOCK_BYTES;
    const size_t block_size = MAX(size + 1, MIN(doubled, LARGEST_USUAL_BLOCK_BYTES));
    struct tp_arena_block *block = g_malloc(sizeof *block + TP_PADDING + block_size + TP_PADDING);
    *block = (struct tp_arena_block){arena->newest, block_size};
    arena->newest = block;
    start_newest(arena);
}

static void free_blocks(struct tp_arena_block *block) {
    for (struct tp_arena_block *older; block != NULL; block = older) {
        older = block->older;
        g_free(block);
    }
}

void tp_arena_reset(tp_arena *arena) {
    if (arena->newest == NULL) return;
    free_blocks(arena->newest->older);
    arena->newest->older = NULL;
    start_newest(arena);
}

void tp_arena_free(tp_arena *arena) {
    free_blocks(arena->newest);
    *arena = (tp_arena){0};
}

tp_text tp_arena_copy(tp_arena *arena, tp_text text) {
    char *copy = tp_arena_take(arena, text.size + 1);
    if (text.size > 0) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (tp_text){copy, text.size};
}

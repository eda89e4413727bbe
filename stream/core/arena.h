/* Memory that stays where it is until the arena is reset. Each piece has TP_PADDING readable bytes
 * on both sides, and those after the newest may be written. Starts zeroed. */
#pragma once

#include "stream/core/text.h"

typedef struct tp_arena {
    struct tp_arena_block *newest;
    char *next;
    size_t left;
} tp_arena;

void tp_arena_grow(tp_arena *arena, size_t size);
/* Gives back every piece, and keeps one block for the next ones. */
void tp_arena_reset(tp_arena *arena);
void tp_arena_free(tp_arena *arena);

TP_INLINE char *tp_arena_take(tp_arena *arena, size_t size) {
    if (G_UNLIKELY(size >= arena->left)) tp_arena_grow(arena, size);
    char *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    return piece;
}

/* The copy is followed by a NUL. */
tp_text tp_arena_copy(tp_arena *arena, tp_text text);

/* An array, not zeroed, of a type that needs no more alignment than a pointer. */
#define tp_arena_new(arena, type, count)                                                           \
    ((type *)tp_arena_take_aligned(arena, sizeof(type) * (count)))

TP_INLINE void *tp_arena_take_aligned(tp_arena *arena, size_t size) {
    char *piece = tp_arena_take(arena, size + sizeof(void *));
    return piece + -(uintptr_t)piece % sizeof(void *);
}

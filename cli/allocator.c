/* The program's calloc, realloc and free: the allocator's own, but for the blocks of Kafka's
 * messages. Builds with a sanitizer leave this file out, as the sanitizer replaces all three. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "stream/kafka/recycler.h"

typedef void *calloc_function(size_t count, size_t size);
typedef void *realloc_function(void *block, size_t size);
typedef void free_function(void *block);

/* Libraries allocate before main, so each is looked up at its first call. NULL within the look-up,
 * which may itself allocate and copes with a refusal. */
static void *find_next(_Atomic(void *) *found, const char *name) {
    static _Thread_local volatile bool searching;
    if (*found != NULL || searching) return *found;
    searching = true;
    *found = dlsym(RTLD_NEXT, name);
    searching = false;
    return *found;
}

void *calloc(size_t count, size_t size) {
    static _Atomic(void *) found;
    void *recycled = count == 1 ? tp_recycler_take(size) : NULL;
    if (recycled != NULL) return recycled;
    calloc_function *next = find_next(&found, "calloc");
    return next != NULL ? next(count, size) : NULL;
}

void *realloc(void *block, size_t size) {
    static _Atomic(void *) found;
    if (tp_recycler_owns(block)) return tp_recycler_move_out(block, size);
    realloc_function *next = find_next(&found, "realloc");
    return next != NULL ? next(block, size) : NULL;
}

void free(void *block) {
    static _Atomic(void *) found;
    if (tp_recycler_keep(block)) return;
    free_function *next = find_next(&found, "free");
    if (next != NULL) next(block);
}

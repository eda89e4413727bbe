/* A catalog: all the columns of one input, its own and those that are added to it. */
#pragma once

#include "stream/decode/learning/binding.h"

typedef struct tp_catalog {
    const tp_input *input;
    const tp_table *table;
    tp_column *columns;
    uint32_t count;
    tp_arena *arena;
} tp_catalog;

tp_catalog tp_catalog_make(const tp_plan *plan, const tp_input *input, const tp_table *table,
                           const tp_lessons *lessons, tp_arena *arena);

/* The column of exactly this name, or else of a similar one; NULL if there is none. `rival` is set
 * to another that matches as well, or NULL. */
const tp_column *tp_catalog_match(const tp_catalog *catalog, tp_text name, const tp_column **rival);
/* For a name that the user gave, which may also be a number, or `_file` and the like. */
tp_column tp_catalog_find(const tp_catalog *catalog, tp_text name, const tp_column **rival);

/* "the columns are a, b, c", after a guess at what `typed` (which may be NULL) was meant to be.
 * Free with g_free. */
char *tp_catalog_describe(const tp_catalog *catalog, const char *typed);

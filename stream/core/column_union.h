/* The columns of several inputs or records as one list, in order of first sight. A name that a
 * header has twice is in the list twice. Threads: any may look up while none adds. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/error.h"

typedef struct tp_column_union tp_column_union;

tp_column_union *tp_column_union_create(void);
void tp_column_union_destroy(tp_column_union *all);
/* Stays where it is as columns are added. */
const tp_columns *tp_column_union_columns(const tp_column_union *all);
/* Copies the name, and returns its place. */
uint32_t tp_column_union_append(tp_column_union *all, tp_text name);

enum { TP_COLUMN_ABSENT = -1, TP_COLUMN_UNSOUGHT = -2 };

/* Where one batch's columns are in a union. Each is sought when first asked for. */
typedef struct tp_column_map {
    const tp_column_union *all;
    const tp_columns *own;
    bool of_header; /* Its names may be spelled otherwise in the union. JSON's are exact. */
    int16_t places[TP_MAX_FIELDS];
    bool taken[TP_MAX_COLUMNS];
} tp_column_map;

void tp_column_map_reset(tp_column_map *map, const tp_column_union *all, const tp_batch *batch);
int tp_column_map_seek(tp_column_map *map, uint16_t column);

TP_INLINE int tp_column_map_place(tp_column_map *map, uint16_t column) {
    const int place = map->places[column];
    return G_LIKELY(place != TP_COLUMN_UNSOUGHT) ? place : tp_column_map_seek(map, column);
}

/* Whether both have the same names in the same order. */
bool tp_columns_equal(const tp_columns *a, const tp_columns *b);

/* Adds the columns that the first `rows` rows of `batch` use, and leaves `map` knowing them. */
TP_NODISCARD bool tp_column_union_learn(tp_column_union *all, const tp_batch *batch, uint32_t rows,
                                        tp_column_map *map, tp_error *err);

/* Names as bytes, for saved state. Loading adds them and moves past them; false if damaged. */
void tp_columns_save(const tp_columns *columns, tp_buffer *saved);
TP_NODISCARD bool tp_column_union_load(tp_column_union *all, tp_text *saved);

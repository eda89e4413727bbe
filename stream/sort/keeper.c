#include "stream/sort/keeper.h"

#include <pthread.h>

#include "stream/core/column_union.h"

typedef struct batch_origin {
    const tp_input *input;
    int32_t partition;
    bool zoned, has_size;
    tp_text key_name;
    uint32_t number;
} batch_origin;

struct tp_keeper {
    bool has_key, has_cells;
    bool sparse; /* Some row lacks a column, or has them in another order. */
    pthread_mutex_t lock;
    GPtrArray *origins;
    GHashTable *known;
    tp_column_union *columns;
};

static guint hash_origin(const void *key) {
    const batch_origin *origin = key;
    return g_direct_hash(origin->input) + (guint)origin->partition;
}

static gboolean same_origin(const void *left, const void *right) {
    const batch_origin *a = left, *b = right;
    return a->input == b->input && a->partition == b->partition && a->zoned == b->zoned &&
           a->has_size == b->has_size && tp_text_equal(a->key_name, b->key_name);
}

tp_keeper *tp_keeper_create(const tp_needs *needs) {
    tp_keeper *keeper = g_new(tp_keeper, 1);
    *keeper = (tp_keeper){.has_key = needs->key != TP_UNUSED,
                          .has_cells = needs->cells,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .origins = g_ptr_array_new_with_free_func(g_free),
                          .known = g_hash_table_new(hash_origin, same_origin),
                          .columns = tp_column_union_create()};
    return keeper;
}

void tp_keeper_destroy(tp_keeper *keeper) {
    if (keeper == NULL) return;
    g_hash_table_unref(keeper->known);
    g_ptr_array_unref(keeper->origins);
    tp_column_union_destroy(keeper->columns);
    g_free(keeper);
}

static uint32_t number_origin(tp_keeper *keeper, const tp_batch *batch) {
    const tp_text key_name = keeper->has_key ? batch->key_name : (tp_text){0};
    const batch_origin sought = {batch->input,    batch->partition, batch->zoned,
                                 batch->has_size, key_name,         keeper->origins->len};
    const batch_origin *found = g_hash_table_lookup(keeper->known, &sought);
    if (found != NULL) return found->number;
    batch_origin *added = g_malloc0(sizeof *added + key_name.size + 1);
    *added = sought;
    added->key_name.data = (char *)(added + 1);
    if (key_name.size > 0) memcpy(added + 1, key_name.data, key_name.size);
    g_ptr_array_add(keeper->origins, added);
    g_hash_table_add(keeper->known, added);
    return added->number;
}

static bool renumber_cells(tp_keeper *keeper, tp_batch *batch, tp_error *err) {
    const tp_columns *all = tp_column_union_columns(keeper->columns);
    const uint32_t count_before = all->count;
    tp_column_map map;
    if (!tp_column_union_learn(keeper->columns, batch, batch->count, &map, err)) return false;
    batch->sparse |= !tp_columns_equal(batch->columns, all);
    keeper->sparse |= batch->sparse || (count_before > 0 && all->count > count_before);
    if (batch->sparse && batch->count > 0) {
        tp_cell *cells = (tp_cell *)batch->cell_space.data;
        for (uint32_t i = 0; i < batch->row_start[batch->count]; i++)
            cells[i].column = (uint16_t)map.places[cells[i].column];
    }
    batch->columns = all;
    return true;
}

bool tp_keeper_admit(tp_keeper *keeper, tp_batch *batch, uint32_t *origin, tp_error *err) {
    pthread_mutex_lock(&keeper->lock);
    *origin = number_origin(keeper, batch);
    const bool ok = !keeper->has_cells || renumber_cells(keeper, batch, err);
    pthread_mutex_unlock(&keeper->lock);
    return ok;
}

void tp_keeper_reopen(const tp_keeper *keeper, uint32_t origin, tp_batch *batch) {
    const batch_origin *found = keeper->origins->pdata[origin];
    batch->count = batch->row_start[0] = 0;
    batch->input = found->input;
    batch->partition = found->partition;
    batch->zoned = found->zoned;
    batch->has_size = found->has_size;
    batch->key_name = found->key_name;
    batch->columns = tp_column_union_columns(keeper->columns);
    batch->sparse = keeper->sparse;
    batch->columns_complete = true;
}

bool tp_keeper_has_any(const tp_keeper *keeper) { return keeper->origins->len > 0; }

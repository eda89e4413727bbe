#include "stream/decode/learning/heritage.h"

#include "stream/core/column_union.h"

static void release_table(void *table) { tp_table_release(table); }

static bool has_like_rows(const tp_table *elder, const tp_table *table) {
    return elder->dialect.delimiter == table->dialect.delimiter &&
           elder->dialect.newline == table->dialect.newline &&
           elder->full_width == table->full_width;
}

void tp_table_bequeath(tp_plan *plan, const tp_input *input, tp_table *table) {
    if (!input->may_be_rotated || table->header.count == 0) return;
    pthread_mutex_lock(&plan->lock);
    if (plan->headed == NULL)
        plan->headed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_table);
    /* The files of a folder come and go without end, and as a rule one table serves for all. */
    tp_table *last = g_hash_table_lookup(plan->headed, "");
    if (last != NULL && has_like_rows(last, table) &&
        tp_columns_equal(&last->header, &table->header))
        table = last;
    else
        g_hash_table_insert(plan->headed, g_strdup(""), g_atomic_rc_box_acquire(table));
    g_hash_table_insert(plan->headed, g_strdup(input->name), g_atomic_rc_box_acquire(table));
    pthread_mutex_unlock(&plan->lock);
}

void tp_table_inherit(tp_plan *plan, const tp_input *input, tp_table **table) {
    if (!input->may_be_rotated || !(*table)->columns.numbered) return;
    pthread_mutex_lock(&plan->lock);
    tp_table *elder = plan->headed != NULL ? g_hash_table_lookup(plan->headed, input->name) : NULL;
    if (elder != NULL && has_like_rows(elder, *table)) {
        tp_table_release(*table);
        *table = g_atomic_rc_box_acquire(elder);
    }
    pthread_mutex_unlock(&plan->lock);
}

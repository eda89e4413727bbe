#include "stream/core/column_union.h"

#include <xxhash.h>

typedef struct named {
    tp_text name;
    int place;
    struct named *namesake; /* The next column of the same name. */
    char bytes[];
} named;

struct tp_column_union {
    tp_columns columns;
    GArray *names;
    GHashTable *by_name; /* A set of the first `named` of each name. */
};

static guint hash_name(const void *key) {
    const tp_text *name = key;
    return (guint)XXH3_64bits(name->data, name->size);
}

static gboolean same_name(const void *a, const void *b) {
    return tp_text_equal(*(const tp_text *)a, *(const tp_text *)b);
}

static void free_namesakes(void *first) {
    for (named *column = first, *next; column != NULL; column = next) {
        next = column->namesake;
        g_free(column);
    }
}

tp_column_union *tp_column_union_create(void) {
    tp_column_union *all = g_new0(tp_column_union, 1);
    all->names = g_array_new(false, false, sizeof(tp_text));
    all->by_name = g_hash_table_new_full(hash_name, same_name, free_namesakes, NULL);
    return all;
}

void tp_column_union_destroy(tp_column_union *all) {
    if (all == NULL) return;
    g_array_unref(all->names);
    g_hash_table_unref(all->by_name);
    g_free(all);
}

const tp_columns *tp_column_union_columns(const tp_column_union *all) { return &all->columns; }

uint32_t tp_column_union_append(tp_column_union *all, tp_text name) {
    named *added = g_malloc0(sizeof *added + name.size + 1);
    if (name.size > 0) memcpy(added->bytes, name.data, name.size);
    added->name = (tp_text){added->bytes, name.size};
    added->place = (int)all->columns.count;
    named *last = g_hash_table_lookup(all->by_name, &name);
    while (last != NULL && last->namesake != NULL) last = last->namesake;
    if (last != NULL)
        last->namesake = added;
    else
        g_hash_table_add(all->by_name, added);
    g_array_append_val(all->names, added->name);
    all->columns.names = (const tp_text *)all->names->data;
    return all->columns.count++;
}

void tp_column_map_reset(tp_column_map *map, const tp_column_union *all, const tp_batch *batch) {
    map->all = all;
    map->own = batch->columns;
    map->of_header = !batch->sparse;
    for (uint32_t i = 0; i < map->own->count; i++) map->places[i] = TP_COLUMN_UNSOUGHT;
    memset(map->taken, 0, all->columns.count);
}

static int settle(tp_column_map *map, uint16_t column, int place) {
    if (place >= 0) map->taken[place] = true;
    map->places[column] = (int16_t)place;
    return place;
}

/* A free place of a similar name, unless that is the exact name of another of the header's. */
static int find_similar(const tp_column_map *map, tp_text name) {
    const tp_columns *all = &map->all->columns;
    for (uint32_t place = 0; place < all->count; place++) {
        const tp_text other = all->names[place];
        if (!map->taken[place] && tp_name_resembles(other, name) &&
            !tp_text_equal(map->own->names[tp_columns_find(map->own, other)], other))
            return (int)place;
    }
    return TP_COLUMN_ABSENT;
}

int tp_column_map_seek(tp_column_map *map, uint16_t column) {
    const named *found = g_hash_table_lookup(map->all->by_name, &map->own->names[column]);
    while (found != NULL && map->taken[found->place]) found = found->namesake;
    if (found != NULL) return settle(map, column, found->place);
    return settle(map, column,
                  map->of_header ? find_similar(map, map->own->names[column]) : TP_COLUMN_ABSENT);
}

bool tp_columns_equal(const tp_columns *a, const tp_columns *b) {
    if (a->count != b->count) return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (!tp_text_equal(a->names[i], b->names[i])) return false;
    return true;
}

TP_INLINE bool learn(tp_column_union *all, tp_column_map *map, uint16_t column) {
    if (tp_column_map_place(map, column) != TP_COLUMN_ABSENT) return true;
    if (all->columns.count == TP_MAX_COLUMNS) return false;
    settle(map, column, (int)tp_column_union_append(all, map->own->names[column]));
    return true;
}

bool tp_column_union_learn(tp_column_union *all, const tp_batch *batch, uint32_t rows,
                           tp_column_map *map, tp_error *err) {
    /* Named columns keep their header, whatever else is there. */
    all->columns.numbered =
        batch->columns->numbered && (all->columns.numbered || all->columns.count == 0);
    tp_column_map_reset(map, all, batch);
    const bool every = !batch->sparse || batch->columns_complete;
    const uint32_t count = every ? batch->columns->count : rows > 0 ? batch->row_start[rows] : 0;
    for (uint32_t i = 0; i < count; i++)
        if (!learn(all, map, every ? (uint16_t)i : batch->cells[i].column))
            return tp_fail(err,
                           "%s: the rows have over 4,096 columns in all, which is the limit; name "
                           "those that you want with --select",
                           batch->input->name);
    return true;
}

void tp_columns_save(const tp_columns *columns, tp_buffer *saved) {
    const uint32_t head = columns->count << 1 | columns->numbered;
    tp_buffer_append(saved, &head, sizeof head);
    for (uint32_t i = 0; i < columns->count; i++) {
        const uint32_t size = (uint32_t)columns->names[i].size;
        tp_buffer_append(saved, &size, sizeof size);
        tp_buffer_append(saved, columns->names[i].data, size);
    }
}

bool tp_column_union_load(tp_column_union *all, tp_text *saved) {
    uint32_t head, size;
    if (!tp_text_take(saved, &head, sizeof head) || head >> 1 > TP_MAX_COLUMNS) return false;
    all->columns.numbered = head & 1;
    for (uint32_t i = 0; i < head >> 1; i++) {
        if (!tp_text_take(saved, &size, sizeof size) || size > saved->size) return false;
        tp_column_union_append(all, (tp_text){saved->data, size});
        *saved = (tp_text){saved->data + size, saved->size - size};
    }
    return true;
}

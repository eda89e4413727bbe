/* A packed row is a packed_head, each partition value after its size, and the line. */
#include "sinks/partition/split.h"

#include <xxhash.h>

#include "stream/core/calendar.h"
#include "stream/io/names.h"

/* Operators add a few columns to those of their input. */
enum { MAX_CELLS = TP_MAX_COLUMNS + 16, THE_DAY = -1 };

typedef struct packed_head {
    uint32_t hash, values_size, line_size;
} packed_head;

struct tp_split {
    GPtrArray *level_names;
    int *level_columns; /* Or THE_DAY. */
    uint32_t *kept_columns;
    tp_text *kept_names;
    GStringChunk *name_space;
    tp_columns kept;
    tp_format *format;
};

static bool is_level(const tp_split *split, int column) {
    for (guint i = 0; i < split->level_names->len; i++)
        if (split->level_columns[i] == column) return true;
    return false;
}

static bool refuse_unknown(const char *name, const tp_columns *columns, bool offers_day,
                           tp_error *err) {
    g_autoptr(GString) known = g_string_new(NULL);
    const int nearest = tp_nearest_name(columns->names, columns->count, tp_text_of(name));
    if (nearest >= 0)
        g_string_printf(known, "did you mean %s? ", tp_quote(columns->names[nearest]).text);
    g_string_append(known, "the output has ");
    for (uint32_t i = 0; i < columns->count; i++)
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", tp_quote(columns->names[i]).text);
    return tp_refuse(err, "--partition-by: there is no column %s; %s%s",
                     tp_quote(tp_text_of(name)).text, known->str,
                     offers_day ? ", and offers date" : "");
}

static bool add_level(tp_split *split, const char *name, const tp_columns *columns, bool offers_day,
                      tp_error *err) {
    const int column = tp_columns_find(columns, tp_text_of(name));
    if (column < 0 && !(offers_day && tp_name_resembles(tp_text_of(name), tp_text_of("date"))))
        return refuse_unknown(name, columns, offers_day, err);
    if (is_level(split, column))
        return tp_refuse(err, "--partition-by names %s twice", tp_quote(tp_text_of(name)).text);
    const tp_text own_name = column < 0 ? tp_text_of("date") : columns->names[column];
    split->level_columns[split->level_names->len] = column;
    g_ptr_array_add(split->level_names, g_strndup(own_name.data, own_name.size));
    return true;
}

static bool keep_others(tp_split *split, const tp_columns *columns, tp_error *err) {
    if (columns->count > MAX_CELLS)
        return tp_fail(err, "the output has over %d columns", TP_MAX_COLUMNS);
    for (uint32_t i = 0; i < columns->count; i++) {
        if (is_level(split, (int)i)) continue;
        const tp_text name = columns->names[i];
        split->kept_names[split->kept.count] = (tp_text){
            g_string_chunk_insert_len(split->name_space, name.data, (gssize)name.size), name.size};
        split->kept_columns[split->kept.count++] = i;
    }
    return split->kept.count > 0 ||
           tp_refuse(err, "--partition-by takes every column, which leaves none for the files");
}

tp_split *tp_split_create(char **partition_by, tp_output_format to, const tp_columns *columns,
                          bool offers_day, tp_error *err) {
    tp_split *split = g_new0(tp_split, 1);
    split->level_names = g_ptr_array_new_with_free_func(g_free);
    split->level_columns = g_new(int, g_strv_length(partition_by));
    split->kept_columns = g_new(uint32_t, columns->count);
    split->kept_names = g_new(tp_text, columns->count);
    split->name_space = g_string_chunk_new(256);
    split->kept = (tp_columns){split->kept_names, .numbered = columns->numbered};
    bool ok = true;
    for (char **name = partition_by; ok && *name != NULL; name++)
        ok = add_level(split, *name, columns, offers_day, err);
    if (!ok || !keep_others(split, columns, err)) {
        tp_split_destroy(split);
        return NULL;
    }
    split->format = tp_format_create(to, &split->kept);
    return split;
}

void tp_split_destroy(tp_split *split) {
    if (split == NULL) return;
    g_ptr_array_unref(split->level_names);
    g_free(split->level_columns);
    g_free(split->kept_columns);
    g_free(split->kept_names);
    g_string_chunk_free(split->name_space);
    tp_format_destroy(split->format);
    g_free(split);
}

const tp_columns *tp_split_columns(const tp_split *split) { return &split->kept; }

void tp_split_header(const tp_split *split, bool bare, tp_buffer *out) {
    tp_format_header(split->format, bare, out);
}

static void pack_value(const tp_row *row, int column, tp_buffer *block) {
    uint32_t size = column == THE_DAY ? TP_TIME_CHARS : row->cells[column].size;
    char *at = tp_buffer_reserve(block, sizeof size + size);
    if (column != THE_DAY)
        memcpy(at + sizeof size, row->cells[column].data, size);
    else
        size = row->day == TP_NO_DAY ? 0 : (uint32_t)tp_day_format(row->day, at + sizeof size);
    memcpy(at, &size, sizeof size);
    block->size += sizeof size + size;
}

void tp_split_pack(const tp_split *split, const tp_row *row, tp_buffer *block) {
    packed_head head;
    tp_buffer_reserve(block, sizeof head);
    const size_t values_at = block->size += sizeof head;
    for (guint i = 0; i < split->level_names->len; i++)
        pack_value(row, split->level_columns[i], block);
    const size_t line_at = block->size;

    tp_cell cells[MAX_CELLS];
    for (uint32_t i = 0; i < split->kept.count; i++) cells[i] = row->cells[split->kept_columns[i]];
    tp_format_row(split->format, &(tp_row){cells, .count = split->kept.count}, block);

    head = (packed_head){(uint32_t)XXH3_64bits(block->data + values_at, line_at - values_at),
                         (uint32_t)(line_at - values_at), (uint32_t)(block->size - line_at)};
    memcpy(block->data + values_at - sizeof head, &head, sizeof head);
}

tp_text tp_split_unpack(tp_text *block, tp_partition_key *key) {
    packed_head head;
    memcpy(&head, block->data, sizeof head);
    *key = (tp_partition_key){{block->data + sizeof head, head.values_size}, head.hash};
    const size_t size = sizeof head + head.values_size + head.line_size;
    *block = (tp_text){block->data + size, block->size - size};
    return (tp_text){key->values.data + head.values_size, head.line_size};
}

char *tp_split_folder(const tp_split *split, tp_partition_key key, tp_error *err) {
    g_autoptr(GString) folder = g_string_new(NULL);
    const char *at = key.values.data;
    for (guint i = 0; i < split->level_names->len; i++) {
        const tp_text name = tp_text_of(g_ptr_array_index(split->level_names, i));
        uint32_t size;
        memcpy(&size, at, sizeof size);
        const tp_text value = {at + sizeof size, size};
        at = value.data + size;
        g_autofree char *level = tp_constant_spell(name.data, value);
        if (strlen(level) > NAME_MAX) {
            tp_fail(err,
                    "--partition-by %s: the value %s is too long for a folder's name of %d bytes",
                    tp_quote(name).text, tp_quote(value).text, NAME_MAX);
            return NULL;
        }
        g_string_append_printf(folder, "%s%s", i > 0 ? "/" : "", level);
    }
    return g_string_free(g_steal_pointer(&folder), false);
}

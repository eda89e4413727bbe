/* The `partitions` command. */
#include "sinks/partition/lake.h"
#include "sinks/partitions.h"
#include "stream/core/decimal.h"
#include "stream/io/names.h"
#include "stream/io/walk.h"

typedef struct entry {
    char *folder; /* Relative to the lake. */
    uint64_t files, bytes;
} entry;

typedef struct listing {
    const tp_partitions_setup *setup;
    GArray *entries;
} listing;

static bool has_column(const tp_input *input, const char *column) {
    for (size_t i = 0; i < input->constant_count; i++)
        if (tp_name_resembles(tp_text_of(column), tp_text_of(input->constants[i].name)))
            return true;
    return false;
}

/* A filter on any other column rules out no folder, and --drop would take them all. */
static bool check_filters(char **columns, const char *path, tp_error *err) {
    tp_input *input = tp_input_create(path, NULL, 0);
    while (*columns != NULL && has_column(input, *columns)) columns++;
    const bool ok = *columns == NULL || tp_refuse(err, "--where: %s is no partition column of %s",
                                                  tp_quote(tp_text_of(*columns)).text, input->name);
    tp_input_destroy(input);
    return ok;
}

static bool count_file(void *state, const char *path, const struct stat *status, tp_error *err) {
    const listing *self = state;
    const char *relative = path + strlen(self->setup->folder);
    g_autofree char *folder = g_path_get_dirname(relative + strspn(relative, "/"));
    if (strchr(folder, '=') == NULL) return true;
    GArray *entries = self->entries;
    if (entries->len == 0 ||
        strcmp(g_array_index(entries, entry, entries->len - 1).folder, folder) != 0) {
        if (!check_filters(self->setup->filtered_columns, path, err)) return false;
        g_array_append_vals(entries, &(entry){.folder = g_steal_pointer(&folder)}, 1);
    }
    entry *last = &g_array_index(entries, entry, entries->len - 1);
    last->files++;
    last->bytes += (uint64_t)status->st_size;
    return true;
}

static bool drop_all(const char *root, const GArray *entries, tp_error *err) {
    tp_lake_change *change = tp_lake_begin(root, err);
    bool ok = change != NULL;
    for (guint i = 0; ok && i < entries->len; i++) {
        const char *folder = g_array_index(entries, entry, i).folder;
        ok = tp_lake_drop(change, folder) ||
             tp_fail_errno(err, "cannot drop the partition %s", tp_quote(tp_text_of(folder)).text);
    }
    tp_lake_end(change);
    return ok;
}

static bool write_entry(tp_sink *sink, const entry *partition, tp_buffer *block, tp_error *err) {
    char numbers[2][TP_DECIMAL_CHARS + TP_PADDING];
    g_autofree char *valid = g_utf8_make_valid(partition->folder, -1);
    g_autofree char *padded = g_strdup_printf("%s%*s", valid, TP_PADDING, "");
    const tp_cell cells[] = {{padded, .size = (uint32_t)strlen(valid)},
                             {numbers[0], (uint32_t)tp_count_format(partition->files, numbers[0]),
                              .kind = TP_CELL_NUMBER},
                             {numbers[1], (uint32_t)tp_count_format(partition->bytes, numbers[1]),
                              .kind = TP_CELL_NUMBER}};
    block->size = 0;
    sink->type->format(sink, &(tp_row){cells, G_N_ELEMENTS(cells), .key = cells[0]}, block);
    return sink->type->write(sink, tp_buffer_text(block), err);
}

static bool write_all(tp_sink *sink, const GArray *entries, tp_error *err) {
    const tp_sink_type *type = sink->type;
    const tp_text names[] = {tp_text_of("partition"), tp_text_of("files"), tp_text_of("bytes")};
    tp_buffer block = {0};
    bool ok = type->begin(sink, &(tp_columns){names, .count = G_N_ELEMENTS(names)}, false, err);
    for (guint i = 0; ok && i < entries->len; i++)
        ok = write_entry(sink, &g_array_index(entries, entry, i), &block, err);
    tp_buffer_free(&block);
    return ok && (type->prepare == NULL || type->prepare(sink, err)) &&
           (type->commit == NULL || type->commit(sink, err));
}

static void clear_entry(void *partition) { g_free(((entry *)partition)->folder); }

bool tp_partitions_run(const tp_partitions_setup *setup, tp_sink *sink, tp_error *err) {
    if (setup->drop && setup->filtered_columns[0] == NULL)
        return tp_refuse(err, "--drop needs a --where that says which partitions");
    if (!g_file_test(setup->folder, G_FILE_TEST_IS_DIR))
        return tp_fail(err, "there is no folder %s", tp_quote(tp_text_of(setup->folder)).text);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(entry));
    g_array_set_clear_func(entries, clear_entry);
    const tp_files_setup filters = {.skips = setup->skips, .skips_state = setup->skips_state};
    const tp_walker walker = {&filters, count_file, .state = &(listing){setup, entries}};
    return tp_walk(&walker, setup->folder, err) &&
           (!setup->drop || entries->len == 0 || drop_all(setup->folder, entries, err)) &&
           write_all(sink, entries, err);
}

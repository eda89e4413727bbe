/* Checkpoints of a partition sink: the job's mark, and the length of each file that bears it. */
#include <unistd.h>

#include "sinks/file/length.h"
#include "sinks/partition/writer.h"
#include "stream/io/walk.h"

static const char mark_key[] = "mark", file_prefix[] = "file/";

static void set_mark(tp_partition_writer *writer, uint32_t number) {
    g_snprintf(writer->mark, sizeof writer->mark, "%08x", number);
}

bool tp_partitions_save(tp_partition_writer *writer, tp_store *store, tp_error *err) {
    const char *root = writer->settings.target;
    const bool sync_all = writer->names_unsynced || writer->unsaved->len > TP_FEW_FILES;
    if (sync_all && !tp_lake_sync(root)) return tp_fail_writing(err, root);
    for (guint i = 0; i < writer->unsaved->len; i++) {
        tp_partition *partition = g_ptr_array_index(writer->unsaved, i);
        g_autofree char *path = tp_partition_path(writer, partition);
        g_autofree char *key =
            g_strconcat(file_prefix, partition->folder, "/", partition->file_name, NULL);
        if (!sync_all && !tp_sync_path(path)) return tp_fail_writing(err, path);
        if (!tp_length_save(store, key, partition->size, err)) return false;
        partition->unsaved = false;
    }
    g_ptr_array_set_size(writer->unsaved, 0);
    writer->names_unsynced = false;
    if (writer->mark_saved) return true;
    writer->mark_saved = true;
    return tp_length_save(store, mark_key, g_ascii_strtoull(writer->mark, NULL, 16), err);
}

static bool take_mark(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    tp_partition_writer *writer = state;
    uint64_t number = 0;
    if (!tp_length_parse(value, &number, err)) return false;
    set_mark(writer, (uint32_t)number);
    writer->mark_saved = true;
    return true;
}

static bool take_file(void *state, tp_text key, tp_text value, tp_error *err) {
    tp_partition_writer *writer = state;
    g_autofree char *relative = g_strndup(key.data, key.size);
    tp_partition *partition = g_new0(tp_partition, 1);
    partition->folder = g_path_get_dirname(relative);
    partition->file_name = g_path_get_basename(relative);
    g_hash_table_replace(writer->resumed, partition->folder, partition);
    g_autofree char *path = tp_partition_path(writer, partition);
    if (!tp_length_parse(value, &partition->size, err)) return false;
    return tp_length_restore(path, partition->size, err);
}

static bool remove_unsaved(void *state, const char *path, G_GNUC_UNUSED const struct stat *status,
                           tp_error *err) {
    const tp_partition_writer *writer = state;
    const char *relative = path + strlen(writer->settings.target);
    g_autofree char *folder = g_path_get_dirname(relative + strspn(relative, "/"));
    g_autofree char *ours = g_strdup_printf("/part-*-%s.*", writer->mark);
    if (!g_pattern_match_simple(ours, strrchr(path, '/'))) return true;
    return g_hash_table_contains(writer->resumed, folder) || unlink(path) == 0 ||
           tp_fail_writing(err, path);
}

bool tp_partitions_load(tp_partition_writer *writer, tp_store *store, tp_error *err) {
    const char *root = writer->settings.target;
    set_mark(writer, g_random_int());
    if (!store->each(store, tp_text_of(mark_key), take_mark, writer, err) ||
        !store->each(store, tp_text_of(file_prefix), take_file, writer, err))
        return false;
    return !writer->mark_saved || access(root, F_OK) != 0 ||
           tp_walk(&(tp_walker){&(tp_files_setup){0}, remove_unsaved, .state = writer}, root, err);
}

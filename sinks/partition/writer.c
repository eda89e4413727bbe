#include "sinks/partition/writer.h"

#include <fcntl.h>
#include <unistd.h>

#include "sinks/file/length.h"

/* Writes of this size cost little more than their bytes. More memory would only be slower. */
enum { PIECE_BYTES = 64 << 10, MOST_HELD_BYTES = 64 << 20 };

static guint hash_key(const void *key) { return ((const tp_partition_key *)key)->hash; }

static gboolean keys_equal(const void *a, const void *b) {
    return tp_text_equal(((const tp_partition_key *)a)->values,
                         ((const tp_partition_key *)b)->values);
}

void tp_partition_destroy(void *partition) {
    tp_partition *self = partition;
    g_free((char *)self->key.values.data);
    g_free(self->folder);
    g_free(self->file_name);
    tp_buffer_free(&self->lines);
    if (self->spooled != NULL) g_array_unref(self->spooled);
    g_free(self);
}

char *tp_partition_path(const tp_partition_writer *writer, const tp_partition *partition) {
    return g_build_filename(writer->settings.target, partition->folder, partition->file_name, NULL);
}

static tp_partition *add_partition(tp_partition_writer *writer, tp_partition_key key,
                                   tp_error *err) {
    g_autofree char *ours = tp_split_folder(writer->split, key, err);
    if (ours == NULL) return NULL;
    g_autofree char *folder =
        tp_spellings_find(writer->spellings, writer->settings.target, ours, err);
    if (folder == NULL) return NULL;
    void *resumed = NULL;
    g_hash_table_steal_extended(writer->resumed, folder, NULL, &resumed);
    tp_partition *partition = resumed != NULL ? resumed : g_new0(tp_partition, 1);
    if (resumed == NULL) partition->folder = g_steal_pointer(&folder);
    partition->key = key;
    partition->key.values.data = g_memdup2(key.values.data, key.values.size);
    g_hash_table_add(writer->partitions, partition);
    return tp_partition_admit(writer, partition, err) ? partition : NULL;
}

static bool spool_lines(tp_partition_writer *writer, tp_partition *partition, tp_error *err) {
    const tp_extent extent = {writer->spool_size, partition->lines.size};
    if (extent.size == 0) return true;
    if (!tp_write_all(writer->spool.fd, tp_buffer_text(&partition->lines)))
        return tp_fail_writing(err, writer->settings.target);
    if (partition->spooled == NULL) partition->spooled = g_array_new(false, false, sizeof extent);
    GArray *spooled = partition->spooled;
    tp_extent *last =
        spooled->len > 0 ? &g_array_index(spooled, tp_extent, spooled->len - 1) : NULL;
    if (last != NULL && last->offset + last->size == extent.offset)
        last->size += extent.size;
    else
        g_array_append_val(spooled, extent);
    writer->spool_size += extent.size;
    partition->lines.size = 0;
    return true;
}

static bool extend_file(tp_partition_writer *writer, tp_partition *partition, tp_error *err) {
    if (writer->checkpointed && !partition->unsaved) g_ptr_array_add(writer->unsaved, partition);
    partition->unsaved = true;
    partition->waiting = false;
    if (partition->lines.size == 0) return true;
    g_autofree char *path = tp_partition_path(writer, partition);
    const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0) return tp_fail_writing(err, path);
    const bool extended = tp_length_extend(fd, tp_buffer_text(&partition->lines), &partition->size);
    return (close(fd) == 0 && extended) || tp_fail_writing(err, path);
}

/* Writes every line that is held, and gives their memory back. */
static bool release(tp_partition_writer *writer, tp_error *err) {
    if (writer->live && !(tp_partitions_stage(writer, err) && tp_partitions_publish(writer, err)))
        return false;
    for (guint i = 0; i < writer->waiting->len; i++) {
        tp_partition *partition = g_ptr_array_index(writer->waiting, i);
        if (!(writer->live ? extend_file : spool_lines)(writer, partition, err)) return false;
        tp_buffer_free(&partition->lines);
    }
    if (writer->live) g_ptr_array_set_size(writer->waiting, 0);
    writer->held_bytes = 0;
    return true;
}

static bool hold_line(tp_partition_writer *writer, tp_partition *partition, tp_text line,
                      tp_error *err) {
    tp_buffer *lines = &partition->lines;
    if (G_UNLIKELY(lines->capacity - lines->size <= line.size)) {
        if (writer->held_bytes > writer->budget_bytes && !release(writer, err)) return false;
        if (!writer->live && lines->size >= PIECE_BYTES && !spool_lines(writer, partition, err))
            return false;
        if (!partition->waiting) g_ptr_array_add(writer->waiting, partition);
        partition->waiting = true;
        writer->held_bytes -= lines->capacity;
        tp_buffer_reserve(lines, line.size);
        writer->held_bytes += lines->capacity;
    }
    tp_buffer_append(lines, line.data, line.size);
    return true;
}

static bool partition_write(tp_sink *sink, tp_text block, tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    tp_partition *partition = NULL;
    while (block.size > 0) {
        tp_partition_key key;
        const tp_text line = tp_split_unpack(&block, &key);
        if (partition == NULL || partition->key.hash != key.hash ||
            !keys_equal(&partition->key, &key))
            partition = g_hash_table_lookup(writer->partitions, &key);
        if (partition == NULL) partition = add_partition(writer, key, err);
        if (partition == NULL || !hold_line(writer, partition, line, err)) return false;
    }
    return true;
}

static bool partition_begin(tp_sink *sink, const tp_columns *columns, bool offers_day,
                            tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    const tp_output_settings *settings = &writer->settings;
    if (columns->count == 0) return true; /* The input had no rows. */
    writer->split = tp_split_create(settings->partition_by, settings->to, columns, offers_day, err);
    if (writer->split == NULL) return false;
    tp_split_header(writer->split, settings->bare || !tp_format_is_headed(columns),
                    &writer->header);
    return true;
}

static void partition_format(const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    tp_split_pack(((const tp_partition_writer *)sink)->split, row, block);
}

static bool partition_flush(tp_sink *sink, tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    return !writer->live || release(writer, err);
}

static bool partition_prepare(tp_sink *sink, tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    return writer->live ? release(writer, err) : tp_partitions_stage(writer, err);
}

static bool partition_commit(tp_sink *sink, tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    const char *root = writer->settings.target;
    return tp_partitions_publish(writer, err) &&
           (g_mkdir_with_parents(root, 0777) == 0 || tp_fail_writing(err, root));
}

static bool partition_save(tp_sink *sink, tp_store *store, tp_error *err) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    return release(writer, err) && tp_partitions_save(writer, store, err);
}

static bool partition_load(tp_sink *sink, tp_store *store, tp_error *err) {
    return tp_partitions_load((tp_partition_writer *)sink, store, err);
}

static void partition_destroy(tp_sink *sink) {
    tp_partition_writer *writer = (tp_partition_writer *)sink;
    tp_draft_close(&writer->spool);
    tp_lake_end(writer->change);
    tp_split_destroy(writer->split);
    tp_buffer_free(&writer->header);
    g_ptr_array_unref(writer->waiting);
    g_ptr_array_unref(writer->staged);
    g_ptr_array_unref(writer->unsaved);
    g_hash_table_unref(writer->partitions);
    g_hash_table_unref(writer->resumed);
    g_hash_table_unref(writer->spellings);
    g_free(writer);
}

/* The lake, or the nearest folder above it that exists. Free it. */
static char *existing_folder(const char *root) {
    char *path = g_canonicalize_filename(root, NULL);
    while (access(path, F_OK) != 0 && errno == ENOENT) {
        g_autofree char *missing = path;
        path = g_path_get_dirname(missing);
    }
    return path;
}

static bool check_settings(const tp_output_settings *settings, tp_error *err) {
    if (settings->partition_by == NULL || settings->partition_by[0] == NULL)
        return tp_refuse(err, "%s is a folder: name a file in it, or give --partition-by",
                         tp_quote(tp_text_of(settings->target)).text);
    if (!g_str_has_suffix(settings->target, "/") &&
        !g_file_test(settings->target, G_FILE_TEST_IS_DIR))
        return tp_refuse(err, "--partition-by needs a folder to write to, as in -o lake/");
    if (settings->to == TP_TO_TABLE)
        return tp_refuse(err, "partitions cannot be read back from --to table");
    return true;
}

tp_sink *tp_partition_sink_open(const tp_sink_setup *setup, tp_error *err) {
    static const tp_sink_type type = {partition_begin, partition_format,  partition_write,
                                      partition_flush, partition_prepare, partition_commit,
                                      partition_save,  partition_load,    partition_destroy};
    if (!check_settings(setup->settings, err)) return NULL;
    tp_partition_writer *writer = g_new(tp_partition_writer, 1);
    *writer = (tp_partition_writer){
        .sink = {.type = &type},
        .settings = *setup->settings,
        .live = setup->live,
        .checkpointed = setup->checkpointed,
        .partitions = g_hash_table_new_full(hash_key, keys_equal, tp_partition_destroy, NULL),
        .spellings = tp_spellings_create(),
        .waiting = g_ptr_array_new(),
        .budget_bytes = CLAMP(setup->memory_bytes / 4, PIECE_BYTES, MOST_HELD_BYTES),
        .staged = g_ptr_array_new(),
        .resumed = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tp_partition_destroy),
        .unsaved = g_ptr_array_new()};
    /* A live run spools nothing, but learns in the same way that it cannot write there. */
    g_autofree char *folder = existing_folder(setup->settings->target);
    if (tp_draft_open(&writer->spool, folder)) {
        if (writer->live) tp_draft_close(&writer->spool);
        return &writer->sink;
    }
    tp_fail_writing(err, setup->settings->target);
    partition_destroy(&writer->sink);
    return NULL;
}

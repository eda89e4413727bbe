/* Giving partitions their files. */
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/file/append.h"
#include "sinks/partition/writer.h"

static const char name_prefix[] = "part-";

static const char *extension_for(tp_output_format to) {
    return to == TP_TO_TSV ? ".tsv" : to == TP_TO_JSONL ? ".jsonl" : ".csv";
}

static bool is_bare(const tp_partition_writer *writer) {
    return writer->settings.bare || !tp_format_is_headed(tp_split_columns(writer->split));
}

/* Readers need the same levels in every path. The first folder of each level stands for all. */
static bool check_levels(const char *root, const char *folder, tp_error *err) {
    g_auto(GStrv) levels = g_strsplit(folder, "/", -1);
    g_autoptr(GString) path = g_string_new(root);
    for (char **level = levels;; level++) {
        g_auto(tp_survey) survey = {0};
        if (!tp_survey_take(&survey, path->str, err)) return false;
        const char *found = NULL;
        for (guint i = 0; found == NULL && i < survey.folders->len; i++)
            if (strchr(g_ptr_array_index(survey.folders, i), '=') != NULL)
                found = g_ptr_array_index(survey.folders, i);
        if (found == NULL && (level == levels || *level == NULL || survey.files->len == 0))
            return true;
        if (path->str[path->len - 1] != '/') g_string_append_c(path, '/');
        g_string_append(path, found != NULL ? found : g_ptr_array_index(survey.files, 0));
        if (found == NULL || *level == NULL ||
            g_ascii_strncasecmp(found, *level, strcspn(found, "=") + 1) != 0)
            return tp_refuse(err,
                             "%s is partitioned in another way than %s; give the --partition-by "
                             "that it was written with, or another folder",
                             tp_quote(tp_text_of(path->str)).text,
                             tp_quote(tp_text_of(folder)).text);
    }
}

static bool inspect(const tp_partition_writer *writer, const tp_partition *partition,
                    tp_survey *survey, tp_error *err) {
    const tp_output_settings *settings = &writer->settings;
    g_autofree char *path = g_build_filename(settings->target, partition->folder, NULL);
    if (!tp_survey_take(survey, path, err)) return false;
    if (survey->files->len + survey->folders->len == 0 || settings->overwrite) return true;
    if (!settings->append)
        return tp_refuse(err,
                         "the partition %s has data; replace the partitions written with "
                         "--overwrite, or add to them with --append",
                         tp_quote(tp_text_of(path)).text);
    if (survey->bytes == 0) return true;
    g_autofree char *file = g_build_filename(path, g_ptr_array_index(survey->files, 0), NULL);
    return tp_append_check(file, settings->to, tp_split_columns(writer->split), is_bare(writer),
                           err);
}

bool tp_partition_admit(const tp_partition_writer *writer, const tp_partition *partition,
                        tp_error *err) {
    g_auto(tp_survey) survey = {0};
    const bool is_first = g_hash_table_size(writer->partitions) == 1;
    return (!is_first || check_levels(writer->settings.target, partition->folder, err)) &&
           (partition->file_name != NULL || inspect(writer, partition, &survey, err));
}

/* Added files come after the others in name order, which is the order that they are read in. */
static void choose_name(const tp_partition_writer *writer, tp_partition *partition,
                        const tp_survey *survey) {
    const GPtrArray *files = survey->files;
    const bool overwrite = writer->settings.overwrite;
    guint64 number = 0;
    for (guint i = 0; i < files->len && !overwrite; i++) {
        const char *name = g_ptr_array_index(files, i);
        if (g_str_has_prefix(name, name_prefix))
            number = MAX(number, g_ascii_strtoull(name + strlen(name_prefix), NULL, 10) + 1);
    }
    partition->file_name = g_strdup_printf("%s%05" G_GUINT64_FORMAT "%s%s%s", name_prefix, number,
                                           writer->checkpointed ? "-" : "", writer->mark,
                                           extension_for(writer->settings.to));
    const bool renames_over = files->len == 1 && survey->folders->len == 0 && !survey->has_hidden &&
                              strcmp(g_ptr_array_index(files, 0), partition->file_name) == 0;
    partition->swaps = overwrite && files->len + survey->folders->len > 0 && !renames_over;
}

static bool fill_file(const tp_partition_writer *writer, tp_partition *partition, int fd) {
    if (!tp_write_all(fd, tp_buffer_text(&writer->header))) return false;
    for (guint i = 0; partition->spooled != NULL && i < partition->spooled->len; i++) {
        const tp_extent extent = g_array_index(partition->spooled, tp_extent, i);
        if (!tp_copy_range(writer->spool.fd, extent.offset, extent.size, fd)) return false;
    }
    if (!tp_write_all(fd, tp_buffer_text(&partition->lines))) return false;
    partition->lines.size = 0;
    partition->size = (uint64_t)lseek(fd, 0, SEEK_CUR);
    return true;
}

/* Rows that replace others are no more open to readers than those were. */
static void inherit_mode(const tp_partition_writer *writer, const tp_partition *partition,
                         const char *old_name, int fd) {
    g_autofree char *path =
        g_build_filename(writer->settings.target, partition->folder, old_name, NULL);
    struct stat old;
    if (stat(path, &old) == 0) tp_inherit_access(fd, &old);
}

/* `replaced` counts the partitions whose earlier data must not go before the new is durable. */
static bool stage(tp_partition_writer *writer, tp_partition *partition, size_t *replaced,
                  tp_error *err) {
    g_auto(tp_survey) survey = {0};
    if (writer->change == NULL) writer->change = tp_lake_begin(writer->settings.target, err);
    if (writer->change == NULL || !inspect(writer, partition, &survey, err)) return false;
    if (!writer->live && tp_signals_waiting()) return tp_fail(err, "interrupted");
    choose_name(writer, partition, &survey);
    const bool replaces = writer->settings.overwrite && survey.files->len > 0;
    const int fd = tp_lake_stage(writer->change, writer->staged->len);
    g_ptr_array_add(writer->staged, partition);
    if (fd < 0) return tp_fail_writing(err, writer->settings.target);
    if (replaces) inherit_mode(writer, partition, g_ptr_array_index(survey.files, 0), fd);
    const bool filled = fill_file(writer, partition, fd) &&
                        (!replaces || ++*replaced > TP_FEW_FILES || fsync(fd) == 0);
    return (close(fd) == 0 && filled) || tp_fail_writing(err, writer->settings.target);
}

bool tp_partitions_stage(tp_partition_writer *writer, tp_error *err) {
    size_t replaced = 0;
    for (guint i = 0; i < writer->waiting->len; i++) {
        tp_partition *partition = g_ptr_array_index(writer->waiting, i);
        if (partition->file_name == NULL && !stage(writer, partition, &replaced, err)) return false;
    }
    return replaced <= TP_FEW_FILES || tp_lake_sync(writer->settings.target) ||
           tp_fail_writing(err, writer->settings.target);
}

bool tp_partitions_publish(tp_partition_writer *writer, tp_error *err) {
    for (guint i = 0; i < writer->staged->len; i++) {
        const tp_partition *partition = g_ptr_array_index(writer->staged, i);
        writer->names_unsynced = true;
        if ((partition->swaps ? tp_lake_replace : tp_lake_add)(writer->change, i, partition->folder,
                                                               partition->file_name))
            continue;
        if (partition->swaps && errno == EINVAL)
            return tp_fail(err,
                           "this file system cannot swap the partition %s in one step; drop it "
                           "first, with `tickpipe partitions --drop`",
                           tp_quote(tp_text_of(partition->folder)).text);
        return tp_fail_errno(err, "cannot write the partition %s",
                             tp_quote(tp_text_of(partition->folder)).text);
    }
    g_ptr_array_set_size(writer->staged, 0);
    g_clear_pointer(&writer->change, tp_lake_end);
    return true;
}

/* What files, readers, operators and sinks load from a checkpoint. A job is run on half of its
 * input, the fuzzer edits what it saved, and it must then refuse that or run to the end. */
#include "tests/fuzz/support/saved.h"

static bool commit(G_GNUC_UNUSED tp_store *store, G_GNUC_UNUSED tp_error *err) { return true; }

static bool run_job(size_t job, fuzz_store *saved, tp_error *err) {
    tp_assembly assembly;
    fuzz_job_start(job, &assembly);
    assembly.run.checkpointer = (tp_checkpointer){&saved->store, commit};
    const bool ok = tp_assembly_open_source(&assembly, err) &&
                    tp_assembly_open_sinks(&assembly, err) && tp_assembly_drive(&assembly, err);
    fuzz_job_close(&assembly);
    return ok;
}

/* All that the first run left. */
typedef struct remains {
    fuzz_store saved;
    fuzz_store files; /* By path. */
} remains;

static void keep_files(const char *path, tp_store *files) {
    g_autofree char *bytes = NULL;
    size_t size;
    if (g_file_get_contents(path, &bytes, &size, NULL))
        files->put(files, tp_text_of(path), (tp_text){bytes, size}, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        keep_files(inner, files);
    }
}

static bool put_back(G_GNUC_UNUSED void *state, tp_text name, tp_text bytes,
                     G_GNUC_UNUSED tp_error *err) {
    g_autofree char *path = g_strndup(name.data, name.size), *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    fuzz_write_file(path, bytes);
    return true;
}

static void write_input(size_t job, bool whole) {
    g_autofree char *path = fuzz_job_path(job, "in"), *text = fuzz_job_input(job, whole);
    put_back(NULL, tp_text_of(path), tp_text_of(text), NULL);
}

static remains run_first_half(size_t job, const char *out) {
    remains left = {fuzz_store_create(), fuzz_store_create()};
    tp_error err;
    g_mkdir_with_parents(out, 0700);
    write_input(job, false);
    if (!run_job(job, &left.saved, &err)) fuzz_fail("%s", err.message);
    keep_files(out, &left.files.store);
    write_input(job, true);
    return left;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static remains left[FUZZ_JOBS];
    tp_text edits = {(const char *)data, size};
    const size_t job = fuzz_choose(&edits, FUZZ_JOBS);
    g_autofree char *out = fuzz_job_path(job, "out");
    if (left[job].saved.values == NULL) left[job] = run_first_half(job, out);
    fuzz_remove_tree(out);
    g_mkdir_with_parents(out, 0700);
    left[job].files.store.each(&left[job].files.store, tp_text_of(""), put_back, NULL, NULL);

    fuzz_store saved = fuzz_store_edit(&left[job].saved, edits);
    tp_error err;
    if (!run_job(job, &saved, &err) && edits.size == 0) fuzz_fail("%s", err.message);
    g_tree_unref(saved.values);
    return 0;
}

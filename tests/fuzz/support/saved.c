#include "tests/fuzz/support/saved.h"

#include <signal.h>
#include <unistd.h>

#include "cli/options/arguments.h"

static tp_text text_of(GBytes *bytes) {
    tp_text text;
    text.data = g_bytes_get_data(bytes, &text.size);
    return text;
}

static bool put(tp_store *store, tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    GTree *values = ((fuzz_store *)store)->values;
    g_autoptr(GBytes) name = g_bytes_new(key.data, key.size);
    if (value.size == 0)
        g_tree_remove(values, name);
    else
        g_tree_replace(values, g_bytes_ref(name), g_bytes_new(value.data, value.size));
    return true;
}

static bool each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    bool ok = true;
    for (GTreeNode *node = g_tree_node_first(((fuzz_store *)store)->values); ok && node != NULL;
         node = g_tree_node_next(node)) {
        const tp_text key = text_of(g_tree_node_key(node));
        if (!tp_text_equal((tp_text){key.data, MIN(key.size, prefix.size)}, prefix)) continue;
        const tp_cell value = fuzz_cell_create(text_of(g_tree_node_value(node)));
        ok = visit(state, (tp_text){key.data + prefix.size, key.size - prefix.size},
                   tp_cell_text(value), err);
        fuzz_cell_free(value);
    }
    return ok;
}

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *state) {
    return g_bytes_compare(a, b);
}

fuzz_store fuzz_store_create(void) {
    return (fuzz_store){{put, each},
                        g_tree_new_full(compare_keys, NULL, (GDestroyNotify)g_bytes_unref,
                                        (GDestroyNotify)g_bytes_unref)};
}

typedef enum edit_kind { OVERWRITE, ADD, INSERT, ERASE, CUT, EDIT_KINDS } edit_kind;

static void change(GString *value, tp_text *edits) {
    const edit_kind kind = (edit_kind)fuzz_choose(edits, EDIT_KINDS);
    size_t at = fuzz_choose(edits, 256);
    at = (at + 256 * fuzz_choose(edits, 256)) % value->len;
    char bytes[16] = {0};
    const size_t size = 1 + fuzz_choose(edits, sizeof bytes), inside = MIN(size, value->len - at);
    tp_text_take(edits, bytes, MIN(size, edits->size));
    if (kind == OVERWRITE) memcpy(value->str + at, bytes, inside);
    if (kind == ADD) value->str[at] = (char)(value->str[at] + bytes[0]);
    if (kind == INSERT) g_string_insert_len(value, (gssize)at, bytes, (gssize)size);
    if (kind == ERASE) g_string_erase(value, (gssize)at, (gssize)inside);
    if (kind == CUT) g_string_truncate(value, at);
}

static bool copy_value(void *copy, tp_text key, tp_text value, tp_error *err) {
    return put(copy, key, value, err);
}

fuzz_store fuzz_store_edit(fuzz_store *sound, tp_text edits) {
    fuzz_store copy = fuzz_store_create();
    each(&sound->store, tp_text_of(""), copy_value, &copy, NULL);
    while (edits.size > 0 && g_tree_nnodes(copy.values) > 0) {
        GTreeNode *node = g_tree_node_first(copy.values);
        for (size_t i = fuzz_choose(&edits, (size_t)g_tree_nnodes(copy.values)); i > 0; i--)
            node = g_tree_node_next(node);
        const tp_text before = text_of(g_tree_node_value(node));
        g_autoptr(GString) value = g_string_new_len(before.data, (gssize)before.size);
        change(value, &edits);
        put(&copy.store, text_of(g_tree_node_key(node)), (tp_text){value->str, value->len}, NULL);
    }
    return copy;
}

static const struct {
    const char *command;
    bool json;
} jobs[FUZZ_JOBS] = {
    {"avg -o out/rows.csv", false},
    {"avg --window 2m --every 1m --updates -o out/rows.csv", true},
    {"bars --fill --sessions 09:00-09:34,09:35-10:00 --tz Asia/Shanghai -o out/rows.csv", false},
    {"bars --cumulative --dedup size -o out/rows.jsonl", false},
    {"highlow -o out/rows.csv", true},
    {"tags --window 2m --every 1m -o out/rows.csv", true},
    {"tags --window 1m --key sym -o out/rows.csv", false},
    {"tiers --window 1m -o out/rows.csv", false},
    {"cat --dedup size -o out/rows.csv", true},
    {"cat --partition-by sym -o out/rows/", false},
};

char *fuzz_job_path(size_t job, const char *name) {
    return g_strdup_printf("%s/%zu/%s", fuzz_folder(), job, name);
}

char *fuzz_job_input(size_t job, bool whole) {
    enum { HALF_ROWS = 12 };
    GString *text = g_string_new(jobs[job].json ? "" : "sym,time,price,size,tags\n");
    for (int row = 0; row < (whole ? 2 : 1) * HALF_ROWS; row++) {
        /* Every fifth row is late, and repeats a size. */
        const int step = row % 5 == 4 ? row - 4 : row;
        g_string_append_printf(
            text,
            jobs[job].json ? "{\"sym\":\"%c\",\"time\":\"2024-03-05 09:%d:%02d\","
                             "\"price\":%d.5,\"size\":%d,\"tags\":[\"t%d\"]}\n"
                           : "%c,2024-03-05 09:%d:%02d,%d.5,%d,t%d\n",
            'A' + row % 2, 30 + step / 3, step % 3 * 20, row * 7 % 11, step + 1, row % 3);
    }
    return g_string_free(text, false);
}

static void parse_job(size_t job, tp_request *request) {
    g_autofree char *line = g_strconcat(
        jobs[job].command, " in --threads 1 --checkpoint out/state --rejects out/rejects", NULL);
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    static GStringChunk *kept;
    if (kept == NULL) kept = g_string_chunk_new(1024);
    char *argv[32] = {0};
    int argc = 0;
    for (; words[argc] != NULL; argc++) {
        const bool is_path =
            strcmp(words[argc], "in") == 0 || g_str_has_prefix(words[argc], "out/");
        g_autofree char *path = fuzz_job_path(job, words[argc]);
        argv[argc] = g_string_chunk_insert(kept, is_path ? path : words[argc]);
    }
    static tp_arguments arguments[FUZZ_JOBS];
    tp_error err;
    const tp_command *command = tp_command_find(argv[0], TP_OPERATORS, "operator", &err);
    if (!tp_arguments_parse(argc, argv, &arguments[job], &err) ||
        !tp_arguments_to_request(&arguments[job], command, request, &err))
        fuzz_fail("%s", err.message);
}

static int64_t tick(void *state) { return *(int64_t *)state += TP_MICROSECOND; }

static void wait_until(void *state, G_GNUC_UNUSED const int *fds, G_GNUC_UNUSED size_t count,
                       int64_t deadline_ns) {
    int64_t *now_ns = state;
    *now_ns = CLAMP(deadline_ns, *now_ns, *now_ns + TP_SECOND);
}

void fuzz_job_start(size_t job, tp_assembly *assembly) {
    static tp_request requests[FUZZ_JOBS];
    static tp_context context;
    static int64_t now_ns;
    if (requests[job].command == NULL) parse_job(job, &requests[job]);
    now_ns = TP_HOUR;
    context = (tp_context){.clock = {tick, tick, wait_until, &now_ns}};
    tp_error err;
    if (!tp_assembly_start(assembly, &requests[job], &context, &err)) fuzz_fail("%s", err.message);
    /* A live run takes these over, and they must still end the fuzzer. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

void fuzz_job_close(tp_assembly *assembly) {
    close(assembly->run.context->stop_fd);
    assembly->run.checkpointer.store = NULL;
    tp_assembly_close(assembly);
}

/* The checkpoint's file. The input is all of it or, after an 'a', its records under a sound header.
 * One that opens must give the same after a commit, and when it is opened again. */
#include <xxhash.h>

#include "stream/io/checkpoint.h"
#include "tests/fuzz/support/fuzz.h"

static void append_header(tp_text records, tp_buffer *file) {
    enum { HEADER_BYTES = 48 };
    const uint64_t numbers[] = {1, HEADER_BYTES + records.size,
                                XXH3_64bits(records.data, records.size)};
    tp_buffer_append(file, "tickpipe state\n", 16);
    tp_buffer_append(file, numbers, sizeof numbers);
    tp_buffer_append(file, &(uint64_t){XXH3_64bits(file->data, file->size)}, sizeof(uint64_t));
}

static bool add_to_sum(void *state, tp_text key, tp_text value, G_GNUC_UNUSED tp_error *err) {
    g_assert_cmpuint(value.size, >, 0);
    *(uint64_t *)state +=
        XXH3_64bits_withSeed(value.data, value.size, XXH3_64bits(key.data, key.size));
    return true;
}

static uint64_t commit_and_sum(tp_store *store, tp_text value) {
    uint64_t sum = 0;
    tp_error err;
    if (!store->put(store, tp_text_of("key"), value, &err) || !tp_checkpoint_commit(store, &err) ||
        !store->each(store, tp_text_of(""), add_to_sum, &sum, &err))
        fuzz_fail("%s", err.message);
    tp_checkpoint_close(store);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char settings[] = "operator=avg\n--window=1m\n";
    tp_text input = {(const char *)data, size};
    tp_buffer file = {0};
    if (fuzz_choose(&input, 2) == 0) append_header(input, &file);
    tp_buffer_append(&file, input.data, input.size);
    g_autofree char *path = g_build_filename(fuzz_folder(), "state", NULL);
    fuzz_write_file(path, tp_buffer_text(&file));
    tp_buffer_free(&file);

    tp_error err;
    tp_store *store = tp_checkpoint_open(fuzz_folder(), settings, &err);
    if (store == NULL) return 0;
    const uint64_t sum = commit_and_sum(store, input);
    store = tp_checkpoint_open(fuzz_folder(), settings, &err);
    if (store == NULL) fuzz_fail("%s", err.message);
    g_assert_cmpuint(commit_and_sum(store, input), ==, sum);
    return 0;
}

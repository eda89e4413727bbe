/* Runs a target, without libFuzzer, on each file of a folder. */
#include <stdio.h>

#include "tests/fuzz/support/fuzz.h"

int main(int argc, char **argv) {
    g_assert_cmpint(argc, ==, 2);
    g_autofree char *path = g_canonicalize_filename(argv[1], NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_assert_nonnull(folder);
    size_t count = 0;
    for (const char *name; (name = g_dir_read_name(folder)) != NULL; count++) {
        g_autofree char *file = g_build_filename(path, name, NULL), *bytes = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(file, &bytes, &size, NULL));
        fprintf(stderr, "%s\n", name);
        LLVMFuzzerTestOneInput((uint8_t *)bytes, size);
    }
    return count == 0;
}

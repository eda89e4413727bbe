#include <malloc.h>

#include "cli/cli.h"

int main(int argc, char **argv) {
    /* Left to itself, glibc moves ever larger blocks into heaps that it cannot shrink, and a run
     * then holds far more than --memory. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    return tp_cli_main(argc, argv);
}

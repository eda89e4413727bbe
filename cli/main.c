#include "cli/cli.h"
#include "cli/run/heap.h"

int main(int argc, char **argv) {
    tp_heap_bound();
    return tp_cli_main(argc, argv);
}

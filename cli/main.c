#include "cli/cli.h"

int main(int argc, char **argv) { return tp_cli_main(argc, argv); }

/* The whole program. */
#pragma once

/* Returns the exit status. */
int tp_cli_main(int argc, char **argv);

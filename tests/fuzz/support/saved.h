/* Saved state that a real run has made, and damage to it that no checksum stands in front of. */
#pragma once

#include "cli/run/assembly.h"
#include "tests/fuzz/support/fuzz.h"

/* A store in memory, in the order of its keys. */
typedef struct fuzz_store {
    tp_store store;
    GTree *values; /* From GBytes to GBytes. */
} fuzz_store;

fuzz_store fuzz_store_create(void);
/* A copy with edits. Each is a byte to choose a value, one for how to change it, two for where, one
 * for a length, and that many bytes. */
fuzz_store fuzz_store_edit(fuzz_store *sound, tp_text edits);

/* Live jobs that between them save every kind of state. Each works in a folder of its own, where it
 * reads the file `in` and writes under `out`. */
enum { FUZZ_JOBS = 10 };
char *fuzz_job_path(size_t job, const char *name);
/* The first or, with that in front, the second half of the job's input. Free with g_free. */
char *fuzz_job_input(size_t job, bool whole);
/* Makes its operators and plan. Time is simulated, and starts again. */
void fuzz_job_start(size_t job, tp_assembly *assembly);
void fuzz_job_close(tp_assembly *assembly);

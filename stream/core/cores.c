#include "stream/core/cores.h"

#include <sched.h>

#include "stream/core/base.h"

static unsigned count_allowed(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return g_get_num_processors();
    return (unsigned)CPU_COUNT(&allowed);
}

unsigned tp_count_cores(const char *quota_path) {
    const unsigned allowed = count_allowed();
    g_autofree char *text = NULL;
    if (!g_file_get_contents(quota_path, &text, NULL, NULL)) return allowed;
    char *rest;
    const uint64_t quota = g_ascii_strtoull(text, &rest, 10);
    const uint64_t period = g_ascii_strtoull(rest, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)MIN((quota - 1) / period + 1, allowed) : allowed;
}

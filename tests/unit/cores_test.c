#include "stream/core/cores.h"

#include <glib/gstdio.h>

#include "tests/unit/unit.h"

static unsigned cores_under(const char *quota) {
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    assert_true(g_file_set_contents(path, quota, -1, NULL));
    const unsigned cores = tp_count_cores(path);
    g_unlink(path);
    return cores;
}

static void a_quota_is_rounded_up_to_whole_cores(G_GNUC_UNUSED void **state) {
    const unsigned all = tp_count_cores("");
    assert_int_equal(cores_under("20000 100000\n"), 1);
    assert_int_equal(cores_under("100000 100000\n"), 1);
    assert_int_equal(cores_under("150000 100000\n"), MIN(all, 2));
    assert_int_equal(cores_under("900000000 100000\n"), all);
    assert_int_equal(cores_under("max 100000\n"), all);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_quota_is_rounded_up_to_whole_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Live runs against finite ones, on feeds drawn from seeds, without sleeping.
 *
 *   simulation_test             seeds 1 to 2,000, and the long runs
 *   simulation_test FIRST LAST  those seeds
 *   simulation_test SEED        one seed, with its feed and output printed
 */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/simulation/checks.h"
#include "tests/unit/unit.h"

enum { SEEDS = 2000, MOST_FAILURES_SHOWN = 30, DAYS = 30, SETTLING_DAYS = 10 };

typedef struct seeds {
    uint32_t first, last;
} seeds;

static void print_run(const sim_stream *stream, const sim_result *live) {
    for (uint32_t i = 0; i < stream->track_count; i++) {
        const sim_track *track = &stream->tracks[i];
        for (size_t index = 1; index < track->rows->len; index++) {
            const sim_row *row = sim_row_at(track, index);
            printf("%12.4f in %u:%zu %.*s", (double)row->arrival_ns / TP_SECOND, i, index + 1,
                   (int)(row->end - row[-1].end), track->text->str + row[-1].end);
        }
    }
    g_auto(GStrv) lines = g_strsplit(live->rows.text->str, "\n", -1);
    for (guint i = 0; i < live->rows.written_ns->len; i++)
        printf("%12.4f out %s\n",
               (double)g_array_index(live->rows.written_ns, int64_t, i) / TP_SECOND, lines[i]);
    fputs(live->rejects.text->str, stdout);
}

static bool seed_holds(uint32_t seed, tp_pool *pool, bool verbose) {
    sim_stream *stream = sim_stream_create(seed);
    sim_result live = sim_run_live(stream, pool, NULL);
    tp_error err;
    const bool ok = sim_check(stream, &live, pool, &err);
    if (verbose) print_run(stream, &live);
    g_autofree char *job = sim_stream_describe(stream);
    if (!ok) printf("seed %u: %s: %s\n", seed, job, err.message);
    sim_result_free(&live);
    sim_stream_destroy(stream);
    return ok;
}

static void live_runs_end_in_the_finite_answer(void **state) {
    const seeds *range = *state;
    tp_pool *pools[] = {tp_pool_create(1), tp_pool_create(3)};
    unsigned failures = 0;
    for (uint32_t seed = range->first; seed <= range->last && failures < MOST_FAILURES_SHOWN;
         seed++)
        failures += !seed_holds(seed, pools[seed % 4 == 0], range->first == range->last);
    tp_pool_destroy(pools[0]);
    tp_pool_destroy(pools[1]);
    assert_int_equal(failures, 0);
}

/* A sanitizer brings its own allocator, and this with it. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t allocated_bytes(void) {
    if (__sanitizer_get_current_allocated_bytes != NULL)
        return __sanitizer_get_current_allocated_bytes();
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

typedef struct peaks {
    int64_t next_ns;
    size_t early_bytes, late_bytes;
} peaks;

static void note_peak(void *state, int64_t now_ns) {
    peaks *seen = state;
    if (now_ns < seen->next_ns) return;
    seen->next_ns = now_ns + TP_HOUR;
    size_t *peak = now_ns < SETTLING_DAYS * TP_DAY ? &seen->early_bytes : &seen->late_bytes;
    const size_t bytes = allocated_bytes();
    *peak = MAX(*peak, bytes);
}

static bool memory_is_flat(sim_operator kind, bool dedup, tp_pool *pool) {
    sim_stream *stream = sim_stream_create_long(kind, dedup, DAYS);
    peaks seen = {0};
    const size_t before_bytes = allocated_bytes();
    sim_result live = sim_run_live(stream, pool, &(sim_probe){note_peak, &seen});
    const bool ok = live.ok && live.ledger.rejected == 0 && seen.early_bytes > before_bytes &&
                    seen.late_bytes <= seen.early_bytes + stream->job.memory_bytes / 4;
    g_autofree char *job = sim_stream_describe(stream);
    if (!ok)
        printf("%s: %zu bytes at first, %zu later, %" PRId64 " rejected. %s\n", job,
               seen.early_bytes - before_bytes, seen.late_bytes - before_bytes,
               live.ledger.rejected, live.ok ? "" : live.err.message);
    sim_result_free(&live);
    sim_stream_destroy(stream);
    return ok;
}

static void memory_is_flat_over_thirty_days(G_GNUC_UNUSED void **state) {
    tp_pool *pool = tp_pool_create(1);
    bool ok = memory_is_flat(SIM_AVG, true, pool);
    for (sim_operator kind = SIM_AVG; kind <= SIM_CAT; kind++)
        ok &= memory_is_flat(kind, false, pool);
    tp_pool_destroy(pool);
    assert_true(ok);
}

int main(int argc, char **argv) {
    seeds range = {1, SEEDS};
    if (argc > 1) {
        range = (seeds){strtoul(argv[1], NULL, 10), strtoul(argv[argc - 1], NULL, 10)};
        cmocka_set_test_filter("live_runs*");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(live_runs_end_in_the_finite_answer, &range),
        cmocka_unit_test(memory_is_flat_over_thirty_days),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The inside of a plan: the settings made ready, and the little that inputs tell each other. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "stream/decode/decoder.h"
#include "stream/decode/filter.h"
#include "stream/decode/times.h"

/* A column that a filter or --select names, and that some row must have. */
typedef struct tp_demand {
    atomic_bool met;
    char *complaint; /* From the first input that lacked it. */
} tp_demand;

typedef enum tp_zoning { TP_ZONING_UNKNOWN, TP_ZONELESS, TP_ZONED } tp_zoning;

typedef struct tp_view_plan {
    tp_view view;
    tp_filter *wheres;
    size_t where_count, select_count;
    tp_demand *demands; /* Those of the wheres, then of --select. */
    tp_filter stocks;   /* No values if not given. */
    int64_t since_ns, until_ns;
    bool bounds_zoned;

    atomic_int zoning; /* A tp_zoning: of the first input whose times were learned. */
    atomic_bool had_rows, was_bound, told_of_arrival;
    tp_error *unbound;     /* Why live rows were rejected before any layout fitted. */
    tp_error *clock_doubt; /* Ends the run, unless later rows give the proof. */
    tp_clock_proof clock_proof;
    /* Folders of this name were skipped on the guess that it is the key. */
    _Atomic(char *) key_folder;
} tp_view_plan;

struct tp_plan {
    const tp_read_settings *settings;
    bool live;
    tp_kernel kernel;
    tp_view_plan *views;
    size_t view_count;
    tp_constant *sets;
    size_t set_count;
    char **records_path;
    GPtrArray *named;        /* Every column that an option names. */
    tp_columns whole_fields; /* The same, unless some view shows all fields, which are flat. */
    uint32_t least_number, most_number; /* Of those named by number; 0 if none is. */
    GHashTable *headed;   /* By a rotated input's name, its last tp_table with a header; or NULL. */
    pthread_mutex_t lock; /* For that, `complaint` and tp_plan_note. */
    tp_arena arena;
};

TP_INLINE bool tp_view_has_bounds(const tp_view_plan *view) {
    return view->since_ns != TP_NO_TIME || view->until_ns != TP_NEVER;
}

/* Spares the flag's cache line a write for every batch. */
TP_INLINE void tp_flag_raise(atomic_bool *flag) {
    if (!atomic_load_explicit(flag, memory_order_relaxed)) atomic_store(flag, true);
}

/* Whether some option names such a column. */
bool tp_plan_names(const tp_plan *plan, tp_text column);
void tp_plan_complain(tp_plan *plan, tp_demand *demand, const char *complaint);
/* Keeps the first error that is noted in `kept`. */
void tp_plan_note(tp_plan *plan, tp_error **kept, const tp_error *why);

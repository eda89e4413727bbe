/* What the user asked for, as cli/ parsed and checked it. Zero or NULL means "not given" unless a
 * default is named. Lists end with NULL. All of it outlives the run. */
#pragma once

#include "stream/core/base.h"

typedef enum tp_choice { TP_UNSAID, TP_YES, TP_NO } tp_choice;
typedef enum tp_input_format {
    TP_FROM_ANY,
    TP_FROM_CSV,
    TP_FROM_TSV,
    TP_FROM_JSON
} tp_input_format;

/* How inputs are read; shared by all operators of a run. */
typedef struct tp_read_settings {
    tp_input_format from;
    const char *encoding;
    char delimiter;
    char decimal; /* '.' or ','. */
    tp_choice header;
    char **columns;
    const char *records;
    char **sets; /* Each NAME=VALUE. */
} tp_read_settings;

typedef enum tp_role {
    TP_ROLE_KEY,
    TP_ROLE_TIME,
    TP_ROLE_DATE,
    TP_ROLE_MILLIS,
    TP_ROLE_PRICE,
    TP_ROLE_SIZE,
    TP_ROLE_BID,
    TP_ROLE_ASK,
    TP_ROLE_TAGS,
    TP_ROLE_ID, /* --dedup's column. */
    TP_ROLE_COUNT
} tp_role;

/* Which rows and columns one operator sees. */
typedef struct tp_view_settings {
    const char *roles[TP_ROLE_COUNT];
    const char *time_format;
    uint64_t price_scale;
    bool keep_zero;
    char **stocks;
    const char *since, *until;
    char **wheres;
    char **select;
} tp_view_settings;

typedef struct tp_operator_settings {
    int64_t window_ns, every_ns;
    bool closed_right;
    const char *zone, *sessions, *holidays;
    bool fill;
    tp_choice cumulative;
    const char *separator;
    uint64_t top;
    char **cuts, **labels;
    bool latest;
    bool updates;
    int64_t lateness_ns, revise_ns; /* Always set. */
} tp_operator_settings;

typedef enum tp_output_format {
    TP_TO_DEFAULT,
    TP_TO_CSV,
    TP_TO_TSV,
    TP_TO_JSONL,
    TP_TO_TABLE,
    TP_TO_EXCEL,
    TP_TO_LINES, /* For rejects: a row is one cell, written as it is. */
} tp_output_format;

typedef struct tp_output_settings {
    const char *target; /* "-", FILE, DIR/ or kafka://...; always set. */
    tp_output_format to;
    bool bare, append, overwrite;
    char **partition_by;
    uint64_t partitions; /* Of a topic that has to be created. */
} tp_output_settings;

TP_INLINE bool tp_is_partitioned_by(const tp_output_settings *output, const char *name) {
    return output != NULL && output->partition_by != NULL &&
           g_strv_contains((const char *const *)output->partition_by, name);
}

typedef struct tp_kafka_settings {
    char **properties; /* Each key=value, from -X. */
    const char *config_file;
    const char *group;
    const char *offset;
    bool stop_at_end;
} tp_kafka_settings;

typedef struct tp_replay_settings {
    double speed;       /* INFINITY for `max`. */
    int64_t max_gap_ns; /* Always set. */
} tp_replay_settings;

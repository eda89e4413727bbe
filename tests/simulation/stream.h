/* A made-up feed and the job that reads it, all drawn from one seed. */
#pragma once

#include "operators/operators.h"

enum { SIM_MOST_TRACKS = 4 };
#define SIM_NIGHTS "21:00-02:30,09:00-11:30"

typedef enum sim_operator {
    SIM_AVG,
    SIM_HIGHLOW,
    SIM_BARS,
    SIM_TAGS,
    SIM_TIERS,
    SIM_CAT
} sim_operator;

typedef struct sim_row {
    size_t end;         /* In its track's text. */
    int64_t arrival_ns; /* Never before that of the row in front. */
    bool bad;           /* Cannot be decoded. */
    bool must_keep;     /* Neither bad, nor later than a live run is bound to take. */
    bool repeats;       /* A copy of the row in front. */
} sim_row;

/* A file that grows. Row 0 is its header, so a row's line is its index plus one. */
typedef struct sim_track {
    GString *text;
    GArray *rows; /* Of sim_row. */
} sim_track;

typedef struct sim_job {
    sim_operator kind;
    tp_operator_settings settings;
    tp_view_settings view;
    tp_calendar *calendar;
    size_t memory_bytes;
} sim_job;

typedef struct sim_stream {
    uint32_t seed;
    sim_job job;
    sim_track tracks[SIM_MOST_TRACKS];
    uint32_t track_count;
    int64_t step_ns;
    int64_t origin_ns;         /* Event time when the wall clock reads 0. */
    int64_t end_ns;            /* When the feed ends, on the wall clock. */
    bool stopped;              /* The run is then stopped, and sees no end. */
    int64_t skipped_before_ns; /* What the source says of --offset. */
    bool slow_sink;
    unsigned kills;
    /* In place of each kill, the run reads what there is and ends. Its sink is like a topic. */
    bool in_sittings;
    /* Every row comes within half the lateness of its time, and nothing holds the run up. */
    bool punctual;
} sim_stream;

sim_stream *sim_stream_create(uint32_t seed);
/* An orderly feed of `days`, in which stocks and tags keep giving way to new ones. */
sim_stream *sim_stream_create_long(sim_operator kind, bool dedup, int days);
void sim_stream_destroy(sim_stream *stream);
/* The job as a command line. Free with g_free. */
char *sim_stream_describe(const sim_stream *stream);

TP_INLINE const sim_row *sim_row_at(const sim_track *track, size_t index) {
    return &g_array_index(track->rows, sim_row, index);
}

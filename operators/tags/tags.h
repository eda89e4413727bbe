/* What the files of `tags` share. */
#pragma once

#include "operators/tags/split.h"
#include "operators/window/printer.h"

/* The settings of one operator, and the columns of its rows. */
typedef struct tp_tagging {
    tp_needs needs;
    tp_grid_rules rules;
    tp_text separator;
    tp_split_next *split;
    size_t top; /* 0 for all. */
    bool windowed, live;
    const char *group_name; /* As it was typed; NULL without --key. */
    bool begun;
} tp_tagging;

/* Begins the sink unless that was done, naming the group as `batch` does if there is one. */
TP_NODISCARD bool tp_tagging_begin(tp_tagging *tagging, const tp_batch *batch, tp_sink *sink,
                                   tp_error *err);
/* An operator's `start`: with --key the columns wait for the first batch. */
TP_NODISCARD bool tp_tagging_start(tp_tagging *tagging, tp_sink *sink, tp_error *err);

typedef struct tp_tag_row {
    tp_cell group, tag;
    uint64_t rank, freq;
    tp_status status;
} tp_tag_row;

/* `edges` are at the row's window, if there are windows. */
TP_NODISCARD bool tp_tagging_write(const tp_tagging *tagging, const tp_edges *edges,
                                   const tp_tag_row *row, tp_output *out, tp_error *err);

tp_operator *tp_finite_tags_create(const tp_tagging *tagging, const tp_operator_setup *setup);
/* Sliding windows over rows that come roughly in time order. If `tagging` is not live, each row is
 * one tag that is already cut out, with its count as the size. */
tp_operator *tp_sliding_tags_create(const tp_tagging *tagging, const tp_operator_setup *setup);

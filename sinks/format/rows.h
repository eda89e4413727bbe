/* What the formats share with their kernel. */
#pragma once

#include "sinks/format/format.h"
#include "stream/core/kernel.h"

typedef void tp_row_writer(const tp_format *format, const tp_row *row, tp_buffer *out);

struct tp_format {
    tp_row_writer *write_row;
    tp_output_format to;
    tp_buffer header;
    /* JSON: each column's `"name":` is labels[label_start[c]] up to labels[label_start[c + 1]]. */
    tp_buffer labels;
    uint32_t *label_start;
};

typedef struct tp_run_writers {
    tp_keyed_writer *keyed;
    tp_verbatim_writer *verbatim;
} tp_run_writers;

typedef struct tp_row_writers {
    tp_row_writer *csv, *tsv, *json;
    tp_run_writers csv_runs, tsv_runs;
} tp_row_writers;
TP_KERNEL_DECLARE(const tp_row_writers, tp_row_writers);

/* The general cases, for cells that the kernel cannot copy as they are. */
void tp_append_quoted(tp_buffer *out, tp_text text);
void tp_append_json_string(tp_buffer *out, tp_text text);

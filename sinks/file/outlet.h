/* Where formatted text goes. The calls mean what those of a sink do. */
#pragma once

#include "sinks/sinks.h"

typedef struct tp_outlet tp_outlet;

/* All but `write` and `destroy` may be NULL. */
typedef struct tp_outlet_type {
    /* Takes whole lines, or none to make the output appear. */
    bool (*write)(tp_outlet *outlet, tp_text lines, tp_error *err);
    bool (*prepare)(tp_outlet *outlet, tp_error *err);
    bool (*commit)(tp_outlet *outlet, tp_error *err);
    bool (*save)(tp_outlet *outlet, tp_store *store, tp_error *err);
    bool (*load)(tp_outlet *outlet, tp_store *store, tp_error *err);
    void (*destroy)(tp_outlet *outlet);
} tp_outlet_type;

/* The first member of each kind of outlet. */
struct tp_outlet {
    const tp_outlet_type *type;
    bool is_terminal;
    int pipe_fd;           /* As a sink's. */
    const char *continues; /* The file whose lines these will follow, or NULL. */
};

/* Stdout, a pipe or a device. Owns `fd`. `name` is NULL for stdout. */
tp_outlet *tp_stream_outlet_open(int fd, const char *name);
/* A finite run's file, which changes only on commit. */
tp_outlet *tp_whole_file_open(const char *path, bool append, tp_error *err);
/* A live run's file. */
tp_outlet *tp_growing_file_open(const char *path, const tp_sink_setup *setup, tp_error *err);

/* The length of the ending of `name` that asks for compression, such as ".gz"; or 0. */
size_t tp_compression_suffix_size(const char *name);
/* Compresses as the ending of `name` asks. Owns `inner`. */
tp_outlet *tp_compressed_outlet_open(tp_outlet *inner, const char *name);
tp_outlet *tp_gzip_outlet_open(tp_outlet *inner);

/* The sink that formats rows for an outlet, which it owns. */
tp_sink *tp_text_sink_open(tp_outlet *outlet, tp_output_format to, const tp_sink_setup *setup);

/* Sinks take rows in two steps, so that formatting runs on every core: `format` appends a row to
 * a block, in a form that only the sink knows, and `write` takes whole blocks in order.
 * Threads: `format` on any, once `begin` has returned; all else on the engine's. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/store.h"

typedef struct tp_row {
    const tp_cell *cells;
    uint32_t count;
    /* NULL: the cells are those of `begin`, in order. Else each cell names one of these; only a
     * `free_form` sink takes that. */
    const tp_columns *columns;
    tp_cell key;     /* Keys a Kafka message; may be empty. */
    int32_t day;     /* For --partition-by date; TP_NO_DAY if the operator offers none. */
    bool unfinished; /* Stop where the next cell would begin. Only for a sink that `splices`. */
} tp_row;

/* Formats rows whose cells follow one another. In each a key comes first, and then numbers, times
 * or words of our own making, which need no quotes and have at most TP_DECIMAL_CHARS. */
typedef void tp_keyed_writer(const tp_row *first, size_t count, tp_buffer *block);

/* Formats as many rows, from the first, as still lie in one piece as they were read. Their cells
 * follow one another. Unless `ends` is NULL, it gets the block's size after each. */
typedef size_t tp_verbatim_writer(const tp_row *first, size_t count, uint32_t *ends,
                                  tp_buffer *block);

typedef struct tp_sink tp_sink;

/* `flush`, `prepare`, `commit`, `save` and `load` may be NULL. */
typedef struct tp_sink_type {
    /* Called at most once, before any row. Copies the names. A `free_form` sink takes NULL. */
    bool (*begin)(tp_sink *sink, const tp_columns *columns, bool offers_day, tp_error *err);
    void (*format)(const tp_sink *sink, const tp_row *row, tp_buffer *block);
    bool (*write)(tp_sink *sink, tp_text block, tp_error *err);
    /* Live: passes on what was written, without waiting for a disk or a broker. */
    bool (*flush)(tp_sink *sink, tp_error *err);
    /* The end of a run: every sink is prepared (all that may fail for lack of space), and only
     * then is each committed (made visible). */
    bool (*prepare)(tp_sink *sink, tp_error *err);
    bool (*commit)(tp_sink *sink, tp_error *err);
    /* Checkpoints. `save` makes all that was written durable and records how much that is. `load`
     * comes before `begin`, also on a first start, and cuts the output back to that; a sink that
     * cannot do so has none. */
    bool (*save)(tp_sink *sink, tp_store *store, tp_error *err);
    bool (*load)(tp_sink *sink, tp_store *store, tp_error *err);
    /* Without a commit, a finite run's output is left as it was before the run. */
    void (*destroy)(tp_sink *sink);
} tp_sink_type;

/* The first member of each kind of sink. */
struct tp_sink {
    const tp_sink_type *type;
    bool free_form; /* Each row names its own fields, as in JSON. */
    /* A block is plain text, in which the rest of a row may be put after its unfinished start. That
     * rest does not depend on the start, unless it is blank, and has counts as their digits. */
    bool splices;
    bool in_flight; /* As of the last flush, some rows might yet fail. Only a flush will tell. */
    int pipe_fd;    /* Stdout's, if it writes there and that is a pipe. Else 0. */
    tp_keyed_writer *format_keyed;       /* May be NULL. Does as `format` would, sooner. */
    tp_verbatim_writer *format_verbatim; /* Likewise. */
};

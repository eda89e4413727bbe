/* Sources yield chunks of bytes, cut anywhere, and say how far behind they are.
 * Threads: all calls but `fill` are made on the engine's thread. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/settings.h"
#include "stream/core/store.h"

/* A chunk of this size, and all that is made from it, stays in L2. */
enum { TP_CHUNK_BYTES = 256 << 10 };

/* A column with one value for a whole input, from a `name=value` folder. */
typedef struct tp_constant {
    const char *name;
    const char *value;
} tp_constant;

/* One file, archive member, pipe or topic: the bytes that share a header and a layout. A followed
 * file that is rotated or truncated goes on as a new input. Lives as long as its source. */
typedef struct tp_input {
    const char *name;       /* As messages show it. */
    const char *stem;       /* The value of `_file`. */
    const char *id;         /* Unique, and the same after a restart: names its saved state. */
    tp_input_format format; /* What its extension says. */
    bool only_file;         /* A named file that is the run's only input. */
    bool may_be_rotated;    /* A later input of the same name carries it on. */
    bool is_topic;
    bool has_place; /* A row can be found again by its line or offset: not a pipe. */
    const tp_constant *constants;
    size_t constant_count;
    /* A topic's first message in each partition, where known: one of them may be the header. */
    const tp_text *openings;
    size_t opening_count;
} tp_input;

typedef struct tp_message {
    uint32_t end;     /* In the chunk's text, past the '\n' that the source added. */
    uint32_t key_end; /* In the chunk's keys; it starts where the one before ends. */
    int64_t offset;
    int64_t timestamp_ms; /* -1 if it has none. */
} tp_message;

/* The engine owns a chunk and reuses it; a source sets every field and refills its buffers. */
typedef struct tp_chunk {
    const tp_input *input;
    uint32_t track; /* Index into the source's tracks. */
    uint32_t rank;  /* Orders equal times: the file's or partition's number, below 2^20. */
    tp_buffer text; /* After --encoding. Finite sources cut it the same way on every run. */
    bool last;      /* Nothing more comes from this input. The text may be empty. */
    bool may_grow;  /* With `last`: unless the file grows after all, so keep its layout. */
    int64_t arrival_unix_ns;

    /* If `unread` is not 0, `fill` is yet to read that many bytes into `text`. */
    size_t unread;
    int fd;
    uint64_t file_offset;

    /* Sources leave these 0. The decoder sets the first, for live input, if a quote that is not
     * closed holds up rows: to a number that stays the same for that quote. */
    uint64_t open_quote;
    bool gives_up_quote;

    /* From a topic: whole messages of one partition, as they were sent. */
    int32_t partition;  /* -1 for files. */
    tp_buffer messages; /* Of tp_message. */
    tp_buffer keys;
    bool plain_messages; /* It is known that none is empty or starts with a zero byte. */
} tp_chunk;

/* A sequence of rows with its own progress: a followed file, a pipe or a partition. */
typedef struct tp_track {
    const char *name;
    bool backlog; /* More is known to be waiting, or that is not known yet. */
    bool ended;
    int64_t lag;         /* Messages or bytes still to read. */
    int64_t position_ns; /* Set by the engine: of tracks with a backlog, read the lowest. */
} tp_track;

typedef enum tp_yield {
    TP_YIELD_CHUNK,
    TP_YIELD_NOTHING, /* Live only: wait for `wait_fd`. */
    TP_YIELD_END,
    TP_YIELD_ERROR,
} tp_yield;

typedef struct tp_source tp_source;

/* All but `next` and `destroy` may be NULL. */
typedef struct tp_source_type {
    /* Blocks only if the source is finite. */
    tp_yield (*next)(tp_source *source, tp_chunk *chunk, tp_error *err);
    /* Any thread. */
    bool (*fill)(tp_source *source, tp_chunk *chunk, tp_error *err);
    /* The engine has finished with this chunk; called in the order that they came. */
    void (*retire)(tp_source *source, const tp_chunk *chunk);
    /* The position after every chunk yielded so far; `load` comes before the first `next`. */
    bool (*save)(tp_source *source, tp_store *store, tp_error *err);
    bool (*load)(tp_source *source, tp_store *store, tp_error *err);
    void (*destroy)(tp_source *source);
} tp_source_type;

/* The first member of each kind of source. */
struct tp_source {
    const tp_source_type *type;
    bool live;
    int wait_fd;      /* Readable when `next` may have something; -1 if finite. */
    tp_track *tracks; /* As of the last `next`, which may add some. None if finite. */
    uint32_t track_count;
    /* Rows before this time were skipped (--offset): TP_NO_TIME if none were, TP_NEVER if all
     * those before the first one read. */
    int64_t skipped_before_ns;
    uint64_t bytes_done, bytes_total; /* For the progress line; the total is 0 if unknown. */
};

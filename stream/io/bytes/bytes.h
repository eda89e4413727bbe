/* Streams of bytes that stack: a descriptor, then unpackers, then a change of encoding. A stream
 * borrows the one below it. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/context.h"
#include "stream/core/disk.h"
#include "stream/core/error.h"

/* Why a read stopped. Whichever it is, the read may have added bytes. */
typedef enum tp_flow {
    TP_FLOW_READY, /* All that was asked for is there. */
    TP_FLOW_WAIT,  /* A followed pipe has no more for now. */
    TP_FLOW_END,
    TP_FLOW_ERROR,
} tp_flow;

typedef struct tp_bytes tp_bytes;

/* The first member of each kind of stream. */
struct tp_bytes {
    tp_flow (*read)(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err);
    void (*destroy)(tp_bytes *bytes);
    const char *name; /* For messages; borrowed. */
    tp_buffer peeked;
};

/* Adds to `out` until it holds `size` bytes. */
tp_flow tp_bytes_read(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err);
/* The same into `peeked`, which the next read gives again. */
tp_flow tp_bytes_peek(tp_bytes *bytes, size_t size, tp_error *err);
void tp_bytes_destroy(tp_bytes *bytes); /* Accepts NULL. */
/* Each fails, the first with the text of errno. */
tp_flow tp_bytes_unreadable(const tp_bytes *bytes, tp_error *err);
tp_flow tp_bytes_damaged(const tp_bytes *bytes, const char *found, tp_error *err);

/* A borrowed descriptor. */
typedef struct tp_descriptor {
    tp_bytes bytes;
    int fd;
    bool seekable;
    uint64_t offset;
    bool followed; /* A silent pipe is expected. */
    bool waits;    /* For a silent pipe, until it speaks or the run is stopped. */
    bool hinted;
    const tp_context *context;
} tp_descriptor;
tp_descriptor *tp_descriptor_create(int fd, const char *name, bool followed,
                                    const tp_context *context);

tp_bytes *tp_gunzip_create(tp_bytes *below);
/* For zstd and xz. `below` must wait rather than give TP_FLOW_WAIT. */
tp_bytes *tp_unpacker_create(tp_bytes *below);

/* Reads the member that tp_zip_next has moved to. `file` must be seekable. */
tp_bytes *tp_zip_open(tp_descriptor *file, tp_error *err);
/* Skips folders and hidden names. `member` is valid until the next call. */
tp_flow tp_zip_next(tp_bytes *zip, const char **member, tp_error *err);

/* How far the archive has been read. */
uint64_t tp_zip_offset(const tp_bytes *zip);
/* The member of `size` bytes whose data is at `offset`, which moves on as that is read. NULL unless
 * it is deflated and has a header of a usual size. */
tp_bytes *tp_deflated_open(const tp_descriptor *file, uint64_t *offset, uint64_t size);

/* Converts to UTF-8. What is not valid in the encoding becomes the byte 0xFF, which is not valid
 * in UTF-8 either: so the decoder finds a bad row there, and knows its line. */
typedef struct tp_transcoder tp_transcoder;
TP_NODISCARD bool tp_encoding_check(const char *encoding, tp_error *err);
tp_transcoder *tp_transcoder_create(const char *encoding);
void tp_transcoder_destroy(tp_transcoder *transcoder); /* Accepts NULL. */
/* Returns how much of `text` it used: all but a cut character, and that too `at_end`. */
size_t tp_transcode(tp_transcoder *transcoder, tp_text text, bool at_end, tp_buffer *out);
tp_bytes *tp_transcoded_create(tp_bytes *below, const char *encoding);

/* gzip by ISA-L, which is many times as quick as libarchive's zlib. */
#include <isa-l/igzip_lib.h>

#include "sinks/file/outlet.h"

/* The packed bytes depend on how the text is cut, which must not depend on the threads. */
enum { PIECE_BYTES = 128 << 10 };

typedef struct gzip {
    tp_outlet outlet;
    tp_outlet *inner;
    struct isal_zstream stream;
    size_t held;
    uint8_t text[PIECE_BYTES], packed[PIECE_BYTES], tables[ISAL_DEF_LVL1_DEFAULT];
} gzip;

static bool pack_held(gzip *self, tp_error *err) {
    struct isal_zstream *stream = &self->stream;
    stream->next_in = self->text;
    stream->avail_in = (uint32_t)self->held;
    self->held = 0;
    do {
        stream->next_out = self->packed;
        stream->avail_out = sizeof self->packed;
        if (isal_deflate(stream) != COMP_OK) return tp_fail(err, "cannot compress the output");
        const tp_text packed = {(char *)self->packed, sizeof self->packed - stream->avail_out};
        if (!self->inner->type->write(self->inner, packed, err)) return false;
    } while (stream->end_of_stream ? stream->internal_state.state != ZSTATE_END
                                   : stream->avail_in > 0);
    return true;
}

static bool gzip_write(tp_outlet *outlet, tp_text lines, tp_error *err) {
    gzip *self = (gzip *)outlet;
    for (size_t done = 0, size; done < lines.size; done += size) {
        size = MIN(lines.size - done, PIECE_BYTES - self->held);
        memcpy(self->text + self->held, lines.data + done, size);
        self->held += size;
        if (self->held == PIECE_BYTES && !pack_held(self, err)) return false;
    }
    return true;
}

static bool gzip_prepare(tp_outlet *outlet, tp_error *err) {
    gzip *self = (gzip *)outlet;
    self->stream.end_of_stream = true;
    return pack_held(self, err) && self->inner->type->prepare(self->inner, err);
}

static bool gzip_commit(tp_outlet *outlet, tp_error *err) {
    const gzip *self = (gzip *)outlet;
    return self->inner->type->commit(self->inner, err);
}

static void gzip_destroy(tp_outlet *outlet) {
    gzip *self = (gzip *)outlet;
    self->inner->type->destroy(self->inner);
    g_free(self);
}

tp_outlet *tp_gzip_outlet_open(tp_outlet *inner) {
    static const tp_outlet_type type = {gzip_write, gzip_prepare, gzip_commit,
                                        .destroy = gzip_destroy};
    gzip *self = g_new0(gzip, 1);
    self->outlet.type = &type;
    self->inner = inner;
    isal_deflate_init(&self->stream);
    self->stream.gzip_flag = IGZIP_GZIP;
    self->stream.level = 1;
    self->stream.level_buf = self->tables;
    self->stream.level_buf_size = sizeof self->tables;
    return &self->outlet;
}

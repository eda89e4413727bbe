/* gzip by ISA-L. libarchive's reader is slower, and checks neither the CRC nor the length. */
#include <isa-l/igzip_lib.h>

#include "stream/io/bytes/bytes.h"

enum { PACKED_BYTES = 64 << 10 };

typedef struct gunzip {
    tp_bytes bytes;
    tp_bytes *below;
    tp_buffer packed;
    enum { BETWEEN_MEMBERS, IN_HEADER, IN_BODY } place;
    struct isal_gzip_header header;
    struct inflate_state state;
} gunzip;

/* Tape blocks and some uploaders pad with zeros. */
static void start_member(gunzip *self) {
    struct inflate_state *state = &self->state;
    for (; state->avail_in > 0 && *state->next_in == 0; state->avail_in--) state->next_in++;
    if (state->avail_in == 0) return;
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&self->header);
    self->place = IN_HEADER;
}

/* Uses up the input or fills the output, as far as one member goes. Returns what is wrong. */
static const char *step(gunzip *self, tp_buffer *out, size_t size) {
    struct inflate_state *state = &self->state;
    if (self->place == BETWEEN_MEMBERS) start_member(self);
    if (self->place == IN_HEADER) {
        const int status = isal_read_gzip_header(state, &self->header);
        if (status < 0) return "not a gzip header";
        if (status == ISAL_DECOMP_OK) self->place = IN_BODY;
    }
    if (self->place != IN_BODY) return NULL;
    state->next_out = (uint8_t *)out->data + out->size;
    state->avail_out = (uint32_t)(size - out->size);
    const int status = isal_inflate(state);
    if (status < 0) return status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid block";
    out->size = size - state->avail_out;
    if (state->block_state == ISAL_BLOCK_FINISH) self->place = BETWEEN_MEMBERS;
    return NULL;
}

static tp_flow read_gzip(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    gunzip *self = (gunzip *)bytes;
    for (;;) {
        const char *fault = step(self, out, size);
        if (fault != NULL) return tp_bytes_damaged(bytes, fault, err);
        if (out->size == size) return TP_FLOW_READY;
        if (self->state.avail_in > 0) continue;
        self->packed.size = 0;
        const tp_flow flow = tp_bytes_read(self->below, &self->packed, PACKED_BYTES, err);
        self->state.next_in = (uint8_t *)self->packed.data;
        self->state.avail_in = (uint32_t)self->packed.size;
        if (flow != TP_FLOW_ERROR && self->packed.size > 0) continue;
        if (flow != TP_FLOW_END || self->place == BETWEEN_MEMBERS) return flow;
        return tp_bytes_damaged(bytes, "it ends too soon", err);
    }
}

static void destroy(tp_bytes *bytes) { tp_buffer_free(&((gunzip *)bytes)->packed); }

tp_bytes *tp_gunzip_create(tp_bytes *below) {
    gunzip *self = g_new0(gunzip, 1);
    self->bytes = (tp_bytes){.read = read_gzip, .destroy = destroy, .name = below->name};
    self->below = below;
    isal_inflate_init(&self->state);
    return &self->bytes;
}

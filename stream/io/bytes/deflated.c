/* A zip archive's deflated members, by ISA-L, which is over twice as fast as libarchive's zlib.
 *
 *   "PK\3\4" .. flags method .. crc .. name size, extra size | name | extra | data | descriptor */
#include <isa-l/igzip_lib.h>

#include "stream/io/bytes/bytes.h"

enum {
    FLAGS_AT = 6,
    METHOD_AT = 8,
    CRC_AT = 14,
    NAME_SIZE_AT = 26,
    EXTRA_SIZE_AT = 28,
    NAME_AT = 30
};
enum { DEFLATE = 8, CRC_FOLLOWS = 8, MOST_HEADER_BYTES = 2048, PACKED_BYTES = 64 << 10 };

typedef struct deflated {
    tp_bytes bytes;
    int fd;
    uint64_t *offset;
    uint64_t size_left;
    uint32_t crc;
    bool crc_follows;
    struct inflate_state state;
    uint8_t packed[PACKED_BYTES];
} deflated;

static uint32_t number_at(const uint8_t *bytes, size_t size) {
    uint32_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT32_FROM_LE(number);
}

/* The descriptor may start with a signature. */
static tp_flow check_end(const deflated *self, tp_error *err) {
    const struct inflate_state *state = &self->state;
    bool sound = !self->crc_follows && state->crc == self->crc;
    if (self->crc_follows) {
        uint8_t descriptor[8] = {0};
        const uint64_t end = *self->offset - state->avail_in - (uint64_t)state->read_in_length / 8;
        if (tp_read_at(self->fd, descriptor, sizeof descriptor, end) < 0)
            return tp_bytes_unreadable(&self->bytes, err);
        sound =
            number_at(descriptor, 4) == state->crc ||
            (memcmp(descriptor, "PK\7\10", 4) == 0 && number_at(descriptor + 4, 4) == state->crc);
    }
    if (!sound) return tp_bytes_damaged(&self->bytes, "wrong checksum", err);
    return self->size_left == 0 ? TP_FLOW_END : tp_bytes_damaged(&self->bytes, "wrong size", err);
}

static tp_flow read_deflated(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    deflated *self = (deflated *)bytes;
    struct inflate_state *state = &self->state;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        if (out->size == size) return TP_FLOW_READY;
        state->next_out = (uint8_t *)out->data + out->size;
        state->avail_out = (uint32_t)(size - out->size);
        if (isal_inflate(state) < 0) return tp_bytes_damaged(bytes, "invalid block", err);
        const size_t added = size - state->avail_out - out->size;
        if (added > self->size_left) return tp_bytes_damaged(bytes, "wrong size", err);
        self->size_left -= added;
        out->size += added;
        if (state->avail_in > 0 || out->size == size || state->block_state == ISAL_BLOCK_FINISH)
            continue;
        const ssize_t got = tp_read_at(self->fd, self->packed, sizeof self->packed, *self->offset);
        if (got < 0) return tp_bytes_unreadable(bytes, err);
        if (got == 0) return tp_bytes_damaged(bytes, "it ends too soon", err);
        *self->offset += (size_t)got;
        state->next_in = self->packed;
        state->avail_in = (uint32_t)got;
    }
    return check_end(self, err);
}

/* The one that ends where `before` does, or NULL. */
static const uint8_t *find_header(const uint8_t *before, size_t size) {
    for (size_t back = NAME_AT; back <= size; back++) {
        const uint8_t *header = before + size - back;
        if (memcmp(header, "PK\3\4", 4) == 0 &&
            NAME_AT + number_at(header + NAME_SIZE_AT, 2) + number_at(header + EXTRA_SIZE_AT, 2) ==
                back)
            return header;
    }
    return NULL;
}

tp_bytes *tp_deflated_open(const tp_descriptor *file, uint64_t *offset, uint64_t size) {
    uint8_t before[MOST_HEADER_BYTES];
    const size_t count = MIN(*offset, sizeof before);
    const uint8_t *header = tp_read_at(file->fd, before, count, *offset - count) == (ssize_t)count
                                ? find_header(before, count)
                                : NULL;
    if (header == NULL || number_at(header + METHOD_AT, 2) != DEFLATE) return NULL;
    deflated *self = g_new(deflated, 1);
    self->bytes = (tp_bytes){.read = read_deflated, .name = file->bytes.name};
    self->fd = file->fd;
    self->offset = offset;
    self->size_left = size;
    self->crc = number_at(header + CRC_AT, 4);
    self->crc_follows = (number_at(header + FLAGS_AT, 2) & CRC_FOLLOWS) != 0;
    isal_inflate_init(&self->state);
    self->state.crc_flag = ISAL_GZIP_NO_HDR;
    return &self->bytes;
}

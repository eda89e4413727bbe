#include "stream/io/bytes/bytes.h"

tp_flow tp_bytes_read(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    if (out->size >= size) return TP_FLOW_READY;
    tp_buffer_reserve(out, size - out->size);
    tp_buffer *peeked = &bytes->peeked;
    const size_t taken = MIN(peeked->size, size - out->size);
    if (taken > 0) {
        tp_buffer_append(out, peeked->data, taken);
        peeked->size -= taken;
        memmove(peeked->data, peeked->data + taken, peeked->size);
    }
    return out->size < size ? bytes->read(bytes, out, size, err) : TP_FLOW_READY;
}

tp_flow tp_bytes_peek(tp_bytes *bytes, size_t size, tp_error *err) {
    if (bytes->peeked.size >= size) return TP_FLOW_READY;
    tp_buffer_reserve(&bytes->peeked, size);
    return bytes->read(bytes, &bytes->peeked, size, err);
}

void tp_bytes_destroy(tp_bytes *bytes) {
    if (bytes == NULL) return;
    if (bytes->destroy != NULL) bytes->destroy(bytes);
    tp_buffer_free(&bytes->peeked);
    g_free(bytes);
}

tp_flow tp_bytes_unreadable(const tp_bytes *bytes, tp_error *err) {
    tp_fail_errno(err, "%s: cannot read", bytes->name);
    return TP_FLOW_ERROR;
}

tp_flow tp_bytes_damaged(const tp_bytes *bytes, const char *found, tp_error *err) {
    tp_fail(err, "%s: the compressed data is damaged or cut short (%s)", bytes->name, found);
    return TP_FLOW_ERROR;
}

#include "operators/tiers/stash.h"

void tp_stash_free(tp_stash *stash) {
    tp_buffer_free(&stash->front);
    tp_scratch_close(&stash->rest);
}

static size_t front_share(const tp_stash *stash, uint64_t offset, uint64_t size) {
    return offset < stash->memory_bytes ? MIN(size, stash->memory_bytes - offset) : 0;
}

bool tp_stash_extend(tp_stash *stash, uint64_t size, tp_error *err) {
    const size_t kept = front_share(stash, stash->size, size);
    if (kept > 0) tp_buffer_reserve(&stash->front, kept);
    stash->front.size += kept;
    stash->size += size;
    uint64_t offset;
    return kept == size || tp_scratch_claim(&stash->rest, size - kept, &offset, err);
}

bool tp_stash_append(tp_stash *stash, tp_text bytes, tp_error *err) {
    return tp_stash_extend(stash, bytes.size, err) &&
           tp_stash_write(stash, stash->size - bytes.size, bytes.data, bytes.size, err);
}

bool tp_stash_take(tp_stash *stash, tp_buffer *bytes, tp_error *err) {
    if (stash->size > 0 || bytes->size > stash->memory_bytes)
        return tp_stash_append(stash, tp_buffer_text(bytes), err);
    stash->size = bytes->size;
    tp_buffer_swap(&stash->front, bytes);
    return true;
}

bool tp_stash_write(const tp_stash *stash, uint64_t offset, const void *bytes, size_t size,
                    tp_error *err) {
    const size_t kept = front_share(stash, offset, size);
    if (kept > 0) memcpy(stash->front.data + offset, bytes, kept);
    return kept == size ||
           tp_scratch_write(&stash->rest, offset + kept - stash->memory_bytes,
                            (tp_text){(const char *)bytes + kept, size - kept}, err);
}

bool tp_stash_read(const tp_stash *stash, uint64_t offset, void *bytes, size_t size,
                   tp_error *err) {
    const size_t kept = front_share(stash, offset, size);
    if (kept > 0) memcpy(bytes, stash->front.data + offset, kept);
    return kept == size || tp_scratch_read(&stash->rest, offset + kept - stash->memory_bytes,
                                           (char *)bytes + kept, size - kept, err);
}

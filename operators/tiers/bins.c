#include "operators/tiers/bins.h"

#include "stream/sort/scratch.h"

enum { MOST_HELD = 16 << 10 };

typedef struct entry {
    uint32_t group, number;
} entry;

typedef struct bin {
    uint64_t offset; /* Claimed with the first write. */
    uint32_t size, written, held;
} bin;

struct tp_bins {
    tp_scratch scratch;
    entry *held; /* `room` for each bin. */
    size_t room;
    bin bins[];
};

tp_bins *tp_bins_create(const uint32_t *sizes, size_t count, size_t memory_bytes) {
    tp_bins *self = g_malloc0(sizeof *self + count * sizeof(bin));
    self->scratch = TP_EMPTY_SCRATCH;
    self->room = CLAMP(memory_bytes / sizeof(entry) / count, 1, MOST_HELD);
    self->held = g_new(entry, self->room * count);
    for (size_t i = 0; i < count; i++) self->bins[i].size = sizes[i];
    return self;
}

void tp_bins_destroy(tp_bins *self) {
    if (self == NULL) return;
    tp_scratch_close(&self->scratch);
    g_free(self->held);
    g_free(self);
}

bool tp_bins_put(tp_bins *self, uint32_t era, uint32_t group, uint32_t number, tp_error *err) {
    bin *to = &self->bins[era];
    entry *held = self->held + era * self->room;
    held[to->held++] = (entry){group, number};
    if (to->held < self->room) return true;
    if (to->written == 0 &&
        !tp_scratch_claim(&self->scratch, to->size * sizeof(entry), &to->offset, err))
        return false;
    const uint64_t offset = to->offset + to->written * sizeof(entry);
    to->written += to->held;
    to->held = 0;
    return tp_scratch_write(&self->scratch, offset,
                            (tp_text){(const char *)held, self->room * sizeof(entry)}, err);
}

bool tp_bins_read(tp_bins *self, uint32_t era, uint32_t *numbers, tp_error *err) {
    const bin *from = &self->bins[era];
    entry *held = self->held + era * self->room;
    for (size_t count = from->held, done = 0;; count = self->room, done += count) {
        for (size_t i = 0; i < count; i++) numbers[held[i].group] = held[i].number;
        if (done == from->written) return true;
        if (!tp_scratch_read(&self->scratch, from->offset + done * sizeof(entry), (char *)held,
                             self->room * sizeof(entry), err))
            return false;
    }
}

/* Blocks of bytes that the lanes fill and put away side by side, within a budget of memory. The
 * engine's thread gives them their order, and never touches their bytes. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/error.h"

typedef struct tp_rack tp_rack;

/* Names a block before it has its place in the order. */
typedef struct tp_ticket {
    uint32_t lane, number;
} tp_ticket;

tp_rack *tp_rack_create(size_t memory_bytes, unsigned lanes);
void tp_rack_destroy(tp_rack *rack);

/* On a lane: a block that must be appended to, or NULL on failure. It is a new one unless the bytes
 * `follow` the lane's last in the order. */
tp_buffer *tp_rack_block(tp_rack *rack, unsigned lane, bool follow, tp_ticket *ticket,
                         tp_error *err);

/* Whether this is the block that was enlisted last. */
bool tp_rack_is_last(const tp_rack *rack, tp_ticket ticket);
void tp_rack_enlist(tp_rack *rack, tp_ticket ticket);
size_t tp_rack_count(const tp_rack *rack);
/* Once no lane has more to add. */
TP_NODISCARD bool tp_rack_close(tp_rack *rack, tp_error *err);

/* Then on any lane, once for each block. It is padded, and valid until the lane reads another. */
TP_NODISCARD bool tp_rack_read(tp_rack *rack, size_t index, unsigned lane, tp_text *block,
                               tp_error *err);
/* On any lane: gives back the disk space of what has been read. */
void tp_rack_tidy(const tp_rack *rack);

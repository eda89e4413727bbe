#include "stream/sort/rack.h"

#include "stream/sort/spool.h"

typedef struct rack_lane {
    _Alignas(64) tp_buffer block; /* Being filled or, later, read. */
    tp_buffer places;             /* Of size_t: where the spool has each of its blocks. */
} rack_lane;

struct tp_rack {
    tp_spool *spool;
    GArray *order; /* Of tp_ticket. */
    unsigned lane_count;
    rack_lane *lanes;
};

tp_rack *tp_rack_create(size_t memory_bytes, unsigned lanes) {
    tp_rack *rack = g_new(tp_rack, 1);
    *rack = (tp_rack){.spool = tp_spool_create(memory_bytes),
                      .order = g_array_new(false, false, sizeof(tp_ticket)),
                      .lane_count = lanes,
                      .lanes = g_aligned_alloc0(lanes, sizeof(rack_lane), _Alignof(rack_lane))};
    return rack;
}

void tp_rack_destroy(tp_rack *rack) {
    for (unsigned i = 0; i < rack->lane_count; i++) {
        tp_buffer_free(&rack->lanes[i].block);
        tp_buffer_free(&rack->lanes[i].places);
    }
    g_aligned_free(rack->lanes);
    g_array_unref(rack->order);
    tp_spool_destroy(rack->spool);
    g_free(rack);
}

static bool put_away(tp_rack *rack, rack_lane *own, tp_error *err) {
    if (own->block.size == 0) return true;
    size_t place;
    const bool ok = tp_spool_add(rack->spool, tp_buffer_text(&own->block), &place, err);
    tp_buffer_append(&own->places, &place, sizeof place);
    own->block.size = 0;
    return ok;
}

tp_buffer *tp_rack_block(tp_rack *rack, unsigned lane, bool follow, tp_ticket *ticket,
                         tp_error *err) {
    rack_lane *own = &rack->lanes[lane];
    /* Twice the usual size, so that a chunk's rows seldom leave a small block over. */
    const bool full = own->block.size >= 2 * tp_spool_block_bytes(rack->spool);
    if ((full || !follow) && !put_away(rack, own, err)) return NULL;
    *ticket = (tp_ticket){lane, (uint32_t)(own->places.size / sizeof(size_t))};
    return &own->block;
}

bool tp_rack_is_last(const tp_rack *rack, tp_ticket ticket) {
    if (rack->order->len == 0) return false;
    const tp_ticket last = g_array_index(rack->order, tp_ticket, rack->order->len - 1);
    return last.lane == ticket.lane && last.number == ticket.number;
}

void tp_rack_enlist(tp_rack *rack, tp_ticket ticket) { g_array_append_val(rack->order, ticket); }

size_t tp_rack_count(const tp_rack *rack) { return rack->order->len; }

bool tp_rack_close(tp_rack *rack, tp_error *err) {
    for (unsigned i = 0; i < rack->lane_count; i++)
        if (!put_away(rack, &rack->lanes[i], err)) return false;
    return true;
}

bool tp_rack_read(tp_rack *rack, size_t index, unsigned lane, tp_text *block, tp_error *err) {
    const tp_ticket ticket = g_array_index(rack->order, tp_ticket, index);
    const size_t *places = (const size_t *)rack->lanes[ticket.lane].places.data;
    return tp_spool_read_only(rack->spool, places[ticket.number], &rack->lanes[lane].block, block,
                              err);
}

void tp_rack_tidy(const tp_rack *rack) { tp_spool_tidy(rack->spool); }

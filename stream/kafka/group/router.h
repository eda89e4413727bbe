/* Sorts the rows of a chunk by the share of their key, into batches that are as full as can be. */
#pragma once

#include "stream/core/batch.h"

typedef struct tp_router tp_router;

tp_router *tp_router_create(uint32_t share_count);
void tp_router_destroy(tp_router *router);

/* What is the same for all the rows. Without `by_key`, they go to `share`. */
typedef struct tp_route {
    const tp_needs *needs;
    bool by_key;
    uint32_t share;
    /* Gets each share's rows in their order. It may change the batch. */
    bool (*take)(void *state, uint32_t share, tp_batch *batch, tp_error *err);
    void *state;
} tp_route;

TP_NODISCARD bool tp_router_deal(tp_router *router, tp_batch *const *batches, size_t count,
                                 const tp_route *route, tp_error *err);

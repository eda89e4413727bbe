#include "stream/kafka/group/router.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct tp_router {
    uint32_t share_count;
    tp_batch *gathered;
    /* For each share, of uint16_t: for each batch, a count and that many rows. */
    tp_buffer picks[];
};

tp_router *tp_router_create(uint32_t share_count) {
    tp_router *router = g_malloc0(sizeof *router + share_count * sizeof(tp_buffer));
    router->share_count = share_count;
    router->gathered = tp_batch_create();
    return router;
}

void tp_router_destroy(tp_router *router) {
    for (uint32_t i = 0; i < router->share_count; i++) tp_buffer_free(&router->picks[i]);
    tp_batch_destroy(router->gathered);
    g_free(router);
}

static void pick_rows(tp_router *router, const tp_batch *batch, uint16_t **lists) {
    const uint64_t share_count = router->share_count;
    for (size_t i = 0; i < share_count; i++) {
        lists[i] =
            (uint16_t *)tp_buffer_reserve(&router->picks[i], (1 + batch->count) * sizeof(uint16_t));
        lists[i][0] = 0;
    }
    for (uint32_t row = 0, count = batch->count; row < count; row++) {
        const uint64_t hash = XXH3_64bits(batch->key[row].data, batch->key[row].size);
        uint16_t *list = lists[(hash >> 32) * share_count >> 32];
        list[++list[0]] = (uint16_t)row;
    }
    for (size_t i = 0; i < share_count; i++)
        router->picks[i].size += (1 + lists[i][0]) * sizeof(uint16_t);
}

/* The columns of rows with cells may differ in each batch. */
static bool may_follow(const tp_batch *gathered, const tp_batch *batch, const tp_needs *needs) {
    return !needs->cells && gathered->zoned == batch->zoned &&
           gathered->has_size == batch->has_size && gathered->key_name.data == batch->key_name.data;
}

static bool hand_over(tp_batch *batch, uint32_t share, const tp_route *route, tp_error *err) {
    const bool ok = batch->count == 0 || route->take(route->state, share, batch, err);
    batch->count = 0;
    return ok;
}

static bool gather(tp_router *router, uint32_t share, tp_batch *const *batches, size_t count,
                   const tp_route *route, tp_error *err) {
    tp_batch *gathered = router->gathered;
    const uint16_t *list = (const uint16_t *)router->picks[share].data;
    for (size_t i = 0; i < count; i++, list += 1 + list[0]) {
        if (list[0] == 0) continue;
        if ((gathered->count + list[0] > TP_BATCH_ROWS ||
             !may_follow(gathered, batches[i], route->needs)) &&
            !hand_over(gathered, share, route, err))
            return false;
        tp_batch_describe_as(gathered, batches[i]);
        tp_batch_append(gathered, batches[i], route->needs, list + 1, list[0]);
    }
    return hand_over(gathered, share, route, err);
}

bool tp_router_deal(tp_router *router, tp_batch *const *batches, size_t count,
                    const tp_route *route, tp_error *err) {
    bool ok = true;
    if (!route->by_key) {
        for (size_t i = 0; ok && i < count; i++)
            ok = hand_over(batches[i], route->share, route, err);
        return ok;
    }
    g_autofree uint16_t **lists = g_new(uint16_t *, router->share_count);
    for (uint32_t share = 0; share < router->share_count; share++) router->picks[share].size = 0;
    for (size_t i = 0; i < count; i++) pick_rows(router, batches[i], lists);
    for (uint32_t share = 0; ok && share < router->share_count; share++)
        ok = gather(router, share, batches, count, route, err);
    return ok;
}

/* Several sources as one. Finite ones are read in turn, live ones by their lowest position. */
#include <sys/epoll.h>
#include <unistd.h>

#include "stream/io/names.h"

typedef struct member {
    tp_source *source;
    GArray *tracks; /* For each of its tracks, the index among ours. */
    bool ended, asked;
} member;

typedef struct joined {
    tp_source source;
    GArray *tracks;
    size_t count, turn;
    uint32_t ranks_each; /* Each member has its own range of ranks, which so tells its chunks. */
    member members[];
} joined;

static tp_track *track_of(const joined *self, const member *part, uint32_t track) {
    return &g_array_index(self->tracks, tp_track, g_array_index(part->tracks, uint32_t, track));
}

static void gather(joined *self) {
    tp_source *all = &self->source;
    bool total_known = true;
    all->bytes_done = all->bytes_total = 0;
    for (member *part = self->members; part < self->members + self->count; part++) {
        const tp_source *source = part->source;
        while (part->tracks->len < source->track_count) {
            g_array_append_val(part->tracks, self->tracks->len);
            g_array_set_size(self->tracks, self->tracks->len + 1);
        }
        for (uint32_t i = 0; i < source->track_count; i++)
            *track_of(self, part, i) = source->tracks[i];
        all->skipped_before_ns = MAX(all->skipped_before_ns, source->skipped_before_ns);
        all->bytes_done += source->bytes_done;
        all->bytes_total += source->bytes_total;
        total_known = total_known && source->bytes_total > 0;
    }
    if (!total_known) all->bytes_total = 0;
    all->tracks = (tp_track *)(void *)self->tracks->data;
    all->track_count = self->tracks->len;
}

static void pass_positions(const joined *self, member *part) {
    for (uint32_t i = 0; i < part->tracks->len; i++)
        part->source->tracks[i].position_ns = track_of(self, part, i)->position_ns;
}

/* One that was caught up comes first, as only by asking does it learn that it no longer is. */
static int64_t urgency_ns(const tp_source *source) {
    int64_t lowest_ns = TP_NEVER;
    for (uint32_t i = 0; i < source->track_count; i++)
        if (source->tracks[i].backlog) lowest_ns = MIN(lowest_ns, source->tracks[i].position_ns);
    return lowest_ns == TP_NEVER ? TP_NO_TIME : lowest_ns;
}

static member *choose(joined *self) {
    member *best = NULL;
    for (size_t i = 0; i < self->count; i++) {
        member *part = &self->members[(self->turn + i) % self->count];
        if (part->ended || part->asked) continue;
        if (best == NULL || urgency_ns(part->source) < urgency_ns(best->source)) best = part;
    }
    return best;
}

static tp_yield ask(joined *self, member *part, tp_chunk *chunk, tp_error *err) {
    const size_t index = (size_t)(part - self->members);
    const tp_yield yield = part->source->type->next(part->source, chunk, err);
    part->asked = true;
    part->ended = yield == TP_YIELD_END;
    if (part->ended && self->source.live)
        epoll_ctl(self->source.wait_fd, EPOLL_CTL_DEL, part->source->wait_fd, NULL);
    gather(self);
    if (yield != TP_YIELD_CHUNK) return yield;
    chunk->rank = (uint32_t)index * self->ranks_each + MIN(chunk->rank, self->ranks_each - 1);
    if (!self->source.live) return yield;
    chunk->track = g_array_index(part->tracks, uint32_t, chunk->track);
    self->turn = index + 1;
    return yield;
}

static tp_yield next(tp_source *source, tp_chunk *chunk, tp_error *err) {
    joined *self = (joined *)source;
    for (size_t i = 0; i < self->count; i++) {
        self->members[i].asked = false;
        pass_positions(self, &self->members[i]);
    }
    tp_yield rest = TP_YIELD_END;
    for (member *part; (part = choose(self)) != NULL;) {
        const tp_yield yield = ask(self, part, chunk, err);
        if (yield == TP_YIELD_CHUNK || yield == TP_YIELD_ERROR) return yield;
        if (yield == TP_YIELD_NOTHING) rest = yield;
    }
    return rest;
}

static bool fill(tp_source *source, tp_chunk *chunk, tp_error *err) {
    const joined *self = (joined *)source;
    tp_source *owner = self->members[chunk->rank / self->ranks_each].source;
    return owner->type->fill(owner, chunk, err);
}

static void retire(tp_source *source, const tp_chunk *chunk) {
    const joined *self = (joined *)source;
    const member *part = &self->members[chunk->rank / self->ranks_each];
    if (part->source->type->retire == NULL) return;
    tp_chunk own = *chunk;
    own.rank %= self->ranks_each;
    for (uint32_t i = 0; i < part->tracks->len; i++)
        if (g_array_index(part->tracks, uint32_t, i) == chunk->track) own.track = i;
    part->source->type->retire(part->source, &own);
}

static bool save_or_load(joined *self, bool saving, tp_store *store, tp_error *err) {
    for (size_t i = 0; i < self->count; i++) {
        tp_source *source = self->members[i].source;
        __auto_type act = saving ? source->type->save : source->type->load;
        tp_store_scope scope;
        if (act != NULL && !act(source, tp_store_scoped(&scope, store, "%zu/", i), err))
            return false;
    }
    return true;
}

static bool save(tp_source *source, tp_store *store, tp_error *err) {
    return save_or_load((joined *)source, true, store, err);
}

static bool load(tp_source *source, tp_store *store, tp_error *err) {
    if (!save_or_load((joined *)source, false, store, err)) return false;
    gather((joined *)source);
    return true;
}

static void destroy(tp_source *source) {
    joined *self = (joined *)source;
    for (size_t i = 0; i < self->count; i++) {
        self->members[i].source->type->destroy(self->members[i].source);
        g_array_unref(self->members[i].tracks);
    }
    if (source->wait_fd >= 0) close(source->wait_fd);
    g_array_unref(self->tracks);
    g_free(self);
}

tp_source *tp_sources_join(tp_source **sources, size_t count) {
    static const tp_source_type type = {next, fill, retire, save, load, destroy};
    if (count == 1) return sources[0];
    joined *self = g_malloc0(sizeof *self + count * sizeof(member));
    const bool live = sources[0]->live;
    self->source = (tp_source){.type = &type,
                               .live = live,
                               .wait_fd = live ? epoll_create1(EPOLL_CLOEXEC) : -1,
                               .skipped_before_ns = TP_NO_TIME};
    self->tracks = g_array_new(FALSE, TRUE, sizeof(tp_track));
    self->count = count;
    self->ranks_each = (uint32_t)((TP_MAX_RANK + 1) / count);
    for (size_t i = 0; i < count; i++) {
        self->members[i].source = sources[i];
        self->members[i].tracks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        /* epoll refuses only what is always readable, and so never has to be waited for. */
        struct epoll_event readable = {.events = EPOLLIN};
        if (live) epoll_ctl(self->source.wait_fd, EPOLL_CTL_ADD, sources[i]->wait_fd, &readable);
    }
    gather(self);
    return &self->source;
}

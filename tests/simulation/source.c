#include "stream/engine/saved.h"
#include "tests/simulation/parts.h"

enum { MOST_IDLE_SPINS = 1000 };
#define READ_COST_NS (20 * TP_MICROSECOND)

static int64_t now_ns(void *state) { return ((sim_source *)state)->world->now_ns; }

static bool is_held_up(const sim_source *self) {
    return self->world->now_ns < self->world->feed_resumes_ns;
}

/* Takes note of the rows that have come by now, and returns how many bytes wait. */
static size_t waiting(sim_source *self, uint32_t index) {
    const sim_track *track = &self->world->stream->tracks[index];
    size_t *arrived = &self->arrived[index];
    while (*arrived < track->rows->len && !is_held_up(self) &&
           (!self->source.live || sim_row_at(track, *arrived)->arrival_ns <= now_ns(self)))
        ++*arrived;
    return sim_row_at(track, *arrived - 1)->end - self->saved.read[index];
}

static void wait_until(void *state, G_GNUC_UNUSED const int *fds, G_GNUC_UNUSED size_t count,
                       int64_t deadline_ns) {
    sim_source *self = state;
    sim_world *world = self->world;
    if (world->probe != NULL) world->probe->look(world->probe->state, world->now_ns);
    self->idle_spins = deadline_ns <= world->now_ns ? self->idle_spins + 1 : 0;
    deadline_ns = MIN(deadline_ns, MIN(self->break_ns, world->stream->end_ns));
    for (uint32_t i = 0; i < world->stream->track_count; i++) {
        const sim_track *track = &world->stream->tracks[i];
        if (waiting(self, i) > 0) return;
        if (self->arrived[i] < track->rows->len)
            deadline_ns = MIN(deadline_ns, sim_row_at(track, self->arrived[i])->arrival_ns);
    }
    world->now_ns = MAX(world->now_ns, MAX(deadline_ns, world->feed_resumes_ns));
}

/* Of the tracks that have something, the lowest; or -1. */
static int choose_track(sim_source *self, bool at_end) {
    int chosen = -1;
    for (uint32_t i = 0; i < self->world->stream->track_count; i++) {
        self->tracks[i].backlog = waiting(self, i) > 0;
        if (!self->tracks[i].backlog && (!at_end || self->closed[i])) continue;
        if (chosen < 0 || self->tracks[i].position_ns < self->tracks[chosen].position_ns)
            chosen = (int)i;
    }
    return chosen;
}

static void read_chunk(sim_source *self, uint32_t index, tp_chunk *chunk) {
    sim_world *world = self->world;
    size_t size = waiting(self, index);
    if (self->source.live) {
        const size_t most = (size_t)g_rand_int_range(world->random, 1, 900);
        size = MIN(size, most);
    }
    *chunk = (tp_chunk){.input = &self->inputs[index],
                        .track = index,
                        .rank = index,
                        .text = chunk->text,
                        .last = size == 0,
                        .partition = -1};
    chunk->text.size = 0;
    tp_buffer_append(&chunk->text, world->stream->tracks[index].text->str + self->saved.read[index],
                     size);
    self->saved.read[index] += size;
    self->closed[index] = self->tracks[index].ended = chunk->last;
    self->tracks[index].backlog = waiting(self, index) > 0;
    world->now_ns += READ_COST_NS;
}

static tp_yield next(tp_source *source, tp_chunk *chunk, tp_error *err) {
    sim_source *self = (sim_source *)source;
    const sim_stream *stream = self->world->stream;
    if (self->idle_spins > MOST_IDLE_SPINS) {
        tp_fail(err, "the run spins while it is idle");
        return TP_YIELD_ERROR;
    }
    if (now_ns(self) >= self->break_ns && stream->in_sittings) {
        self->broken = choose_track(self, false) < 0;
        if (self->broken) return TP_YIELD_END;
    } else if (now_ns(self) >= self->break_ns) {
        self->broken = true;
        if (!self->orderly) {
            tp_fail(err, "killed");
            return TP_YIELD_ERROR;
        }
        tp_request_stop(&self->context);
    }
    const bool over = !source->live || (now_ns(self) >= stream->end_ns && !is_held_up(self));
    const bool at_end = over && !(source->live && stream->stopped);
    const int track = choose_track(self, at_end);
    if (track >= 0) {
        read_chunk(self, (uint32_t)track, chunk);
        return TP_YIELD_CHUNK;
    }
    if (over && !at_end) tp_request_stop(&self->context);
    return at_end ? TP_YIELD_END : TP_YIELD_NOTHING;
}

static bool save(tp_source *source, tp_store *store, tp_error *err) {
    const sim_source *self = (sim_source *)source;
    return tp_saved_put(store, "read", &self->saved, sizeof self->saved, err);
}

static bool load(tp_source *source, tp_store *store, tp_error *err) {
    sim_source *self = (sim_source *)source;
    return tp_saved_get(store, "read", &self->saved, sizeof self->saved, err);
}

void sim_source_init(sim_source *source, sim_world *world, bool live) {
    static const tp_source_type type = {.next = next, .save = save, .load = load};
    static const char *const names[SIM_MOST_TRACKS] = {"0", "1", "2", "3"};
    *source = (sim_source){
        .source = {.type = &type,
                   .live = live,
                   .wait_fd = -1,
                   .tracks = source->tracks,
                   .track_count = live ? world->stream->track_count : 0,
                   .skipped_before_ns = live ? world->stream->skipped_before_ns : TP_NO_TIME},
        .world = world,
        .context = {.clock = {now_ns, now_ns, wait_until, source}, .stop_fd = -1},
        .break_ns = TP_NEVER};
    for (uint32_t i = 0; i < world->stream->track_count; i++) {
        source->inputs[i] =
            (tp_input){.name = names[i], .stem = names[i], .id = names[i], .format = TP_FROM_CSV};
        source->tracks[i] =
            (tp_track){.name = names[i], .backlog = true, .position_ns = TP_NO_TIME};
        waiting(source, i);
    }
}

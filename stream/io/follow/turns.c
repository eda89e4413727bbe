#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

/* How long a file that lost its name has to be silent before it has ended. */
#define SHORT_SILENCE_NS TP_SECOND
#define LONG_SILENCE_NS TP_HOUR

/* Files that wait for their first turn share one track, which holds the event clock for them. */
enum { QUEUE_TRACK = 0, MOST_UNPACKING = 8, MOST_ACTIVE_AT_REST = 256 };

typedef struct free_track {
    int index;
    uint64_t after_chunk; /* Once a later one is retired, the engine has seen the track end. */
} free_track;

void tp_turns_init(tp_roster *roster) {
    roster->active = g_ptr_array_new();
    roster->tracks = g_array_new(FALSE, TRUE, sizeof(tp_track));
    roster->free_tracks = g_array_new(FALSE, FALSE, sizeof(free_track));
    const tp_track queue = {.name = g_strdup("files not yet read"), .position_ns = TP_NO_TIME};
    g_array_append_val(roster->tracks, queue);
}

void tp_turns_clear(tp_roster *roster) {
    for (guint i = 0; i < roster->tracks->len; i++)
        g_free((char *)g_array_index(roster->tracks, tp_track, i).name);
    g_array_unref(roster->tracks);
    g_array_unref(roster->free_tracks);
    g_ptr_array_unref(roster->active);
    g_queue_clear(&roster->queued);
}

static int spare_track(tp_roster *roster) {
    const free_track *oldest = (free_track *)(void *)roster->free_tracks->data;
    if (roster->free_tracks->len == 0 || roster->chunks_retired <= oldest->after_chunk)
        return (int)g_array_set_size(roster->tracks, roster->tracks->len + 1)->len - 1;
    const int index = oldest->index;
    g_array_remove_index(roster->free_tracks, 0);
    return index;
}

tp_track *tp_turns_track(tp_roster *roster, tp_file *file) {
    if (file->track != TP_NO_TRACK) return &g_array_index(roster->tracks, tp_track, file->track);
    file->track = spare_track(roster);
    tp_track *track = &g_array_index(roster->tracks, tp_track, file->track);
    g_free((char *)track->name);
    *track = (tp_track){.name = tp_path_shown(file->path), .position_ns = TP_NO_TIME};
    return track;
}

static void end_track(tp_roster *roster, tp_file *file) {
    if (file->track == TP_NO_TRACK) return;
    tp_track *track = tp_turns_track(roster, file);
    *track = (tp_track){.name = track->name, .ended = true, .position_ns = TP_NO_TIME};
    const free_track freed = {file->track, roster->chunks_given};
    g_array_append_val(roster->free_tracks, freed);
    file->track = TP_NO_TRACK;
}

static void count(tp_roster *roster, tp_file *file, uint64_t size, uint64_t lag) {
    roster->size += size - file->counted_size;
    roster->lag += lag - file->counted_lag;
    file->counted_size = size;
    file->counted_lag = lag;
}

static void recount(tp_roster *roster, tp_file *file) {
    const tp_file_state *state = &file->state;
    uint64_t done = state->offset;
    if (state->packed) done = file->content != NULL ? tp_content_offset(file->content) : 0;
    if (state->is_copy || (state->packed && state->ended)) done = state->size;
    count(roster, file, state->size, state->size - MIN(state->size, done));
}

void tp_turns_add_file(tp_roster *roster, tp_file *file) {
    file->unread = true;
    if (file->attention != TP_DORMANT) return;
    file->attention = TP_QUEUED;
    g_queue_push_tail(&roster->queued, file);
    recount(roster, file);
}

void tp_turns_remove(tp_roster *roster, tp_file *file) {
    end_track(roster, file);
    count(roster, file, 0, 0);
    g_ptr_array_remove(roster->active, file);
}

/* When a file that is read to its end is to be ended. A rotated one goes on being followed, as its
 * writer may not have noticed; but a last line with no line end is not kept waiting for long. */
static int64_t end_due_ns(const tp_roster *roster, const tp_file *file) {
    const tp_file_state *state = &file->state;
    const bool open = !state->ended && !state->packed && !state->is_copy;
    if (!roster->setup.follow) return open || file->deleted ? 0 : TP_NEVER;
    if (file->deleted || (state->renamed && open && tp_file_is_in_a_line(file) && !file->writing))
        return file->active_ns + SHORT_SILENCE_NS;
    return state->away ? file->active_ns + LONG_SILENCE_NS : TP_NEVER;
}

static int64_t due_ns(const tp_roster *roster, const tp_file *file) {
    return file->unread ? file->retry_ns : end_due_ns(roster, file);
}

bool tp_file_is_over(const tp_roster *roster, const tp_file *file) {
    const bool forsaken = file->state.away && roster->now_ns >= file->active_ns + LONG_SILENCE_NS;
    return file->deleted || (roster->setup.follow && forsaken);
}

static bool is_available(const tp_roster *roster, const tp_file *file) {
    if (file->state.packed && file->content == NULL && roster->unpacking >= MOST_UNPACKING)
        return false;
    for (const tp_file *elder = file->elder; elder != NULL; elder = elder->elder)
        if (elder->unread && elder->retry_ns <= roster->now_ns) return false;
    return true;
}

/* Returns whether the file is to stay active. */
static bool update(tp_roster *roster, tp_file *file, bool crowded) {
    recount(roster, file);
    const bool at_rest = due_ns(roster, file) == TP_NEVER;
    if (!file->unread && (file->state.ended || file->state.is_copy || (at_rest && crowded))) {
        end_track(roster, file);
        return !at_rest;
    }
    tp_track *track = tp_turns_track(roster, file);
    track->backlog = file->unread && file->retry_ns <= roster->now_ns;
    track->lag = (int64_t)file->counted_lag;
    return true;
}

typedef struct choice {
    tp_file *file;
    int64_t position_ns, wake_ns;
    uint64_t active_lag;
} choice;

static void consider(tp_roster *roster, tp_file *file, choice *best) {
    best->active_lag += file->counted_lag;
    const int64_t at_ns = due_ns(roster, file);
    if (at_ns > roster->now_ns) {
        best->wake_ns = MIN(best->wake_ns, at_ns);
        return;
    }
    const int64_t position_ns =
        file->unread ? tp_turns_track(roster, file)->position_ns : TP_NO_TIME;
    if (best->file != NULL && position_ns >= best->position_ns) return;
    if (file->unread && !is_available(roster, file)) return;
    best->file = file;
    best->position_ns = position_ns;
}

tp_file *tp_turns_next(tp_roster *roster, int64_t *wake_ns) {
    GPtrArray *active = roster->active;
    choice best = {.position_ns = TP_NEVER, .wake_ns = *wake_ns};
    guint kept = 0;
    for (guint i = 0; i < active->len; i++) {
        tp_file *file = active->pdata[i];
        if (update(roster, file, kept + active->len - i > MOST_ACTIVE_AT_REST)) {
            active->pdata[kept++] = file;
            consider(roster, file, &best);
        } else {
            file->attention = TP_DORMANT;
        }
    }
    g_ptr_array_set_size(active, (int)kept);
    /* A queued file has no position, so it comes before any that has one. */
    while (best.position_ns != TP_NO_TIME && roster->queued.length > 0) {
        tp_file *file = g_queue_pop_head(&roster->queued);
        file->attention = TP_ACTIVE;
        g_ptr_array_add(active, file);
        update(roster, file, false);
        consider(roster, file, &best);
    }
    tp_track *queue = &g_array_index(roster->tracks, tp_track, QUEUE_TRACK);
    queue->backlog = roster->queued.length > 0;
    queue->ended = !queue->backlog;
    queue->lag = (int64_t)(roster->lag - best.active_lag);
    *wake_ns = best.wake_ns;
    return best.file;
}

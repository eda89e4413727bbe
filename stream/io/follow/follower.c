#include "stream/io/follow/follower.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

/* How long a file that lost its name has to be silent before it has ended. */
#define SHORT_SILENCE_NS TP_SECOND
#define LONG_SILENCE_NS TP_HOUR
#define POLL_NS TP_SECOND
enum { MOST_UNPACKING = 8 };

typedef struct follower {
    tp_source source;
    tp_roster roster;
    int timer_fd;
    int64_t timer_ns, poll_ns;
} follower;

/* When a file that is read to its end is to be ended. A rotated one goes on being followed, as its
 * writer may not have noticed; but a last line with no line end is not kept waiting for long. */
static int64_t end_due_ns(const tp_roster *roster, const tp_file *file) {
    const tp_file_state *state = &file->state;
    const bool open = !state->ended && !state->packed && !state->is_copy;
    if (!roster->setup.follow) return open ? 0 : TP_NEVER;
    if (file->deleted || (state->renamed && open && tp_file_is_in_a_line(file) && !file->writing))
        return file->active_ns + SHORT_SILENCE_NS;
    return state->away ? file->active_ns + LONG_SILENCE_NS : TP_NEVER;
}

static int64_t due_ns(const tp_roster *roster, const tp_file *file) {
    return file->unread ? file->retry_ns : end_due_ns(roster, file);
}

static void end_file(tp_roster *roster, tp_file *file, tp_chunk *chunk) {
    const bool for_good = roster->setup.follow &&
                          (file->deleted || (file->state.away &&
                                             roster->now_ns >= file->active_ns + LONG_SILENCE_NS));
    const tp_file_state *state = &file->state;
    const bool cut_off = state->packed ? !state->ended : state->offset < state->size;
    if (for_good && cut_off && !state->is_copy)
        tp_file_notify(roster, file, "gone before it could be read to its end");
    /* An empty chunk of a file that gave none still tells the engine to take a checkpoint. */
    tp_file_end(roster, file, !for_good, chunk);
    if (for_good) tp_roster_forget(roster, file);
}

static bool is_available(const tp_roster *roster, const tp_file *file) {
    if (file->state.packed && file->content == NULL && roster->unpacking >= MOST_UNPACKING)
        return false;
    for (const tp_file *elder = file->elder; elder != NULL; elder = elder->elder)
        if (elder->unread && elder->retry_ns <= roster->now_ns) return false;
    return true;
}

static const tp_track *update_track(tp_roster *roster, tp_file *file) {
    if (!file->unread && (file->state.ended || file->state.is_copy)) {
        tp_roster_end_track(roster, file);
        return NULL;
    }
    tp_track *track = tp_roster_track(roster, file);
    const uint64_t done = file->content != NULL ? tp_content_offset(file->content)
                          : file->state.packed  ? 0
                                                : file->state.offset;
    track->backlog = file->unread && file->retry_ns <= roster->now_ns;
    track->lag = (int64_t)(file->state.size - MIN(file->state.size, done));
    return track;
}

/* Brings the tracks up to date. Returns the file to attend to, if any: one that is to be ended, or
 * else the one that is furthest behind. */
static tp_file *survey(follower *self, int64_t *wake_ns) {
    tp_roster *roster = &self->roster;
    tp_file *best = NULL;
    int64_t best_ns = TP_NEVER;
    uint64_t total = 0, left = 0;
    for (guint i = 0; i < roster->files->len; i++) {
        tp_file *file = roster->files->pdata[i];
        const tp_track *track = update_track(roster, file);
        total += file->state.size;
        left += track != NULL ? (uint64_t)track->lag : 0;
        const int64_t at_ns = due_ns(roster, file);
        if (at_ns > roster->now_ns) {
            *wake_ns = MIN(*wake_ns, at_ns);
            continue;
        }
        const int64_t position_ns = file->unread ? track->position_ns : TP_NO_TIME;
        if (best != NULL && position_ns >= best_ns) continue;
        if (file->unread && !is_available(roster, file)) continue;
        best = file;
        best_ns = position_ns;
    }
    self->source.tracks = (tp_track *)(void *)roster->tracks->data;
    self->source.track_count = roster->tracks->len;
    self->source.bytes_done = total - left;
    self->source.bytes_total = roster->setup.follow ? 0 : total;
    return best;
}

/* Nothing tells when a missing folder or the target of a link comes, so those are polled too. */
static int64_t poll_when_due(follower *self) {
    tp_roster *roster = &self->roster;
    const bool due = roster->now_ns >= self->poll_ns;
    if (due) self->poll_ns = roster->now_ns + POLL_NS;
    bool wanted = roster->polled;
    roster->rescan |= due && roster->polled;
    for (tp_root *root = roster->roots; root < roster->roots + roster->root_count; root++) {
        root->suspect |= due && root->absent;
        wanted |= root->absent;
    }
    return wanted ? self->poll_ns : TP_NEVER;
}

static void set_timer(follower *self, int64_t wake_ns) {
    if (wake_ns == self->timer_ns) return;
    self->timer_ns = wake_ns;
    const int64_t left_ns = wake_ns == TP_NEVER ? 0 : MAX(wake_ns - self->roster.now_ns, 1);
    const struct itimerspec timer = {.it_value = {left_ns / TP_SECOND, left_ns % TP_SECOND}};
    timerfd_settime(self->timer_fd, 0, &timer, NULL);
}

static tp_yield next(tp_source *source, tp_chunk *chunk, tp_error *err) {
    follower *self = (follower *)source;
    tp_roster *roster = &self->roster;
    roster->now_ns = tp_now_ns(roster->setup.context);
    poll_when_due(self);
    if (!tp_watch_collect(roster, err) || !tp_discover(roster, err)) return TP_YIELD_ERROR;
    tp_chunk_start(chunk, &roster->setup);
    for (;;) {
        int64_t wake_ns = poll_when_due(self);
        tp_file *file = survey(self, &wake_ns);
        if (chunk->input != NULL) return TP_YIELD_CHUNK;
        if (file == NULL && !roster->setup.follow) return TP_YIELD_END;
        if (file == NULL) {
            set_timer(self, wake_ns);
            return TP_YIELD_NOTHING;
        }
        if (!file->unread)
            end_file(roster, file, chunk);
        else if (!tp_file_read(roster, file, chunk, err))
            return TP_YIELD_ERROR;
    }
}

static void retire(tp_source *source, G_GNUC_UNUSED const tp_chunk *chunk) {
    ((follower *)source)->roster.chunks_retired++;
}

static bool save(tp_source *source, tp_store *store, tp_error *err) {
    return tp_roster_save(&((follower *)source)->roster, store, err);
}

static bool load(tp_source *source, tp_store *store, tp_error *err) {
    return tp_roster_load(&((follower *)source)->roster, store, err);
}

static void destroy(tp_source *source) {
    follower *self = (follower *)source;
    tp_roster_clear(&self->roster);
    if (self->timer_fd >= 0) close(self->timer_fd);
    if (source->wait_fd >= 0) close(source->wait_fd);
    g_free(self);
}

static bool wait_on(const follower *self, int fd) {
    struct epoll_event readable = {.events = EPOLLIN};
    return epoll_ctl(self->source.wait_fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

static bool prepare_waiting(follower *self, tp_error *err) {
    if (self->roster.setup.follow) tp_watch_start(&self->roster);
    self->source.wait_fd = epoll_create1(EPOLL_CLOEXEC);
    self->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    return (self->source.wait_fd >= 0 && self->timer_fd >= 0 && wait_on(self, self->timer_fd) &&
            (self->roster.inotify_fd < 0 || wait_on(self, self->roster.inotify_fd))) ||
           tp_fail_errno(err, "cannot wait for changes to the input");
}

/* A file is taken up again in its middle, where nothing shows which shift is in force. */
static bool check_encoding(const char *encoding, tp_error *err) {
    if (encoding == NULL || !g_regex_match_simple("2022|^UTF-?7", encoding, G_REGEX_CASELESS, 0))
        return true;
    return tp_refuse(err,
                     "--encoding: files in %s cannot be followed or resumed; use a pipe from iconv",
                     tp_quote(tp_text_of(encoding)).text);
}

tp_source *tp_follower_open(const tp_files_setup *setup, bool only_file, tp_error *err) {
    static const tp_source_type type = {
        .next = next, .retire = retire, .save = save, .load = load, .destroy = destroy};
    if (!check_encoding(setup->encoding, err)) return NULL;
    follower *self = g_new(follower, 1);
    *self = (follower){.source = {.type = &type, .live = true, .skipped_before_ns = TP_NO_TIME},
                       .timer_ns = TP_NEVER};
    tp_roster_init(&self->roster, setup, only_file);
    if (prepare_waiting(self, err) && (setup->resumable || tp_discover(&self->roster, err)))
        return &self->source;
    destroy(&self->source);
    return NULL;
}

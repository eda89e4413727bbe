#include "stream/io/follow/follower.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

#define POLL_NS TP_SECOND

typedef struct follower {
    tp_source source;
    tp_roster roster;
    int timer_fd;
    int64_t timer_ns, poll_ns;
} follower;

static void end_file(tp_roster *roster, tp_file *file, tp_chunk *chunk) {
    const bool for_good = tp_file_is_over(roster, file);
    if (for_good && tp_file_is_cut_off(file))
        tp_file_notify(roster, file, "gone before it could be read to its end");
    /* An empty chunk of a file that gave none still tells the engine to take a checkpoint. */
    tp_file_end(roster, file, !for_good, chunk);
    if (for_good) tp_roster_forget(roster, file);
}

static tp_file *survey(follower *self, int64_t *wake_ns) {
    tp_roster *roster = &self->roster;
    tp_file *file = tp_turns_next(roster, wake_ns);
    self->source.tracks = (tp_track *)(void *)roster->tracks->data;
    self->source.track_count = roster->tracks->len;
    self->source.bytes_done = roster->size - roster->lag;
    self->source.bytes_total = roster->setup.follow ? 0 : roster->size;
    return file;
}

/* Nothing tells when a missing folder or the target of a link comes, so those are polled too. */
static bool is_polling(const tp_roster *roster) {
    return roster->polled || roster->absent_roots > 0;
}

static void poll_when_due(follower *self) {
    tp_roster *roster = &self->roster;
    if (!is_polling(roster) || roster->now_ns < self->poll_ns) return;
    self->poll_ns = roster->now_ns + POLL_NS;
    roster->rescan |= roster->polled;
    roster->suspicious = true;
    for (size_t i = 0; i < roster->root_count; i++)
        roster->roots[i].suspect |= roster->roots[i].absent;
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
        int64_t wake_ns = is_polling(roster) ? self->poll_ns : TP_NEVER;
        if (roster->suspicious) wake_ns = roster->now_ns;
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

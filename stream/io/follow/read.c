#include "stream/core/disk.h"
#include "stream/io/follow/roster.h"
#include "stream/io/names.h"

/* A compressed file that is cut short is taken to be still arriving if it changed this lately. It
 * is unpacked from its start each time, so the pauses grow with its size. */
#define SETTLE_NS (2 * TP_SECOND)
#define RETRY_NS (TP_SECOND / 2)
enum { RETRY_NS_A_BYTE = 20, LONGEST_MARK_BYTES = 4 };

static void use_input(tp_roster *roster, tp_file *file, const char *member) {
    if (file->input != NULL) return;
    tp_input *input = tp_input_create(file->origin, member, (uint64_t)file->state.serial);
    input->only_file = roster->only_file && file->state.root != TP_NO_ROOT;
    input->may_be_rotated = member == NULL;
    input->has_place = true;
    g_ptr_array_add(roster->inputs, input);
    file->input = input;
}

static void hand_on(tp_roster *roster, tp_file *file, tp_chunk *chunk) {
    use_input(roster, file, NULL);
    tp_turns_track(roster, file);
    chunk->input = file->input;
    chunk->track = (uint32_t)file->track;
    chunk->rank = (uint32_t)MIN(file->state.serial, TP_MAX_RANK);
    if (chunk->text.size > 0) {
        file->state.last_byte = (uint8_t)chunk->text.data[chunk->text.size - 1];
        file->state.ended = false;
        file->active_ns = roster->now_ns;
    }
    file->state.started = file->unsaved = true;
    roster->chunks_given++;
}

bool tp_file_is_in_a_line(const tp_file *file) {
    return file->state.last_byte != '\n' && file->state.last_byte != '\r';
}

bool tp_file_is_cut_off(const tp_file *file) {
    const tp_file_state *state = &file->state;
    if (state->is_copy) return false;
    return state->packed ? file->incomplete : state->offset < state->size;
}

static bool is_in_a_value(const tp_file *file) {
    return tp_file_is_in_a_line(file) && file->state.last_byte != '}' &&
           file->state.last_byte != ']';
}

/* A byte that is no text, so that the record is a bad row and is not read as if it were whole. */
static void spoil_record(tp_chunk *chunk) { tp_buffer_append(&chunk->text, "\xFF", 1); }

void tp_file_end(tp_roster *roster, tp_file *file, bool may_grow, tp_chunk *chunk) {
    if (!file->state.ended && tp_file_is_cut_off(file)) spoil_record(chunk);
    hand_on(roster, file, chunk);
    chunk->last = true;
    chunk->may_grow = may_grow;
    file->state.ended = true;
}

static void start_next_input(tp_roster *roster, tp_file *file) {
    file->input = NULL;
    file->in_text = false;
    file->state.serial = roster->next_serial++;
    file->state.offset = 0;
    file->state.last_byte = '\n';
    file->state.started = file->state.ended = false;
    memset(file->state.tail, 0, sizeof file->state.tail);
}

static bool start_over(tp_roster *roster, tp_file *file, tp_chunk *chunk) {
    const bool torn = is_in_a_value(file) && !file->state.ended;
    tp_file_notify(roster, file,
                   torn ? "truncated in the middle of a line, which is rejected; reading it from "
                          "its start"
                        : "truncated; reading it from its start");
    chunk->text.size = 0;
    if (torn) spoil_record(chunk);
    hand_on(roster, file, chunk);
    chunk->last = true;
    start_next_input(roster, file);
    tp_roster_stop_unpacking(roster, file);
    g_clear_pointer(&file->transcoder, tp_transcoder_destroy);
    file->state.member = 0;
    file->state.packed = file->incomplete = false;
    file->state.may_be_copy = file->state.root == TP_NO_ROOT || file->state.away;
    file->unread = true;
    return true;
}

static bool go_on_after_truncation(tp_roster *roster, tp_file *file, tp_chunk *chunk,
                                   tp_error *err) {
    if (!tp_move_into_copy(roster, file)) return start_over(roster, file, chunk);
    /* Even after a restart, the decoder must meet its header before the rows that lack one. */
    hand_on(roster, file, chunk);
    return tp_discover(roster, err);
}

static void extend_tail(char tail[TP_TAIL_BYTES], tp_text more) {
    const size_t added = MIN(more.size, TP_TAIL_BYTES);
    memmove(tail, tail + added, TP_TAIL_BYTES - added);
    memcpy(tail + TP_TAIL_BYTES - added, more.data + more.size - added, added);
}

static void move_past(tp_file *file, tp_text bytes) {
    extend_tail(file->state.tail, bytes);
    file->state.offset += bytes.size;
}

/* A last line that has no line end was read as a whole row, which more text may prove wrong. */
static bool check_growth(tp_roster *roster, tp_file *file, const tp_chunk *chunk, tp_error *err) {
    const char first = chunk->text.data[0];
    if (!file->state.ended || !is_in_a_value(file) || first == '\n' || first == '\r') return true;
    static const char news[] = "its last line was read as whole, and has since been continued";
    if (roster->setup.follow) {
        tp_file_notify(roster, file, news);
        return true;
    }
    g_autofree char *shown = tp_path_shown(file->path);
    return tp_fail(err, "%s: %s; start afresh, with --follow if the file is still being written",
                   shown, news);
}

static bool hand_on_text(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_error *err) {
    if (chunk->text.size == 0) return true;
    if (!check_growth(roster, file, chunk, err)) return false;
    hand_on(roster, file, chunk);
    return true;
}

/* A converter that starts in mid-file is first shown the byte order mark. */
static bool start_transcoder(tp_roster *roster, tp_file *file) {
    file->transcoder = tp_transcoder_create(roster->setup.encoding);
    uint8_t mark[LONGEST_MARK_BYTES];
    const ssize_t got = tp_read_at(file->fd, mark, MIN(sizeof mark, file->state.offset), 0);
    tp_buffer unwanted = {0};
    if (got > 0 && (mark[0] == 0 || mark[0] >= 0xFE))
        tp_transcode(file->transcoder, (tp_text){(char *)mark, (size_t)got}, false, &unwanted);
    tp_buffer_free(&unwanted);
    return got >= 0;
}

static bool read_plain(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_error *err) {
    const bool foreign = roster->setup.encoding != NULL;
    if (foreign && file->transcoder == NULL && !start_transcoder(roster, file))
        return tp_fail_path(err, file->path, "cannot read");
    const uint64_t offset = file->state.offset;
    const size_t wanted = MIN(file->state.size - MIN(file->state.size, offset), TP_CHUNK_BYTES);
    char *bytes = tp_buffer_reserve(foreign ? &roster->scratch : &chunk->text, wanted);
    const ssize_t got = tp_read_at(file->fd, bytes, wanted, offset);
    /* Checked afterwards, so that no truncation can come between the check and the read. */
    char tail[TP_TAIL_BYTES] = {0};
    const size_t tail_size = MIN(offset, sizeof tail);
    const ssize_t tail_got =
        tp_read_at(file->fd, tail + sizeof tail - tail_size, tail_size, offset - tail_size);
    if (got < 0 || tail_got < 0) return tp_fail_path(err, file->path, "cannot read");
    if ((size_t)tail_got < tail_size || memcmp(tail, file->state.tail, sizeof tail) != 0)
        return go_on_after_truncation(roster, file, chunk, err);

    tp_text used = {bytes, (size_t)got};
    if (foreign) used.size = tp_transcode(file->transcoder, used, false, &chunk->text);
    if (!foreign) chunk->text.size = used.size;
    file->unread = offset + (size_t)got < file->state.size;
    move_past(file, used);
    return hand_on_text(roster, file, chunk, err);
}

/* Reads past what an earlier pass gave. TP_FLOW_END means that this is other text. */
static tp_flow skip_text(tp_roster *roster, tp_file *file, tp_error *err) {
    char tail[TP_TAIL_BYTES] = {0};
    tp_buffer *skipped = &roster->scratch;
    tp_flow flow = TP_FLOW_READY;
    uint64_t left = file->state.offset;
    while (flow == TP_FLOW_READY && left > 0) {
        flow = tp_content_read(file->content, skipped, MIN(left, TP_CHUNK_BYTES), err);
        extend_tail(tail, tp_buffer_text(skipped));
        left -= skipped->size;
        skipped->size = 0;
    }
    if (flow == TP_FLOW_ERROR) return flow;
    return left == 0 && memcmp(tail, file->state.tail, sizeof tail) == 0 ? TP_FLOW_READY
                                                                         : TP_FLOW_END;
}

static tp_flow find_text(tp_roster *roster, tp_file *file, tp_error *err) {
    uint64_t done = 0;
    if (file->content == NULL) {
        file->content = tp_content_create(file->fd, file->path, &roster->setup);
        roster->unpacking++;
        done = file->state.member;
    }
    const char *member;
    tp_flow flow = TP_FLOW_READY;
    for (uint64_t i = 0; flow == TP_FLOW_READY && i <= done; i++)
        flow = tp_content_next(file->content, &member, err);
    if (flow != TP_FLOW_READY) return flow;
    use_input(roster, file, member);
    file->in_archive = member != NULL;
    return flow;
}

/* Whether a fault in a compressed file may be only that its writer has not finished. */
static bool await_rest(tp_roster *roster, tp_file *file) {
    const tp_clock *clock = &roster->setup.context->clock;
    tp_sighting seen;
    if (!roster->setup.follow || !tp_sight(file->fd, NULL, &seen)) return false;
    const int64_t age_ns = clock->unix_ns(clock->state) - seen.modified_unix_ns;
    if (!file->writing && ABS(age_ns) > SETTLE_NS) return false;
    if (!file->incomplete) tp_file_notify(roster, file, "not complete; waiting for the rest");
    file->incomplete = true;
    file->state.ended = false;
    file->unread = !file->writing;
    file->retry_ns = roster->now_ns + RETRY_NS + (int64_t)file->state.offset * RETRY_NS_A_BYTE;
    tp_roster_stop_unpacking(roster, file);
    return true;
}

static bool finish_unpacking(tp_roster *roster, tp_file *file, tp_error *err) {
    tp_sighting seen;
    if (!tp_sight(file->fd, NULL, &seen)) return tp_fail_path(err, file->path, "cannot read");
    tp_roster_stop_unpacking(roster, file);
    file->incomplete = false;
    file->unread = seen.size != file->state.size;
    file->state.ended = file->unsaved = true;
    return true;
}

static bool read_packed(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_error *err) {
    file->unread = true;
    tp_flow flow = TP_FLOW_READY;
    if (!file->in_text) {
        flow = find_text(roster, file, err);
        if (flow == TP_FLOW_END) return finish_unpacking(roster, file, err);
        if (flow == TP_FLOW_READY) flow = skip_text(roster, file, err);
        if (flow == TP_FLOW_END) return start_over(roster, file, chunk);
        file->in_text = true;
    }
    if (flow == TP_FLOW_READY)
        flow = tp_content_read(file->content, &chunk->text, TP_CHUNK_BYTES, err);
    move_past(file, tp_buffer_text(&chunk->text));
    if (flow == TP_FLOW_ERROR && !await_rest(roster, file)) return false;
    if (flow != TP_FLOW_END) return hand_on_text(roster, file, chunk, err);
    if (chunk->text.size > 0 && !check_growth(roster, file, chunk, err)) return false;
    file->incomplete = false;
    tp_file_end(roster, file, !file->in_archive, chunk);
    if (!file->in_archive) return finish_unpacking(roster, file, err);
    start_next_input(roster, file);
    file->state.member++;
    return true;
}

/* Sets `packed`. False with errno if it cannot read, and `decided` if there are bytes enough. */
static bool sniff(const tp_roster *roster, tp_file *file, bool *decided) {
    char head[TP_MAGIC_BYTES];
    const ssize_t got = tp_read_at(file->fd, head, sizeof head, 0);
    if (got < 0) return false;
    const tp_packing packing = tp_packing_of((tp_text){head, (size_t)got});
    *decided = packing != TP_UNDECIDED || !roster->setup.follow;
    file->state.packed = *decided && ((packing != TP_PLAIN && packing != TP_UNDECIDED) ||
                                      tp_name_is_packed(file->path) || tp_name_is_tar(file->path));
    return true;
}

static void hold_as_copy(const tp_roster *roster, tp_file *file, const tp_file *original) {
    g_autofree char *shown = tp_path_shown(original->path);
    g_autofree char *news = g_strdup_printf("not read as long as it only repeats %s", shown);
    if (!file->state.is_copy) tp_file_notify(roster, file, news);
    file->state.is_copy = file->unsaved = true;
}

/* Sets `first` if that file must be read before this one can be judged. */
static bool is_held(tp_roster *roster, tp_file *file, tp_file **first) {
    bool truncated;
    tp_file *original = tp_find_original(roster, file, &truncated);
    if (original == NULL) {
        file->state.is_copy = file->state.may_be_copy = false;
    } else if (truncated) {
        file->state.is_copy = false;
        tp_turns_add_file(roster, *first = original);
        file->unread = true;
    } else {
        hold_as_copy(roster, file, original);
    }
    return original != NULL;
}

static bool read_file(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_file **first,
                      tp_error *err) {
    tp_file_state *state = &file->state;
    file->unread = false;
    if (state->is_copy && !state->may_be_copy) return true;
    if (!tp_file_open(roster, file, err)) return false;
    if (file->fd < 0) return true;
    if (file->content != NULL) return read_packed(roster, file, chunk, err);

    tp_sighting seen;
    bool decided = true;
    if (!tp_sight(file->fd, NULL, &seen) ||
        (state->offset == 0 && !state->packed && !sniff(roster, file, &decided)))
        return tp_fail_path(err, file->path, "cannot read");
    const bool same = seen.size == state->size && seen.modified_unix_ns == state->modified_unix_ns;
    state->size = seen.size;
    state->modified_unix_ns = seen.modified_unix_ns;
    if (state->offset == 0) state->begun_unix_ns = seen.modified_unix_ns;
    if (!decided || (same && state->is_copy)) return true;
    if (state->may_be_copy && seen.size > 0 && is_held(roster, file, first)) return true;
    if (!state->packed) return read_plain(roster, file, chunk, err);
    return (state->ended && same) || read_packed(roster, file, chunk, err);
}

bool tp_file_read(tp_roster *roster, tp_file *file, tp_chunk *chunk, tp_error *err) {
    while (file != NULL)
        if (!read_file(roster, g_steal_pointer(&file), chunk, &file, err)) return false;
    return true;
}

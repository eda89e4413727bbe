#include "stream/kafka/group/progress.h"

#include "stream/kafka/consumer.h"

/* Three of an idle sender's heartbeats, and less than the usual --lateness. */
#define RECENT_NS (1500 * TP_MILLISECOND)

enum { VERSION = 1, NO_OFFSET = -1 };

typedef struct standing {
    tp_block_report report;
    int64_t offset;        /* Of the block that had the report. */
    int64_t not_before_ns; /* It was sent no earlier; TP_NO_TIME if it may be of an earlier run. */
    size_t held;
} standing;

typedef struct held_times {
    int64_t offset, rank, task, count;
    int64_t times[TP_RECENT_TIMES];
} held_times;

struct tp_progress_board {
    const tp_source *inputs;
    uint32_t inputs_seen;
    GHashTable *by_rank;        /* To a track's index, plus one. */
    GArray *standings, *tracks; /* In step with each other. */
    GStringChunk *names;
    GArray *held; /* Of held_times, oldest first. */
    bool held_is_saved;
    int64_t offset, echo_ns;
    bool in_block;
    uint32_t heard_last;
};

tp_progress_board *tp_board_create(const tp_source *inputs) {
    tp_progress_board *board = g_new(tp_progress_board, 1);
    *board = (tp_progress_board){.inputs = inputs,
                                 .by_rank = g_hash_table_new(NULL, NULL),
                                 .standings = g_array_new(false, false, sizeof(standing)),
                                 .tracks = g_array_new(false, false, sizeof(tp_track)),
                                 .names = g_string_chunk_new(TP_MAX_KEY_BYTES),
                                 .held = g_array_new(false, false, sizeof(held_times)),
                                 .echo_ns = TP_NO_TIME};
    return board;
}

void tp_board_destroy(tp_progress_board *board) {
    g_hash_table_unref(board->by_rank);
    g_array_unref(board->standings);
    g_array_unref(board->tracks);
    g_string_chunk_free(board->names);
    g_array_unref(board->held);
    g_free(board);
}

static uint32_t track_of(tp_progress_board *board, uint32_t rank) {
    const uint32_t found =
        GPOINTER_TO_UINT(g_hash_table_lookup(board->by_rank, GUINT_TO_POINTER(rank)));
    if (found > 0) return found - 1;
    g_autofree char *name =
        g_strdup_printf("%s/%d", tp_consumer_input(board->inputs, tp_rank_topic(rank))->name,
                        tp_rank_partition(rank));
    const tp_track track = {.name = g_string_chunk_insert(board->names, name), .backlog = true};
    const standing unknown = {.offset = NO_OFFSET, .not_before_ns = TP_NO_TIME};
    g_array_append_val(board->tracks, track);
    g_array_append_val(board->standings, unknown);
    g_hash_table_insert(board->by_rank, GUINT_TO_POINTER(rank),
                        GUINT_TO_POINTER(board->tracks->len));
    return board->tracks->len - 1;
}

static standing *standing_of(tp_progress_board *board, uint32_t rank) {
    const uint32_t track = track_of(board, rank);
    return &g_array_index(board->standings, standing, track);
}

void tp_board_begin_block(tp_progress_board *board, int64_t offset, int64_t sent_ns) {
    board->offset = offset;
    board->echo_ns = MAX(board->echo_ns, sent_ns);
    board->in_block = true;
}

void tp_board_end_block(tp_progress_board *board) { board->in_block = false; }

void tp_board_take_report(tp_progress_board *board, const tp_block_report *report) {
    standing *at = standing_of(board, report->rank);
    *at = (standing){*report, board->offset, board->echo_ns, at->held};
}

void tp_board_take_times(tp_progress_board *board, const tp_entry *entry, tp_text times) {
    if (entry->count == 0) return;
    held_times held = {
        .offset = board->offset, .rank = entry->rank, .task = entry->task, .count = entry->count};
    memcpy(held.times, times.data, times.size);
    g_array_append_val(board->held, held);
    standing_of(board, entry->rank)->held++;
}

static void release_times(tp_progress_board *board, tp_stage *stage) {
    int64_t horizon = TP_NEVER;
    for (size_t i = 0; i < board->standings->len; i++)
        horizon = MIN(horizon, g_array_index(board->standings, standing, i).offset);
    guint released = 0;
    for (; released < board->held->len; released++) {
        const held_times *held = &g_array_index(board->held, held_times, released);
        if (held->offset > horizon) break;
        board->heard_last = track_of(board, (uint32_t)held->rank);
        g_array_index(board->standings, standing, board->heard_last).held--;
        tp_stage_hear(stage, (size_t)held->task, board->heard_last, held->times,
                      (size_t)held->count);
    }
    g_array_remove_range(board->held, 0, released);
}

static void update_tracks(tp_progress_board *board, int64_t now_ns) {
    tp_track *tracks = (tp_track *)board->tracks->data;
    bool all_recent = true;
    for (size_t i = 0; i < board->tracks->len; i++) {
        const standing *at = &g_array_index(board->standings, standing, i);
        const bool in_hand = board->in_block && at->offset == board->offset;
        const bool more = at->held > 0 || (in_hand && at->report.has_entries);
        tracks[i].ended = at->report.ended && !more && at->not_before_ns != TP_NO_TIME;
        tracks[i].backlog = !tracks[i].ended && (at->report.backlog || at->report.ended || more ||
                                                 at->offset == NO_OFFSET);
        all_recent &= tracks[i].ended || at->not_before_ns > now_ns - RECENT_NS;
    }
    /* Any backlog stops the wall clock, and this track's holds event time back the least. */
    if (!all_recent) tracks[board->heard_last].backlog = true;
}

bool tp_board_advance(tp_progress_board *board, tp_stage *stage, int64_t now_ns, tp_error *err) {
    for (; board->inputs_seen < board->inputs->track_count; board->inputs_seen++)
        track_of(board, tp_consumer_rank(board->inputs, board->inputs_seen));
    release_times(board, stage);
    update_tracks(board, now_ns);
    return tp_stage_advance(stage, (tp_track *)board->tracks->data, board->tracks->len,
                            board->inputs->skipped_before_ns, err);
}

bool tp_board_has_ended(const tp_progress_board *board) {
    for (size_t i = 0; i < board->tracks->len; i++)
        if (!g_array_index(board->tracks, tp_track, i).ended) return false;
    return board->inputs_seen > 0;
}

int64_t tp_board_echo_ns(const tp_progress_board *board) { return board->echo_ns; }

bool tp_board_save(tp_progress_board *board, tp_store *store, tp_error *err) {
    const GArray *held = board->held;
    if (held->len == 0 && !board->held_is_saved) return true;
    board->held_is_saved = held->len > 0;
    return tp_store_put_versioned(store, tp_text_of("held times"), VERSION,
                                  (tp_text){held->data, held->len * sizeof(held_times)}, err);
}

typedef struct loading {
    tp_progress_board *board;
    size_t task_count;
} loading;

static bool load_held(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    const loading *self = state;
    tp_progress_board *board = self->board;
    if (!tp_store_take_version(&value, VERSION, "held times", err)) return false;
    board->held_is_saved = true;
    for (held_times held; value.size > 0;) {
        if (!tp_block_take(&value, &held, sizeof held) || (uint64_t)held.count > TP_RECENT_TIMES ||
            (uint64_t)held.task >= self->task_count ||
            tp_consumer_input(board->inputs, tp_rank_topic((uint32_t)held.rank)) == NULL)
            return tp_fail(err, "the saved held times are damaged");
        g_array_append_val(board->held, held);
        standing_of(board, (uint32_t)held.rank)->held++;
    }
    return true;
}

bool tp_board_load(tp_progress_board *board, tp_store *store, size_t task_count, tp_error *err) {
    return store->each(store, tp_text_of("held times"), load_held, &(loading){board, task_count},
                       err);
}

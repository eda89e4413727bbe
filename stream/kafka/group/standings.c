#include "stream/kafka/group/standings.h"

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

struct tp_standings {
    const tp_source *inputs;
    uint32_t inputs_seen;
    GHashTable *by_rank;   /* To a track's index, plus one. */
    GArray *list, *tracks; /* In step with each other. */
    GStringChunk *names;
    GArray *held; /* Of held_times, oldest first. */
    bool held_is_saved;
    int64_t offset, echo_ns;
    bool in_block;
    uint32_t heard_last;
};

tp_standings *tp_standings_create(const tp_source *inputs) {
    tp_standings *all = g_new(tp_standings, 1);
    *all = (tp_standings){.inputs = inputs,
                          .by_rank = g_hash_table_new(NULL, NULL),
                          .list = g_array_new(false, false, sizeof(standing)),
                          .tracks = g_array_new(false, false, sizeof(tp_track)),
                          .names = g_string_chunk_new(TP_MAX_KEY_BYTES),
                          .held = g_array_new(false, false, sizeof(held_times)),
                          .echo_ns = TP_NO_TIME};
    return all;
}

void tp_standings_destroy(tp_standings *all) {
    g_hash_table_unref(all->by_rank);
    g_array_unref(all->list);
    g_array_unref(all->tracks);
    g_string_chunk_free(all->names);
    g_array_unref(all->held);
    g_free(all);
}

static uint32_t track_of(tp_standings *all, uint32_t rank) {
    const uint32_t found =
        GPOINTER_TO_UINT(g_hash_table_lookup(all->by_rank, GUINT_TO_POINTER(rank)));
    if (found > 0) return found - 1;
    g_autofree char *name =
        g_strdup_printf("%s/%d", tp_consumer_input(all->inputs, tp_rank_topic(rank))->name,
                        tp_rank_partition(rank));
    const tp_track track = {.name = g_string_chunk_insert(all->names, name), .backlog = true};
    const standing unknown = {.offset = NO_OFFSET, .not_before_ns = TP_NO_TIME};
    g_array_append_val(all->tracks, track);
    g_array_append_val(all->list, unknown);
    g_hash_table_insert(all->by_rank, GUINT_TO_POINTER(rank), GUINT_TO_POINTER(all->tracks->len));
    return all->tracks->len - 1;
}

static standing *standing_of(tp_standings *all, uint32_t rank) {
    const uint32_t track = track_of(all, rank);
    return &g_array_index(all->list, standing, track);
}

void tp_standings_begin_block(tp_standings *all, int64_t offset, int64_t sent_ns) {
    all->offset = offset;
    all->echo_ns = MAX(all->echo_ns, sent_ns);
    all->in_block = true;
}

void tp_standings_end_block(tp_standings *all) { all->in_block = false; }

void tp_standings_take_report(tp_standings *all, const tp_block_report *report) {
    standing *at = standing_of(all, report->rank);
    *at = (standing){*report, all->offset, all->echo_ns, at->held};
}

void tp_standings_take_times(tp_standings *all, const tp_entry *entry, const int64_t *times) {
    if (entry->count == 0) return;
    held_times held = {
        .offset = all->offset, .rank = entry->rank, .task = entry->task, .count = entry->count};
    memcpy(held.times, times, entry->count * sizeof *times);
    g_array_append_val(all->held, held);
    standing_of(all, entry->rank)->held++;
}

static void release_times(tp_standings *all, tp_stage *stage) {
    int64_t horizon = TP_NEVER;
    for (size_t i = 0; i < all->list->len; i++)
        horizon = MIN(horizon, g_array_index(all->list, standing, i).offset);
    guint released = 0;
    for (; released < all->held->len; released++) {
        const held_times *held = &g_array_index(all->held, held_times, released);
        if (held->offset > horizon) break;
        all->heard_last = track_of(all, (uint32_t)held->rank);
        g_array_index(all->list, standing, all->heard_last).held--;
        tp_stage_hear(stage, (size_t)held->task, all->heard_last, held->times, (size_t)held->count);
    }
    g_array_remove_range(all->held, 0, released);
}

static void update_tracks(tp_standings *all, int64_t now_ns) {
    tp_track *tracks = (tp_track *)all->tracks->data;
    bool all_recent = true;
    for (size_t i = 0; i < all->tracks->len; i++) {
        const standing *at = &g_array_index(all->list, standing, i);
        const bool in_hand = all->in_block && at->offset == all->offset;
        const bool more = at->held > 0 || (in_hand && at->report.has_entries);
        tracks[i].ended = at->report.ended && !more && at->not_before_ns != TP_NO_TIME;
        tracks[i].backlog = !tracks[i].ended && (at->report.backlog || at->report.ended || more ||
                                                 at->offset == NO_OFFSET);
        all_recent &= tracks[i].ended || at->not_before_ns > now_ns - RECENT_NS;
    }
    /* Any backlog stops the wall clock, and this track's holds event time back the least. */
    if (!all_recent) tracks[all->heard_last].backlog = true;
}

bool tp_standings_advance(tp_standings *all, tp_stage *stage, int64_t now_ns, tp_error *err) {
    for (; all->inputs_seen < all->inputs->track_count; all->inputs_seen++)
        track_of(all, tp_consumer_rank(all->inputs, all->inputs_seen));
    release_times(all, stage);
    update_tracks(all, now_ns);
    return tp_stage_advance(stage, (tp_track *)all->tracks->data, all->tracks->len,
                            all->inputs->skipped_before_ns, err);
}

bool tp_standings_has_ended(const tp_standings *all) {
    for (size_t i = 0; i < all->tracks->len; i++)
        if (!g_array_index(all->tracks, tp_track, i).ended) return false;
    return all->inputs_seen > 0;
}

int64_t tp_standings_echo_ns(const tp_standings *all) { return all->echo_ns; }

bool tp_standings_save(tp_standings *all, tp_store *store, tp_error *err) {
    const GArray *held = all->held;
    if (held->len == 0 && !all->held_is_saved) return true;
    all->held_is_saved = held->len > 0;
    return tp_store_put_versioned(store, tp_text_of("held times"), VERSION,
                                  (tp_text){held->data, held->len * sizeof(held_times)}, err);
}

typedef struct loading {
    tp_standings *all;
    size_t task_count;
} loading;

static bool load_held(void *state, G_GNUC_UNUSED tp_text key, tp_text value, tp_error *err) {
    const loading *self = state;
    tp_standings *all = self->all;
    if (!tp_store_take_version(&value, VERSION, "held times", err)) return false;
    all->held_is_saved = true;
    for (held_times held; value.size > 0;) {
        if (!tp_block_take(&value, &held, sizeof held) || (uint64_t)held.count > TP_RECENT_TIMES ||
            !tp_times_are_sound(held.times, (size_t)held.count) ||
            (uint64_t)held.task >= self->task_count ||
            tp_consumer_input(all->inputs, tp_rank_topic((uint32_t)held.rank)) == NULL)
            return tp_fail(err, "the saved held times are damaged");
        g_array_append_val(all->held, held);
        standing_of(all, (uint32_t)held.rank)->held++;
    }
    return true;
}

bool tp_standings_load(tp_standings *all, tp_store *store, size_t task_count, tp_error *err) {
    return store->each(store, tp_text_of("held times"), load_held, &(loading){all, task_count},
                       err);
}

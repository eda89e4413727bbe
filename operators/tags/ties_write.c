#include "operators/tags/ties.h"
#include "operators/window/finite/parts.h"

enum { NUMBER_BYTES = sizeof(uint64_t), GROUP_ROWS = 32 };

typedef struct writer {
    const tp_rankings *rankings;
    tp_sorter *ties;
    tp_relay relay;
    /* Of the last tie that was taken: the start of its key, and its last rank. */
    tp_buffer ranking;
    uint64_t rank;
} writer;

/* A tie in a part. Followed by the start of its key, and then all its tags. */
typedef struct taken_tie {
    uint64_t first_rank, freq;
    uint32_t count; /* Of the tags that are wanted. */
    uint16_t ranking_size, tags_size;
} taken_tie;

/* Returns how many rows it will make. */
static size_t take_tie(writer *self, tp_text key, tp_text value, tp_buffer *taken) {
    const size_t top = self->rankings->tagging->top;
    const tp_text ranking = {key.data, NUMBER_BYTES + tp_tag_prefix_size(self->rankings->groups,
                                                                         key.data + NUMBER_BYTES)};
    if (!tp_text_equal(ranking, tp_buffer_text(&self->ranking))) {
        self->ranking.size = self->rank = 0;
        tp_buffer_append(&self->ranking, ranking.data, ranking.size);
    }
    const size_t count =
        MIN((uint16_t)tp_load64(value.data), top > 0 ? top - self->rank : SIZE_MAX);
    if (count == 0) return 0;
    const tp_cell first = {.data = key.data + ranking.size + NUMBER_BYTES,
                           .size = (uint32_t)(key.size - ranking.size - NUMBER_BYTES)};
    const taken_tie tie = {self->rank + 1, ~tp_sort_key_count(key.data + ranking.size),
                           (uint32_t)count, (uint16_t)ranking.size,
                           (uint16_t)(first.size + value.size)};
    tp_buffer_append(taken, &tie, sizeof tie);
    tp_buffer_append(taken, ranking.data, ranking.size);
    tp_tie_add_tag(taken, first);
    tp_buffer_append(taken, value.data + sizeof(uint16_t), value.size - sizeof(uint16_t));
    self->rank += count;
    return count;
}

/* Takes nothing at the end. */
static bool take_ties(writer *self, tp_buffer *taken, tp_error *err) {
    enum { USUAL_TAG_BYTES = 16 };
    const size_t most = tp_parts_rows(&self->rankings->gather->plan);
    for (size_t rows = 0; rows < most && taken->size < most * USUAL_TAG_BYTES;) {
        tp_text key, value;
        if (!tp_sorter_next(self->ties, &key, &value, err)) return false;
        if (key.data == NULL) break;
        rows += take_tie(self, key, value, taken);
    }
    return true;
}

/* Rows that are only a tag and its count are formatted many at a time. */
static void write_plain(const taken_tie *tie, const char *tags, tp_output *out) {
    char digits[TP_DECIMAL_CHARS + TP_PADDING];
    const tp_cell freq = {.data = digits,
                          .size = (uint32_t)tp_count_format(tie->freq, digits),
                          .kind = TP_CELL_NUMBER};
    tp_cell cells[2 * GROUP_ROWS];
    for (size_t left = tie->count, rows; left > 0; left -= rows) {
        rows = MIN(left, GROUP_ROWS);
        for (tp_cell *row = cells; row < cells + 2 * rows; row += 2) {
            row[0] = tp_tie_tag(tags);
            row[1] = freq;
            tags = row->data + row->size;
        }
        out->sink->format_keyed(&(tp_row){.cells = cells, .count = 2}, rows, out->block);
    }
}

static bool write_tie(const tp_rankings *rankings, const taken_tie *tie, const char *ranking,
                      tp_edges *edges, tp_output *out, tp_error *err) {
    const tp_tagging *tagging = rankings->tagging;
    const char *tags = ranking + tie->ranking_size;
    if (!tagging->windowed && rankings->groups == NULL && out->sink->format_keyed != NULL) {
        write_plain(tie, tags, out);
        return true;
    }
    char space[TP_MAX_KEY_BYTES + TP_PADDING];
    tp_tag_row row = {.group = tp_tag_group_of(rankings->groups, ranking + NUMBER_BYTES, space),
                      .freq = tie->freq};
    if (tagging->windowed) tp_edges_move(edges, tp_sort_key_signed(ranking));
    for (row.rank = tie->first_rank; row.rank < tie->first_rank + tie->count; row.rank++) {
        row.tag = tp_tie_tag(tags);
        tags = row.tag.data + row.tag.size;
        if (!tp_tagging_write(tagging, edges, &row, out, err)) return false;
    }
    return true;
}

static bool write_part(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    writer *self = state;
    tp_buffer taken = {0};
    bool ok = !tp_relay_await(&self->relay, part) || take_ties(self, &taken, err);
    tp_relay_pass(&self->relay, !ok || taken.size == 0);
    for (size_t at = 0; ok && at < taken.size;) {
        taken_tie tie;
        memcpy(&tie, taken.data + at, sizeof tie);
        ok = write_tie(self->rankings, &tie, taken.data + at + sizeof tie,
                       self->rankings->edges[lane], out, err);
        at += sizeof tie + tie.ranking_size + tie.tags_size;
    }
    tp_buffer_free(&taken);
    return ok;
}

bool tp_ties_write(const tp_rankings *rankings, tp_sorter *ties, tp_output *out, tp_error *err) {
    writer self = {.rankings = rankings, .ties = ties};
    const bool ok = tp_relay_run(&self.relay, write_part, &self, out, err);
    tp_buffer_free(&self.ranking);
    return ok;
}

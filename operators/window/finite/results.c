#include "operators/window/finite/results.h"

#include "operators/window/finite/sweep.h"
#include "stream/core/signal_count.h"
#include "stream/sort/sort_key.h"

enum {
    PART_ROWS = 1024,
    MOST_SWEPT_PARTS = 256,
    AHEAD_BYTES = 2048,
    LEAST_ROUND_BYTES = 16 << 10,
    ROUND_BYTES_A_LANE = 1 << 20
};

/* A result that waits to be formatted. */
typedef struct held {
    int64_t start_ns;
    uint32_t key_at;
    uint16_t key_size;
    bool filled;
    _Alignas(16) char state[];
} held;

typedef struct writer {
    const tp_gather *gather;
    const tp_folding *folding;
    tp_printer *const *printers;
    tp_grid *grid;
    tp_output *out;
    /* Results that come one by one are formatted in rounds. */
    tp_buffer round, keys;
    size_t held_bytes, round_bytes;
} writer;

static size_t part_count(size_t rows) { return (rows + PART_ROWS - 1) / PART_ROWS; }

static bool write_held(void *state, size_t part, unsigned lane, tp_output *out,
                       G_GNUC_UNUSED tp_error *err) {
    const writer *self = state;
    const size_t part_bytes = PART_ROWS * self->held_bytes;
    const size_t until = MIN(self->round.size, (part + 1) * part_bytes);
    for (size_t at = part * part_bytes; at < until; at += self->held_bytes) {
        const held *row = (const held *)(self->round.data + at);
        const tp_cell key = {.data = self->keys.data + row->key_at, .size = row->key_size};
        tp_printer_write(self->printers[lane],
                         &(tp_result){row->start_ns, key, row->state, row->filled}, TP_STATUS_NONE,
                         out);
    }
    return true;
}

static bool end_round(writer *self, tp_error *err) {
    const size_t parts = part_count(self->round.size / self->held_bytes);
    const bool ok = tp_output_parts(self->out, parts, write_held, self, err);
    self->round.size = self->keys.size = 0;
    return ok;
}

static bool hold(writer *self, const tp_result *result, tp_error *err) {
    held *row = (held *)tp_buffer_reserve(&self->round, self->held_bytes);
    *row = (held){result->start_ns, (uint32_t)self->keys.size, (uint16_t)result->key.size,
                  result->filled};
    /* Other cores have read these lines in the last round. */
    __builtin_prefetch((char *)row + AHEAD_BYTES, 1);
    tp_fold_copy(self->folding->fold, row->state, result->state);
    self->round.size += self->held_bytes;
    char *key = tp_buffer_reserve(&self->keys, result->key.size);
    if (G_LIKELY(result->key.size <= TP_KEY_INLINE_BYTES))
        memcpy(key, result->key.data, TP_KEY_INLINE_BYTES);
    else
        memcpy(key, result->key.data, result->key.size);
    self->keys.size += result->key.size;
    return self->round.size + self->keys.size < self->round_bytes || end_round(self, err);
}

static tp_result result_of_pane(const tp_gather_reader *reader) {
    return (tp_result){reader->pane_ns, reader->key, reader->state, false};
}

static bool write_panes(void *state, size_t part, unsigned lane, tp_output *out, tp_error *err) {
    const writer *self = state;
    tp_gather_reader reader =
        tp_gather_open(self->gather, part * PART_ROWS, (part + 1) * PART_ROWS);
    bool ok;
    while ((ok = tp_gather_read(&reader, err)) && reader.state != NULL) {
        const tp_result result = result_of_pane(&reader);
        tp_printer_write(self->printers[lane], &result, TP_STATUS_NONE, out);
    }
    return ok;
}

static bool hold_spilled_panes(writer *self, tp_error *err) {
    tp_gather_reader reader = tp_gather_open(self->gather, 0, SIZE_MAX);
    bool ok = tp_gather_read(&reader, err);
    while (ok && reader.state != NULL) {
        const tp_result result = result_of_pane(&reader);
        ok = hold(self, &result, err) && tp_gather_read(&reader, err);
    }
    tp_gather_close(&reader);
    return ok;
}

/* Parts take turns at the sweep, so that one walks while the others are formatted and written. */
typedef struct relay {
    const writer *writer;
    tp_sweep *sweep;
    atomic_size_t turn;
    tp_signal_count turn_passed;
} relay;

static bool write_swept_part(void *state, size_t part, unsigned lane, tp_output *out,
                             tp_error *err) {
    relay *self = state;
    size_t count = PART_ROWS;
    g_autofree tp_result *results = g_new(tp_result, count);
    g_autofree char *states = g_malloc(count * self->writer->folding->fold->state_bytes);
    /* Parts start in order, so the one before is under way. */
    for (;;) {
        const uint32_t seen = tp_signal_read(&self->turn_passed);
        if (atomic_load(&self->turn) == part) break;
        tp_signal_wait(&self->turn_passed, seen);
    }
    const bool ok = tp_sweep_take(self->sweep, results, states, &count, err);
    atomic_store(&self->turn, part + 1);
    tp_signal_raise(&self->turn_passed);
    for (size_t i = 0; ok && i < count; i++)
        tp_printer_write(self->writer->printers[lane], &results[i], TP_STATUS_NONE, out);
    return ok;
}

static bool write_swept(const writer *self, tp_error *err) {
    relay stocks = {self, .sweep = tp_sweep_create(self->gather, self->folding, err)};
    if (stocks.sweep == NULL) return false;
    bool ok = true;
    for (size_t parts = 1; ok && !tp_sweep_is_over(stocks.sweep);
         parts = MIN(2 * parts, MOST_SWEPT_PARTS)) {
        atomic_store(&stocks.turn, 0);
        ok = tp_output_parts(self->out, parts, write_swept_part, &stocks, err);
    }
    tp_sweep_destroy(stocks.sweep);
    return ok;
}

/* A record's key is the start and the stock, and its value the state and then `filled`. */
static bool sort_stock(writer *self, tp_gather_reader *reader, tp_sorter *sorter, tp_error *err) {
    const size_t state_bytes = self->folding->fold->state_bytes;
    tp_buffer key = {0};
    tp_sort_key_add_signed(&key, 0);
    tp_buffer_append(&key, reader->key.data, reader->key.size);
    const tp_cell stock = {.data = key.data + sizeof(int64_t), .size = reader->key.size};
    tp_walker *walker = tp_walker_create(self->folding, self->grid, reader, stock);
    bool ok = true;
    while (ok && walker->start_ns != TP_NEVER) {
        const tp_window window = tp_grid_window(self->grid, walker->start_ns);
        tp_fold_state space;
        tp_result result;
        ok = tp_walker_step(walker, self->folding, self->grid, &window, &space, &result, err);
        if (!ok) break;
        char value[TP_FOLD_MAX_BYTES + 1];
        memcpy(value, result.state, state_bytes);
        value[state_bytes] = (char)result.filled;
        key.size = 0;
        tp_sort_key_add_signed(&key, window.start_ns);
        key.size += stock.size;
        ok = tp_sorter_add(sorter, 0, tp_buffer_text(&key), (tp_text){value, state_bytes + 1}, err);
    }
    *reader = walker->reader;
    tp_walker_destroy(walker);
    tp_buffer_free(&key);
    return ok;
}

static bool hold_sorted(writer *self, tp_sorter *sorter, tp_error *err) {
    for (;;) {
        tp_text key, value;
        if (!tp_sorter_next(sorter, &key, &value, err)) return false;
        if (key.data == NULL) return true;
        const tp_result result = {.start_ns = tp_sort_key_signed(key.data),
                                  .key = {.data = key.data + sizeof(int64_t),
                                          .size = (uint32_t)(key.size - sizeof(int64_t))},
                                  .state = value.data,
                                  .filled = value.data[value.size - 1] != 0};
        if (!hold(self, &result, err)) return false;
    }
}

/* With too many panes to sweep, stocks are walked one by one and their results sorted again. */
static bool hold_spilled_walks(writer *self, tp_error *err) {
    tp_sorter *sorter = tp_sorter_create(tp_gather_spare_bytes(self->gather), 1);
    tp_gather_reader reader = tp_gather_open(self->gather, 0, SIZE_MAX);
    bool ok = tp_gather_read(&reader, err);
    while (ok && reader.state != NULL) ok = sort_stock(self, &reader, sorter, err);
    tp_gather_close(&reader);
    ok = ok && tp_sorter_sort(sorter, self->out->pool, err) && hold_sorted(self, sorter, err);
    tp_sorter_destroy(sorter);
    return ok;
}

bool tp_results_write(const tp_gather *gather, tp_printer *const *printers, tp_output *out,
                      tp_error *err) {
    const tp_folding *folding = printers[0]->folding;
    writer self = {.gather = gather,
                   .folding = folding,
                   .printers = printers,
                   .grid = printers[0]->edges.grid,
                   .out = out,
                   .held_bytes = sizeof(held) + folding->fold->state_bytes,
                   .round_bytes = CLAMP(gather->plan.memory_bytes / 16, LEAST_ROUND_BYTES,
                                        (size_t)ROUND_BYTES_A_LANE * gather->plan.lanes)};
    if (!gather->spilled && !tp_folding_walks(folding))
        return tp_output_parts(out, part_count(gather->item_count), write_panes, &self, err);
    if (!gather->spilled) return write_swept(&self, err);
    const bool ok =
        (tp_folding_walks(folding) ? hold_spilled_walks : hold_spilled_panes)(&self, err) &&
        end_round(&self, err);
    tp_buffer_free(&self.round);
    tp_buffer_free(&self.keys);
    return ok;
}

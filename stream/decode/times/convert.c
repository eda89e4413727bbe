/* Converting a column: in rounds, each for the rows shaped like the first that is left. */
#include "stream/core/batch.h"
#include "stream/decode/times/shape.h"

/* Rounds that may read too few rows to pay for themselves, before the general parser takes over. */
enum { POOR_ROUNDS = 3 };

typedef struct conversion {
    tp_time_reader reader; /* Its cells are those of the rows that are left. */
    tp_time_shape_fn *read_shape;
    tp_times_seen seen;
    int64_t local_from_ns, local_until_ns, offset_ns; /* Clock readings that share one offset. */
    int64_t *times;
    uint32_t left;
    uint16_t rows[TP_BATCH_ROWS]; /* Where each row that is left goes in `times`. */
    tp_cell time[TP_BATCH_ROWS], date[TP_BATCH_ROWS], millis[TP_BATCH_ROWS];
} conversion;

static int64_t find_instant(conversion *work, int64_t local_ns) {
    const tp_calendar *calendar = work->reader.rules->calendar;
    int64_t time_ns = 0;
    if (!tp_calendar_instant(calendar, local_ns, &time_ns)) {
        work->seen.bad = true;
        return TP_NO_TIME;
    }
    /* The readings of a span's first day may have come before, under the last offset. */
    const tp_zone_span span = tp_calendar_span(calendar, time_ns);
    work->local_from_ns = MIN(span.from_ns + 2 * TP_DAY, local_ns);
    work->local_until_ns = MIN(span.until_ns, TP_NEVER - TP_DAY) + span.offset_ns;
    work->offset_ns = span.offset_ns;
    return time_ns;
}

static void make_instants(conversion *work, bool zoned, int64_t *times, uint32_t count) {
    work->seen.zoned |= zoned;
    if (zoned || !tp_calendar_has_zone(work->reader.rules->calendar)) return;
    for (uint32_t row = 0; row < count; row++) {
        const int64_t local_ns = times[row];
        if (local_ns >= work->local_from_ns && local_ns < work->local_until_ns)
            times[row] = local_ns - work->offset_ns;
        else if (local_ns != TP_NO_TIME)
            times[row] = find_instant(work, local_ns);
    }
}

static int64_t finish_row(conversion *work, tp_time_fault fault, tp_row_time *time) {
    if (fault != TP_TIME_READ) {
        work->seen.bad = true;
        return TP_NO_TIME;
    }
    make_instants(work, time->reading.zoned, &time->time_ns, 1);
    return time->time_ns;
}

static bool same_as_before(const tp_cell *cells, uint32_t row) {
    return cells == NULL || tp_text_equal(tp_cell_text(cells[row]), tp_cell_text(cells[row - 1]));
}

static void read_one_by_one(conversion *work) {
    const tp_time_cells cells = work->reader.cells;
    int64_t time_ns = TP_NO_TIME;
    for (uint32_t row = 0; row < work->left; row++) {
        if (row == 0 || !same_as_before(cells.time, row) || !same_as_before(cells.date, row) ||
            !same_as_before(cells.millis, row)) {
            tp_row_time time;
            time_ns = finish_row(work, tp_read_row_time(&work->reader, row, &time), &time);
        }
        work->times[work->rows[row]] = time_ns;
    }
}

/* Delivers what a round found, and keeps the other rows for the next. The model is done with. */
static void keep_unread(conversion *work, const int64_t *found) {
    tp_time_cells *cells = &work->reader.cells;
    uint32_t kept = 0;
    for (uint32_t row = 0; row < work->left; row++) {
        work->times[work->rows[row]] = found[row];
        work->rows[kept] = work->rows[row];
        work->time[kept] = cells->time[row];
        if (cells->date != NULL) work->date[kept] = cells->date[row];
        if (cells->millis != NULL) work->millis[kept] = cells->millis[row];
        kept += row > 0 && found[row] == TP_NO_TIME;
    }
    work->left = kept;
    *cells = (tp_time_cells){work->time, cells->date != NULL ? work->date : NULL,
                             cells->millis != NULL ? work->millis : NULL, cells->one_date};
}

/* Reads the first row that is left, and those like it. Returns whether that was all of them. */
static bool run_round(conversion *work, int64_t *found) {
    tp_row_time model;
    tp_time_shape shape;
    const tp_time_fault fault = tp_read_row_time(&work->reader, 0, &model);
    if (fault == TP_TIME_READ && tp_time_shape_find(&work->reader, 0, &model, &shape)) {
        const bool some_differ = work->read_shape(&shape, work->reader.cells, work->left, found);
        if (found[0] == model.time_ns) {
            make_instants(work, model.reading.zoned, found, work->left);
            return !some_differ;
        }
    }
    for (uint32_t row = 1; row < work->left; row++) found[row] = TP_NO_TIME;
    found[0] = finish_row(work, fault, &model);
    return false;
}

static void convert_batch(conversion *work) {
    /* Nearly always the first round reads every row, so it writes in place. */
    const bool by_shape = work->left >= TP_SHAPE_LEAST_ROWS;
    if (by_shape && run_round(work, work->times)) return;
    for (uint32_t row = 0; row < work->left; row++) work->rows[row] = (uint16_t)row;
    if (by_shape) keep_unread(work, work->times);
    int64_t found[TP_BATCH_ROWS];
    for (int poor = 0; poor < POOR_ROUNDS && work->left >= TP_SHAPE_LEAST_ROWS;) {
        const uint32_t before = work->left;
        run_round(work, found);
        keep_unread(work, found);
        poor += (before - work->left) * 12 < before;
    }
    read_one_by_one(work);
}

tp_times_seen tp_times_convert(const tp_time_rules *rules, const tp_time_spelling *spelling,
                               tp_time_cells cells, uint32_t count, int64_t *times) {
    conversion work;
    tp_time_reader_start(&work.reader, rules, spelling, cells);
    work.read_shape = TP_KERNEL_PICK(rules->kernel, tp_time_shape_read);
    work.seen = (tp_times_seen){0};
    work.local_from_ns = work.local_until_ns = work.offset_ns = 0;
    for (uint32_t first = 0; first < count; first += TP_BATCH_ROWS) {
        work.reader.cells = tp_time_cells_from(cells, first);
        work.times = times + first;
        work.left = MIN(count - first, (uint32_t)TP_BATCH_ROWS);
        convert_batch(&work);
    }
    return work.seen;
}

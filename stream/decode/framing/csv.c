#include "stream/decode/framing/csv.h"

typedef struct row_scan {
    const char *text;
    tp_dialect dialect;
    uint32_t until;
    uint32_t line_end;        /* Of the line that the scan has reached. */
    uint32_t tall_cells_left; /* How many more cells may reach past their line. */
} row_scan;

typedef enum cell_end { CELL_ENDS, CELL_UNFINISHED, CELL_GOES_ON } cell_end;

static uint32_t find(const row_scan *scan, uint32_t from, uint32_t until, char byte) {
    const char *found = memchr(scan->text + from, byte, until - from);
    return found != NULL ? (uint32_t)(found - scan->text) : until;
}

static uint32_t find_line_end(const row_scan *scan, uint32_t from) {
    if (!scan->dialect.lone_returns) return find(scan, from, scan->until, scan->dialect.newline);
    const char *text = scan->text;
    while (from < scan->until && text[from] != '\n' && text[from] != '\r') from++;
    if (from == scan->until || text[from] == '\n') return from;
    return from + 1 == scan->until || text[from + 1] == '\n' ? from + 1 : from;
}

/* The quote that closes the one at `open`, or `until`. */
static uint32_t find_close(const row_scan *scan, uint32_t open, uint32_t until) {
    uint32_t at = find(scan, open + 1, until, '"');
    while (at + 1 < until && scan->text[at + 1] == '"') at = find(scan, at + 2, until, '"');
    return at;
}

static uint32_t skip_blanks(const row_scan *scan, uint32_t at) {
    while (at < scan->line_end && scan->text[at] != scan->dialect.delimiter &&
           (scan->text[at] == ' ' || scan->text[at] == '\r'))
        at++;
    return at;
}

/* The same where quotes are doubted, or `open` if this one is text. A cell of several lines holds
 * no separator, so it can swallow no row. */
static uint32_t find_doubted_close(const row_scan *scan, uint32_t open, bool starts_cell) {
    const uint32_t in_line = find_close(scan, open, scan->line_end);
    if (in_line < scan->line_end) return in_line;
    if (!starts_cell || scan->tall_cells_left == 0) return open;
    const uint32_t close = find_close(scan, open, scan->until);
    return find(scan, open, close, scan->dialect.delimiter) == close ? close : open;
}

/* Moves `at` from a cell's start to the separator or line end after it. */
static cell_end scan_cell(row_scan *scan, uint32_t *at) {
    const char delimiter = scan->dialect.delimiter;
    const uint32_t open = skip_blanks(scan, *at), line_end = scan->line_end;
    if (scan->text[open] == '"') {
        const bool doubted = open > *at || tp_dialect_doubts_quotes(scan->dialect);
        const uint32_t close = doubted ? find_doubted_close(scan, open, open == *at)
                                       : find_close(scan, open, scan->until);
        if (close == scan->until) return CELL_UNFINISHED;
        if (close > scan->line_end) {
            scan->line_end = find_line_end(scan, close);
            if (scan->tall_cells_left-- == 0) return CELL_GOES_ON;
        }
        if (scan->line_end == scan->until) return CELL_UNFINISHED;
        const uint32_t after = close > open ? skip_blanks(scan, close + 1) : open;
        if (after == scan->line_end || scan->text[after] == delimiter) {
            *at = after;
            return CELL_ENDS;
        }
        if (!doubted) return CELL_GOES_ON;
        scan->line_end = line_end;
    }
    *at = find(scan, *at, scan->line_end, delimiter);
    return CELL_ENDS;
}

/* Adds the marks of one row's cells, or of some of them. */
static cell_end scan_cells(row_scan *scan, tp_frame *frame) {
    cell_end how;
    for (uint32_t at = frame->consumed; (how = scan_cell(scan, &at)) == CELL_ENDS; at++) {
        tp_buffer_append(&frame->entries, &at, sizeof at);
        if (at >= scan->line_end) break;
    }
    return how;
}

static void end_row(tp_frame *frame, uint32_t end, char newline) {
    const tp_text row = {frame->text + frame->consumed, end - frame->consumed};
    const uint32_t inner_lines = tp_count_byte(row, newline);
    tp_frame_end_row(frame);
    frame->lines += inner_lines + 1;
    frame->consumed = end + 1;
    const tp_tall_record tall = {frame->count - 1, frame->lines - frame->count};
    if (inner_lines > 0) tp_buffer_append(&frame->tall, &tall, sizeof tall);
}

/* Without a limit, broken quotes could chain every line to all below it, and each be tried in turn.
 * In a single column, lines with no separator are rows. */
static uint32_t most_tall_cells(tp_dialect dialect, uint32_t width) {
    enum { BEYOND_WIDTH = 32 };
    if (tp_dialect_doubts_quotes(dialect)) return width > 1 ? width : 0;
    return width > 0 ? width + BEYOND_WIDTH : TP_MAX_COLUMNS;
}

/* Adds one row, unless it is not all there. A broken quote costs only its own line. */
static bool scan_row(tp_frame *frame, tp_dialect dialect, uint32_t width, uint32_t until,
                     bool final) {
    row_scan scan = {frame->text, dialect, until,
                     .tall_cells_left = most_tall_cells(dialect, width)};
    const uint32_t first_line_end = find_line_end(&scan, frame->consumed);
    if (first_line_end == until) return false;
    scan.line_end = first_line_end;
    frame->escaped = frame->untidy = frame->wide = frame->has_returns = true;

    const size_t entries_before = frame->entries.size;
    const bool may_wait = !final && until - frame->consumed <= TP_MAX_RECORD_BYTES;
    cell_end how = scan_cells(&scan, frame);
    const bool fits = frame->entries.size - entries_before == width * sizeof(uint32_t);
    if (tp_dialect_doubts_quotes(dialect) &&
        (how == CELL_ENDS ? scan.line_end > first_line_end && !fits : !may_wait)) {
        frame->entries.size = entries_before;
        scan = (row_scan){frame->text, dialect, until, first_line_end, .tall_cells_left = 0};
        how = scan_cells(&scan, frame);
    }
    if (how == CELL_ENDS) {
        end_row(frame, scan.line_end, dialect.newline);
        return true;
    }
    frame->entries.size = entries_before;
    if (how == CELL_UNFINISHED && may_wait) return false;
    const bool closed_in_line = how == CELL_GOES_ON && scan.line_end == first_line_end;
    tp_frame_refuse(frame, first_line_end + 1,
                    closed_in_line ? TP_FLAW_AFTER_QUOTE : TP_FLAW_OPEN_QUOTE);
    return true;
}

void tp_csv_frame(tp_frame *frame, tp_kernel kernel, tp_dialect dialect, uint32_t width,
                  uint32_t until, bool final) {
    tp_csv_scan_fn *scan = TP_KERNEL_PICK(kernel, tp_csv_scan);
    while (dialect.lone_returns || !scan(frame, dialect, until)) {
        if (width == 0 && frame->count > 0) width = tp_frame_width(frame, 0);
        if (!scan_row(frame, dialect, width, until, final)) return;
    }
}

/* The cell's value, if it is in quotes with every quote inside doubled; else the cell as it is. */
static tp_text unquote(tp_text cell, tp_arena *arena) {
    tp_text inner = cell;
    while (inner.size > 0 && inner.data[0] == ' ') inner.data++, inner.size--;
    if (inner.size < 2 || inner.data[0] != '"') return cell;
    while (inner.data[inner.size - 1] == ' ') inner.size--;
    if (inner.size < 2 || inner.data[inner.size - 1] != '"') return cell;
    inner = (tp_text){inner.data + 1, inner.size - 2};
    if (memchr(inner.data, '"', inner.size) == NULL) return inner;

    char *value = tp_arena_take(arena, inner.size);
    size_t size = 0;
    for (size_t i = 0; i < inner.size; i++) {
        value[size++] = inner.data[i];
        if (inner.data[i] == '"' && (++i == inner.size || inner.data[i] != '"')) return cell;
    }
    return (tp_text){value, size};
}

static uint32_t size_before_returns(const char *text, uint32_t size) {
    while (size > 0 && text[size - 1] == '\r') size--;
    return size;
}

TP_INLINE void unquote_cell(tp_cell *cell, tp_arena *arena) {
    if (cell->data[0] != '"' && cell->data[0] != ' ') return;
    const tp_text value =
        unquote((tp_text){cell->data, size_before_returns(cell->data, cell->size)}, arena);
    cell->data = value.data;
    cell->size = (uint32_t)value.size;
}

tp_cell tp_csv_cell(const tp_frame *frame, uint32_t record, uint32_t column, tp_arena *arena) {
    const uint32_t width = tp_frame_width(frame, record);
    if (column >= width) return TP_EMPTY_CELL;
    const uint32_t *marks = tp_frame_marks(frame) + tp_frame_firsts(frame)[record] + column;
    const uint32_t begin = marks[0] + 1;
    tp_cell cell = {.data = frame->text + begin, .size = marks[1] - begin};
    if (column + 1 == width) cell.size = size_before_returns(cell.data, cell.size);
    unquote_cell(&cell, arena);
    return cell;
}

static void drop_returns(tp_csv_rows rows, uint32_t column, tp_cell *cells, size_t stride) {
    if (!rows.frame->has_returns || column + 1 != rows.width) return;
    for (size_t at = 0; at < rows.count * stride; at += stride)
        cells[at].size = size_before_returns(cells[at].data, cells[at].size);
}

static void drop_quotes(const tp_frame *frame, tp_kernel kernel, tp_arena *arena, tp_cell *cells,
                        size_t count) {
    for (size_t at = 0; frame->escaped && at < count; at++) unquote_cell(&cells[at], arena);
    if (frame->quoted && !frame->escaped) TP_KERNEL_PICK(kernel, tp_csv)->drop_quotes(cells, count);
}

void tp_csv_column(tp_csv_rows rows, tp_kernel kernel, uint32_t column, tp_cell model,
                   tp_arena *arena, tp_cell *out) {
    TP_KERNEL_PICK(kernel, tp_csv)->gather(rows, column, model, out);
    drop_returns(rows, column, out, 1);
    drop_quotes(rows.frame, kernel, arena, out, rows.count);
}

void tp_csv_columns(tp_csv_rows rows, tp_kernel kernel, const tp_cell *models, uint32_t model_count,
                    tp_arena *arena, tp_cell *out) {
    TP_KERNEL_PICK(kernel, tp_csv)->gather_rows(rows, models, model_count, out);
    for (uint32_t i = 0; i < model_count; i++)
        drop_returns(rows, models[i].size, out + i, model_count);
    drop_quotes(rows.frame, kernel, arena, out, (size_t)rows.count * model_count);
}

#include "stream/decode/learning/outline.h"

#include "stream/decode/numbers.h"
#include "stream/decode/roles.h"

enum {
    SAMPLE_LINES = 48,
    MOST_COMMENT_LINES = 10000,
    MOST_WIDE_TITLES = 4,
    MOST_MIXED_BYTES = 64 << 10
};

bool tp_is_value(tp_text text) {
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (g_ascii_isdigit(text.data[i]))
            digits++;
        else if (strchr(digits > 0 ? "+-.,:/ TZEeAPM" : "+-.$", text.data[i]) == NULL)
            return false;
    }
    return digits > 0;
}

bool tp_is_word(tp_text text) {
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) digits += g_ascii_isdigit(text.data[i]) ? 1 : 0;
    if (tp_number_is_none(text) || digits > 2) return false;
    const char first = text.data[0];
    if ((uint8_t)first < 0x80) return g_ascii_isalpha(first) || strchr("<_#", first) != NULL;
    return g_unichar_isalpha(g_utf8_get_char_validated(text.data, (gssize)text.size));
}

/* Goes by the first line end outside quotes. */
static char find_newline(tp_opening opening) {
    const tp_text text = opening.text;
    bool quoted = false;
    for (size_t i = 0; i + 1 < text.size && !opening.input->is_topic; i++) {
        quoted ^= text.data[i] == '"';
        if (text.data[i] == '\n' && !quoted) break;
        if (text.data[i] == '\r' && !quoted && text.data[i + 1] != '\r' && text.data[i + 1] != '\n')
            return '\r';
    }
    return '\n';
}

static size_t sample_size(tp_text text, char newline) {
    size_t size = 0;
    for (unsigned rows = 0, lines = 0; rows < SAMPLE_LINES && lines < MOST_COMMENT_LINES; lines++) {
        const char *end = memchr(text.data + size, newline, text.size - size);
        if (end == NULL) break;
        rows += text.data[size] != '#' && end > text.data + size + 1;
        size = (size_t)(end - text.data) + 1;
    }
    return size;
}

static tp_text cell_of(tp_outline *outline, uint32_t record, uint32_t column) {
    return tp_text_trim(
        tp_cell_text(tp_csv_cell(&outline->frame, record, column, &outline->arena)));
}

tp_text tp_outline_cell(tp_outline *outline, uint32_t line, uint32_t column) {
    return cell_of(outline, tp_outline_line(outline, line)->record, column);
}

static void describe_lines(tp_outline *outline) {
    for (uint32_t record = 0; record < outline->frame.count; record++) {
        tp_line line = {.record = record, .width = tp_frame_width(&outline->frame, record)};
        line.comment = outline->frame.text[tp_frame_begin(&outline->frame, record)] == '#';
        for (uint32_t column = 0; column < MIN(line.width, TP_MAX_COLUMNS + 1); column++) {
            const tp_text cell = cell_of(outline, record, column);
            if (cell.size == 0) continue;
            line.filled = column + 1;
            line.nonempty++;
            line.valued = line.valued || tp_is_value(cell);
        }
        if (line.nonempty > 0 || line.width > TP_MAX_COLUMNS)
            g_array_append_val(outline->lines, line);
    }
}

static uint32_t count_of_width(const tp_outline *outline, uint32_t from, uint32_t width) {
    uint32_t count = 0;
    for (uint32_t i = from; i < outline->lines->len; i++) {
        const tp_line *line = tp_outline_line(outline, i);
        count += !line->comment && line->width == width;
    }
    return count;
}

/* Of widths that are as common, the later: titles come first. */
static uint32_t find_usual_width(const tp_outline *outline) {
    uint32_t usual = tp_outline_line(outline, outline->lines->len - 1)->width, most = 0;
    for (uint32_t i = 0; i < outline->lines->len; i++) {
        const tp_line *line = tp_outline_line(outline, i);
        if (line->comment || (most > 0 && line->width == usual)) continue;
        const uint32_t count = count_of_width(outline, 0, line->width);
        if (count < most) continue;
        most = count;
        usual = line->width;
    }
    return usual;
}

static uint32_t count_known_names(tp_outline *outline, const tp_plan *plan, uint32_t at) {
    const tp_line *line = tp_outline_line(outline, at);
    uint32_t known = 0;
    for (uint32_t column = 0; column < line->filled; column++) {
        tp_text cell = tp_outline_cell(outline, at, column);
        if (column == 0 && line->comment)
            cell = tp_text_trim((tp_text){cell.data + 1, cell.size - 1});
        if (cell.size == 0 || tp_is_value(cell)) continue;
        known += tp_is_role_name(cell) || tp_plan_names(plan, cell);
    }
    return known;
}

/* Allows for a trailing separator on one side only. */
static bool has_usual_width(const tp_outline *outline, const tp_line *line) {
    return line->width == outline->usual_width ||
           (line->filled <= outline->usual_width && line->width > outline->usual_width);
}

/* A remark that cannot be a row, even a cut one. */
static bool is_prose(tp_outline *outline, uint32_t at) {
    const tp_line *line = tp_outline_line(outline, at);
    const tp_text text = tp_text_trim(tp_frame_record(&outline->frame, line->record));
    const bool fits = has_usual_width(outline, line);
    if (at == 0 && text.size <= 5 && strncmp(text.data, "sep=", 4) == 0) return true; /* Excel's. */
    if (line->comment)
        return !fits || line->nonempty < outline->usual_width / 2 ||
               (text.data[1] == ' ' && !line->valued);
    return !fits && !line->valued && memchr(text.data, ' ', text.size) != NULL;
}

static bool is_followed_by_values(const tp_outline *outline, uint32_t at) {
    return at + 1 < outline->lines->len && tp_outline_line(outline, at + 1)->valued;
}

/* Whether a line has a word or a phrase in a column where `header` has a word above a value. */
static bool is_unlike_rows(tp_outline *outline, uint32_t at, uint32_t header) {
    for (uint32_t column = 0; column < tp_outline_line(outline, header)->filled; column++) {
        const tp_text cell = tp_outline_cell(outline, at, column);
        if (tp_is_value(tp_outline_cell(outline, header + 1, column)) && !tp_is_value(cell) &&
            !tp_number_is_none(cell) && tp_is_word(tp_outline_cell(outline, header, column)))
            return true;
    }
    return false;
}

/* A title may have as many separators as a row, as "Trades, March" can. Then a plain header must
 * follow soon. */
static bool is_wide_title(tp_outline *outline, const tp_plan *plan, uint32_t at) {
    const tp_text text = tp_frame_record(&outline->frame, tp_outline_line(outline, at)->record);
    const uint32_t least = memchr(text.data, ' ', text.size) != NULL ? 1 : 2;
    for (uint32_t below = at + 1; below < MIN(outline->lines->len, at + MOST_WIDE_TITLES);
         below++) {
        const tp_line *line = tp_outline_line(outline, below);
        if (line->valued || !has_usual_width(outline, line) ||
            !is_followed_by_values(outline, below))
            continue;
        const uint32_t known = count_known_names(outline, plan, below);
        return known >= least && known > outline->known_names &&
               is_unlike_rows(outline, at, below) && (outline->known_names == 0 || below == at + 1);
    }
    return false;
}

/* The header is the line with the most known names among those that have only titles above them;
 * failing that, the first such line of words. */
static void find_header(tp_outline *outline, const tp_plan *plan) {
    uint32_t widest_title = 0; /* In cells that are not empty. */
    bool found_words = false, by_comment = false, has_odd_title = false;
    outline->header = outline->first_row;
    for (uint32_t at = 0; at < outline->lines->len; at++) {
        const tp_line *line = tp_outline_line(outline, at);
        const bool fits = has_usual_width(outline, line) || line->width + 1 == outline->usual_width;
        const bool may_be =
            line->nonempty > widest_title && (fits || !(line->comment || has_odd_title));
        const uint32_t known = may_be ? count_known_names(outline, plan, at) : 0;
        const bool better =
            known > outline->known_names || (known == outline->known_names && by_comment);
        const bool clear = is_followed_by_values(outline, at) || (!has_odd_title && !line->comment);
        const bool words = may_be && !line->valued && has_usual_width(outline, line) && clear &&
                           (line->nonempty > 1 || line->width <= 2);
        if ((known > (line->valued ? 1U : 0U) && better) ||
            (words && !found_words && outline->known_names == 0)) {
            outline->header = at;
            outline->known_names = known;
            by_comment = line->comment && known > 0;
            found_words = true;
        }
        if (line->comment) continue;
        if (has_usual_width(outline, line) &&
            (line->nonempty > 2 || line->nonempty == line->width)) {
            if (is_wide_title(outline, plan, at)) continue;
            break;
        }
        if (has_usual_width(outline, line) || line->nonempty == 1)
            widest_title = MAX(widest_title, line->nonempty);
        else
            has_odd_title = true;
    }
}

static void outline_with(tp_outline *outline, const tp_plan *plan, tp_opening opening,
                         tp_dialect dialect, size_t size) {
    *outline =
        (tp_outline){.dialect = dialect, .lines = g_array_new(false, false, sizeof(tp_line))};
    tp_frame_start(&outline->frame, (char *)opening.text.data, false);
    tp_csv_frame(&outline->frame, plan->kernel, dialect, 0, (uint32_t)size, false);
    if (outline->frame.count < 2) {
        /* A cell of many lines; or a quote that is never closed, if no more comes. */
        tp_csv_frame(&outline->frame, plan->kernel, dialect, 0, (uint32_t)opening.text.size,
                     opening.all_there);
        outline->frame.count = MIN(outline->frame.count, SAMPLE_LINES);
    }
    describe_lines(outline);
    if (outline->lines->len == 0) return;
    outline->usual_width = find_usual_width(outline);
    while (outline->first_row + 1 < outline->lines->len && is_prose(outline, outline->first_row))
        outline->first_row++;
    find_header(outline, plan);
}

/* Known names weigh most, then the width that the options imply, then rows of one width. */
static uint64_t score(const tp_outline *outline, const tp_plan *plan) {
    if (outline->lines->len == 0) return 0;
    const tp_line *header = tp_outline_line(outline, outline->header);
    const uint32_t width = outline->known_names > 0 ? header->width : outline->usual_width;
    uint32_t alike = 0;
    for (uint32_t i = outline->header; i < outline->lines->len; i++) {
        const tp_line *line = tp_outline_line(outline, i);
        alike += line->width == width || (line->filled <= width && line->width == width + 1) ||
                 (line->width == header->filled && width > 1);
    }
    const uint32_t evenness = 100 * alike / (outline->lines->len - outline->header);
    char **columns = plan->settings->columns;
    const bool as_asked =
        columns != NULL ? width - g_strv_length(columns) <= 1 : width >= plan->most_number;
    const bool unmistakable = width > 1 && (uint8_t)outline->dialect.delimiter <= '\t';
    return (uint64_t)outline->known_names << 40 | (uint64_t)as_asked << 32 |
           (uint64_t)(width > 1 ? 2 * evenness + unmistakable : evenness + 1) << 16 |
           MIN(width, UINT16_MAX);
}

static void keep_winner(tp_outline *outline, tp_outline *rival, bool rival_wins) {
    tp_outline_free(rival_wins ? outline : rival);
    if (rival_wins) *outline = *rival;
}

/* With the best separator, if the dialect has none. */
static void outline_best(tp_outline *outline, const tp_plan *plan, tp_opening opening,
                         tp_dialect dialect, size_t size) {
    const bool given = dialect.delimiter != 0;
    if (!given) dialect.delimiter = ',';
    outline_with(outline, plan, opening, dialect, size);
    for (const char *other = ";\t|\x01"; !given && *other != '\0'; other++) {
        if (memchr(opening.text.data, *other, size) == NULL) continue;
        tp_outline rival;
        dialect.delimiter = *other;
        outline_with(&rival, plan, opening, dialect, size);
        keep_winner(outline, &rival,
                    rival.usual_width > 1 ? score(&rival, plan) >= score(outline, plan)
                                          : score(&rival, plan) > score(outline, plan));
    }
}

/* The last byte may be a line end that was added. */
static bool mixes_line_ends(tp_text text, char newline) {
    if (text.size < 2) return false;
    text.size--;
    if (newline == '\r') return memchr(text.data, '\n', text.size) != NULL;
    for (const char *at = text.data, *end = at + text.size;
         (at = memchr(at, '\r', (size_t)(end - at))) != NULL; at++)
        if (at[1] != '\r' && at[1] != '\n') return true;
    return false;
}

void tp_outline_make(tp_outline *outline, const tp_plan *plan, tp_opening opening, char delimiter) {
    tp_dialect dialect = {.delimiter = delimiter, .newline = find_newline(opening)};
    const tp_text sample = {opening.text.data, sample_size(opening.text, dialect.newline)};
    outline_best(outline, plan, opening, dialect, sample.size);
    if (opening.input->is_topic ||
        !mixes_line_ends(dialect.newline == '\r' ? opening.text : sample, dialect.newline))
        return;
    /* The odd ones may as well be a cell's text. */
    dialect = (tp_dialect){.delimiter = delimiter, .newline = '\n', .lone_returns = true};
    tp_outline rival;
    outline_best(&rival, plan, opening, dialect,
                 MAX(sample.size, MIN(sample_size(opening.text, '\n'), MOST_MIXED_BYTES)));
    const uint64_t own = score(outline, plan), other = score(&rival, plan);
    keep_winner(outline, &rival,
                other > own || (other == own && rival.lines->len > outline->lines->len));
}

void tp_outline_free(tp_outline *outline) {
    tp_frame_free(&outline->frame);
    tp_arena_free(&outline->arena);
    g_array_unref(outline->lines);
}

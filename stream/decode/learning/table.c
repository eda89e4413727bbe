#include "stream/decode/learning/table.h"

#include <stdio.h>

#include "stream/decode/learning/binding.h"
#include "stream/decode/learning/outline.h"
#include "stream/decode/numbers.h"
#include "stream/decode/roles.h"

static const char *const quote_names[] = {"tradedate", "tradetime", "stockid",  "buyprice",
                                          "buysize",   "sellprice", "sellsize", NULL};
enum { QUOTE_COLUMNS = 7 };

tp_table *tp_table_create(bool json, tp_dialect dialect) {
    tp_table *table = g_atomic_rc_box_new0(tp_table);
    table->json = json;
    table->dialect = dialect;
    table->header_start.word = 1; /* Which no row matches under a mask of 0. */
    return table;
}

static void clear_table(void *table) { tp_arena_free(&((tp_table *)table)->arena); }

void tp_table_release(tp_table *table) {
    if (table != NULL) g_atomic_rc_box_release_full(table, clear_table);
}

tp_columns tp_columns_copy(tp_arena *arena, const tp_text *names, uint32_t count) {
    tp_text *copies = tp_arena_new(arena, tp_text, count);
    for (uint32_t i = 0; i < count; i++) copies[i] = tp_arena_copy(arena, names[i]);
    return (tp_columns){.names = copies, .count = count};
}

void tp_table_expect_header(tp_table *table, tp_text row) {
    table->header_start.mask = (UINT64_C(1) << 8 * MIN(row.size, 7)) - 1;
    table->header_start.mask &= ~UINT64_C(0x2020202020202020); /* In either case. */
    table->header_start.word =
        tp_load64(tp_arena_copy(&table->arena, (tp_text){row.data, MIN(row.size, 8)}).data) &
        table->header_start.mask;
}

static tp_decimal number_in(tp_outline *outline, uint32_t line, uint32_t column) {
    const tp_text text = tp_outline_cell(outline, line, column);
    const tp_number_rules rules = {.scale = 1, .keep_zero = true};
    tp_decimal value;
    const tp_cell cell = {.data = text.data, .size = (uint32_t)text.size};
    const tp_number_fault fault = tp_number_parse(cell, &rules, &value, NULL);
    /* Such as 1,200, which may well be whole. */
    if (fault == TP_NUMBER_WHICH_MARK) return TP_NO_VALUE;
    return fault == TP_NUMBER_OK ? value : TP_BAD_VALUE;
}

static bool is_code(tp_text text) {
    size_t digits = 0, letters = 0;
    for (size_t i = 0; i < text.size; i++) {
        digits += g_ascii_isdigit(text.data[i]) ? 1 : 0;
        letters += g_ascii_isalpha(text.data[i]) ? 1 : 0;
    }
    return (digits == 6 && text.size == 6) || letters > 0;
}

static bool is_whole(tp_decimal size) {
    return size == TP_NO_VALUE || (size >= 0 && size % TP_DECIMAL_ONE == 0);
}

/* Whether four cells from `column` on could be an open, a high, a low and a close. */
static bool is_bar(tp_outline *outline, uint32_t line, uint32_t column) {
    tp_decimal value[4];
    for (uint32_t i = 0; i < 4; i++) value[i] = number_in(outline, line, column + i);
    return value[2] > 0 && value[2] <= MIN(value[0], value[3]) &&
           value[1] >= MAX(value[0], value[3]) && value[1] <= 2 * value[2];
}

static bool holds_quotes(tp_outline *outline) {
    uint32_t quotes = 0, bars = 0;
    for (uint32_t at = outline->first_row; at < outline->lines->len; at++) {
        const tp_line *line = tp_outline_line(outline, at);
        if (line->width < QUOTE_COLUMNS || line->width > QUOTE_COLUMNS + 1 ||
            line->filled > QUOTE_COLUMNS || !tp_times_is_date(tp_outline_cell(outline, at, 0)) ||
            !tp_times_is_time_of_day(tp_outline_cell(outline, at, 1)) ||
            !is_code(tp_outline_cell(outline, at, 2)) || !is_whole(number_in(outline, at, 4)) ||
            !is_whole(number_in(outline, at, 6)))
            continue;
        quotes++;
        bars += is_bar(outline, at, 2) || is_bar(outline, at, 3);
    }
    return 2 * quotes >= outline->lines->len - outline->first_row && 2 * bars <= quotes;
}

static bool every_line_ends_in_delimiter(tp_text text, tp_dialect dialect) {
    const char *end = text.data + text.size;
    for (const char *at = text.data, *next;
         (next = memchr(at, dialect.newline, (size_t)(end - at))) != NULL; at = next + 1) {
        const char *last = next;
        while (last > at && last[-1] == '\r') last--;
        if (last > at && last[-1] != dialect.delimiter) return false;
    }
    return true;
}

static uint32_t begin_of(const tp_outline *outline, uint32_t line) {
    return tp_frame_begin(&outline->frame, tp_outline_line(outline, line)->record);
}

static void name_columns(tp_table *table, const char *const *names) {
    const uint32_t count = g_strv_length((char **)names);
    tp_text *texts = tp_arena_new(&table->arena, tp_text, count);
    for (uint32_t i = 0; i < count; i++)
        texts[i] = tp_arena_copy(&table->arena, tp_text_of(names[i]));
    table->header = table->columns = (tp_columns){.names = texts, .count = count};
    table->full_width = count;
    char *row = g_strjoinv((char[]){table->dialect.delimiter, '\0'}, (char **)names);
    tp_table_expect_header(table, tp_text_of(row));
    g_free(row);
}

static void number_columns(tp_table *table, const tp_plan *plan, const tp_outline *outline,
                           tp_text text) {
    /* The first row sets the width, unless it is plainly the odd one. */
    const uint32_t first = outline->first_row;
    const bool outvoted = outline->header > first ||
                          (outline->lines->len > first + 3 &&
                           tp_outline_line(outline, first + 1)->width == outline->usual_width &&
                           tp_outline_line(outline, first + 2)->width == outline->usual_width);
    uint32_t count = outvoted ? outline->usual_width : tp_outline_line(outline, first)->width;
    table->full_width = count = MIN(count, TP_MAX_COLUMNS + 1);
    const tp_text rows = {text.data + begin_of(outline, first),
                          text.size - begin_of(outline, first)};
    /* One live row cannot show that its last cell is always empty. */
    const bool alone = plan->live && outline->lines->len == first + 1;
    if (!alone && count > MAX(plan->most_number, 1) &&
        every_line_ends_in_delimiter(rows, table->dialect))
        count--;
    tp_text *names = tp_arena_new(&table->arena, tp_text, count);
    for (uint32_t i = 0; i < count; i++) {
        char digits[16];
        snprintf(digits, sizeof digits, "%u", i + 1);
        names[i] = tp_arena_copy(&table->arena, tp_text_of(digits));
    }
    table->columns = (tp_columns){.names = names, .count = count, .numbered = true};
}

static tp_table *table_without_header(const tp_plan *plan, tp_outline *outline, tp_text text) {
    tp_table *table = tp_table_create(false, outline->dialect);
    if (plan->settings->columns != NULL)
        name_columns(table, (const char *const *)plan->settings->columns);
    else if (holds_quotes(outline))
        name_columns(table, quote_names);
    else
        number_columns(table, plan, outline, text);
    return table;
}

static tp_table *table_with_header(const tp_plan *plan, tp_outline *outline) {
    tp_table *table = tp_table_create(false, outline->dialect);
    const tp_line *header = tp_outline_line(outline, outline->header);
    uint32_t count = header->filled;
    for (uint32_t at = outline->header + 1; at < outline->lines->len; at++) {
        const tp_line *line = tp_outline_line(outline, at);
        if (line->width == header->width) count = MAX(count, line->filled);
    }
    tp_text *names = tp_arena_new(&table->arena, tp_text, count);
    for (uint32_t i = 0; i < count; i++)
        names[i] = tp_arena_copy(&table->arena, tp_outline_cell(outline, outline->header, i));

    table->full_width = header->width;
    table->columns = tp_columns_copy(&table->arena, names, count);
    if (header->comment && names[0].size > 1)
        ((tp_text *)table->columns.names)[0] =
            tp_text_trim((tp_text){names[0].data + 1, names[0].size - 1});
    if (plan->settings->columns != NULL)
        name_columns(table, (const char *const *)plan->settings->columns);
    table->header = (tp_columns){.names = names, .count = count};
    tp_table_expect_header(table, tp_frame_record(&outline->frame, header->record));
    return table;
}

/* How many cells hold their own numbers, as in the header that we write for numbered columns. */
static uint32_t count_numbering(tp_outline *outline) {
    uint32_t count = 0;
    while (tp_column_number(tp_outline_cell(outline, outline->header, count)) == count + 1) count++;
    return count;
}

/* Whether the line has words wherever some view reads a time or a number, and there is such a
 * place; or it has only words, and names roles that some view lacks without it. */
static bool has_words_for_values(tp_plan *plan, const tp_input *input, tp_outline *outline,
                                 tp_table *table) {
    uint32_t places = 0, words = 0, numbering = 0;
    bool lacking = false;
    for (size_t view = 0; view < plan->view_count; view++) {
        tp_binding *binding = tp_bind(plan, view, input, table, &(tp_lessons){0});
        if (binding->roles[TP_ROLE_TIME].origin == TP_FROM_CELL)
            numbering = count_numbering(outline);
        for (tp_role role = TP_ROLE_TIME; role <= TP_ROLE_ASK; role++) {
            if (binding->roles[role].origin != TP_FROM_CELL) continue;
            places++;
            words +=
                tp_is_word(tp_outline_cell(outline, outline->header, binding->roles[role].index));
        }
        lacking |= binding->problem != NULL;
        tp_binding_release(binding);
    }
    const bool supplies = lacking && table->columns.numbered && outline->known_names > 0 &&
                          !tp_outline_line(outline, outline->header)->valued;
    return (places > 0 && words == places) || numbering > 1 || supplies;
}

static bool repeats_names(tp_outline *outline, const tp_columns *columns) {
    for (uint32_t i = 0; i < columns->count; i++)
        if (!tp_name_resembles(tp_outline_cell(outline, outline->header, i), columns->names[i]))
            return false;
    return !columns->numbered;
}

/* Whether some column has a word in the line and values in most lines below. */
static bool heads_values(tp_outline *outline) {
    const uint32_t below = outline->lines->len - outline->header - 1;
    for (uint32_t column = 0; column < tp_outline_line(outline, outline->header)->filled;
         column++) {
        if (!tp_is_word(tp_outline_cell(outline, outline->header, column))) continue;
        uint32_t values = 0;
        for (uint32_t at = outline->header + 1; at < outline->lines->len; at++)
            values += tp_is_value(tp_outline_cell(outline, at, column));
        if (values > 0 && 10 * values >= 9 * below) return true;
    }
    return false;
}

static bool has_named_column(const tp_plan *plan, tp_outline *outline) {
    for (uint32_t column = 0; column < tp_outline_line(outline, outline->header)->filled; column++)
        if (tp_plan_names(plan, tp_outline_cell(outline, outline->header, column))) return true;
    return false;
}

static bool has_header(tp_plan *plan, const tp_input *input, tp_outline *outline, tp_table *bare) {
    if (plan->settings->header != TP_UNSAID) return plan->settings->header == TP_YES;
    if (count_numbering(outline) > 3) return true;
    const bool by_position = plan->settings->columns != NULL ||
                             (plan->least_number > 0 && plan->least_number <= bare->full_width);
    if (by_position)
        return repeats_names(outline, &bare->columns) ||
               has_words_for_values(plan, input, outline, bare);
    if (outline->known_names > 0) return true;
    return bare->columns.numbered && (!tp_outline_line(outline, outline->header)->valued ||
                                      heads_values(outline) || has_named_column(plan, outline));
}

static tp_lesson unfit(tp_error *err, const tp_input *input, const char *problem) {
    tp_fail(err, "%s: %s", input->name, problem);
    return TP_UNFIT;
}

static const char not_utf8[] = "the text is not UTF-8; name its encoding with --encoding, such as "
                               "--encoding gbk, windows-1252 or utf-16";

static tp_lesson learn_delimited(tp_plan *plan, tp_opening opening, tp_outline *outline,
                                 tp_table **table, uint32_t *skipped, tp_error *err) {
    if (outline->lines->len == 0) return TP_NEEDS_MORE;
    *table = table_without_header(plan, outline, opening.text);
    *skipped = begin_of(outline, outline->first_row);
    const bool headed = has_header(plan, opening.input, outline, *table);
    const uint32_t first = headed ? outline->header : outline->first_row;
    const tp_line *line = tp_outline_line(outline, first);
    /* So far there may have been only a title. */
    const bool doubtful = headed ? outline->known_names < MIN(line->nonempty, 2) : line->comment;
    const bool may_wait = !opening.all_there && opening.text.size < TP_CHUNK_BYTES;
    if (doubtful && first + 1 == outline->lines->len && may_wait) return TP_NEEDS_MORE;
    if (MAX(line->width, (*table)->columns.count) > TP_MAX_COLUMNS)
        return unfit(err, opening.input, "the first row goes past the limit of 4,096 columns");
    if (!headed) return TP_LEARNED;

    *skipped =
        tp_frame_marks(&outline->frame)[tp_frame_firsts(&outline->frame)[line->record + 1]] + 1;
    if (!g_utf8_validate_len(opening.text.data, *skipped, NULL))
        return unfit(err, opening.input, not_utf8);
    if (tp_frame_find_flaw(&outline->frame, line->record) != NULL)
        return unfit(err, opening.input,
                     "the header has a quote that is not closed at the end of its cell");
    tp_table_release(*table);
    *table = table_with_header(plan, outline);
    return TP_LEARNED;
}

/* Live input may start with a broken line, so the next few count too. */
static bool looks_like_json(tp_text text, bool forgiving) {
    text = tp_text_trim(text);
    if (text.size > 0 && (text.data[0] == '{' || text.data[0] == '[')) return true;
    return forgiving && (memmem(text.data, MIN(text.size, 4096), "\n{\"", 3) != NULL ||
                         memmem(text.data, MIN(text.size, 4096), "\n     {\"", 8) != NULL);
}

static bool is_utf16(tp_text text) {
    return memchr(text.data, '\0', MIN(text.size, 16)) != NULL ||
           (text.size >= 2 && (uint8_t)text.data[0] >= 0xFE && (uint8_t)text.data[1] >= 0xFE);
}

tp_lesson tp_table_learn(tp_plan *plan, tp_opening opening, tp_table **table, uint32_t *skipped,
                         tp_error *err) {
    const tp_read_settings *settings = plan->settings;
    const tp_input *input = opening.input;
    *table = NULL;
    *skipped = 0;
    if (tp_text_trim(opening.text).size == 0) return TP_NEEDS_MORE;
    if (!input->is_topic && is_utf16(opening.text)) {
        unfit(err, input, not_utf8);
        return TP_UNCLEAR;
    }
    tp_input_format format = settings->from;
    if (format == TP_FROM_ANY && settings->delimiter == 0) format = input->format;
    if (format == TP_FROM_JSON || (format == TP_FROM_ANY && settings->delimiter == 0 &&
                                   looks_like_json(opening.text, plan->live || input->is_topic))) {
        *table = tp_table_create(true, (tp_dialect){.newline = '\n'});
        return TP_LEARNED;
    }
    tp_outline outline;
    const char implied = format == TP_FROM_TSV ? '\t' : 0;
    tp_outline_make(&outline, plan, opening,
                    settings->delimiter != 0 ? settings->delimiter : implied);
    const tp_lesson lesson = learn_delimited(plan, opening, &outline, table, skipped, err);
    tp_outline_free(&outline);
    if (lesson != TP_LEARNED) g_clear_pointer(table, tp_table_release);
    return lesson;
}

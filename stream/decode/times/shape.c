#include "stream/decode/times/shape.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* In `picture`, a digit stands for any up to itself, a space for any byte, and the rest for
 * themselves. */
static tp_word_rule pictured(int32_t at, const char picture[8]) {
    tp_word_rule rule = {.at = at};
    for (unsigned i = 0; i < 8; i++) {
        const bool digit = g_ascii_isdigit(picture[i]);
        rule.text |= (uint64_t)(digit ? '0' : picture[i]) << 8 * i;
        rule.keep |= (uint64_t)(picture[i] == ' ' ? 0 : 0xFF) << 8 * i;
        rule.limits |= (uint64_t)(0x7F - (digit ? picture[i] - '0' : 0)) << 8 * i;
    }
    return rule;
}

static uint64_t first_bytes(size_t count) {
    return count >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * count) - 1;
}

static tp_word_rule literal(int32_t at, const char *text, uint64_t keep) {
    return (tp_word_rule){at, tp_load64(text), keep, EACH_BYTE(0x7F)};
}

static void allow_digits(tp_word_rule *rule, uint64_t bytes) {
    rule->text = (rule->text & ~bytes) | (EACH_BYTE('0') & bytes);
    rule->limits = (rule->limits & ~bytes) | (EACH_BYTE(0x7F - 9) & bytes);
}

static void allow_other_dates(tp_text date, tp_time_shape *shape) {
    tp_text rest = date;
    tp_date found;
    if (!tp_take_date(&rest, &found)) return;
    const size_t size = date.size - rest.size;
    memcpy(shape->any_date, shape->model_date, sizeof shape->any_date);
    if (tp_count_digits(date) == 8) {
        shape->month_at = 4;
        allow_digits(&shape->any_date[0], UINT64_MAX);
    } else if (size == 10) {
        shape->month_at = 5;
        allow_digits(&shape->any_date[0], 0x00FFFF00FFFFFFFF);
        allow_digits(&shape->any_date[1], 0xFFFF);
    }
}

static bool shape_date(const tp_time_reader *reader, tp_text date, const tp_row_time *model,
                       tp_time_shape *shape) {
    if (date.size > 8 * TP_DATE_WORDS) return false;
    shape->date_is_apart = model->uses_date;
    shape->date_size = (uint32_t)date.size;
    shape->date_words = (shape->date_size + 7) / 8;
    for (uint32_t word = 0, at = 0; word < shape->date_words; word++, at += 8)
        shape->model_date[word] = literal((int32_t)at, date.data + at, first_bytes(date.size - at));
    shape->midnight_ns = shape->kind == TP_CLOCK_EPOCH ? 0 : model->reading.day * TP_DAY;
    const tp_daytime daytime = model->uses_date ? reader->daytime : (tp_daytime){0, TP_NEVER};
    const int64_t clock_ns = model->reading.clock_ns;
    if (clock_ns < daytime.from_ns) {
        shape->until_ns = daytime.from_ns;
    } else if (clock_ns >= daytime.until_ns) {
        shape->from_ns = daytime.until_ns;
    } else if (shape->kind != TP_CLOCK_EPOCH) {
        shape->from_ns = daytime.from_ns;
        shape->until_ns = MIN(daytime.until_ns, TP_DAY);
        if (reader->rules->format == NULL) allow_other_dates(date, shape);
    }
    return true;
}

/* The rules for the whole part, which ends at `end`. Returns its full width. */
static uint32_t shape_whole(const tp_clock_text *clock, int32_t end, tp_time_shape *shape) {
    if (clock->kind == TP_CLOCK_EPOCH || clock->kind == TP_CLOCK_ELAPSED) {
        shape->clock = pictured(end - 8, "99999999");
        shape->clock.keep = ~first_bytes(8 - MIN(clock->whole, 8U));
        shape->high = pictured(end - 10, clock->whole == 10  ? "49      "
                                         : clock->whole == 9 ? " 9      "
                                                             : "        ");
        return MIN(clock->whole, 10U);
    }
    const bool colons = clock->kind == TP_CLOCK_COLONS;
    const uint32_t width = (clock->has_seconds ? 3 : 2) * (2 + colons) - colons;
    shape->clock = pictured(end - (int32_t)width, colons ? "29:59:59" : "295959  ");
    shape->clock.keep &= first_bytes(width);
    if (colons)
        shape->clock.keep &= ~first_bytes(width - clock->whole);
    else
        shape->lost_zeros = width - clock->whole;
    return width;
}

static bool shape_clock(const tp_time_reader *reader, tp_text text, const tp_clock_text *clock,
                        tp_time_shape *shape) {
    const int32_t whole_end = (int32_t)(clock->start - text.data) + clock->whole;
    const int32_t suffix_size = (int32_t)text.size - whole_end - clock->fraction;
    if (suffix_size < 0 || suffix_size > 8 || clock->whole == 0 || clock->fraction > 10)
        return false;
    shape->suffix = literal(-8, text.data + text.size - 8, ~first_bytes(8 - (size_t)suffix_size));
    shape->from_end = !clock->marked && !(clock->kind == TP_CLOCK_COLONS && clock->has_seconds);
    const int32_t end = whole_end - (shape->from_end ? (int32_t)text.size : 0);
    const uint32_t width = shape_whole(clock, end, shape);
    if (clock->whole > width) return false;
    if (!shape->from_end) {
        shape->fraction =
            pictured(end, clock->marked && text.data[end] == ',' ? ",9999999" : ".9999999");
        shape->least_size = (uint32_t)(whole_end + suffix_size);
        shape->most_size = shape->least_size + 10;
        return true;
    }
    shape->places = clock->fraction;
    shape->fraction = pictured(end - 1, " 9999999");
    if (clock->loses_zeros) {
        shape->most_size += shape->lost_zeros;
        shape->lost_zeros = 0;
        shape->least_size = shape->most_size - (reader->padded ? 1 : width - 1);
    }
    return true;
}

bool tp_time_shape_find(const tp_time_reader *reader, uint32_t row, const tp_row_time *model,
                        tp_time_shape *shape) {
    const tp_text text = tp_cell_text(reader->cells.time[row]);
    const tp_clock_text *clock = &model->reading.clock;
    const bool epoch = clock->kind == TP_CLOCK_EPOCH, absent = clock->kind == TP_CLOCK_ABSENT;
    if (clock->kind == TP_CLOCK_IRREGULAR || (model->uses_date && clock->start != text.data))
        return false;
    *shape = (tp_time_shape){.kind = clock->kind,
                             .least_size = (uint32_t)text.size,
                             .most_size = (uint32_t)text.size,
                             .half_day = clock->half_day,
                             .from_ns = epoch ? TP_FIRST_EPOCH_SECOND * TP_SECOND : 0,
                             .until_ns = epoch ? TP_END_EPOCH_SECOND * TP_SECOND : TP_DAY,
                             .shift_ns = -model->reading.offset_ns};
    if (clock->half_day && model->reading.clock_ns >= 12 * TP_HOUR) shape->afternoon_hours = 12;
    const tp_text date = model->uses_date ? tp_cell_text(reader->cells.date[row])
                         : absent         ? text
                                  : (tp_text){text.data, (size_t)(clock->start - text.data)};
    return shape_date(reader, date, model, shape) &&
           (absent || shape_clock(reader, text, clock, shape));
}

#include "operators/tiers/cuts.h"

#include "stream/core/civil.h"

enum { WHOLE = 1000000000, PERCENT = WHOLE / 100 };

static bool parse_percent(const char *text, uint64_t *billionths) {
    tp_text rest = tp_text_trim(tp_text_of(text));
    int whole;
    if (!tp_take_number(&rest, 1, 3, &whole)) return false;
    *billionths = (uint64_t)whole * PERCENT;
    if (tp_take_char(&rest, '.'))
        for (uint64_t unit = PERCENT / 10; unit > 0 && tp_count_digits(rest) > 0; unit /= 10)
            *billionths += tp_take_digits(&rest, 1) * unit;
    tp_take_char(&rest, '%');
    return rest.size == 0 && *billionths > 0 && *billionths < WHOLE;
}

static bool parse_cuts(tp_cuts *cuts, const char *const *texts, tp_error *err) {
    for (; texts[cuts->count] != NULL; cuts->count++) {
        if (cuts->count == G_N_ELEMENTS(cuts->billionths))
            return tp_refuse(err, "--cuts makes over %d tiers, which is the limit", TP_MOST_TIERS);
        uint64_t *cut = &cuts->billionths[cuts->count];
        if (!parse_percent(texts[cuts->count], cut) || (cuts->count > 0 && cut[0] <= cut[-1]))
            return tp_refuse(err,
                             "--cuts takes rising percentages between 0 and 100, such as 30,60; "
                             "found %s",
                             tp_quote(tp_text_of(texts[cuts->count])).text);
    }
    return true;
}

static bool copy_labels(tp_cuts *cuts, const char *const *labels, tp_error *err) {
    uint32_t count = 0;
    for (; labels[count] != NULL; count++) {
        if (!g_utf8_validate(labels[count], -1, NULL))
            return tp_refuse(err, "--labels: %s is not UTF-8",
                             tp_quote(tp_text_of(labels[count])).text);
        tp_buffer_append(&cuts->label_text, labels[count], strlen(labels[count]));
    }
    if (count != cuts->count + 1)
        return tp_refuse(err, "--cuts makes %u tiers, but there are %u --labels; give one for each",
                         cuts->count + 1, count);
    const char *text = cuts->label_text.data;
    for (uint32_t i = 0; i < count; text += cuts->labels[i++].size)
        cuts->labels[i] = (tp_cell){.data = text, .size = (uint32_t)strlen(labels[i])};
    return true;
}

bool tp_cuts_parse(tp_cuts *cuts, const tp_operator_settings *settings, tp_error *err) {
    static const char *const usual_cuts[] = {"30", "60", NULL};
    static const char *const usual_labels[] = {"low", "middle", "high", NULL};
    const char *const *given_cuts = (const char *const *)settings->cuts;
    const char *const *given_labels = (const char *const *)settings->labels;
    *cuts = (tp_cuts){0};
    return parse_cuts(cuts, given_cuts != NULL ? given_cuts : usual_cuts, err) &&
           copy_labels(cuts, given_labels != NULL ? given_labels : usual_labels, err);
}

void tp_cuts_free(tp_cuts *cuts) { tp_buffer_free(&cuts->label_text); }

uint32_t tp_cuts_tier(const tp_cuts *cuts, uint64_t rank, uint64_t priced_rows) {
    const unsigned __int128 place = (unsigned __int128)rank * WHOLE, rows = priced_rows;
    if (cuts->count == 0 || place <= rows * cuts->billionths[0]) return 0;
    uint32_t tier = 1;
    while (tier < cuts->count && place >= rows * cuts->billionths[tier]) tier++;
    return tier;
}

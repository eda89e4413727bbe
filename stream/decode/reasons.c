#include "stream/decode/reasons.h"

#include "stream/decode/roles.h"

static void explain_width(const tp_page *page, const tp_frame *frame, uint32_t record,
                          tp_error *reason) {
    const uint32_t width = tp_frame_width(frame, record);
    const bool named = page->plan->settings->columns != NULL;
    tp_fail(reason, "the row has %u cell%s, but %s %u: %s", width, width == 1 ? "" : "s",
            named ? "--columns names" : "the first has", page->table->columns.count,
            tp_quote(tp_frame_record(frame, record)).text);
}

void tp_explain_flaw(const tp_page *page, const tp_frame *frame, uint32_t record, tp_flaw_kind kind,
                     tp_error *reason) {
    static const char *const problems[] = {
        [TP_FLAW_ENCODING] = "the text is not UTF-8 (name its encoding with --encoding)",
        [TP_FLAW_NO_RECORDS] = "there is no object or array where --records points",
        [TP_FLAW_OPEN_QUOTE] = "a quote is never closed",
        [TP_FLAW_AFTER_QUOTE] = "a quoted cell goes on after its closing quote",
        [TP_FLAW_SYNTAX] = "the JSON is not valid from here",
        [TP_FLAW_CUT_OFF] = "the JSON is cut off",
        [TP_FLAW_NESTING] = "the JSON goes past the nesting limit of 64",
        [TP_FLAW_COLUMNS] = "the record goes past the limit of 4,096 columns (if its rows lie "
                            "deeper, see --records)",
        [TP_FLAW_FIELDS] =
            "this record and those just before it go past the limit of 65,000 field names",
        [TP_FLAW_LONG_NAME] = "a field's name goes past the limit of 1 KiB",
        [TP_FLAW_TOO_LONG] = "the record goes past the limit of 16 MiB",
        [TP_FLAW_NOT_A_RECORD] = "a record must be an object or an array",
        [TP_FLAW_REPLY] = "the reply reports a failure",
        [TP_FLAW_BINARY] = "the message is binary, as Avro and Protobuf are; only JSON and "
                           "delimited text can be read",
    };
    if (kind == TP_FLAW_WIDTH) {
        explain_width(page, frame, record, reason);
        return;
    }
    const char *encoding = page->plan->settings->encoding;
    if (kind == TP_FLAW_ENCODING && encoding != NULL) {
        tp_fail(reason, "the text is not valid in --encoding %s: %s", encoding,
                tp_quote(tp_frame_record(frame, record)).text);
        return;
    }
    const tp_flaw *flaw = tp_frame_find_flaw(frame, record);
    const tp_text whole = tp_frame_record(frame, record);
    const bool has_detail = flaw != NULL && flaw->found.size > 0;
    if (has_detail && kind == TP_FLAW_REPLY)
        tp_fail(reason, "%s, %s: %s", problems[kind], tp_quote(flaw->found).text,
                tp_quote(whole).text);
    else if (whole.size > 0 && kind != TP_FLAW_BINARY)
        tp_fail(reason, "%s: %s", problems[kind], tp_quote(has_detail ? flaw->found : whole).text);
    else
        tp_fail(reason, "%s", problems[kind]);
}

void tp_explain_number(tp_role role, tp_cell cell, const tp_number_rules *rules, tp_error *reason) {
    tp_decimal value;
    tp_cell currency;
    const tp_number_fault fault = tp_number_parse(cell, rules, &value, &currency);
    const char *problem = "is negative";
    if (fault == TP_NUMBER_UNREADABLE)
        problem = rules->listed ? "is not a number or a range in one currency" : "is not a number";
    else if (fault == TP_NUMBER_TOO_LARGE)
        problem = "goes past the limit of 10^15";
    else if (fault == TP_NUMBER_WHICH_MARK && rules->mark == 0)
        problem = "could have a comma for thousands (give --decimal .) or for decimals (give "
                  "--decimal ,)";
    else if (fault == TP_NUMBER_WHICH_MARK)
        problem = rules->mark == '.'
                      ? "is not a number with a decimal point, as the others are (see --decimal)"
                      : "is not a number with a decimal comma, as the others are (see --decimal)";
    tp_fail(reason, "the %s %s %s", tp_role_noun(role), tp_quote(tp_cell_text(cell)).text, problem);
}

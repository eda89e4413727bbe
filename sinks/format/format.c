#include "sinks/format/rows.h"
#include "sinks/format/table.h"
#include "stream/core/civil.h"

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* A spreadsheet keeps no more digits of a number than this. */
enum { SPREADSHEET_DIGITS = 15 };

TP_INLINE bool is_one_of(char byte, const char *set) {
    const size_t size = strlen(set);
    bool found = false;
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++) found |= byte == set[i];
    return found;
}

TP_INLINE bool holds_any(tp_text text, const char *set) {
    for (size_t i = 0; i < text.size; i++)
        if (is_one_of(text.data[i], set)) return true;
    return false;
}

static void append_quoted_after(tp_buffer *out, const char *opening, tp_text text) {
    char *at = stpcpy(tp_buffer_reserve(out, 2 * text.size + strlen(opening) + 1), opening);
    for (size_t i = 0; i < text.size; i++) {
        at[0] = at[1] = text.data[i];
        at += 1 + (text.data[i] == '"');
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

void tp_append_quoted(tp_buffer *out, tp_text text) { append_quoted_after(out, "\"", text); }

void tp_append_json_string(tp_buffer *out, tp_text text) {
    static const char short_escapes[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                         ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    tp_buffer_append(out, "\"", 1);
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte < sizeof short_escapes && short_escapes[byte] != 0)
            tp_buffer_append(out, (char[]){'\\', short_escapes[byte]}, 2);
        else if (byte < ' ')
            out->size += (size_t)g_snprintf(tp_buffer_reserve(out, 7), 7, "\\u%04x", byte);
        else
            tp_buffer_append(out, &byte, 1);
    }
    tp_buffer_append(out, "\"", 1);
}

static bool would_lose_digits(tp_text text) {
    const size_t digits = tp_count_digits(text);
    const bool padded = digits > 1 && text.data[0] == '0';
    tp_text rest = {text.data + digits, text.size - digits};
    const bool has_more = padded && (tp_take_char(&rest, '.') || tp_take_word(&rest, "e"));
    return rest.size == (has_more ? tp_count_digits(rest) : 0) &&
           (padded || digits > SPREADSHEET_DIGITS);
}

static bool would_run(tp_text text) {
    if (text.size > 0 && is_one_of(text.data[0], "\t\r\n")) return true;
    text = tp_text_trim(text);
    return text.size > 0 && is_one_of(text.data[0], "=+-@") && !tp_is_json_number(text);
}

static void append_for_excel(tp_buffer *out, tp_text text) {
    if (would_lose_digits(text)) {
        /* ="007" is the one spelling that spreadsheets show as 007. It holds nothing to run. */
        append_quoted_after(out, "\"=\"\"", text);
        tp_buffer_append(out, "\"\"", 2);
    } else if (holds_any(text, ",\"\n\r;\t")) { /* Some countries' spreadsheets split at ';'. */
        append_quoted_after(out, would_run(text) ? "\"'" : "\"", text);
    } else {
        tp_buffer_append(out, "'", would_run(text));
        tp_buffer_append(out, text.data, text.size);
    }
}

static void write_excel(G_GNUC_UNUSED const tp_format *format, const tp_row *row, tp_buffer *out) {
    for (uint32_t i = 0; i < row->count; i++) {
        tp_buffer_append(out, ",", i > 0);
        append_for_excel(out, tp_cell_text(row->cells[i]));
    }
    tp_buffer_append(out, "\n", 1);
}

static void write_line(G_GNUC_UNUSED const tp_format *format, const tp_row *row, tp_buffer *out) {
    tp_buffer_append(out, row->cells[0].data, row->cells[0].size);
    tp_buffer_append(out, "\n", 1);
}

static void write_table(G_GNUC_UNUSED const tp_format *format, const tp_row *row, tp_buffer *out) {
    tp_text_table_pack(row, out);
}

/* A reader learns the layout from the header, so a name is also quoted where it could pass for a
 * comment, for JSON or for several names. */
static bool name_needs_quotes(tp_text name, uint32_t column, uint32_t count, char separator) {
    if (column == 0 && (name.size == 0 ? count == 1 : is_one_of(name.data[0], "#{["))) return true;
    if (count == 1 && separator == ',' && holds_any(name, ";|\t\x01")) return true;
    return holds_any(name, (char[]){separator, '"', '\n', '\r', '\0'});
}

static void make_header(tp_format *format, const tp_columns *columns) {
    const char separator = format->to == TP_TO_TSV ? '\t' : ',';
    for (uint32_t i = 0; i < columns->count; i++) {
        const tp_text name = columns->names[i];
        if (format->to == TP_TO_EXCEL)
            append_for_excel(&format->header, name);
        else if (name_needs_quotes(name, i, columns->count, separator))
            tp_append_quoted(&format->header, name);
        else
            tp_buffer_append(&format->header, name.data, name.size);
        tp_buffer_append(&format->header, i + 1 < columns->count ? &separator : "\n", 1);
    }
}

static void make_labels(tp_format *format, const tp_columns *columns) {
    format->label_start = g_new0(uint32_t, columns->count + 1);
    for (uint32_t i = 0; i < columns->count; i++) {
        tp_append_json_string(&format->labels, columns->names[i]);
        tp_buffer_append(&format->labels, ":", 1);
        format->label_start[i + 1] = (uint32_t)format->labels.size;
    }
}

tp_format *tp_format_create(tp_output_format to, const tp_columns *columns) {
    const tp_kernel kernel = tp_kernel_in_use();
    const tp_row_writers *fast = TP_KERNEL_PICK(kernel, tp_row_writers);
    tp_row_writer *const writers[] = {
        [TP_TO_DEFAULT] = fast->csv, [TP_TO_CSV] = fast->csv,     [TP_TO_TSV] = fast->tsv,
        [TP_TO_JSONL] = fast->json,  [TP_TO_TABLE] = write_table, [TP_TO_EXCEL] = write_excel,
        [TP_TO_LINES] = write_line};
    tp_format *format = g_new0(tp_format, 1);
    format->to = to;
    format->write_row = writers[to];
    if (columns == NULL || to == TP_TO_TABLE || to == TP_TO_LINES) return format;
    (to == TP_TO_JSONL ? make_labels : make_header)(format, columns);
    return format;
}

void tp_format_destroy(tp_format *format) {
    if (format == NULL) return;
    tp_buffer_free(&format->header);
    tp_buffer_free(&format->labels);
    g_free(format->label_start);
    g_free(format);
}

void tp_format_header(const tp_format *format, bool bare, tp_buffer *out) {
    if (format->to == TP_TO_EXCEL) tp_buffer_append(out, byte_order_mark, strlen(byte_order_mark));
    if (!bare) tp_buffer_append(out, format->header.data, format->header.size);
}

void tp_format_row(const tp_format *format, const tp_row *row, tp_buffer *out) {
    format->write_row(format, row, out);
}

static tp_run_writers run_writers(tp_output_format to) {
    const tp_kernel kernel = tp_kernel_in_use();
    const tp_row_writers *fast = TP_KERNEL_PICK(kernel, tp_row_writers);
    if (to == TP_TO_TSV) return fast->tsv_runs;
    return to == TP_TO_DEFAULT || to == TP_TO_CSV ? fast->csv_runs : (tp_run_writers){0};
}

tp_keyed_writer *tp_format_keyed_writer(tp_output_format to) { return run_writers(to).keyed; }

tp_verbatim_writer *tp_format_verbatim_writer(tp_output_format to) {
    return run_writers(to).verbatim;
}

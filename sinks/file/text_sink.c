#include "sinks/file/append.h"
#include "sinks/file/outlet.h"
#include "sinks/format/display.h"
#include "sinks/format/table.h"

typedef struct text_sink {
    tp_sink sink;
    tp_outlet *outlet;
    tp_output_format to;
    bool bare, live, lazy;
    tp_format *format; /* NULL before `begin`. */
    tp_text_table *table;
    /* Waits for the first rows, so that a run that fails at once has written nothing. */
    tp_buffer header;
    tp_buffer laid_out, displayed;
} text_sink;

static bool text_begin(tp_sink *sink, const tp_columns *columns, G_GNUC_UNUSED bool offers_day,
                       tp_error *err) {
    text_sink *self = (text_sink *)sink;
    const bool bare = self->bare || !tp_format_is_headed(columns);
    const char *continues = self->outlet->continues;
    self->format = tp_format_create(self->to, columns);
    if (self->to == TP_TO_TABLE)
        self->table = tp_text_table_create(columns, self->bare, self->live);
    if (continues != NULL) return tp_append_check(continues, self->to, columns, bare, err);
    tp_format_header(self->format, bare, &self->header);
    return true;
}

static void text_format(const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    tp_format_row(((const text_sink *)sink)->format, row, block);
}

static bool pass_on(text_sink *self, tp_text lines, tp_error *err) {
    if (self->outlet->is_terminal && lines.size > 0) {
        self->displayed.size = 0;
        tp_display_append(&self->displayed, lines, self->to == TP_TO_TSV ? "\n\t" : "\n");
        lines = tp_buffer_text(&self->displayed);
    }
    return self->outlet->type->write(self->outlet, lines, err);
}

static bool pass_on_all(text_sink *self, tp_buffer *lines, tp_error *err) {
    const tp_text text = tp_buffer_text(lines);
    lines->size = 0;
    return pass_on(self, text, err);
}

static bool write_held(text_sink *self, tp_error *err) {
    if (self->table == NULL) return pass_on_all(self, &self->header, err);
    tp_text_table_lay_out(self->table, &self->laid_out);
    return pass_on_all(self, &self->laid_out, err);
}

static bool text_write(tp_sink *sink, tp_text block, tp_error *err) {
    text_sink *self = (text_sink *)sink;
    if (self->table != NULL) return tp_text_table_hold(self->table, block) || write_held(self, err);
    return write_held(self, err) && pass_on(self, block, err);
}

static bool text_flush(tp_sink *sink, tp_error *err) {
    text_sink *self = (text_sink *)sink;
    return self->format == NULL || write_held(self, err);
}

static bool is_unwanted(const text_sink *self) { return self->lazy && self->format == NULL; }

static bool text_prepare(tp_sink *sink, tp_error *err) {
    text_sink *self = (text_sink *)sink;
    tp_outlet *outlet = self->outlet;
    return is_unwanted(self) || (write_held(self, err) && (outlet->type->prepare == NULL ||
                                                           outlet->type->prepare(outlet, err)));
}

static bool text_commit(tp_sink *sink, tp_error *err) {
    const text_sink *self = (text_sink *)sink;
    tp_outlet *outlet = self->outlet;
    return is_unwanted(self) || outlet->type->commit == NULL || outlet->type->commit(outlet, err);
}

static bool text_save(tp_sink *sink, tp_store *store, tp_error *err) {
    text_sink *self = (text_sink *)sink;
    tp_outlet *outlet = self->outlet;
    if (self->table != NULL && tp_text_table_holds_rows(self->table) && !write_held(self, err))
        return false;
    return outlet->type->save == NULL || outlet->type->save(outlet, store, err);
}

static bool text_load(tp_sink *sink, tp_store *store, tp_error *err) {
    tp_outlet *outlet = ((text_sink *)sink)->outlet;
    return outlet->type->load == NULL || outlet->type->load(outlet, store, err);
}

static void text_destroy(tp_sink *sink) {
    text_sink *self = (text_sink *)sink;
    self->outlet->type->destroy(self->outlet);
    tp_format_destroy(self->format);
    tp_text_table_destroy(self->table);
    tp_buffer_free(&self->header);
    tp_buffer_free(&self->laid_out);
    tp_buffer_free(&self->displayed);
    g_free(self);
}

tp_sink *tp_text_sink_open(tp_outlet *outlet, tp_output_format to, const tp_sink_setup *setup) {
    static const tp_sink_type type = {text_begin, text_format,  text_write,
                                      text_flush, text_prepare, text_commit,
                                      text_save,  text_load,    text_destroy};
    text_sink *self = g_new(text_sink, 1);
    *self = (text_sink){{&type, .free_form = to == TP_TO_JSONL, .splices = tp_format_splices(to),
                         .pipe_fd = outlet->pipe_fd, .format_keyed = tp_format_keyed_writer(to),
                         .format_verbatim = tp_format_verbatim_writer(to)},
                        outlet,
                        to,
                        .bare = setup->settings->bare,
                        .live = setup->live,
                        .lazy = setup->lazy};
    return &self->sink;
}

/* tags: the most frequent tags, overall or in each window. */
#include "operators/tags/tags.h"

#include "operators/operators.h"

enum { MAX_COLUMNS = 7 };

bool tp_tagging_begin(tp_tagging *tagging, const tp_batch *batch, tp_sink *sink, tp_error *err) {
    if (tagging->begun) return true;
    tagging->begun = true;
    g_autofree char *name = batch != NULL && batch->key_name.size > 0
                                ? g_strndup(batch->key_name.data, batch->key_name.size)
                                : g_strdup(tagging->group_name);
    const char *names[MAX_COLUMNS] = {name};
    size_t count = tagging->group_name != NULL;
    if (tagging->windowed) {
        names[count++] = "window_start";
        names[count++] = "window_end";
        names[count++] = "rank";
    }
    names[count++] = "tag";
    names[count++] = "freq";
    return tp_window_columns_begin(sink, names, count, tagging->live, tagging->windowed, err);
}

bool tp_tagging_start(tp_tagging *tagging, tp_sink *sink, tp_error *err) {
    return tagging->group_name != NULL || tp_tagging_begin(tagging, NULL, sink, err);
}

bool tp_tagging_write(const tp_tagging *tagging, const tp_edges *edges, const tp_tag_row *row,
                      tp_output *out, tp_error *err) {
    tp_cell cells[MAX_COLUMNS];
    char space[2 * TP_DECIMAL_CHARS + TP_PADDING];
    tp_fold_cells made = {.next = cells, .space = space};
    if (tagging->group_name != NULL) *made.next++ = row->group;
    if (tagging->windowed) {
        *made.next++ = edges->start;
        *made.next++ = edges->end;
        tp_fold_cells_take(&made, tp_count_format(row->rank, made.space), TP_CELL_NUMBER);
    }
    *made.next++ = row->tag;
    tp_fold_cells_take(&made, tp_count_format(row->freq, made.space), TP_CELL_NUMBER);
    if (tagging->live) *made.next++ = tp_status_cell(row->status);
    tp_output_row(out, &(tp_row){.cells = cells,
                                 .count = (uint32_t)(made.next - cells),
                                 .key = row->group,
                                 .day = tagging->windowed ? edges->window.day : TP_NO_DAY});
    return tp_output_drain(out, err);
}

static bool check(const tp_operator_setup *setup, tp_error *err) {
    const tp_operator_settings *settings = setup->settings;
    if (settings->separator != NULL && settings->separator[0] == '\0')
        return tp_refuse(err, "--separator is empty; give the text that stands between tags");
    if (settings->window_ns != 0) return true;
    if (settings->every_ns != 0) return tp_refuse(err, "--every needs --window");
    return !setup->live ||
           tp_refuse(err, "live input has no end to count up to, so `tags` needs --window, as in "
                          "--window 1h --every 1m");
}

tp_operator *tp_tags_create(const tp_operator_setup *setup, tp_error *err) {
    const tp_operator_settings *settings = setup->settings;
    tp_tagging tagging = {.separator =
                              tp_text_of(settings->separator != NULL ? settings->separator : ","),
                          .split = TP_KERNEL_PICK(tp_kernel_in_use(), tp_split_next),
                          .top = settings->top,
                          .windowed = settings->window_ns != 0,
                          .live = setup->live,
                          .group_name = setup->view->roles[TP_ROLE_KEY]};
    if (!check(setup, err) || !tp_grid_rules_set(&tagging.rules, setup, TP_DAY, err)) return NULL;
    tagging.needs = (tp_needs){.key = TP_IF_GIVEN,
                               .time = tagging.windowed ? TP_REQUIRED : TP_UNUSED,
                               .tags = TP_REQUIRED,
                               .arrival_time = tagging.windowed,
                               .daily = tagging.windowed && tp_grid_is_daily(&tagging.rules),
                               .place = setup->live};
    return (setup->live ? tp_sliding_tags_create : tp_finite_tags_create)(&tagging, setup);
}

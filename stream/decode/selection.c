/* Choosing a page's records. */
#include "stream/decode/page.h"

static tp_text value_at(tp_page *page, const tp_frame *frame, uint32_t record, uint32_t column) {
    return tp_text_trim(tp_cell_text(tp_csv_cell(frame, record, column, &page->arena)));
}

static bool is_empty_from(tp_page *page, const tp_frame *frame, uint32_t record, uint32_t column) {
    for (; column < tp_frame_width(frame, record); column++)
        if (value_at(page, frame, record, column).size > 0) return false;
    return true;
}

static bool is_blank(tp_page *page, const tp_frame *frame, uint32_t record) {
    const tp_text text = tp_text_trim(tp_frame_record(frame, record));
    if (text.size == 0 || tp_text_is(text, "\x1A")) return true;
    /* Quotes on the first cell alone are how we write a row whose values are all empty. */
    const bool meant = text.data[0] == '"' && tp_count_byte(text, '"') == 2;
    return !meant && is_empty_from(page, frame, record, 0);
}

bool tp_page_is_header(tp_page *page, const tp_frame *frame, uint32_t record) {
    const tp_columns *header = &page->table->header;
    /* A value may well equal the name of a lone column. A topic's header can be anywhere. */
    if (frame->json || header->count < (page->chunk->input->is_topic ? 1 : 2)) return false;
    for (uint32_t column = 0; column < header->count; column++) {
        tp_text cell = value_at(page, frame, record, column);
        /* Quotes behind a BOM were not taken for quotes. */
        if (column == 0 && cell.size >= 2 && cell.data[0] == '"')
            cell = (tp_text){cell.data + 1, cell.size - 2};
        if (!tp_name_resembles(cell, header->names[column])) return false;
    }
    return is_empty_from(page, frame, record, header->count);
}

static bool has_right_width(tp_page *page, const tp_frame *frame, uint32_t record, bool all_cells) {
    const uint32_t width = tp_frame_width(frame, record), wanted = page->table->columns.count;
    return width >= wanted && ((width == page->table->full_width && !all_cells) ||
                               is_empty_from(page, frame, record, wanted));
}

/* By the test that a frame without flaws gets, so that a row's fate does not hang on its
 * neighbours. */
static bool is_plain(const tp_page *page, const tp_frame *frame, uint32_t record) {
    return TP_KERNEL_PICK(page->plan->kernel, tp_csv)
               ->pass_plain_rows(frame, record, record + 1, page->table->columns.count,
                                 page->table->header_start) > record;
}

/* Adds a record that may have anything wrong with it. */
static void add_with_care(tp_page *page, tp_selection *selection, uint32_t record, bool all_cells) {
    const tp_frame *frame = selection->frame;
    const tp_flaw *known = tp_frame_find_flaw(frame, record);
    const tp_text text = tp_frame_record(frame, record);
    tp_flaw_kind flaw = known != NULL ? known->kind : TP_SOUND;
    if (text.size > TP_MAX_RECORD_BYTES) flaw = TP_FLAW_TOO_LONG;
    if (flaw == TP_SOUND && !frame->json) {
        if (is_blank(page, frame, record)) return;
        if (!is_plain(page, frame, record) && tp_page_is_header(page, frame, record)) return;
        if (!has_right_width(page, frame, record, all_cells)) flaw = TP_FLAW_WIDTH;
    }
    if (!tp_flaw_hides_cells(flaw) && frame->invalid_utf8 &&
        !TP_KERNEL_PICK(page->plan->kernel, tp_is_utf8)(text))
        flaw = TP_FLAW_ENCODING;
    if (flaw != TP_SOUND && !selection->flawed)
        memset(selection->flaws, 0, sizeof selection->flaws);
    selection->flawed |= flaw != TP_SOUND;
    selection->flaws[selection->count] = (uint8_t)flaw;
    selection->records[selection->count++] = record;
}

static void add_sound(tp_selection *selection, uint32_t record, uint32_t until) {
    typedef uint32_t four __attribute__((vector_size(16)));
    four numbers = (four){0, 1, 2, 3} + record;
    uint32_t *out = selection->records + selection->count;
    for (uint32_t i = 0; i < until - record; i += 4, numbers += 4)
        memcpy(out + i, &numbers, sizeof numbers);
    selection->count += until - record;
}

bool tp_page_select(tp_page *page, tp_cursor *cursor, bool all_cells, tp_selection *selection) {
    while (cursor->frame < TP_PAGE_FRAMES && cursor->record == page->frames[cursor->frame].count)
        *cursor = (tp_cursor){cursor->frame + 1, 0};
    if (cursor->frame == TP_PAGE_FRAMES) return false;
    const tp_frame *frame = &page->frames[cursor->frame];
    selection->frame = frame;
    selection->count = 0;
    selection->flawed = false;
    const bool clean =
        frame->flaws.size == 0 && !frame->invalid_utf8 && frame->consumed <= TP_MAX_RECORD_BYTES;
    uint32_t record = cursor->record;
    const uint32_t until = MIN(frame->count, record + TP_BATCH_ROWS);
    const tp_csv_kernel *kernel = TP_KERNEL_PICK(page->plan->kernel, tp_csv);
    while (record < until) {
        uint32_t odd = clean ? until : record;
        if (clean && !frame->json)
            odd = kernel->pass_plain_rows(frame, record, until, page->table->columns.count,
                                          page->table->header_start);
        add_sound(selection, record, odd);
        if (odd < until) add_with_care(page, selection, odd, all_cells);
        record = odd + 1;
    }
    cursor->record = until;
    return true;
}

uint32_t tp_selection_keep(tp_selection *selection, const bool *passes) {
    const uint32_t count = selection->count;
    uint32_t kept = 0;
    if (selection->flawed) {
        for (uint32_t i = 0; i < count; i++) {
            selection->records[kept] = selection->records[i];
            selection->flaws[kept] = selection->flaws[i];
            kept += passes[i] || tp_flaw_hides_cells(selection->flaws[i]);
        }
    } else {
        for (uint32_t i = 0; i < count; i++) {
            selection->records[kept] = selection->records[i];
            kept += passes[i];
        }
    }
    selection->count = kept;
    return count - kept;
}

static bool apply_filter(tp_page *page, const tp_filter *filter, const tp_column *column,
                         tp_selection *selection, tp_ledger *ledger) {
    tp_cell cells[TP_BATCH_ROWS];
    bool passes[TP_BATCH_ROWS];
    const bool found = tp_page_values(page, selection, column, cells);
    tp_filter_apply(filter, page->plan->kernel, cells, selection->count, passes);
    for (uint32_t i = 0;
         selection->flawed && column->origin == TP_FROM_CELL && i < selection->count; i++)
        ledger->short_filtered +=
            !passes[i] && selection->flaws[i] == TP_FLAW_WIDTH &&
            tp_frame_width(selection->frame, selection->records[i]) <= column->index;
    ledger->filtered += tp_selection_keep(selection, passes);
    return found;
}

void tp_page_filter(tp_page *page, tp_view_plan *view, const tp_binding *binding, bool by_stock,
                    tp_selection *selection, tp_ledger *ledger) {
    for (size_t i = 0; i < view->where_count; i++)
        if (apply_filter(page, &view->wheres[i], &binding->wheres[i], selection, ledger))
            tp_flag_raise(&view->demands[i].met);
    const tp_column *key = &binding->roles[TP_ROLE_KEY];
    if (by_stock && view->stocks.value_count > 0 && key->origin != TP_ABSENT)
        apply_filter(page, &view->stocks, key, selection, ledger);
}

/* A packed cell is its text, made fit for display, and then a byte that no such text holds. */
#include "sinks/format/table.h"

#include "sinks/format/display.h"

enum { TEXT_END = 1, NUMBER_END = 2 };
enum { HELD_BYTES = 4 << 20, GAP = 2, LIVE_NUMBER_WIDTH = 8 };
/* One long value pushes the rest of its own line aside, and not every line. */
enum { WIDEST_COLUMN = 60 };

typedef struct table_column {
    size_t width;
    bool has_numbers, has_text;
} table_column;

struct tp_text_table {
    table_column *columns;
    uint32_t count;
    tp_buffer header, held; /* Packed. */
    bool live, headed;
};

static void pack_cell(tp_buffer *block, tp_text text, bool is_number) {
    tp_display_append(block, text, "");
    tp_buffer_append(block, &(char){is_number ? NUMBER_END : TEXT_END}, 1);
}

void tp_text_table_pack(const tp_row *row, tp_buffer *block) {
    for (uint32_t i = 0; i < row->count; i++)
        pack_cell(block, tp_cell_text(row->cells[i]), row->cells[i].kind == TP_CELL_NUMBER);
}

static tp_text unpack_cell(const tp_buffer *packed, size_t *at) {
    tp_text text = {packed->data + *at, 0};
    while ((uint8_t)text.data[text.size] > NUMBER_END) text.size++;
    *at += text.size + 1;
    return text;
}

/* Returns whether a column grew. */
static bool measure(tp_text_table *table, const tp_buffer *packed) {
    bool grew = false;
    for (size_t at = 0, i = 0; at < packed->size; i = (i + 1) % table->count) {
        table_column *column = &table->columns[i];
        const tp_text text = unpack_cell(packed, &at);
        const bool is_number = text.data[text.size] == NUMBER_END;
        size_t width = tp_display_width(text);
        if (packed == &table->held && text.size > 0)
            *(is_number ? &column->has_numbers : &column->has_text) = true;
        if (is_number && table->live) width = MAX(width, LIVE_NUMBER_WIDTH);
        if (MIN(width, WIDEST_COLUMN) <= column->width) continue;
        column->width = MIN(width, WIDEST_COLUMN);
        grew = true;
    }
    return grew;
}

static void print(const tp_text_table *table, const tp_buffer *packed, tp_buffer *out) {
    for (size_t at = 0; at < packed->size;) {
        size_t spaces = 0; /* Owed, and written only before more text. */
        for (uint32_t i = 0; i < table->count; i++) {
            const table_column *column = &table->columns[i];
            const tp_text text = unpack_cell(packed, &at);
            const size_t width = tp_display_width(text);
            const size_t slack = column->width - MIN(width, column->width);
            const size_t before = column->has_numbers && !column->has_text ? slack : 0;
            spaces += before;
            if (text.size > 0) {
                memset(tp_buffer_reserve(out, spaces), ' ', spaces);
                out->size += spaces;
                spaces = 0;
                tp_buffer_append(out, text.data, text.size);
            }
            spaces += slack - before + GAP;
        }
        tp_buffer_append(out, "\n", 1);
    }
}

tp_text_table *tp_text_table_create(const tp_columns *columns, bool bare, bool live) {
    tp_text_table *table = g_new0(tp_text_table, 1);
    table->columns = g_new0(table_column, columns->count);
    table->count = columns->count;
    table->live = live;
    for (uint32_t i = 0; i < columns->count && !bare; i++)
        pack_cell(&table->header, columns->names[i], false);
    measure(table, &table->header);
    return table;
}

void tp_text_table_destroy(tp_text_table *table) {
    if (table == NULL) return;
    tp_buffer_free(&table->header);
    tp_buffer_free(&table->held);
    g_free(table->columns);
    g_free(table);
}

bool tp_text_table_hold(tp_text_table *table, tp_text block) {
    tp_buffer_append(&table->held, block.data, block.size);
    return table->held.size < HELD_BYTES;
}

bool tp_text_table_holds_rows(const tp_text_table *table) { return table->held.size > 0; }

void tp_text_table_lay_out(tp_text_table *table, tp_buffer *out) {
    if (table->live && table->held.size == 0) return;
    if (measure(table, &table->held) || !table->headed) {
        tp_buffer_append(out, "\n", table->headed && table->header.size > 0);
        print(table, &table->header, out);
    }
    print(table, &table->held, out);
    table->headed = true;
    table->held.size = 0;
}

/* A page: one chunk's framed records, and the means to read them a column at a time. */
#pragma once

#include "stream/decode/framing/json.h"
#include "stream/decode/learning/binding.h"

enum { TP_PAGE_FRAMES = 2 };

typedef struct tp_page {
    tp_plan *plan;
    const tp_chunk *chunk;
    tp_table *table; /* A reference; NULL while there is none. */
    /* The record that the chunk before began, and the chunk's own. */
    tp_frame frames[TP_PAGE_FRAMES];
    tp_json_fields fields;
    tp_arena arena;
} tp_page;

typedef struct tp_cursor {
    uint32_t frame, record;
} tp_cursor;

/* Some records of one frame, in order. */
typedef struct tp_selection {
    const tp_frame *frame;
    uint32_t count;
    bool flawed;                         /* Else `flaws` is unset. */
    uint32_t records[TP_BATCH_ROWS + 4]; /* With room to write them four at a time. */
    uint8_t flaws[TP_BATCH_ROWS];        /* Each a tp_flaw_kind. */
} tp_selection;

/* Takes the next records, less blank rows and repeated headers. False at the end. With
 * `all_cells`, a value in a column that seemed to be only a trailing separator is a flaw. */
bool tp_page_select(tp_page *page, tp_cursor *cursor, bool all_cells, tp_selection *selection);
bool tp_page_is_header(tp_page *page, const tp_frame *frame, uint32_t record);

/* Keeps the records that pass, and those whose cells are unknown. Returns how many it dropped. */
uint32_t tp_selection_keep(tp_selection *selection, const bool *passes);
/* Applies a view's --where and, with `by_stock`, --stock. */
void tp_page_filter(tp_page *page, tp_view_plan *view, const tp_binding *binding, bool by_stock,
                    tp_selection *selection, tp_ledger *ledger);

/* Some columns' cells as written, row after row, each marked with its place among them. `found`
 * says for each whether the page has that column at all. */
void tp_page_columns(tp_page *page, const tp_selection *selection, const tp_column *columns,
                     uint32_t count, tp_cell *out, bool *found);
/* The same for one column. */
bool tp_page_column(tp_page *page, const tp_selection *selection, const tp_column *column,
                    tp_cell *out);
/* The same, trimmed. */
bool tp_page_values(tp_page *page, const tp_selection *selection, const tp_column *column,
                    tp_cell *out);
tp_cell tp_page_value(tp_page *page, const tp_frame *frame, uint32_t record,
                      const tp_column *column);
/* True only if all the rows have the same values, or none, in these columns and any between them.
 * Quicker than reading them. */
bool tp_page_are_constant(const tp_page *page, const tp_selection *selection,
                          const tp_column *columns, size_t count);

/* The line, or the message's offset. */
int64_t tp_page_place(const tp_page *page, const tp_frame *frame, uint32_t record);
void tp_page_places(const tp_page *page, const tp_selection *selection, int64_t *places);

TP_INLINE const tp_message *tp_chunk_messages(const tp_chunk *chunk) {
    return (const tp_message *)chunk->messages.data;
}
TP_INLINE size_t tp_chunk_message_count(const tp_chunk *chunk) {
    return chunk->input->is_topic ? chunk->messages.size / sizeof(tp_message) : 0;
}

/* Records that have the same links have their tokens at a fixed stride. So one link is checked in
 * several of them at once, with no search and no branch. */
#include "stream/decode/framing/json_follow.h"

enum { ROWS = TP_JSON_SIDE_BY_SIDE, LONGEST_PAUSE = 128 };

/* From the start of one such record to that of the next. */
typedef struct stride {
    const tp_json_link *const *links, *const *closer; /* The first link and the last. */
    tp_json_pattern ending;                           /* The last and the separator. */
    size_t ending_size, token_bytes, cell_bytes;
    uint32_t lines;
} stride;

/* False if the model does not lend itself to this. */
static bool measure(const char *text, const tp_json_model *model, const tp_json_progress *next,
                    stride *s) {
    if (next->token - model->start.token >= TP_JSON_MODEL_LINKS) return false;
    s->links = s->closer = model->links;
    while (((*s->closer)->flags & (TP_LINK_HAS_EDGES | TP_LINK_ENDS_RECORD)) == 0) s->closer++;
    s->ending_size = (*s->closer)->text.size + next->at - model->end;
    if (((*s->closer)->flags & TP_LINK_HAS_EDGES) != 0 || s->closer == s->links ||
        s->ending_size >= TP_JSON_LINK_BYTES)
        return false;
    tp_json_pattern_set(&s->ending, (tp_text){text + next->at - s->ending_size, s->ending_size});
    s->token_bytes = (size_t)(next->token - model->start.token) * sizeof *next->token;
    s->cell_bytes = (size_t)(next->cell - model->start.cell) * sizeof *next->cell;
    s->lines = next->lines - model->start.lines;
    return true;
}

/* Here and below, `before` is the token that the first record's link is measured from. */
TP_INLINE void check_column(const stride *s, tp_json_pattern pattern, const char *text,
                            const uint32_t *before, tp_near *misfits) {
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++, before = TP_BYTES_ON(before, s->token_bytes))
        misfits[i] |= tp_json_misfit(&pattern, text + *before);
}

/* A bit for each record that does not have the link. */
G_GNUC_NO_INLINE static unsigned check_long_column(const stride *s, const tp_json_link *link,
                                                   const char *text, const uint32_t *before,
                                                   const char *end) {
    unsigned unlike = 0;
    for (int i = 0; i < ROWS; i++, before = TP_BYTES_ON(before, s->token_bytes))
        unlike |= (unsigned)!tp_json_link_leads(link, text + *before, end) << i;
    return unlike;
}

TP_INLINE void put_column(const stride *s, const char *text, uint64_t label, const uint32_t *before,
                          ptrdiff_t to_end, tp_cell *cell) {
    const size_t token_bytes = s->token_bytes, cell_bytes = s->cell_bytes;
    __asm__("" : "+r"(text), "+r"(label)); /* Or their terms are added anew for each row. */
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++) {
        const size_t at = *before;
        tp_json_put_cell(cell, text + at, label, *TP_BYTES_ON(before, to_end) - at);
        cell = TP_BYTES_ON(cell, cell_bytes);
        before = TP_BYTES_ON(before, token_bytes);
        __asm__("" : "+r"(before));
    }
}

/* Writes cells as if all the records were like the model, and returns how many are, from the
 * first. `before` ends the last value of the record in front. */
TP_INLINE unsigned match_rows(const tp_json_scan *scan, const stride *s, const uint32_t *before,
                              tp_cell *cell) {
    const char *const text = scan->frame->text;
    const uint32_t *token = TP_BYTES_ON(before, (*s->closer)->token_bytes);
    tp_near misfits[ROWS] = {0};
    unsigned unlike = 1 << ROWS;
    size_t offset = s->ending_size;
    for (const tp_json_link *const *each = s->links; each < s->closer;
         each++, before = token, offset = 0) {
        const tp_json_link *link = *each;
        check_column(s, link->pattern, text + offset, before, misfits);
        if (G_UNLIKELY((link->flags & TP_LINK_LONG) != 0))
            unlike |= check_long_column(s, link, text + offset, before, scan->end);
        token = TP_BYTES_ON(token, link->token_bytes);
        if (link->cell_bytes != 0)
            put_column(s, text + offset + link->cell_offset, link->label - offset, before,
                       (const char *)token - (const char *)before, cell++);
    }
    check_column(s, s->ending, text, before, misfits);
    tp_near any = {0};
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++) any |= misfits[i];
    if (G_LIKELY(unlike == 1 << ROWS && tp_near_is_zero(any))) return ROWS;
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++) unlike |= (unsigned)!tp_near_is_zero(misfits[i]) << i;
    return tp_mask_first(unlike);
}

static void add_spans(tp_frame *frame, const stride *s, const uint32_t *before, uint32_t line,
                      uint32_t count) {
    tp_span *span = (tp_span *)frame->spans.data + frame->count;
    uint32_t *first = (uint32_t *)frame->firsts.data + frame->count;
    const size_t token_bytes = s->token_bytes;
    const uint32_t width = (uint32_t)(s->cell_bytes / sizeof(tp_cell)), lines = s->lines;
    const uint32_t to_end = (uint32_t)(*s->closer)->text.size, to_next = (uint32_t)s->ending_size;
    frame->count += count;
#pragma GCC unroll 2
    for (uint32_t cells = *first, at = *before; count > 0; count--, line += lines, span++) {
        span->begin = at + to_next;
        at = *(before = TP_BYTES_ON(before, token_bytes));
        *++first = cells += width;
        span->end = at + to_end;
        span->line = line;
    }
}

static void unescape_columns(const stride *s, tp_cell *first, const tp_cell *end, tp_arena *arena) {
    for (const tp_json_link *const *link = s->links; link < s->closer; link++) {
        if (((*link)->flags & TP_LINK_TO_STRING) != 0)
            for (tp_cell *cell = first; cell < end; cell = TP_BYTES_ON(cell, s->cell_bytes))
                tp_json_unescape_cell(cell, arena);
        first = TP_BYTES_ON(first, (*link)->cell_bytes);
    }
}

bool TP_PER_TARGET(tp_json_repeat)(tp_json_scan *scan, const tp_json_model *model,
                                   tp_json_progress *next) {
    tp_json_links *links = &scan->fields->links;
    stride s;
    if (!measure(scan->frame->text, model, next, &s)) {
        links->pause_left = LONGEST_PAUSE;
        return false;
    }
    const tp_json_tokens *tokens = scan->tokens;
    const size_t token_bytes_left =
        (size_t)(tokens->ends + tokens->count - next->token) * sizeof *next->token;
    const uint32_t *const before = next->token - 1 - (*s.closer)->token_bytes / sizeof *before;
    uint32_t taken = 0, count = ROWS;
    for (; count == ROWS && (taken + ROWS) * s.token_bytes <= token_bytes_left; taken += count)
        count = match_rows(scan, &s, TP_BYTES_ON(before, taken * s.token_bytes),
                           TP_BYTES_ON(next->cell, taken * s.cell_bytes));

    add_spans(scan->frame, &s, before, next->lines, taken);
    tp_cell *const end = TP_BYTES_ON(next->cell, taken * s.cell_bytes);
    if (tokens->has_escapes) unescape_columns(&s, next->cell, end, scan->fields->arena);
    scan->lines += taken * s.lines;
    *next = (tp_json_progress){*TP_BYTES_ON(before, taken * s.token_bytes) + s.ending_size,
                               TP_BYTES_ON(next->token, taken * s.token_bytes), end,
                               next->lines + taken * s.lines};
    if (count == ROWS) return true;
    /* The record that ended a run is no good model, and short runs do not pay. */
    links->pause_left = links->pause =
        taken >= ROWS / 2 ? 1 : MIN(2 * links->pause + 1, LONGEST_PAUSE);
    return false;
}

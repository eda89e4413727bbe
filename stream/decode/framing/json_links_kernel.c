/* Takes records by following links. As the ends of the tokens are known ahead, no link waits for
 * the check of the one before. */
#include "stream/decode/framing/json_follow.h"

/* Where records keep going to the parser, only one in so many is tried, and learned from. */
enum { MOST_DOUBT = 32, SKIPPED_IN_DOUBT = 32 };

TP_INLINE tp_json_link *find_link(const tp_json_scan *scan, uint64_t from, const char *at,
                                  size_t key_end) {
    tp_json_link *link = *tp_json_link_list(&scan->fields->links, from, at, key_end);
    for (; link != NULL; link = link->sibling)
        if (G_LIKELY(link->from == from && tp_near_is_zero(tp_json_misfit(&link->pattern, at)) &&
                     (G_LIKELY((link->flags & TP_LINK_LONG) == 0) ||
                      tp_json_link_leads(link, at, scan->end))))
            break;
    return link;
}

G_GNUC_NO_INLINE static tp_cell *take_edges(tp_json_fields *fields, const tp_json_link *link,
                                            const char *at, tp_cell *cell) {
    for (const tp_json_edge *edge = link->edges; edge < link->edges + link->edge_count; edge++) {
        const char **begin = &tp_json_field_in(fields, edge->field)->begin;
        if (!edge->ends) {
            *begin = at + edge->offset;
            continue;
        }
        const tp_text text = tp_json_join_lines(
            (tp_text){*begin, (size_t)(at + edge->offset - *begin)}, fields->arena);
        *cell++ = (tp_cell){text.data, (uint32_t)text.size, edge->field, TP_CELL_JSON};
    }
    return cell;
}

G_GNUC_NO_INLINE static bool repeats_a_field(tp_json_fields *fields, const tp_cell *cell,
                                             const tp_cell *end) {
    for (const uint32_t record = ++fields->records; cell < end; cell++) {
        tp_json_field *field = tp_json_field_in(fields, cell->column);
        if (field->record == record) return true;
        field->record = record;
    }
    return false;
}

typedef enum outcome { TAKEN, UNKNOWN_LINK, OUT_OF_TOKENS, LEFT_TO_PARSER } outcome;

TP_INLINE outcome follow_record(tp_json_scan *scan, const char *text, const uint32_t *last_token,
                                uint64_t context, uint32_t heeded, tp_json_progress *p,
                                tp_json_model *model) {
    const tp_json_progress *start = &model->start;
    uint64_t fields = 0;
    size_t count = 0;
    for (;;) {
        const char *at = text + p->at;
        /* The next token is a link's first key, if it has any. */
        const bool may_be_key = text[*p->token] != ',';
        const tp_json_link *link =
            may_be_key ? find_link(scan, context, at, *p->token - p->at) : NULL;
        if (G_UNLIKELY(link == NULL) && (link = find_link(scan, context, at, 0)) == NULL)
            return p->token < last_token ? UNKNOWN_LINK : OUT_OF_TOKENS;
        /* The usual case is guessed, so that the next search need not wait for this one. */
        if (G_LIKELY(((link->to ^ context) | (link->token_bytes ^ 2 * sizeof *p->token)) == 0)) {
            p->token += 2;
            __asm__("" : "+r"(p->token));
        } else {
            p->token = TP_BYTES_ON(p->token, link->token_bytes);
            context = link->to;
        }
        if (G_UNLIKELY(p->token > last_token)) return OUT_OF_TOKENS;
        p->lines += link->lines;
        fields |= link->fields;
        model->links[count++ % TP_JSON_MODEL_LINKS] = link;
        const uint32_t flags = link->flags & heeded;
        if (G_UNLIKELY(flags != 0)) {
            if (G_UNLIKELY((flags & TP_LINK_HAS_EDGES) != 0))
                p->cell = take_edges(scan->fields, link, at, p->cell);
            if ((flags & TP_LINK_ENDS_RECORD) != 0) {
                p->at += link->text.size;
                break;
            }
        }
        /* An unwanted value is written too, and then written over. */
        const size_t end = p->token[-1];
        tp_json_put_cell(p->cell, at + link->cell_offset, link->label, end - p->at);
        if (G_UNLIKELY((flags & TP_LINK_TO_STRING) != 0))
            tp_json_unescape_cell(p->cell, scan->fields->arena);
        p->cell = TP_BYTES_ON(p->cell, link->cell_bytes);
        p->at = end;
    }
    if (G_UNLIKELY(p->token - start->token > TP_MAX_COLUMNS)) return LEFT_TO_PARSER;
    return G_UNLIKELY(tp_mask_count(fields) != p->cell - start->cell) &&
                   repeats_a_field(scan->fields, start->cell, p->cell)
               ? LEFT_TO_PARSER
               : TAKEN;
}

/* Moves to where the next record would start; false if the run is over. */
TP_INLINE bool pass_separator(const char *text, tp_json_run run, tp_json_progress *p) {
    const char *at = text + p->at;
    if (G_LIKELY(run <= TP_RUN_OF_LINES && at[0] == '\n' && at[1] == '{')) {
        p->lines++;
        p->at++;
        return true;
    }
    at = tp_json_skip_space(at, &p->lines);
    if (run == TP_RUN_OF_ONE || (run == TP_RUN_OF_ELEMENTS && *at++ != ',')) return false;
    at = tp_json_skip_space(at, &p->lines);
    p->at = (size_t)(at - text);
    return *at == '{' || *at == '[';
}

/* Takes records from `next` on, while the tokens at hand last. Leaves `next` at the start of the
 * one that it could not take, if any. */
G_GNUC_NO_INLINE static outcome follow_records(tp_json_scan *scan, uint64_t context,
                                               tp_json_run run, tp_json_progress *next) {
    tp_frame *frame = scan->frame;
    tp_json_tokens *tokens = scan->tokens;
    tp_json_links *links = &scan->fields->links;
    /* Each record has a token, and so has each cell. */
    const size_t most = tokens->count - tokens->first + 1;
    tp_buffer_reserve(&frame->spans, most * sizeof(tp_span));
    tp_buffer_reserve(&frame->firsts, most * sizeof(uint32_t));
    next->cell = (tp_cell *)tp_buffer_reserve(&frame->entries, most * sizeof(tp_cell));
    next->token = tokens->ends + tokens->first;
    const char *const text = frame->text;
    const uint32_t *const last_token = tokens->ends + tokens->count;
    const uint32_t heeded =
        TP_LINK_ENDS_RECORD | TP_LINK_HAS_EDGES | (tokens->has_escapes ? TP_LINK_TO_STRING : 0);

    tp_json_model model;
    outcome result;
    for (;;) {
        tp_json_progress p = model.start = *next;
        result = follow_record(scan, text, last_token, context, heeded, &p, &model);
        if (result == TAKEN && run == TP_RUN_OF_LINES && p.lines != next->lines)
            result = LEFT_TO_PARSER;
        if (result != TAKEN) {
            scan->unknown = result == UNKNOWN_LINK ? text + p.at : scan->end;
            break;
        }
        ((tp_span *)frame->spans.data)[frame->count++] =
            (tp_span){(uint32_t)next->at, (uint32_t)(model.end = p.at), next->lines};
        ((uint32_t *)frame->firsts.data)[frame->count] = (uint32_t)(p.cell - tp_frame_cells(frame));
        scan->lines = p.lines;
        const bool goes_on = pass_separator(text, run, &p);
        *next = p;
        if (!goes_on) break;
        if (links->pause_left > 0) {
            links->pause_left--;
        } else if (TP_PER_TARGET(tp_json_repeat)(scan, &model, next) &&
                   tokens->fault == UINT32_MAX) {
            result = OUT_OF_TOKENS;
            break;
        }
    }
    tokens->first = (uint32_t)(next->token - tokens->ends);
    tokens->sought = (uint32_t)next->at;
    frame->spans.size = frame->count * sizeof(tp_span);
    frame->firsts.size = (frame->count + 1) * sizeof(uint32_t);
    frame->entries.size = (size_t)((char *)next->cell - frame->entries.data);
    return result;
}

/* Tokens are read past the end of a message, as most are far shorter than a piece. */
static void read_tokens(tp_json_scan *scan) {
    if (scan->end < scan->tokens->text + scan->tokens->size) *scan->end = scan->after_end;
    TP_PER_TARGET(tp_json_read_tokens)(scan->tokens);
    *scan->end = '\0';
}

static void seek(tp_json_scan *scan, uint32_t at) {
    tp_json_tokens *tokens = scan->tokens;
    if (at < tokens->sought || at > tokens->fault || at >= tokens->read + tokens->piece_bytes)
        tp_json_tokens_restart(tokens, at);
    if (at >= tokens->read && tokens->fault == UINT32_MAX) {
        tokens->first = tokens->count;
        read_tokens(scan);
    }
    while (tokens->ends[tokens->first] <= at) tokens->first++;
}

/* Returns how much that speaks against trying again. */
static int32_t follow_run(tp_json_scan *scan, const char *at, unsigned depth, tp_json_run run) {
    const uint64_t context = tp_json_context_number(
        (tp_json_context){.depth = depth, .position = TP_JSON_BEFORE_RECORD});
    const tp_frame *frame = scan->frame;
    tp_json_tokens *tokens = scan->tokens;
    const uint32_t count = frame->count;
    tp_json_progress next = {.at = (size_t)(at - frame->text), .lines = scan->lines};
    seek(scan, (uint32_t)next.at);
    while (follow_records(scan, context, run, &next) == OUT_OF_TOKENS &&
           tokens->fault == UINT32_MAX) {
        if (tokens->count - tokens->first > TP_MAX_COLUMNS) return MOST_DOUBT;
        read_tokens(scan);
    }
    return frame->count == count ? 1 : -2 * (int32_t)(frame->count - count);
}

const char *TP_PER_TARGET(tp_json_follow)(tp_json_scan *scan, const char *at, unsigned depth,
                                          tp_json_run run) {
    int32_t *doubt = &scan->fields->doubts[depth > 0];
    scan->unknown = scan->end;
    if (*doubt > MOST_DOUBT) {
        --*doubt;
        return NULL;
    }
    const tp_frame *frame = scan->frame;
    const uint32_t count = frame->count;
    *doubt += follow_run(scan, at, depth, run);
    *doubt = *doubt > MOST_DOUBT ? MOST_DOUBT + SKIPPED_IN_DOUBT : MAX(*doubt, 0);
    if (frame->count == count) return NULL;
    return frame->text + ((const tp_span *)frame->spans.data)[frame->count - 1].end;
}

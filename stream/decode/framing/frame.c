#include "stream/decode/framing/frame.h"

#include <stdlib.h>

static void add_start(tp_frame *frame, uint32_t at) {
    const uint64_t start = tp_load64(frame->text + at) & UINT64_MAX >> 8;
    tp_buffer_append(&frame->starts, &start, sizeof start);
}

void tp_frame_start(tp_frame *frame, char *text, bool json) {
    *frame = (tp_frame){.text = text,
                        .json = json,
                        .firsts = frame->firsts,
                        .entries = frame->entries,
                        .starts = frame->starts,
                        .spans = frame->spans,
                        .tall = frame->tall,
                        .flaws = frame->flaws};
    frame->firsts.size = frame->entries.size = frame->spans.size = 0;
    frame->starts.size = frame->tall.size = frame->flaws.size = 0;
    const uint32_t first = 0, before_text = UINT32_MAX;
    tp_buffer_append(&frame->firsts, &first, sizeof first);
    tp_buffer_append(&frame->entries, &before_text, json ? 0 : sizeof before_text);
    if (!json && text != NULL) add_start(frame, 0);
}

void tp_frame_free(tp_frame *frame) {
    tp_buffer_free(&frame->firsts);
    tp_buffer_free(&frame->entries);
    tp_buffer_free(&frame->starts);
    tp_buffer_free(&frame->spans);
    tp_buffer_free(&frame->tall);
    tp_buffer_free(&frame->flaws);
}

void tp_frame_flaw(tp_frame *frame, uint32_t record, tp_flaw_kind kind, tp_text found) {
    const tp_flaw flaw = {record, kind, found};
    tp_buffer_append(&frame->flaws, &flaw, sizeof flaw);
}

void tp_frame_end_row(tp_frame *frame) {
    const uint32_t last = (uint32_t)(frame->entries.size / sizeof last) - 1;
    tp_buffer_append(&frame->firsts, &last, sizeof last);
    add_start(frame, tp_frame_marks(frame)[last] + 1);
    frame->count++;
}

void tp_frame_refuse(tp_frame *frame, uint32_t until, tp_flaw_kind kind) {
    tp_frame_flaw(frame, frame->count, kind, (tp_text){0});
    const uint32_t end = until - 1;
    if (frame->json) {
        tp_frame_add_span(frame, (tp_span){frame->consumed, end, frame->lines});
    } else {
        tp_buffer_append(&frame->entries, &end, sizeof end);
        tp_frame_end_row(frame);
    }
    frame->consumed = until;
    frame->lines++;
}

tp_text tp_frame_record(const tp_frame *frame, uint32_t record) {
    const uint32_t begin = tp_frame_begin(frame, record);
    uint32_t end = frame->json ? ((const tp_span *)frame->spans.data)[record].end
                               : tp_frame_marks(frame)[tp_frame_firsts(frame)[record + 1]];
    while (end > begin && frame->text[end - 1] == '\r') end--;
    return (tp_text){frame->text + begin, end - begin};
}

int64_t tp_frame_line(const tp_frame *frame, uint32_t record) {
    if (frame->json) return frame->first_line + ((const tp_span *)frame->spans.data)[record].line;
    const tp_tall_record *tall = (const tp_tall_record *)frame->tall.data;
    size_t before = 0;
    for (size_t after = frame->tall.size / sizeof *tall; before < after;) {
        const size_t middle = (before + after) / 2;
        if (tall[middle].record < record)
            before = middle + 1;
        else
            after = middle;
    }
    return frame->first_line + record + (before > 0 ? tall[before - 1].extra_lines : 0);
}

static int compare_flaws(const void *a, const void *b) {
    const uint32_t left = ((const tp_flaw *)a)->record, right = ((const tp_flaw *)b)->record;
    return (left > right) - (left < right);
}

const tp_flaw *tp_frame_find_flaw(const tp_frame *frame, uint32_t record) {
    if (frame->flaws.size == 0) return NULL;
    const tp_flaw wanted = {.record = record};
    return bsearch(&wanted, frame->flaws.data, frame->flaws.size / sizeof wanted, sizeof wanted,
                   compare_flaws);
}

uint32_t tp_count_byte(tp_text text, char byte) {
    uint32_t count = 0;
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, byte, (size_t)(end - at))) != NULL; at++)
        count++;
    return count;
}

/* Records repeat the text between their values. A link is one such stretch that the parser has
 * read, with all that it did there:
 *
 *     {"sym":"A","quote":{"bid":1.5,"sizes":[3,4]}}
 *     ^^^^^^^   ^^^^^^^^^^^^^^^^   ^^^^^^^^^^ ^ ^^^
 *
 * The same text in the same context has the same effect. So a record that is only known links and
 * sound tokens needs no parsing. Any other goes to the parser, which alone judges what is wrong. */
#pragma once

#include "stream/decode/framing/frame.h"

/* What the parser has open. */
typedef struct tp_json_context {
    uint64_t depth : 8;       /* Of the record. */
    uint64_t position : 13;   /* In a record that is an array, from 1. */
    uint64_t field : 16;      /* The innermost that is open. */
    uint64_t containers : 27; /* If that is an array: a 1, then a bit for it and each in it. */
} tp_json_context;

enum { TP_JSON_BEFORE_RECORD = (1 << 13) - 1, TP_JSON_MOST_CONTAINERS = 26 };

TP_INLINE uint64_t tp_json_context_number(tp_json_context context) {
    static_assert(sizeof context == sizeof(uint64_t), "it has no padding");
    return tp_load64(&context);
}

/* Where an array or object that is a cell begins or ends. */
typedef struct tp_json_edge {
    uint32_t offset;
    uint16_t field;
    bool ends;
} tp_json_edge;

enum { TP_JSON_MOST_EDGES = 8, TP_JSON_LINK_BYTES = 32, TP_JSON_LINK_LIST_BITS = 9 };

typedef enum tp_json_link_flag {
    TP_LINK_ENDS_RECORD = 1,
    TP_LINK_HAS_EDGES = 2,
    TP_LINK_TO_STRING = 4, /* That is a cell. */
    TP_LINK_LONG = 8,
} tp_json_link_flag;

/* Each byte is from `most` down to `most - span`. */
typedef struct tp_json_pattern {
    char most[TP_JSON_LINK_BYTES], span[TP_JSON_LINK_BYTES];
} tp_json_pattern;

typedef struct tp_json_link {
    tp_json_pattern pattern; /* Its bytes and the value's first, as far as they fit. */
    uint64_t label;          /* With the bytes up to the value's end, the cell's second word. */
    uint64_t fields;         /* A bit for the field of each cell; some share one. */
    size_t cell_offset;      /* Where the cell's text starts. */
    size_t cell_bytes;       /* 0 if the value is not wanted. */
    size_t token_bytes;      /* Of the ends of its keys and its value. */
    uint32_t lines, flags;

    uint64_t from, to; /* Contexts. */
    struct tp_json_link *sibling;
    tp_text text;
    int8_t least_first, most_first; /* Of the value. */
    uint32_t edge_count;
    const tp_json_edge *edges;
} tp_json_link;

typedef struct tp_json_links {
    uint32_t pause, pause_left; /* Records to take singly before trying side by side again. */
    tp_json_link *lists[1 << TP_JSON_LINK_LIST_BITS];
} tp_json_links;

/* The link that the parser is reading. */
typedef struct tp_json_gap {
    const char *begin; /* NULL if there is nothing to learn. */
    tp_json_context from;
    uint32_t members, edge_count;
    tp_json_edge edges[TP_JSON_MOST_EDGES];
} tp_json_gap;

/* Of padded text, followed by anything. */
TP_INLINE void tp_json_pattern_set(tp_json_pattern *pattern, tp_text text) {
    memcpy(pattern->most, text.data, sizeof pattern->most);
    const int8_t size = (int8_t)MIN(text.size, TP_JSON_LINK_BYTES);
    for (int i = 0; i < TP_JSON_LINK_BYTES; i++) pattern->span[i] = -((int8_t)i >= size);
}

/* Links are listed by their text up to the end of their first key; `size` is 0 with none. */
TP_INLINE tp_json_link **tp_json_link_list(tp_json_links *links, uint64_t from, const char *text,
                                           size_t size) {
    const uint64_t ends = tp_load64(text) + tp_load64(text + MAX(size, 8) - 8);
    const uint64_t key = size == 0 ? 0 : ends << 8 * (8 - MIN(size, 8));
    return &links->lists[(from + key) * UINT64_C(0x9E3779B97F4A7C15) >>
                         (64 - TP_JSON_LINK_LIST_BITS)];
}

/* Whether the text before `end` is the link's, and then starts the link's kind of value. */
bool tp_json_link_leads(const tp_json_link *link, const char *at, const char *end);

/* Framing JSON records. Numbers keep their text, and nested fields are named `a.b`. */
#pragma once

#include "stream/core/keys.h"
#include "stream/decode/framing/json_links.h"
#include "stream/decode/framing/json_tokens.h"

typedef enum tp_field_use {
    TP_FIELD_WANTED = 1, /* Its values become cells. */
    TP_FIELD_WHOLE = 2,  /* Wanted by name, so an object is a value too. */
    TP_FIELD_DATA = 4,   /* A reply's: `data` at the top, */
    TP_FIELD_CODE = 8,   /* and `retCode`. */
} tp_field_use;

typedef struct tp_json_field {
    uint32_t parent;
    uint32_t key_size; /* The key is the end of its name. */
    uint32_t use;      /* A set of tp_field_use. */
    uint32_t record;   /* The last that had it, and where in the cells. */
    uint32_t cell;
    uint32_t column;    /* Of its cells: the first field of its name. `"a.b"` is `"a":{"b"`. */
    uint64_t key_start; /* Its first eight bytes. */
    const char *begin;  /* Of its array or object, while links lead through that. */
} tp_json_field;

/* The fields of one chunk's records. Number 0 is the record itself. */
typedef struct tp_json_fields {
    tp_buffer fields;   /* Of tp_json_field. */
    tp_buffer names;    /* Of tp_text. */
    tp_columns columns; /* Those names. */
    tp_buffer numbered; /* Of uint32_t: the field for each position in an array. */
    tp_keys dotted;     /* The names of wanted fields that have a dot, each with its column. */
    uint32_t records;   /* Begun so far. */
    tp_json_links links;
    /* That links pay, for documents and for the records in them. These outlast the chunk. */
    int32_t doubts[2];
    uint16_t *slots;
    uint32_t slot_mask;
    const tp_columns *wanted; /* NULL for all. */
    tp_columns whole;         /* Wanted with all: an object of such a name is a value too. */
    char **position_names;    /* --columns, or NULL. */
    tp_arena *arena;
} tp_json_fields;

void tp_json_fields_start(tp_json_fields *fields, const tp_columns *wanted, char **position_names,
                          tp_arena *arena);
void tp_json_fields_free(tp_json_fields *fields);
/* Finds or adds a field, which moves them all; `key` is padded. Past a limit, returns 0 and says
 * which. */
uint32_t tp_json_field_of(tp_json_fields *fields, uint32_t parent, tp_text key, tp_flaw_kind *flaw);
uint32_t tp_json_field_at(tp_json_fields *fields, uint32_t position, tp_flaw_kind *flaw);

TP_INLINE tp_json_field *tp_json_field_in(const tp_json_fields *fields, uint32_t number) {
    return (tp_json_field *)fields->fields.data + number;
}

/* One pass over text that is followed by a NUL. */
typedef struct tp_json_scan {
    tp_frame *frame;
    tp_json_fields *fields;
    tp_json_tokens *tokens;
    char *end;      /* The NUL, */
    char after_end; /* and the byte that it stands in for. */
    uint32_t lines;
    uint32_t members;  /* Of the record so far. */
    bool may_be_reply; /* The record is a whole document, and has a field that a reply has. */
    bool top_level;    /* Stop at a `data` array of objects, and point `records` to it. */
    const char *records;
    bool has_more_of_reply; /* Than that array. */
    tp_flaw_kind flaw;      /* Why a call gave NULL, */
    const char *failed;     /* and where. */
    tp_json_context context;
    tp_json_gap gap;
    const char *unknown; /* The record's links are worth learning from here on. */
} tp_json_scan;

/* `record` and `skip` take the value's first byte and return the one after its last, or NULL. */
typedef struct tp_json_parser {
    /* An object or an array, as cells at the end of the frame's entries. */
    const char *(*record)(tp_json_scan *scan, const char *at, unsigned depth);
    const char *(*skip)(tp_json_scan *scan, const char *at, unsigned depth);
} tp_json_parser;
TP_KERNEL_DECLARE(const tp_json_parser, tp_json_parse);

/* Learns the scan's gap, which leads to the record's end or to a value. That is a cell of `field`,
 * unless it is 0. */
void tp_json_learn_link(tp_json_scan *scan, const char *end, uint32_t field, bool ends_record);

typedef enum tp_json_run {
    TP_RUN_OF_DOCUMENTS,
    TP_RUN_OF_LINES, /* Documents with no line end inside. */
    TP_RUN_OF_ELEMENTS,
    TP_RUN_OF_ONE,
} tp_json_run;

/* Adds records for as long as their links are known, and returns the end of the last, or NULL if
 * the first is for the parser. */
typedef const char *tp_json_follower(tp_json_scan *scan, const char *at, unsigned depth,
                                     tp_json_run run);
TP_KERNEL_DECLARE(tp_json_follower, tp_json_follow);

/* By a value's first byte. */
TP_INLINE tp_cell_kind tp_json_kind_of(char first) {
    if (first == '"' || first == 'n') return TP_CELL_TEXT;
    return first >= '[' ? TP_CELL_JSON : TP_CELL_NUMBER;
}

TP_INLINE const char *tp_json_skip_space(const char *at, uint32_t *lines) {
    for (; (uint8_t)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'); at++)
        *lines += *at == '\n';
    return at;
}

TP_INLINE const char *tp_json_fail(tp_json_scan *scan, const char *at, tp_flaw_kind flaw) {
    scan->failed = at;
    scan->flaw = flaw;
    return NULL;
}

/* The text of a valid string's inside, copied only if need be. Half a surrogate pair becomes
 * U+FFFD. */
tp_text tp_json_unescape(tp_text inside, tp_arena *arena);
/* A valid value on one line, likewise. */
tp_text tp_json_join_lines(tp_text value, tp_arena *arena);
/* An array of scalars as their texts, each ended by a NUL; false if `text` is no such array. */
bool tp_json_list(tp_text text, tp_kernel kernel, tp_arena *arena, tp_text *list);

/* Where in a document the text so far has ended. Saved with checkpoints. */
typedef struct tp_json_place {
    uint8_t in_documents; /* In a top-level array, each of whose elements has --records. */
    uint8_t objects;      /* Open around the array of records. */
    uint8_t in_records;
    uint8_t after_element; /* A comma or the array's end is next. */
    uint8_t mid_line;      /* Inside a document, and after more than its line's indent. */
} tp_json_place;

/* Whether only an indent is in front of `at` on its line. */
bool tp_json_starts_line(const char *text, const char *at, bool starts_mid_line);

typedef struct tp_json_framer {
    const tp_json_parser *parser;
    tp_json_follower *follow;
    tp_json_fields *fields;
    tp_json_tokens *tokens; /* Of the frame's text. */
    char **path;            /* The parts of --records, or NULL. */
} tp_json_framer;

/* Adds the records from `consumed` up to `until`. If `final`, the text ends with a line end and
 * `place` is left at the top. */
void tp_json_frame(tp_frame *frame, const tp_json_framer *framer, tp_json_place *place,
                   uint32_t until, bool final);
/* From between documents, adds such records as are known by their links and lie within a line each.
 * Returns whether there were any. */
bool tp_json_frame_known_lines(tp_frame *frame, const tp_json_framer *framer);

/* A binding: where one view finds its roles, filters and columns in one input, and how their
 * values are spelled. It is counted by reference and, once shared, does not change. */
#pragma once

#include "stream/decode/learning/table.h"
#include "stream/decode/numbers.h"

typedef enum tp_origin {
    TP_ABSENT,
    TP_FROM_CELL,
    TP_FROM_FIELD,         /* The JSON field of exactly this name. */
    TP_FROM_SIMILAR_FIELD, /* No field of such a name has been seen yet. */
    TP_FROM_CONSTANT,
    TP_FROM_MESSAGE_KEY,
    TP_FROM_MESSAGE_TIME,
    TP_FROM_ARRIVAL,
} tp_origin;

typedef struct tp_column {
    tp_origin origin;
    tp_cell_kind kind; /* Given to its cells, unless they are JSON's. */
    uint32_t index;    /* Of a cell. */
    tp_text name;
    tp_text constant;
} tp_column;

/* All that a view's sample taught; the rest of a binding follows from it and the table. */
typedef struct tp_lessons {
    tp_columns fields; /* Of JSON: those that the sample's records had. */
    tp_text kinds;     /* Of delimited text: 'n' for each column of numbers, else 't'. */
    bool has_message_keys;
    bool spelled; /* What follows has been learned. */
    tp_time_spelling spelling;
    char marks[TP_ROLE_COUNT];
    bool newest_first;
    uint32_t rows; /* In all samples so far. */
} tp_lessons;

typedef struct tp_binding {
    tp_lessons lessons;
    tp_column roles[TP_ROLE_COUNT]; /* Absent unless in use. */
    tp_column *wheres;
    tp_column *shown; /* The batch's columns or, if `sparse`, those after the record's own. */
    tp_columns shown_names;
    bool sparse;
    bool from_quotes;
    bool wants_nothing; /* The input lacks an optional role, so all its rows are filtered. */
    bool unfiltered;    /* Its lines have no cells to filter by. */
    tp_time_rules time_rules;
    tp_clock_proof *clock_proof; /* The view's. */
    tp_error *problem;           /* Why no row can be used, or NULL. */
    tp_arena arena;
} tp_binding;

tp_binding *tp_bind(tp_plan *plan, size_t view, const tp_input *input, const tp_table *table,
                    const tp_lessons *lessons);
void tp_binding_release(tp_binding *binding); /* Accepts NULL. */
/* Keeps the first problem. */
void tp_binding_refuse(tp_binding *binding, const tp_error *problem);

/* Tells the plan which of its demands the input meets. Refuses one that it cannot, if no other
 * input could. */
void tp_binding_answer_demands(tp_binding *binding, tp_plan *plan, size_t view,
                               const tp_input *input, const tp_table *table);

tp_number_rules tp_binding_number_rules(const tp_binding *binding, const tp_view *view,
                                        tp_role role);

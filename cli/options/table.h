/* The one table of commands and options. Parsing, job files, help, the manual page, completions
 * and docs/options.md are all made from it. */
#pragma once

#include "cli/options/request.h"
#include "stream/core/context.h"
#include "stream/core/operator.h"

typedef enum tp_command_bit {
    TP_AVG = 1 << 0,
    TP_HIGHLOW = 1 << 1,
    TP_BARS = 1 << 2,
    TP_TAGS = 1 << 3,
    TP_TIERS = 1 << 4,
    TP_CAT = 1 << 5,
    TP_REPLAY = 1 << 6,
    TP_WATCH = 1 << 7,
    TP_PARTITIONS = 1 << 8,
    TP_RUN = 1 << 9,
    TP_SAMPLE = 1 << 10,
    TP_REFERENCE = 1 << 11,

    TP_PRICE_OPERATORS = TP_AVG | TP_HIGHLOW | TP_BARS,
    TP_OPERATORS = TP_PRICE_OPERATORS | TP_TAGS | TP_TIERS | TP_CAT, /* What a job may hold. */
} tp_command_bit;

typedef bool tp_command_run(tp_request *request, tp_context *context, tp_error *err);

typedef struct tp_example {
    const char *purpose, *line;
} tp_example;

struct tp_command {
    const char *name;
    tp_command_bit bit;
    const char *operands;
    const char *summary; /* A few words, for lists. */
    const char *details;
    tp_command_run *run;
    tp_operator_create *create; /* NULL if it has no single operator. */
    const char *default_window;
    tp_example examples[4]; /* Ends with an empty one. */
};

typedef enum tp_value_type {
    TP_VALUE_FLAG,      /* bool */
    TP_VALUE_YES,       /* tp_choice */
    TP_VALUE_NO,        /* tp_choice */
    TP_VALUE_TEXT,      /* const char * */
    TP_VALUE_SEPARATOR, /* The same, in which a tab may be spelled out. */
    TP_VALUE_PATH,      /* const char * */
    TP_VALUE_LIST,      /* char **, split at commas */
    TP_VALUE_REPEATED,  /* char **, one for each use */
    TP_VALUE_PAIRS,     /* The same, each NAME=VALUE. Errors never show them. */
    TP_VALUE_CHOICE,    /* An enum whose 0 is "not given": one of the words in `argument`. */
    TP_VALUE_SIDE,      /* bool: the second of the two words in `argument`. */
    TP_VALUE_CHARACTER, /* char */
    TP_VALUE_COUNT,     /* uint64_t, above 0 */
    TP_VALUE_SIZE,      /* uint64_t bytes */
    TP_VALUE_LENGTH,    /* int64_t nanoseconds, above 0 */
    TP_VALUE_DELAY,     /* int64_t nanoseconds */
    TP_VALUE_SPEED,     /* double */
} tp_value_type;

typedef struct tp_option {
    const char *name;
    tp_value_type type;
    const char *argument; /* As help shows it; NULL if it takes none. */
    bool per_task;        /* `offset` is into tp_task_request, not tp_request. */
    size_t offset;
    unsigned commands; /* Of tp_command_bit. */
    const char *help;
    const char *preset; /* The default, as a user would type it. */
    uint64_t most;      /* Of a count. */
    char letter;
    bool saved; /* Saved state fits only the value that it was made with. */
} tp_option;

typedef struct tp_option_group {
    const char *title;
    const tp_option *options; /* Ends with one that has no name. */
} tp_option_group;

/* Both end with an empty row. */
extern const tp_command tp_commands[];
extern const tp_option_group tp_option_groups[];

#define TP_EACH_COMMAND(command)                                                                   \
    for (const tp_command *command = tp_commands; command->name; command++)
#define TP_EACH_GROUP(group)                                                                       \
    for (const tp_option_group *group = tp_option_groups; group->title; group++)
#define TP_EACH_OPTION_IN(group, option)                                                           \
    for (const tp_option *option = (group)->options; option->name; option++)
#define TP_EACH_OPTION(option)                                                                     \
    TP_EACH_GROUP (option##_group)                                                                 \
        TP_EACH_OPTION_IN (option##_group, option)

/* These refuse an unknown name, and suggest the nearest. `among` is a set of tp_command_bit;
 * `dashes` goes before an option's name in the message. */
const tp_command *tp_command_find(const char *name, unsigned among, const char *kind,
                                  tp_error *err);
const tp_option *tp_option_find(tp_text name, const char *dashes, tp_error *err);

/* Whether a command's help lists the option. `run` takes more than it lists: all that its
 * operators take. */
bool tp_option_is_listed(const tp_option *option, const tp_command *command);
/* The names of a set of commands, as "avg, bars". Free with g_free. */
char *tp_command_names(unsigned commands);
/* "; did you mean X?" for the nearest of `names`, or "". Free with g_free. */
char *tp_suggest(const char *const *names, const char *dashes, tp_text typed);

#include "cli/options/arguments.h"

#include <argp.h>
#include <errno.h>

#include "cli/options/job.h"

enum { FIRST_LONG_KEY = 0x100 };

typedef struct parser {
    tp_arguments *arguments;
    int word; /* The index in argv of the option that argp is reading. */
    tp_error *err;
} parser;

/* The option that a word such as --window=5s or -oFILE names in full. argp would also take any
 * beginning of a name, but a script that relied on one would break when an option is added. */
static const tp_option *option_typed(const char *word, tp_error *err) {
    if (word[1] == '-')
        return tp_option_find((tp_text){word + 2, strcspn(word + 2, "=")}, "--", err);
    TP_EACH_OPTION (option) {
        if (option->letter == word[1]) return option;
    }
    const tp_text name = {word + 1, strcspn(word + 1, "=")};
    const tp_option *meant = tp_option_find(name, "--", err);
    if (meant != NULL)
        tp_refuse(err, "write --%s, with two dashes", meant->name);
    else
        tp_refuse(err, "unknown option %s", tp_quote((tp_text){word, name.size + 1}).text);
    return NULL;
}

static void explain_refusal(const char *word, tp_error *err) {
    const tp_option *option = option_typed(word, err);
    if (option == NULL) return;
    if (option->argument != NULL)
        tp_refuse(err, "--%s needs a value: %s", option->name, option->argument);
    else
        tp_refuse(err, "--%s takes no value", option->name);
}

static bool take_option(parser *self, const char *word, const char *value) {
    const tp_option *option = option_typed(word, self->err);
    if (option == NULL) return false;
    GArray *givens = self->arguments->givens;
    if (option->type == TP_VALUE_PATH && tp_givens_texts(givens, option)->len > 0)
        return tp_refuse(self->err, "--%s is given twice", option->name);
    tp_givens_add(givens, option, value != NULL ? value : "true");
    return true;
}

static error_t take(int key, char *value, struct argp_state *state) {
    parser *self = state->input;
    if (key == ARGP_KEY_ERROR && self->err->fault == 0)
        explain_refusal(state->argv[self->word], self->err);
    if (key >= ARGP_KEY_END) return ARGP_ERR_UNKNOWN;

    if (key == ARGP_KEY_ARG)
        g_ptr_array_add(self->arguments->operands, value);
    else if (key == 'h')
        self->arguments->wants_help = true;
    else if (!take_option(self, state->argv[self->word], value))
        return EINVAL;
    self->word = state->next;
    return 0;
}

bool tp_arguments_parse(int argc, char **argv, tp_arguments *arguments, tp_error *err) {
    *arguments = (tp_arguments){.givens = tp_givens_create(), .operands = g_ptr_array_new()};
    /* argp knows every command's options, so that a misplaced one is told from a mistyped one. */
    g_autoptr(GArray) rows = g_array_new(true, true, sizeof(struct argp_option));
    g_array_append_vals(rows, &(struct argp_option){.name = "help", .key = 'h'}, 1);
    TP_EACH_OPTION (option) {
        const int key = option->letter ? option->letter : FIRST_LONG_KEY + (int)rows->len;
        const struct argp_option row = {.name = option->name, .key = key, .arg = option->argument};
        g_array_append_val(rows, row);
    }
    const struct argp argp = {.options = (struct argp_option *)rows->data, .parser = take};
    parser self = {.arguments = arguments, .word = 1, .err = err};
    err->fault = 0;
    return argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &self) == 0;
}

void tp_arguments_free(tp_arguments *arguments) {
    g_array_unref(arguments->givens);
    g_ptr_array_unref(arguments->operands);
}

static bool start_request(const tp_arguments *arguments, const tp_command *command,
                          tp_request *request, tp_error *err) {
    const GPtrArray *operands = arguments->operands;
    if (command->bit == TP_RUN) {
        if (operands->len == 1) return tp_job_load(operands->pdata[0], command, request, err);
        return tp_refuse(err, "run takes one job file, as in: tickpipe run job.json");
    }
    tp_request_init(request, command, 1);
    tp_request_init_task(request, 0, command);
    if (operands->len == 0) return true;
    request->inputs = tp_request_keep(request, g_new0(char *, operands->len + 1));
    memcpy(request->inputs, operands->pdata, operands->len * sizeof(char *));
    return true;
}

bool tp_arguments_to_request(const tp_arguments *arguments, const tp_command *command,
                             tp_request *request, tp_error *err) {
    *request = (tp_request){0};
    if (!start_request(arguments, command, request, err)) return false;
    for (unsigned i = 0; i < arguments->givens->len; i++) {
        const tp_given *given = &g_array_index(arguments->givens, tp_given, i);
        if (!tp_given_store_in_tasks(given, request, 0, request->task_count, err))
            return tp_error_prefix(err, "--%s: ", given->option->name);
    }
    return true;
}

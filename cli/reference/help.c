#include <argp.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reference/reference.h"
#include "cli/run/places.h"

char *tp_option_help(const tp_option *option) {
    if (option->preset == NULL) return g_strdup(option->help);
    const char *preset = tp_is_stdout(option->preset) ? "stdout" : option->preset;
    return g_strdup_printf("%s; %s by default", option->help, preset);
}

char *tp_option_usage(const tp_option *option) {
    const char letter[] = {option->letter ? '-' : '\0', option->letter, ',', ' ', '\0'};
    return g_strconcat(letter, "--", option->name, option->argument ? " " : NULL, option->argument,
                       NULL);
}

void tp_write_overview(GString *out) {
    g_string_append(out, "Usage: tickpipe COMMAND [INPUT...] [OPTION...]\n"
                         "Computes " TP_TAGLINE ".\n\nCommands:\n");
    TP_EACH_COMMAND (command) {
        g_string_append_printf(out, "  %-12s%s\n", command->name, command->summary);
    }
    g_string_append(out, "\nTry it:\n  tickpipe sample trades | tickpipe bars\n\n"
                         "'tickpipe COMMAND --help' gives a command's options and examples.\n"
                         "'tickpipe --version' names the libraries and the kernel in use.\n");
}

void tp_write_examples(const tp_command *command, const char *indent, GString *out) {
    for (const tp_example *example = command->examples; example->line != NULL; example++)
        g_string_append_printf(out, "%s# %s\n%stickpipe %s\n", indent, example->purpose, indent,
                               example->line);
}

static void list_group(const tp_option_group *group, const tp_command *command, GArray *rows) {
    bool headed = false;
    TP_EACH_OPTION_IN (group, option) {
        if (!tp_option_is_listed(option, command)) continue;
        if (!headed) {
            const struct argp_option heading = {.doc = g_strconcat(group->title, ":", NULL)};
            g_array_append_val(rows, heading);
            headed = true;
        }
        const struct argp_option row = {.name = option->name,
                                        .key = option->letter,
                                        .arg = option->argument,
                                        .doc = tp_option_help(option)};
        g_array_append_val(rows, row);
    }
}

static void clear_row(void *row) { g_free((char *)((struct argp_option *)row)->doc); }

void tp_write_command_help(const tp_command *command, GString *out) {
    g_autoptr(GArray) rows = g_array_new(true, true, sizeof(struct argp_option));
    g_array_set_clear_func(rows, clear_row);
    TP_EACH_GROUP (group) {
        list_group(group, command, rows);
    }
    const bool reads = strstr(command->operands, "INPUT") != NULL;
    g_autofree char *name = g_strconcat("tickpipe ", command->name, NULL);
    g_autofree char *doc = g_strconcat(command->summary, ".\n\n", command->details,
                                       reads ? "\n\n" TP_ABOUT_INPUTS : "", NULL);
    const struct argp argp = {.options = rows->len > 0 ? (struct argp_option *)rows->data : NULL,
                              .args_doc = command->operands,
                              .doc = doc};
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    argp_help(&argp, stream, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_PRE_DOC, name);
    fclose(stream);
    g_string_append_printf(out, "%s\nExamples:\n", text);
    tp_write_examples(command, "  ", out);
}

bool tp_reference_command(tp_request *request, G_GNUC_UNUSED tp_context *context, tp_error *err) {
    static const struct {
        const char *name;
        tp_reference_writer *write;
    } kinds[] = {{"man", tp_write_manual},
                 {"markdown", tp_write_markdown},
                 {"bash", tp_write_bash_completion},
                 {"zsh", tp_write_zsh_completion}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && request->inputs[1] == NULL; i++) {
        if (strcmp(request->inputs[0], kinds[i].name) != 0) continue;
        g_autoptr(GString) text = g_string_new("");
        kinds[i].write(text);
        return tp_console_print(text, err);
    }
    return tp_refuse(err, "reference takes one of %s", request->command->operands);
}

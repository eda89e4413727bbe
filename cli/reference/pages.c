/* The manual page and docs/options.md. */
#include "cli/reference/reference.h"

#define ABOUT_VALUES                                                                               \
    "A DURATION is written as 250ms, 5s, 1m, 4h or 1d, and a SIZE as 64M or 2G. A COL is a "       \
    "column's name, or its number from 1 where there is no header."
#define ABOUT_STATUS                                                                               \
    "The exit status is 0 when done, 1 for bad data or a failure, and 2 for a wrong call. "        \
    "SIGINT or SIGTERM ends a live run in order, with status 0. A finite run dies by the signal "  \
    "and leaves no output file."

static const struct {
    const char *name, *meaning;
} variables[] = {
    {"TMPDIR", "Where temporary files go once a run reaches --memory."},
    {"NO_COLOR", "If set, watch uses no colour."},
    {"TICKPIPE_KERNEL", "portable, avx2 or avx512: use no faster vector code than this."},
};

/* Appends roff as it is in `before`, then plain text and a line end. */
static void roff(GString *out, const char *before, const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_append_printf(out, "%s%s\n", before, escaped->str);
}

static void roff_command(const tp_command *command, GString *out) {
    g_autofree char *usage = g_strconcat(command->name, " ", command->operands, NULL);
    g_autofree char *about = g_strconcat(command->summary, ". ", command->details, NULL);
    g_autoptr(GString) examples = g_string_new("");
    tp_write_examples(command, "", examples);
    roff(out, ".SS ", usage);
    roff(out, "", about);
    roff(out, ".PP\n.EX\n", g_strchomp(examples->str));
    g_string_append(out, ".EE\n");
}

static void roff_option(const tp_option *option, GString *out) {
    g_autofree char *usage = tp_option_usage(option), *help = tp_option_help(option);
    g_autofree char *commands = tp_command_names(option->commands);
    g_autofree char *about = g_strconcat(help, ". For ", commands, ".", NULL);
    roff(out, ".TP\n.B ", usage);
    roff(out, "", about);
}

void tp_write_manual(GString *out) {
    g_string_append(out, ".TH TICKPIPE 1 \"\" \"tickpipe " TP_VERSION "\" \"User Commands\"\n"
                         ".nh\n.ad l\n.SH NAME\ntickpipe \\- " TP_TAGLINE "\n"
                         ".SH SYNOPSIS\n.B tickpipe\n.I COMMAND\n.RI [ INPUT ...]\n"
                         ".RI [ OPTION ...]\n");
    roff(out, ".SH DESCRIPTION\n", TP_ABOUT_INPUTS " Results go to stdout, all else to stderr.");
    g_string_append(out, ".SH COMMANDS\n");
    TP_EACH_COMMAND (command) {
        roff_command(command, out);
    }
    roff(out, ".SH OPTIONS\n", ABOUT_VALUES);
    TP_EACH_GROUP (group) {
        roff(out, ".SS ", group->title);
        TP_EACH_OPTION_IN (group, option) {
            roff_option(option, out);
        }
    }
    g_string_append(out, ".SH ENVIRONMENT\n");
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        roff(out, ".TP\n.B ", variables[i].name);
        roff(out, "", variables[i].meaning);
    }
    roff(out, ".SH EXIT STATUS\n", ABOUT_STATUS);
}

/* Appends a cell of a table. */
static void cell(GString *out, const char *text, bool is_code) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "|", "\\|", 0);
    g_string_append_printf(out, is_code ? "| `%s` " : "| %s ", escaped->str);
}

static void markdown_command(const tp_command *command, GString *out) {
    g_string_append_printf(out, "\n### `%s %s`\n\n%s. %s\n\n```bash\n", command->name,
                           command->operands, command->summary, command->details);
    tp_write_examples(command, "", out);
    g_string_append(out, "```\n");
}

static void markdown_option(const tp_option *option, GString *out) {
    g_autofree char *usage = tp_option_usage(option), *help = tp_option_help(option);
    g_autofree char *commands = tp_command_names(option->commands);
    cell(out, usage, true);
    cell(out, help, false);
    cell(out, commands, false);
    g_string_append(out, "|\n");
}

void tp_write_markdown(GString *out) {
    g_string_append(out, "# Commands and options\n\n"
                         "<!-- Made by `tickpipe reference markdown`. -->\n\n" TP_ABOUT_INPUTS
                         "\n\n" ABOUT_VALUES "\n\n" ABOUT_STATUS "\n\n## Commands\n");
    TP_EACH_COMMAND (command) {
        markdown_command(command, out);
    }
    g_string_append(out, "\n## Options\n");
    TP_EACH_GROUP (group) {
        g_string_append_printf(out, "\n### %s\n\n| option | meaning | commands |\n|---|---|---|\n",
                               group->title);
        TP_EACH_OPTION_IN (group, option) {
            markdown_option(option, out);
        }
    }
    g_string_append(out, "\n## Environment\n\n| variable | meaning |\n|---|---|\n");
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        cell(out, variables[i].name, true);
        cell(out, variables[i].meaning, false);
        g_string_append(out, "|\n");
    }
}

#include "cli/cli.h"

#include <signal.h>
#include <stdio.h>

#include "cli/console.h"
#include "cli/options/arguments.h"
#include "cli/reference/reference.h"

static bool is_either(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

/* `command` may be NULL. */
static bool print_help(const tp_command *command, tp_error *err) {
    g_autoptr(GString) text = g_string_new("");
    if (command != NULL)
        tp_write_command_help(command, text);
    else
        tp_write_overview(text);
    return tp_console_print(text, err);
}

static bool print_version(tp_error *err) {
    g_autoptr(GString) text = g_string_new("");
    tp_write_version(text);
    return tp_console_print(text, err);
}

static bool run_command(const tp_command *command, int argc, char **argv, tp_context *context,
                        tp_error *err) {
    tp_arguments arguments;
    tp_request request = {0};
    bool ok = tp_arguments_parse(argc, argv, &arguments, err);
    if (ok && arguments.wants_help)
        ok = print_help(command, err);
    else if (ok)
        ok = tp_arguments_to_request(&arguments, command, &request, err) &&
             command->run(&request, context, err);
    tp_request_free(&request);
    tp_arguments_free(&arguments);
    return ok;
}

static bool dispatch(int argc, char **argv, tp_context *context, tp_error *err) {
    if (argc < 2) {
        g_autoptr(GString) text = g_string_new("");
        tp_write_overview(text);
        fprintf(stderr, "%s\n", text->str);
        return tp_refuse(err, "a command is needed");
    }
    if (is_either(argv[1], "--version", "-V")) return print_version(err);
    const bool wants_help = is_either(argv[1], "--help", "-h") || strcmp(argv[1], "help") == 0;
    if (wants_help && argc == 2) return print_help(NULL, err);
    if (!wants_help && argv[1][0] == '-')
        return tp_refuse(err, "the command comes before its options; see tickpipe --help");
    const tp_command *command = tp_command_find(argv[wants_help ? 2 : 1], ~0U, "command", err);
    if (command == NULL) return false;
    return wants_help ? print_help(command, err)
                      : run_command(command, argc - 1, argv + 1, context, err);
}

int tp_cli_main(int argc, char **argv) {
    /* Static, as a signal may come at any time until the process has ended. */
    static tp_context context;
    context = (tp_context){.clock = tp_system_clock, .notify = tp_console_say, .stop_fd = -1};
    /* Writes then fail with an error, which is cleaned up after. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    tp_error err = {0};
    if (dispatch(argc, argv, &context, &err) || err.fault == TP_READER_GONE) return 0;
    tp_console_say(NULL, err.message);
    return err.fault == TP_WRONG_CALL ? TP_WRONG_CALL : TP_FAILED;
}

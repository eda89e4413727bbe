/* Completion scripts for bash and zsh. */
#include "cli/reference/reference.h"

/* The words of a text such as "left|right", between spaces; else NULL. Free with g_free. */
static char *words_of(const char *choices) {
    return strchr(choices, '|') != NULL ? g_strdelimit(g_strdup(choices), "|", ' ') : NULL;
}

static char *words_of_option(const tp_option *option) {
    const bool has_words = option->type == TP_VALUE_CHOICE || option->type == TP_VALUE_SIDE;
    return has_words ? words_of(option->argument) : NULL;
}

static void bash_command(const tp_command *command, GString *out) {
    g_autofree char *words = words_of(command->operands);
    g_string_append_printf(out, "    %s) words='%s' options='--help", command->name,
                           words != NULL ? words : "");
    TP_EACH_OPTION (option) {
        if (tp_option_is_listed(option, command))
            g_string_append_printf(out, " --%s", option->name);
    }
    g_string_append(out, "' ;;\n");
}

void tp_write_bash_completion(GString *out) {
    g_string_append(out, "# shellcheck shell=bash\n_tickpipe() {\n"
                         "    local word=${COMP_WORDS[COMP_CWORD]} options='' words=''\n"
                         "    case ${COMP_WORDS[1]} in\n");
    TP_EACH_COMMAND (command) {
        bash_command(command, out);
    }
    g_string_append(out, "    esac\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n");
    TP_EACH_OPTION (option) {
        g_autofree char *words = words_of_option(option);
        if (words != NULL)
            g_string_append_printf(out, "    --%s) words='%s' ;;\n", option->name, words);
    }
    g_string_append(out, "    esac\n    [[ $word == -* ]] && words=$options\n"
                         "    ((COMP_CWORD == 1)) && words='--help --version");
    TP_EACH_COMMAND (command) {
        g_string_append_printf(out, " %s", command->name);
    }
    g_string_append(out, "'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
                         "complete -o default -F _tickpipe tickpipe\n");
}

/* Appends a word, quoted for the shell, on a line of its own. Frees it. */
static void zsh_word(GString *out, char *word) {
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(out, " \\\n        %s", quoted);
    g_free(word);
}

static void zsh_option(const tp_option *option, const char *spelling, GString *out) {
    g_autoptr(GString) help = g_string_new(option->help);
    g_string_replace(help, ":", "\\:", 0);
    g_autofree char *words = words_of_option(option);
    g_autofree char *value = option->argument == NULL        ? g_strdup("")
                             : option->type == TP_VALUE_PATH ? g_strdup(":file:_files")
                             : words != NULL                 ? g_strdup_printf(":word:(%s)", words)
                                                             : g_strdup(":value: ");
    zsh_word(out, g_strdup_printf("*%s[%s]%s", spelling, help->str, value));
}

static void zsh_command(const tp_command *command, GString *out) {
    g_string_append_printf(out, "%s)\n    _arguments '--help[Show options and examples]'",
                           command->name);
    TP_EACH_OPTION (option) {
        if (!tp_option_is_listed(option, command)) continue;
        g_autofree char *name = g_strconcat("--", option->name, option->argument ? "=" : "", NULL);
        zsh_option(option, name, out);
        if (option->letter) zsh_option(option, (char[]){'-', option->letter, '+', '\0'}, out);
    }
    g_autofree char *words = words_of(command->operands);
    zsh_word(out, words != NULL ? g_strdup_printf(":kind:(%s)", words) : g_strdup("*:file:_files"));
    g_string_append(out, "\n    ;;\n");
}

void tp_write_zsh_completion(GString *out) {
    g_string_append(out, "#compdef tickpipe\n\nif ((CURRENT == 2)); then\n    local -a names\n"
                         "    set -A names");
    TP_EACH_COMMAND (command) {
        zsh_word(out, g_strconcat(command->name, ":", command->summary, NULL));
    }
    g_string_append(out, "\n    _describe command names\n    return\nfi\n"
                         "shift words\n((CURRENT--))\ncase $words[1] in\n");
    TP_EACH_COMMAND (command) {
        zsh_command(command, out);
    }
    g_string_append(out, "esac\n");
}

#include "cli/console.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sinks/file/disk.h"
#include "sinks/format/display.h"

void tp_console_say(G_GNUC_UNUSED void *state, const char *message) {
    /* On a terminal, the progress line may be where this one goes. */
    const char *start = isatty(STDERR_FILENO) ? "\r\033[Ktickpipe: " : "tickpipe: ";
    tp_buffer line = {0};
    tp_buffer_append(&line, start, strlen(start));
    tp_display_append(&line, tp_text_of(message), "");
    tp_buffer_append(&line, "\n", 1);
    G_GNUC_UNUSED const bool said = tp_write_all(STDERR_FILENO, tp_buffer_text(&line));
    tp_buffer_free(&line);
}

bool tp_console_print(const GString *text, tp_error *err) {
    return tp_write_all(STDOUT_FILENO, (tp_text){text->str, text->len}) ||
           tp_fail_writing(err, NULL);
}

/* A signal handler can be given no state. */
static tp_context *signalled_context;
static _Atomic int64_t first_signal_ns;

/* Tools such as timeout(1) send a signal twice at once, which must not count as impatience. */
static void on_signal(int number) {
    const int64_t now_ns = tp_now_ns(signalled_context);
    int64_t first_ns = 0;
    if (atomic_compare_exchange_strong(&first_signal_ns, &first_ns, now_ns)) {
        tp_request_stop(signalled_context);
    } else if (now_ns - first_ns > 2 * TP_SECOND) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool tp_stop_on_signals(tp_context *context, tp_error *err) {
    context->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (context->stop_fd < 0) return tp_fail_errno(err, "cannot watch for signals");
    signalled_context = context;
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return true;
}

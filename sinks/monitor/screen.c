#include "sinks/monitor/screen.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "sinks/monitor/paint.h"
#include "sinks/monitor/view.h"

enum { FRAME_MS = 200, ESCAPE_MS = 50 };

struct tp_screen {
    tp_context *context;
    FILE *keyboard;
    SCREEN *terminal;
    GThread *thread;
    int close_fd, signal_fd;
    sigset_t mask_before;
    tp_screen_view view;
    int64_t counted_ns, counted_rows;
};

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static sigset_t signal_pair(int first, int second) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, first);
    sigaddset(&set, second);
    return set;
}

/* endwin is not safe in a handler, but the process has nothing left to lose. */
static void give_back_and_die(int signal) {
    endwin();
    (void)raise(signal);
}

static void handle_crashes(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) sigaction(crashes[i], &action, NULL);
}

/* The engine reports nothing while it is idle, so the rate has to fall to 0 from here. */
static bool update_rate(tp_screen *screen) {
    tp_screen_view *view = &screen->view;
    const int64_t now_ns = tp_now_ns(screen->context), span_ns = now_ns - screen->counted_ns;
    if (view->frozen || span_ns < TP_SECOND) return false;
    const int64_t rows = tp_ledger_rows(&view->snapshot.status.ledger);
    const bool changes = rows != screen->counted_rows || view->rows_a_second > 0;
    view->rows_a_second = (double)(rows - screen->counted_rows) * TP_SECOND / (double)span_ns;
    screen->counted_ns = now_ns;
    screen->counted_rows = rows;
    return changes;
}

/* False if the user quits. */
static bool read_keys(tp_screen *screen, bool *pressed) {
    wint_t key;
    for (int kind; (kind = get_wch(&key)) != ERR; *pressed = true)
        if (!tp_view_press(&screen->view, key, kind == KEY_CODE_YES)) return false;
    return true;
}

/* False when it is time to leave. */
static bool wait_for_frame(const tp_screen *screen) {
    struct pollfd events[] = {{fileno(screen->keyboard), .events = POLLIN},
                              {screen->close_fd, .events = POLLIN},
                              {screen->signal_fd, .events = POLLIN},
                              {screen->context->stop_fd, .events = POLLIN}};
    poll(events, G_N_ELEMENTS(events), FRAME_MS);
    struct signalfd_siginfo signal;
    return (events[0].revents & ~POLLIN) == 0 && events[1].revents == 0 &&
           read(screen->signal_fd, &signal, sizeof signal) < 0 &&
           !atomic_load(&screen->context->stop);
}

static void *run_screen(void *state) {
    tp_screen *screen = state;
    sigset_t handled = signal_pair(SIGWINCH, SIGTSTP);
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) sigaddset(&handled, crashes[i]);
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
    handle_crashes(give_back_and_die);
    for (bool stale = true; read_keys(screen, &stale); stale = false) {
        stale |= tp_view_update(&screen->view);
        if (update_rate(screen) || stale) tp_draw(&screen->view);
        if (!wait_for_frame(screen)) break;
    }
    /* At once, so that the terminal is whole however the run then ends. */
    endwin();
    handle_crashes(SIG_DFL);
    tp_request_stop(screen->context);
    return NULL;
}

/* curses' handlers must run on the thread that draws, and those signals that would end the process
 * with the terminal still taken are read there. */
static void start_thread(tp_screen *screen) {
    sigset_t taken = signal_pair(SIGHUP, SIGQUIT);
    screen->signal_fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    screen->close_fd = eventfd(0, EFD_CLOEXEC);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &screen->mask_before);
    screen->thread = g_thread_new("screen", run_screen, screen);
    sigaddset(&taken, SIGWINCH);
    sigaddset(&taken, SIGTSTP);
    sigorset(&taken, &taken, &screen->mask_before);
    pthread_sigmask(SIG_SETMASK, &taken, NULL);
}

static SCREEN *take_terminal(FILE *keyboard) {
    SCREEN *terminal = newterm(NULL, stdout, keyboard);
    if (terminal == NULL) return NULL;
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_MS);
    curs_set(0);
    tp_paint_prepare();
    return terminal;
}

tp_screen *tp_screen_open(tp_market *market, tp_context *context, const char *title,
                          tp_error *err) {
    /* Not stdin, which may bring the ticks. */
    FILE *keyboard = fopen("/dev/tty", "re");
    if (keyboard == NULL) {
        tp_fail_errno(err, "watch needs --plain here, as it cannot read keys from /dev/tty");
        return NULL;
    }
    SCREEN *terminal = take_terminal(keyboard);
    if (terminal == NULL) {
        (void)fclose(keyboard);
        tp_fail(err, "watch cannot draw on this terminal; set TERM to its type, or give --plain");
        return NULL;
    }
    tp_screen *screen = g_new(tp_screen, 1);
    *screen = (tp_screen){context, keyboard, terminal, .counted_ns = tp_now_ns(context)};
    tp_view_init(&screen->view, market, title);
    start_thread(screen);
    return screen;
}

void tp_screen_wait(tp_screen *screen) { g_clear_pointer(&screen->thread, g_thread_join); }

void tp_screen_close(tp_screen *screen) {
    if (screen == NULL) return;
    eventfd_write(screen->close_fd, 1);
    tp_screen_wait(screen);
    delscreen(screen->terminal);
    (void)fclose(screen->keyboard);
    close(screen->close_fd);
    close(screen->signal_fd);
    pthread_sigmask(SIG_SETMASK, &screen->mask_before, NULL);
    tp_view_clear(&screen->view);
    g_free(screen);
}

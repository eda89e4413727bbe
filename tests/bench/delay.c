/* delay SECONDS COLUMN COMMAND...: feeds the command 100,000 ticks a second, and prints the median
 * and 99th percentile of the seconds from a tick's write to the first row that counts it.
 * A tick's fourth column counts its stock's ticks; COLUMN is where the command's rows do. */
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
enum { RATE = 100000, STOCKS = 100, TICKS_A_WRITE = 10, WARM_UP_TICKS = RATE / 2 };

typedef struct probe {
    int to, from;
    long column, ticks, sent, answered;
    int64_t *times_ns; /* When each tick was written, and then how long it took. */
    long counted[STOCKS];
    char text[1 << 16];
    size_t size;
} probe;

static int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static void start(probe *run, char **command) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) exit(1);
    if (fork() == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    run->to = input[1];
    run->from = output[0];
    dprintf(run->to, "symbol,time,price,count\n");
}

static bool send_ticks(probe *run) {
    char text[TICKS_A_WRITE * 64];
    int size = 0;
    for (long tick = run->sent; tick < run->sent + TICKS_A_WRITE; tick++)
        size += snprintf(text + size, 64, "S%ld,2024-03-01T09:00:%02ld.%05ld,%ld.25,%ld\n",
                         tick % STOCKS, tick / RATE, tick % RATE, 10 + tick % 7, tick / STOCKS + 1);
    const int64_t sent_ns = now_ns();
    for (int i = 0; i < TICKS_A_WRITE; i++) run->times_ns[run->sent++] = sent_ns;
    return write(run->to, text, (size_t)size) == size;
}

static void count_row(probe *run, const char *row, int64_t read_ns) {
    const long stock = row[0] == 'S' ? strtol(row + 1, NULL, 10) : -1;
    for (long column = 1; column < run->column && *row != '\0'; row++) column += *row == ',';
    if (stock < 0 || stock >= STOCKS) return;
    for (const long count = strtol(row, NULL, 10); run->counted[stock] < count; run->answered++) {
        const long tick = run->counted[stock]++ * STOCKS + stock;
        if (tick >= run->sent) exit(1);
        run->times_ns[tick] = read_ns - run->times_ns[tick];
    }
}

static bool receive_rows(probe *run) {
    const ssize_t size = read(run->from, run->text + run->size, sizeof run->text - run->size);
    if (size <= 0) return false;
    const int64_t read_ns = now_ns();
    char *row = run->text, *stop = run->text + run->size + size;
    for (char *end; (end = memchr(row, '\n', (size_t)(stop - row))) != NULL; row = end + 1) {
        *end = '\0';
        count_row(run, row, read_ns);
    }
    run->size = (size_t)(stop - row);
    memmove(run->text, row, run->size);
    return true;
}

static bool exchange(probe *run) {
    const int64_t start_ns = now_ns();
    while (run->answered < run->ticks) {
        const int64_t wait_ns = start_ns + run->sent * (SECOND_NS / RATE) - now_ns();
        const bool more = run->sent < run->ticks, due = more && wait_ns <= 0;
        struct pollfd ends[] = {{run->from, POLLIN, 0}, {due ? run->to : -1, POLLOUT, 0}};
        const struct timespec limit =
            more && !due ? (struct timespec){0, wait_ns} : (struct timespec){10, 0};
        if (ppoll(ends, 2, &limit, NULL) <= 0 && limit.tv_sec > 0) return false;
        if (ends[0].revents != 0 && !receive_rows(run)) return false;
        if (ends[1].revents != 0 && !send_ticks(run)) return false;
    }
    return true;
}

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv) {
    const long seconds = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
    if (seconds < 1 || seconds > 59) return 2;
    probe run = {.ticks = WARM_UP_TICKS + seconds * RATE, .column = strtol(argv[2], NULL, 10)};
    run.times_ns = calloc((size_t)run.ticks, sizeof *run.times_ns);
    start(&run, argv + 3);
    prctl(PR_SET_TIMERSLACK, 1);
    const bool whole = run.times_ns != NULL && exchange(&run);
    close(run.to);
    while (read(run.from, run.text, sizeof run.text) > 0) continue;
    wait(NULL);
    if (whole) {
        int64_t *delays_ns = run.times_ns + WARM_UP_TICKS;
        const size_t count = (size_t)(run.ticks - WARM_UP_TICKS), median = count / 2,
                     high = count / 100 * 99;
        qsort(delays_ns, count, sizeof *delays_ns, compare);
        printf("%f %f\n", (double)delays_ns[median] / 1e9, (double)delays_ns[high] / 1e9);
    } else {
        fprintf(stderr, "delay: only %ld of %ld ticks were answered\n", run.answered, run.ticks);
    }
    free(run.times_ns);
    return whole ? 0 : 1;
}

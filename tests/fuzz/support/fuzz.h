/* What every target uses. A target aborts when it finds a fault. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/calendar.h"
#include "stream/core/kernel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

G_NORETURN void fuzz_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes a byte as one of `count` choices. In seeds, 'a' is the first, 'b' the second and so on. */
size_t fuzz_choose(tp_text *input, size_t count);
/* Takes all up to the next `separator`, and drops that. */
tp_text fuzz_take_until(tp_text *input, char separator);

/* A copy with the promised padding and no more, so that ASan sees a read past it. The padding is
 * digits, which a reader that strays into it would take up. */
tp_cell fuzz_cell_create(tp_text text);
void fuzz_cell_free(tp_cell cell);

/* The first has no zone. The others have summer time, and sessions that cross midnight. */
enum { FUZZ_CALENDARS = 3 };
const tp_calendar *fuzz_calendar(size_t which);

/* Shows where two texts part, and aborts, unless they are the same. */
void fuzz_expect_same(tp_text expected, tp_text found, const char *what);
/* A message must say something, in valid UTF-8 with no escape for a terminal to obey. */
void fuzz_check_message(const char *message);

/* An empty folder that is removed at exit; the same one on every call. */
const char *fuzz_folder(void);
/* Keeps the file's inode, if it has one. */
void fuzz_write_file(const char *path, tp_text text);
void fuzz_remove_tree(const char *path);
/* Linked in place of fsync and its kin, as no fuzzed run outlives a crash. */
int fuzz_skip_sync(int fd);

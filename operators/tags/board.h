/* One group's tags, and their counts over a run of panes that slides by adding and subtracting.
 *
 * For --top it keeps the leaders: every tag that ranks at or above a bar, which is set at about
 * twice as many places as are wanted. A ranking sorts only those. */
#pragma once

#include "operators/window/live/live.h"
#include "operators/window/radix.h"

typedef struct __attribute__((packed, aligned(4))) tp_bag_item {
    uint64_t count;
    uint32_t tag;
} tp_bag_item;

/* A pane's state. A tag may be in it more than once. */
typedef struct tp_bag {
    tp_bag_item *items;
    uint32_t count, capacity;
} tp_bag;

typedef struct tp_board {
    tp_keys tags; /* Each one's `mark` and `value` are the pane and item that it last went to. */
    tp_buffer standings;
    int64_t from_ns, until_ns; /* The panes that are counted. */
    tp_buffer leaders;         /* Of tp_ranked, with the tag as `ref`. */
    uint64_t bar_count;        /* 0 while every tag leads. */
    tp_buffer bar_tag;
    size_t bag_bytes;
} tp_board;

tp_board *tp_board_create(void);
void tp_board_destroy(tp_board *board);
size_t tp_board_bytes(const tp_board *board);

/* Adds up to TP_BATCH_ROWS tags to a pane, each `counts` times or, with NULL, once. */
void tp_board_add(tp_board *board, tp_pane *pane, const tp_cell *tags, const uint64_t *counts,
                  uint32_t count);
/* Empties a pane. Tags that no other has are forgotten. */
void tp_board_release(tp_board *board, tp_pane *pane);

/* Ranks the series' panes that lie in a window, and returns how many places there are: at most
 * `top`, unless that is 0. */
size_t tp_board_rank(tp_board *board, const tp_series *series, const tp_window *window, size_t top);
uint64_t tp_board_place(const tp_board *board, size_t place, tp_cell *tag);

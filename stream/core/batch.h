/* Decoded rows, a column at a time, and the ledger that accounts for every row. */
#pragma once

#include "stream/core/decimal.h"
#include "stream/core/source.h"

enum { TP_BATCH_ROWS = 512, TP_RECENT_TIMES = 5, TP_ORDER_POSITION_BITS = 44 };

/* UTF-8 has no such byte. Tags are told apart by it, so it must not be in their cells. */
enum { TP_NEVER_IN_TEXT = 0xFE };

typedef enum tp_need {
    TP_UNUSED,
    TP_IF_GIVEN, /* Only when its option names a column. */
    TP_IF_FOUND, /* Where the input has it. */
    TP_REQUIRED,
} tp_need;

/* What an operator wants decoded. The rest of a batch is left unset. */
typedef struct tp_needs {
    tp_need key; /* Empty cells if there is none. Empty is a bad row only if TP_REQUIRED. */
    tp_need time;
    tp_need price; /* Rows with no price are counted and left out. */
    tp_need size;
    tp_need tags; /* With TP_IF_FOUND, rows of an input that has none are filtered. */
    bool id;
    bool sides;             /* `high` and `low`. */
    bool listed_price;      /* As `tiers` reads it: fills `currency`, keeps 0 and TP_NO_VALUE. */
    bool arrival_time;      /* With no time column, use `_timestamp` or `_arrival`. */
    bool daily;             /* Results are cut into days, so non-zero offsets need --tz. */
    bool time_unless_dated; /* An input with a column named `date` gives TP_NO_TIME, unread. */
    bool spares_tags;       /* Rows of an input that has tags and no prices are filtered. */
    bool ignores_select;    /* `cells` are all the input's, as the operator selects by itself. */
    bool file_column;       /* With no --select, `cells` end with `_file`. */
    bool order, place;
    bool cells; /* The input's own columns, or those of --select. */
} tp_needs;

/* Rows of one input and partition, in input order. Its text is borrowed for the call. */
typedef struct tp_batch {
    uint32_t count;
    const tp_input *input;
    int32_t partition;  /* -1 for files. */
    bool zoned;         /* Its times came with a zone, or as epoch numbers. */
    bool has_size;      /* The input has sizes; else every size is TP_NO_VALUE. */
    tp_text key_name;   /* The key column's name in the input. */
    int64_t arrival_ns; /* Live: when it was taken in, on the monotonic clock. */
    uint64_t number;    /* From the intake: rises in input order, and stays below 2^55. */

    _Alignas(64) tp_cell key[TP_BATCH_ROWS];
    int64_t time[TP_BATCH_ROWS];
    tp_decimal price[TP_BATCH_ROWS];
    tp_decimal high[TP_BATCH_ROWS], low[TP_BATCH_ROWS]; /* Of bid and ask; else the price. */
    tp_decimal size[TP_BATCH_ROWS];                     /* TP_NO_VALUE for an empty cell. */
    /* A JSON array comes as TP_CELL_JSON, with each element unescaped and ended by a NUL. No tag
     * is longer than TP_MAX_KEY_BYTES. */
    tp_cell tags[TP_BATCH_ROWS];
    tp_cell id[TP_BATCH_ROWS];
    tp_cell currency[TP_BATCH_ROWS];
    /* Breaks ties between equal times: the chunk's rank above the row's position, which runs
     * backwards in a newest-first file. Rows of one message share one; the later is the later. */
    uint64_t order[TP_BATCH_ROWS];
    int64_t place[TP_BATCH_ROWS]; /* The line, or the message's offset. */

    /* Row r is cells[row_start[r]] up to cells[row_start[r + 1]], each naming one of `columns`.
     * If `sparse` (JSON without --select), a row has the fields of its record, in their order, and
     * `columns` differs between batches, in no set order. Otherwise each row has every column in
     * order, and an input with a header but no rows gives one batch of none. */
    const tp_columns *columns;
    bool sparse;
    bool columns_complete; /* They are all that the run has, and the same in every batch. */
    const tp_cell *cells;
    uint32_t row_start[TP_BATCH_ROWS + 1];
    tp_buffer cell_space; /* Owned; holds `cells`. */
} tp_batch;

TP_INLINE uint64_t tp_row_number(uint64_t batch_number, uint32_t row) {
    return batch_number * TP_BATCH_ROWS + row;
}

tp_batch *tp_batch_create(void);
void tp_batch_destroy(tp_batch *batch);
/* Copies what holds for all the rows: their input, partition, flags and columns. */
void tp_batch_describe_as(tp_batch *to, const tp_batch *from);
/* Adds `rows` of another batch, whose text it borrows. There must be room. */
void tp_batch_append(tp_batch *to, const tp_batch *from, const tp_needs *needs,
                     const uint16_t *rows, uint32_t count);
/* Keeps only `rows`, which ascend. */
void tp_batch_keep(tp_batch *batch, const tp_needs *needs, const uint16_t *rows, uint32_t count);

/* Whether the decoder can have made these values. For rows that outlived their run. */
bool tp_batch_is_sound(const tp_batch *batch, const tp_needs *needs);

/* The decoder counts the rows that it passes on as `used`; whoever then leaves one out moves it
 * to another count. A part of a ledger may therefore be negative. */
typedef struct tp_ledger {
    int64_t filtered, rejected, no_price, duplicate, off_session, used;
    int64_t short_filtered; /* Of `filtered`, rows too short to have a filter's column. */
} tp_ledger;

int64_t tp_ledger_rows(const tp_ledger *ledger);
/* Whether its counts are far from overflowing. For what is loaded. */
bool tp_ledger_is_sound(const tp_ledger *ledger);
void tp_ledger_add(tp_ledger *total, const tp_ledger *part);

/* A row that cannot be used. All is borrowed for the call. */
typedef struct tp_reject {
    const tp_input *input;
    int32_t partition; /* -1 for files. */
    int64_t place;
    const char *reason;
    tp_text record;
    /* Set in place of `record` for a row that was already decoded, such as a late tick. */
    const tp_batch *batch;
    uint32_t row;
} tp_reject;

typedef struct tp_rejecter {
    void (*reject)(void *state, const tp_reject *reject);
    void *state;
} tp_rejecter;

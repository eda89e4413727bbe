/* The messages of the shuffle topic. A block is a head, a report on each input partition that its
 * sender reads, and entries. Numbers are little-endian. */
#pragma once

#include "stream/core/pack.h"

enum { TP_BLOCK_VERSION = 1 };

typedef struct tp_block_head {
    uint8_t version, pack_version;
    uint16_t unused;
    uint32_t report_count;
    uint64_t settings_hash;
    uint64_t sender; /* Random, and new with each deal of shares. */
    int64_t sent_ns; /* On the sender's own monotonic clock. */
} tp_block_head;

/* How an input partition stands after the block's entries. */
typedef struct tp_block_report {
    uint32_t rank;
    uint8_t backlog, ended;
    uint8_t has_entries;
    uint8_t unused;
} tp_block_report;

typedef enum tp_entry_kind {
    TP_ENTRY_ROWS = 1,    /* The key's name, the columns if the task has cells, and packed rows. */
    TP_ENTRY_COUNTS,      /* A tp_ledger of the rows that went no further than the decoder. */
    TP_ENTRY_TIMES,       /* The chunk's last times. That of the last task ends the chunk. */
    TP_ENTRY_FIRST_TIMES, /* Of a sender's first rows: where the input began, after --offset. */
} tp_entry_kind;

enum {
    TP_ENTRY_ZONED = 1,
    TP_ENTRY_HAS_SIZE = 2,
    TP_ENTRY_SPARSE = 4,
    TP_ENTRY_NUMBERED = 8,
    TP_ENTRY_COLUMNS_COMPLETE = 16,
};

typedef struct tp_entry {
    uint8_t kind, flags;
    uint16_t task;
    uint32_t rank;
    uint32_t count; /* Of rows or times. */
    uint32_t size;  /* Of what follows. */
} tp_entry;

/* `body` has the entry's size. */
void tp_entry_append(tp_entry entry, const void *body, tp_buffer *out);
void tp_entry_append_rows(const tp_batch *batch, const tp_needs *needs, tp_entry entry,
                          tp_buffer *out);

/* Each of these moves past what it reads, and returns false if the bytes are damaged. */
TP_NODISCARD bool tp_block_take(tp_text *bytes, void *value, size_t size);
TP_NODISCARD bool tp_entry_take(tp_text *bytes, tp_entry *entry, tp_text *body);

/* Where an entry's rows are unpacked to. They borrow from its body. Starts zeroed. */
typedef struct tp_unpacker {
    tp_batch *batch;
    tp_columns columns;
    tp_buffer names;
} tp_unpacker;

/* Sets all of the batch but its input and partition. */
TP_NODISCARD bool tp_entry_unpack(const tp_entry *entry, tp_text body, const tp_needs *needs,
                                  tp_unpacker *into);
void tp_unpacker_free(tp_unpacker *unpacker);

/* The external sorter: orders records by key within a budget of memory, through temporary files. */
#pragma once

#include "stream/core/buffer.h"
#include "stream/core/error.h"
#include "stream/core/pool.h"
#include "stream/sort/record.h"

typedef struct tp_sorter tp_sorter;

tp_sorter *tp_sorter_create(size_t memory_bytes, unsigned lanes);
void tp_sorter_destroy(tp_sorter *sorter);

/* Keys order by bytes; equal ones come out together, in no set order. Lanes may add at once. */
TP_NODISCARD bool tp_sorter_add(tp_sorter *sorter, unsigned lane, tp_text key, tp_text value,
                                tp_error *err);
/* For records that are in order already, and go straight to a file as one run. Until that has
 * ended, the lane may add nothing else. The caller appends some to the buffer that this gives, by
 * tp_record_open, none with more than `most_bytes` in its key and value. NULL on failure. */
tp_buffer *tp_sorter_extend_run(tp_sorter *sorter, unsigned lane, size_t most_bytes, tp_error *err);
TP_NODISCARD bool tp_sorter_end_run(tp_sorter *sorter, unsigned lane, tp_error *err);
/* Ends the adding. On the engine's thread, as is what follows. One lane needs no pool. */
TP_NODISCARD bool tp_sorter_sort(tp_sorter *sorter, tp_pool *pool, tp_error *err);
/* Once it has been read. Closing a large file takes a while, so this does it on all lanes. */
void tp_sorter_drop_files(tp_sorter *sorter, tp_pool *pool);
/* Goes back to the first record. Only for a sorter that was given a run. */
void tp_sorter_rewind(tp_sorter *sorter);
/* Gives the next record, padded and valid until the next call; `key->data` is NULL at the end. */
TP_NODISCARD bool tp_sorter_next(tp_sorter *sorter, tp_text *key, tp_text *value, tp_error *err);

/* Or the records are taken in parts, which lie in memory and are merged on any thread. Equal keys
 * are in one part. Threads: one at a time splits, on any. `*part` is NULL at the end. */
typedef struct tp_merge tp_sorter_part;
TP_NODISCARD bool tp_sorter_split(tp_sorter *sorter, tp_sorter_part **part, tp_error *err);

typedef struct tp_sorted_record {
    tp_text key, value; /* Padded. They last as long as the part. */
    bool repeats;       /* The key is that of the record before. */
} tp_sorted_record;

/* Gives the next records, and returns how many: fewer than `most` only at the end. */
size_t tp_sorter_part_take(tp_sorter_part *part, tp_sorted_record *records, size_t most);
void tp_sorter_part_destroy(tp_sorter_part *part); /* Accepts NULL. */

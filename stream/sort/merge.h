/* Merging sorted piles, or sorted runs of a temporary file. Private to the sorter. */
#pragma once

#include "stream/sort/pile.h"
#include "stream/sort/scratch.h"
#include "stream/sort/sorter.h"

/* Records in order, one after another in the file. */
typedef struct tp_sorted_run {
    tp_scratch *scratch;
    uint64_t offset, size;
    size_t largest_record;
} tp_sorted_run;

typedef struct tp_merge tp_merge;

tp_merge *tp_merge_create(size_t read_bytes);
/* Both borrow what they are given. */
void tp_merge_add_pile(tp_merge *merge, const tp_pile *pile);
void tp_merge_add_run(tp_merge *merge, tp_sorted_run run);
void tp_merge_destroy(tp_merge *merge); /* Accepts NULL. */

/* Gives the next record, valid until the next call, or NULL at the end. */
TP_NODISCARD bool tp_merge_next(tp_merge *merge, const char **record, tp_error *err);
/* Or moves the next records, some `bytes` of them, to a merge of their own that lies in memory. No
 * key is parted from its equals. Gives NULL at the end. */
TP_NODISCARD bool tp_merge_split(tp_merge *merge, size_t bytes, tp_merge **part, tp_error *err);
/* As tp_sorter_part_take, for such a part. */
size_t tp_merge_take(tp_merge *part, tp_sorted_record *records, size_t most);

/* Splitting a row into its partition's key and the line for that partition's file.
 * Threads: unchanging once created. */
#pragma once

#include "sinks/format/format.h"

typedef struct tp_split tp_split;

tp_split *tp_split_create(char **partition_by, tp_output_format to, const tp_columns *columns,
                          bool offers_day, tp_error *err);
void tp_split_destroy(tp_split *split); /* Accepts NULL. */

/* Those that stay in the files. */
const tp_columns *tp_split_columns(const tp_split *split);
void tp_split_header(const tp_split *split, bool bare, tp_buffer *out);

typedef struct tp_partition_key {
    tp_text values;
    uint32_t hash;
} tp_partition_key;

void tp_split_pack(const tp_split *split, const tp_row *row, tp_buffer *block);
/* Takes the row at the front of `block`, and returns its line. */
tp_text tp_split_unpack(tp_text *block, tp_partition_key *key);
/* Such as "a=1/b=2". Free it. */
char *tp_split_folder(const tp_split *split, tp_partition_key key, tp_error *err);

/* Sorting a table's keys by their bytes, in 16 bytes of memory for each. */
#pragma once

#include "stream/core/keys.h"

typedef union tp_sorted_key {
    struct {
        uint32_t ref;  /* The key's number. */
        uint32_t rank; /* The caller's. */
    };
    uint64_t packed; /* While sorting: a code above the number. */
} tp_sorted_key;

/* No key was removed. The caller frees the result. */
tp_sorted_key *tp_key_order(const tp_keys *keys);

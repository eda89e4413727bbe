/* The counts of a ledger by name, in the order in which a row is tried against them. */
#pragma once

#include "stream/core/batch.h"

enum { TP_LEDGER_COUNTS = 6 };

typedef struct tp_ledger_count {
    const char *name;
    int64_t rows;
} tp_ledger_count;

tp_ledger_count tp_ledger_count_at(const tp_ledger *ledger, size_t index);

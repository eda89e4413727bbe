/* Setting up glibc's allocator. */
#pragma once

#include <stddef.h>

/* For every run, before it starts. */
void tp_heap_bound(void);

/* Page faults are most of a short run's time, so this gives the heap huge pages past its first
 * MiB. All threads then share one arena, which would slow those of librdkafka. */
void tp_heap_hasten(size_t memory_bytes);

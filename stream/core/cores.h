/* How many threads can work at once. */
#pragma once

/* Where a container sees its own limit: "QUOTA PERIOD", or "max PERIOD" if it has none. */
#define TP_CPU_QUOTA_PATH "/sys/fs/cgroup/cpu.max"

/* The cores that the process may run on, or fewer if its quota would not keep them busy. */
unsigned tp_count_cores(const char *quota_path);

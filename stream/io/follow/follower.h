/* Files and folders as a live source: read side by side, followed as they grow and rotate, and
 * resumed from a checkpoint. Without `follow` each file ends at its present end. */
#pragma once

#include "stream/io/files.h"

/* No path may be a pipe. */
tp_source *tp_follower_open(const tp_files_setup *setup, bool only_file, tp_error *err);

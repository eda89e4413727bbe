/* Files and pipes read once, one after another, to their ends. */
#pragma once

#include "stream/io/files.h"

/* With `follow` the source is live, and there is one path, which is a pipe. */
tp_source *tp_sequence_open(const tp_files_setup *setup, bool only_file, tp_error *err);

/* How far a replay has come, for checkpoints. A restart sorts the same input again, and passes over
 * the rows that were played. */
#pragma once

#include "replay/tape.h"
#include "stream/engine/stage.h"

typedef struct tp_bookmark {
    int64_t played;  /* TP_NO_BOOKMARK until a checkpoint has been taken. */
    uint64_t digest; /* Of the tape. */
} tp_bookmark;

enum { TP_NO_BOOKMARK = -1 };

/* Loads the bookmark, and cuts the outputs back to it. */
TP_NODISCARD bool tp_bookmark_load(tp_bookmark *mark, tp_run *run, tp_error *err);
/* Moves a recorded tape on to the bookmark. Refuses another tape than the one that was marked. */
TP_NODISCARD bool tp_bookmark_seek(tp_bookmark *mark, tp_tape *tape, tp_error *err);
/* Saves it with the operators and the outputs, and commits. */
TP_NODISCARD bool tp_bookmark_save(const tp_bookmark *mark, tp_run *run, tp_stage *stage,
                                   tp_error *err);

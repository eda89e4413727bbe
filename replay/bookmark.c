#include "replay/bookmark.h"

#include "stream/engine/recovery.h"
#include "stream/engine/saved.h"

bool tp_bookmark_load(tp_bookmark *mark, tp_run *run, tp_error *err) {
    return tp_saved_get(run->checkpointer.store, "bookmark", mark, sizeof *mark, err) &&
           tp_recovery_cut_outputs(run, err);
}

bool tp_bookmark_seek(tp_bookmark *mark, tp_tape *tape, tp_error *err) {
    if (mark->played == TP_NO_BOOKMARK) *mark = (tp_bookmark){0, tp_tape_digest(tape)};
    if (mark->digest != tp_tape_digest(tape))
        return tp_fail(err,
                       "the input has changed since the checkpoint was saved, so its replay "
                       "cannot resume; restore the input, or name another --checkpoint folder");
    tp_tape_row row;
    for (int64_t passed = 0; passed < mark->played; passed++)
        if (!tp_tape_next(tape, &row, err)) return false;
    return true;
}

bool tp_bookmark_save(const tp_bookmark *mark, tp_run *run, tp_stage *stage, tp_error *err) {
    return tp_saved_put(run->checkpointer.store, "bookmark", mark, sizeof *mark, err) &&
           tp_recovery_save_stage(run, stage, err);
}

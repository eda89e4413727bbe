/* Chunks of bytes to batches of rows. No I/O.
 *
 *   plan      one for a run: the settings, and a view for each operator
 *   reader    one for an input: its learned layout, and the record that the last chunk cut
 *   decoder   one chunk at a time: its framed records
 *
 * Threads: a plan and a reader are shared; a decoder is used by one thread at a time. */
#pragma once

#include "stream/core/batch.h"
#include "stream/core/calendar.h"
#include "stream/core/context.h"

typedef struct tp_plan tp_plan;
typedef struct tp_reader tp_reader;
typedef struct tp_decoder tp_decoder;

typedef struct tp_view {
    const tp_view_settings *settings;
    const tp_calendar *calendar;
    tp_needs needs;
    const tp_context *context; /* For notices, or NULL. */
    const char *tag_separator; /* NULL for a comma. */
} tp_view;

/* Copies `views`. Refuses filters that cannot be understood. */
tp_plan *tp_plan_create(const tp_read_settings *settings, const tp_view *views, size_t view_count,
                        bool live, tp_error *err);
void tp_plan_destroy(tp_plan *plan);
/* Whether no view wants any row under a `name=value` folder. */
bool tp_plan_skips(const tp_plan *plan, const tp_constant *folder);
/* At the end of input: refuses a filter or --select whose column no row had. */
TP_NODISCARD bool tp_plan_finish(const tp_plan *plan, tp_error *err);

tp_reader *tp_reader_create(tp_plan *plan, const tp_input *input);
void tp_reader_destroy(tp_reader *reader);
/* Numbers the input's next chunk. Call on the engine's thread, in the source's order; every turn
 * must then be given to tp_decoder_frame or tp_reader_give_up, and started in that order. */
uint64_t tp_reader_take_turn(tp_reader *reader);
/* For a chunk that could not be read: later turns give no rows. */
void tp_reader_give_up(tp_reader *reader, uint64_t turn);
/* The layout and the cut record, while no turn is out. `load` comes before the first turn. */
void tp_reader_save(const tp_reader *reader, tp_buffer *saved);
TP_NODISCARD bool tp_reader_load(tp_reader *reader, tp_text saved, tp_error *err);

tp_decoder *tp_decoder_create(tp_plan *plan);
void tp_decoder_destroy(tp_decoder *decoder);

/* Finds the records that end in `chunk`, waiting briefly for the turn before. An error ends the
 * run, and later turns give no rows. Batches borrow from the chunk, the reader and the decoder
 * until the decoder's next frame. */
TP_NODISCARD bool tp_decoder_frame(tp_decoder *decoder, tp_reader *reader, uint64_t turn,
                                   tp_chunk *chunk, tp_error *err);

/* Fills `batch` with a view's next rows; false when there are no more. Counts every row in
 * `ledger`, and gives bad ones to `rejecter` in input order. */
bool tp_decoder_next(tp_decoder *decoder, size_t view, tp_batch *batch, tp_ledger *ledger,
                     const tp_rejecter *rejecter);

/* For the event clock: the times of the chunk's last rows, filtered ones too, oldest first.
 * Returns how many, at most TP_RECENT_TIMES. */
size_t tp_decoder_recent_times(tp_decoder *decoder, size_t view, int64_t *times);

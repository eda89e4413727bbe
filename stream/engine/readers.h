/* The reader of each input that has begun and not ended. Threads: the engine's. */
#pragma once

#include "stream/decode/decoder.h"

typedef struct tp_readers tp_readers;

tp_readers *tp_readers_create(tp_plan *plan);
void tp_readers_destroy(tp_readers *readers);

/* For a chunk that is about to be decoded. A new reader takes up what was saved for its input. */
tp_reader *tp_readers_use(tp_readers *readers, const tp_input *input, tp_error *err);
void tp_readers_end(tp_readers *readers, const tp_input *input);

/* Puts the readers used since the last save, and removes those that have ended. */
TP_NODISCARD bool tp_readers_save(tp_readers *readers, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_readers_load(tp_readers *readers, tp_store *store, tp_error *err);

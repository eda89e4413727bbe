/* What live `tiers` is made of, for the files that run and save it. */
#pragma once

#include "operators/tiers/tiers.h"

typedef struct tp_tier_window {
    int64_t start_ns, over_ns;
    tp_tiered_rows *rows;
    tp_buffer unsaved;
    uint64_t saved_pieces;
} tp_tier_window;

typedef struct tp_live_tiers {
    tp_tiers tiers;
    GTree *open;      /* Of tp_tier_window, by start. */
    GTree *written;   /* The starts of the newest windows that were written. */
    int64_t floor_ns; /* Windows that start before this may have been written too. */
    tp_moment moment;
    tp_batch *part; /* One window's share of a batch. */
    tp_buffer part_text;

    GArray *changes; /* For the next save; NULL if there will be none. */
} tp_live_tiers;

/* Adds rows to the window that starts at `start_ns`, and opens it if need be. */
tp_tier_window *tp_live_tiers_put(tp_live_tiers *self, int64_t start_ns, tp_batch *batch,
                                  tp_output *out, tp_error *err);
void tp_live_tiers_mark_written(tp_live_tiers *self, int64_t start_ns);

/* Note what the next save must do. */
void tp_live_tiers_note_rows(tp_live_tiers *self, tp_tier_window *window, const tp_batch *batch);
void tp_live_tiers_note_written(tp_live_tiers *self, const tp_tier_window *window);
void tp_live_tiers_note_forgotten(tp_live_tiers *self, int64_t start_ns);

TP_NODISCARD bool tp_live_tiers_save(tp_operator *op, tp_store *store, tp_error *err);
TP_NODISCARD bool tp_live_tiers_load(tp_operator *op, tp_store *store, tp_error *err);

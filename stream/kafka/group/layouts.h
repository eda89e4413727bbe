/* What the decoder has learned, kept the same on all instances. The first to learn a topic's layout
 * makes it a fact of the job. What is learned later is saved with every owned share. */
#pragma once

#include "stream/engine/intake.h"
#include "stream/kafka/group/tenure.h"

typedef struct tp_layouts tp_layouts;

/* `stores` has one for each share, NULL for those of other instances; it is borrowed. */
tp_layouts *tp_layouts_create(tp_tenure *tenure, tp_store **stores);
void tp_layouts_destroy(tp_layouts *layouts);

TP_NODISCARD bool tp_layouts_load(tp_layouts *layouts, tp_intake *intake, tp_error *err);
/* Fails, with the tenure `outvoted`, if another instance was first and learned something else. */
TP_NODISCARD bool tp_layouts_save(tp_layouts *layouts, tp_intake *intake, tp_error *err);

/* Lists as Python prints them, which is how pandas saves them. */
#pragma once

#include "stream/core/arena.h"

/* The same list in JSON, if `text` is a flat one; else something that need not be JSON. NumPy's
 * arrays, which have no commas, are taken too. */
tp_text tp_python_list_as_json(tp_text text, tp_arena *arena);

/* Numbers that are spelled many at a time. Each is first cut into groups of eight digits, and then
 * spelled where it lies:
 *
 *   16 digits | point, 7 digits | 5 digits, 3 spare */
#pragma once

#include "stream/core/decimal.h"
#include "stream/core/kernel.h"
#include "stream/core/text.h"

typedef struct tp_figure {
    uint64_t groups[4];
} tp_figure;

#define TP_FIGURE_LIMIT UINT64_C(10000000000000000)

/* `whole` is below the limit, and `fraction` counts units of the twelfth place. */
TP_INLINE tp_figure tp_figure_of(uint64_t whole, uint64_t fraction) {
    return (tp_figure){
        {whole / 100000000, whole % 100000000, fraction / 100000, fraction % 100000 * 1000}};
}

/* Points each figure's cell to its text, as tp_decimal_format would write it. The padding of
 * `figures` may be written to. */
typedef void tp_figures_spell_fn(tp_figure *figures, tp_cell *const *cells, size_t count);
TP_KERNEL_DECLARE(tp_figures_spell_fn, tp_figures_spell);

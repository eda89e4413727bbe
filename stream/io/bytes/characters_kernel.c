#include "stream/core/block.h"
#include "stream/io/bytes/characters.h"

/* A block's characters are found by its mask, so that none waits for the one before. */
char *TP_PER_TARGET(tp_convert_known)(const tp_character *known, tp_text *text, char *out) {
    const char *at = text->data, *const end = at + text->size;
    while (end - at >= 2 * TP_BLOCK_BYTES) {
        const char *const block = at;
        for (uint64_t wide = tp_block_below(block, 0); wide != 0;) {
            const char *next = block + tp_mask_first(wide);
            memcpy(out, at, TP_BLOCK_BYTES);
            out += next - at;
            const tp_character *found = &known[tp_character_number(next)];
            if (G_UNLIKELY(found->size == 0)) {
                *text = (tp_text){next, (size_t)(end - next)};
                return out;
            }
            memcpy(out, found, sizeof *found);
            out += found->size;
            const uint64_t first = wide & -wide;
            wide ^= first;
            at = next + 1;
            if (!found->is_pair) continue;
            __asm__(""); /* Keeps this a branch. */
            wide &= ~(first << 1);
            at++;
        }
        if (at > block + TP_BLOCK_BYTES) continue;
        memcpy(out, at, TP_BLOCK_BYTES);
        out += block + TP_BLOCK_BYTES - at;
        at = block + TP_BLOCK_BYTES;
    }
    *text = (tp_text){at, (size_t)(end - at)};
    return out;
}

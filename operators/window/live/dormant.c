/* A stock that has stopped trading keeps its last windows, as its own time never leaves them
 * behind. They are packed to about a tenth of their size until a tick comes.
 *
 * The bytes are the count of panes, and then each pane as 64-bit words, less what the pane before
 * predicts. A byte before every eight words says which of them are not zero, and those follow. */
#include "operators/window/live/parts.h"

enum { TIME_WORDS = 3, MOST_WORDS = (sizeof(tp_pane) + TP_FOLD_MAX_BYTES) / 8 };
enum { MOST_PANE_BYTES = 11 * MOST_WORDS, MOST_PANES = INT32_MAX / MOST_PANE_BYTES };
static_assert(offsetof(tp_pane, changed) == 8 * TIME_WORDS, "a pane starts with its times");

/* Seven bits a byte. The lowest is the sign, and the next two count the thousands that were divided
 * out, as prices use few of their twelve places. */
static uint8_t *put_number(uint8_t *at, uint64_t number) {
    const unsigned negative = number >> 63;
    uint64_t size = negative ? -number : number;
    unsigned thousands = 0;
    for (; thousands < 3 && size % 1000 == 0; thousands++) size /= 1000;
    unsigned __int128 bits = (unsigned __int128)size << 3 | thousands << 1 | negative;
    for (; bits >= 128; bits >>= 7) *at++ = (uint8_t)(bits | 128);
    *at++ = (uint8_t)bits;
    return at;
}

static uint64_t take_number(const uint8_t **at) {
    static const uint64_t scales[] = {1, 1000, 1000000, 1000000000};
    unsigned __int128 bits = 0;
    for (int shift = 0; shift == 0 || (*at)[-1] >= 128; shift += 7)
        bits |= (unsigned __int128)(*(*at)++ & 127) << shift;
    const uint64_t size = (uint64_t)(bits >> 3) * scales[bits >> 1 & 3];
    return bits & 1 ? -size : size;
}

static void predict(const tp_live *live, uint64_t *words) {
    for (size_t i = 0; i < TIME_WORDS; i++) words[i] += (uint64_t)live->rules.grid.step_ns;
}

void tp_live_pack(tp_live *live, tp_series *series) {
    tp_deque *panes = &series->panes;
    g_autofree uint8_t *bytes = g_malloc((panes->count + 1) * (size_t)MOST_PANE_BYTES);
    uint8_t *at = put_number(bytes, panes->count), *mask = NULL;
    uint64_t words[MOST_WORDS] = {0};
    for (uint32_t index = 0; index < panes->count; index++) {
        predict(live, words);
        for (size_t i = 0; i < panes->item_bytes / 8; i++) {
            if (i % 8 == 0) *(mask = at++) = 0;
            const uint64_t word = tp_load64((char *)tp_deque_at(panes, index) + 8 * i);
            if (word == words[i]) continue;
            *mask |= 1 << i % 8;
            at = put_number(at, word - words[i]);
            words[i] = word;
        }
    }
    live->bytes -= tp_deque_bytes(panes);
    tp_deque_free(panes);
    live->bytes += series->packed_bytes = (uint32_t)(at - bytes);
    panes->block = g_memdup2(bytes, series->packed_bytes);
}

bool tp_live_unpack(tp_live *live, tp_series *series) {
    if (series->packed_bytes == 0) return false;
    tp_deque *panes = &series->panes;
    g_autofree uint8_t *bytes = (uint8_t *)g_steal_pointer(&panes->block);
    const uint8_t *at = bytes;
    uint64_t words[MOST_WORDS] = {0};
    for (uint64_t left = take_number(&at); left > 0; left--) {
        predict(live, words);
        for (size_t i = 0, mask = 0; i < panes->item_bytes / 8; i++, mask >>= 1) {
            if (i % 8 == 0) mask = *at++;
            if (mask & 1) words[i] += take_number(&at);
        }
        memcpy(tp_deque_push(panes), words, panes->item_bytes);
    }
    live->bytes += tp_deque_bytes(panes) - series->packed_bytes;
    series->packed_bytes = 0;
    return true;
}

/* Whether only a tick or --memory can make anything look at its panes again. */
static bool is_at_rest(const tp_live *live, const tp_series *series) {
    if (series->stirred || series->totals != NULL || series->panes.count - 1 >= MOST_PANES)
        return false;
    for (uint32_t index = series->panes.count; index-- > 0;) {
        const tp_pane *pane = tp_series_pane(series, index);
        if (pane->changed || pane->unsaved || !tp_live_is_finished(live, series, index))
            return false;
    }
    return true;
}

/* Between two searches, half as many panes are made as the first left unpacked, which pays for the
 * work. A subject whose panes own other memory would gain little. */
void tp_live_pack_dormant(tp_live *live) {
    if (live->panes_until_search >= 0 || live->rules.subject->free_pane != NULL) return;
    live->panes_until_search = 0;
    for (uint32_t id = 0; id < live->series.size / sizeof(tp_series); id++) {
        tp_series *series = tp_live_series(live, id);
        if (is_at_rest(live, series)) {
            tp_live_cool(live, id);
            tp_live_pack(live, series);
        }
        series->stirred = false;
        live->panes_until_search += 1 + series->panes.count / 2;
    }
}

/* Telling times of day in digits from counts since midnight. 34200 is 03:42:00, or 09:30 in
 * seconds; 95943 and 034200 are no counts, and 34260 is no time of day. */
#include "stream/decode/times/reading.h"

/* Counts five minutes apart pass for times of day 20 times in a row, and others seldom half that.
 */
enum { MINUTES_BEYOND_CHANCE = 24 };

bool tp_could_be_count(tp_text text, tp_clock_digits width) {
    int64_t unit_ns = TP_SECOND;
    for (unsigned digits = TP_HHMMSS; digits < width; digits += 3) unit_ns /= 1000;
    tp_reading reading = TP_NO_READING;
    return (text.data[0] != '0' || tp_count_digits(text) == 1) &&
           tp_read_count(text, unit_ns, true, &reading) == TP_TIME_READ;
}

void tp_clock_proof_add(tp_clock_proof *proof, const tp_time_spelling *spelling,
                        const tp_cell *times, uint32_t count) {
    const tp_clock_digits width = spelling->learned[TP_LEARNED_DIGITS];
    if (width < TP_HHMMSS) return;
    int64_t balance = 0;
    for (uint32_t row = 0; row < count && !proof->has_no_count; row++) {
        const tp_text text = tp_cell_text(times[row]);
        if (tp_whole_digits(text) == 0) continue;
        tp_reading reading;
        const bool could_be_count = tp_could_be_count(text, width);
        if (tp_read_clock_digits(text, width, &reading) != TP_TIME_READ) {
            balance -= could_be_count ? 10 : 0;
            continue;
        }
        balance++;
        if (!could_be_count) proof->has_no_count = true;
        atomic_bool *minute = &proof->minutes[reading.clock_ns / TP_MINUTE];
        if (!*minute) *minute = true;
    }
    proof->balance += balance;
}

bool tp_clock_proof_holds(const tp_clock_proof *proof) {
    unsigned minutes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(proof->minutes); i++) minutes += proof->minutes[i];
    return proof->has_no_count || (minutes >= MINUTES_BEYOND_CHANCE && proof->balance > 0);
}

bool tp_times_are_doubted(const tp_time_spelling *spelling) {
    return spelling->learned[TP_LEARNED_DOUBTED];
}

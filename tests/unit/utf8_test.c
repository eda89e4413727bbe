#include "stream/decode/framing/frame.h"
#include "tests/unit/unit.h"

/* Both ends of each range of bytes that UTF-8 tells apart. */
static const uint8_t edges[] = {0x01, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0,
                                0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xEC, 0xED, 0xEE, 0xEF,
                                0xF0, 0xF1, 0xF3, 0xF4, 0xF5, 0xFD, 0xFF};

enum { EDGES = G_N_ELEMENTS(edges), TEXT_BYTES = 400 };

/* Four bytes amid ASCII, at a place that moves. Now and then the text ends with them. */
static void check(const uint8_t *four, unsigned turn) {
    char text[TEXT_BYTES + TP_PADDING];
    memset(text, 'a', sizeof text);
    const size_t at = turn % (TEXT_BYTES - 3), size = turn % 7 == 0 ? at + 4 : TEXT_BYTES;
    memcpy(text + at, four, 4);
    const bool valid = g_utf8_validate_len(text + at, 4, NULL);
    for (tp_kernel kernel = TP_KERNEL_PORTABLE; kernel <= tp_kernel_best(); kernel++)
        assert_int_equal(TP_KERNEL_PICK(kernel, tp_is_utf8)((tp_text){text, size}), valid);
}

static void every_kernel_agrees_with_glib(G_GNUC_UNUSED void **state) {
    for (unsigned n = 0; n < EDGES * EDGES * EDGES * EDGES; n++) {
        uint8_t four[4];
        for (unsigned i = 0, rest = n; i < 4; i++, rest /= EDGES) four[i] = edges[rest % EDGES];
        check(four, n);
    }
    for (unsigned n = 0; n < 255 * 255 * 3; n++) {
        const unsigned tails = n % 3;
        check((uint8_t[]){1 + n / 3 % 255, 1 + n / 3 / 255, tails > 0 ? 0x80 : 'a',
                          tails > 1 ? 0x80 : 'a'},
              n);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_agrees_with_glib)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

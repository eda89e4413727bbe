#include "tests/fuzz/support/settled.h"

#include "stream/decode/reader.h"

enum { CLEAN_ROWS = 1100, MOST_LAYOUTS = 8, LIVE = 1, ALONE = 2, MODES = 4 };

typedef struct scene {
    const fuzz_layout *layouts;
    size_t layout, view, mode;
} scene;

static tp_reader *learn(const scene *at, tp_kernel kernel) {
    static const tp_input file = {.name = "in", .stem = "in", .id = "in", .has_place = true};
    static const tp_input topic = {.name = "in", .stem = "in", .id = "in", .is_topic = true};
    const fuzz_layout *layout = &at->layouts[at->layout];
    tp_plan *plan =
        fuzz_plan_create(&layout->settings, at->view, at->mode & ALONE, at->mode & LIVE, kernel);
    tp_reader *reader = tp_reader_create(plan, layout->is_topic ? &topic : &file);
    g_autoptr(GString) text = g_string_new(layout->head);
    for (int i = 0; i < CLEAN_ROWS; i++) g_string_append(text, layout->row);
    fuzz_transcript transcript = {0};
    fuzz_decode(reader, tp_text_of(text->str), (fuzz_cuts){text->len, text->len, .goes_on = true},
                &transcript);
    if (transcript.failed) fuzz_fail("%s", transcript.err.message);
    g_assert_true(reader->settled && transcript.views[0].reject_count == 0);
    fuzz_transcript_free(&transcript);
    return reader;
}

/* What a settled reader has learned never changes, so each run can start from a copy of one. */
static fuzz_transcript decode(const scene *at, tp_kernel kernel, tp_text text, fuzz_cuts cuts) {
    static tp_reader *readers[MOST_LAYOUTS][FUZZ_PLAIN_VIEWS][MODES][TP_KERNEL_AVX512 + 1];
    tp_reader **settled = &readers[at->layout][at->view][at->mode][kernel];
    if (*settled == NULL) *settled = learn(at, kernel);
    tp_reader reader = **settled;
    reader.carry = (tp_buffer){0};
    tp_buffer_append(&reader.carry, (*settled)->carry.data, (*settled)->carry.size);
    fuzz_transcript transcript = {0};
    fuzz_decode(&reader, text, cuts, &transcript);
    tp_buffer_free(&reader.carry);
    return transcript;
}

static void check_cuts(const scene *at, tp_text text, const fuzz_transcript *whole) {
    const fuzz_cuts small = {.least = 1, .most = MIN(4 + text.size / 4, 255)};
    fuzz_transcript other = decode(at, tp_kernel_best(), text, small);
    fuzz_transcript_expect(whole, &other, "chunks too small to guess in");
    other = decode(at, tp_kernel_best(), text, (fuzz_cuts){.least = 200, .most = 500});
    fuzz_transcript_expect(whole, &other, "chunks with a guessed start");
}

void fuzz_settled(const fuzz_layout *layouts, size_t layout_count, tp_text input,
                  fuzz_count_check *check_count) {
    g_assert_cmpuint(layout_count, <=, MOST_LAYOUTS);
    scene at = {.layouts = layouts, .layout = fuzz_choose(&input, layout_count)};
    at.view = fuzz_choose(&input, FUZZ_PLAIN_VIEWS);
    at.mode = fuzz_choose(&input, MODES);

    fuzz_transcript whole = decode(&at, TP_KERNEL_PORTABLE, input, FUZZ_UNCUT);
    for (tp_kernel kernel = TP_KERNEL_AVX2; kernel <= tp_kernel_best(); kernel++) {
        fuzz_transcript other = decode(&at, kernel, input, FUZZ_UNCUT);
        fuzz_transcript_expect(&whole, &other, tp_kernel_name(kernel));
    }
    check_cuts(&at, input, &whole);
    if (!(at.mode & ALONE)) fuzz_transcript_check_views(&whole);
    if (!whole.failed) check_count(at.layout, input, tp_ledger_rows(&whole.views[0].ledger));
    fuzz_transcript_free(&whole);
}

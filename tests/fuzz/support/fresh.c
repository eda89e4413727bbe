#include "tests/fuzz/support/fresh.h"

#include "tests/fuzz/support/views.h"

static const tp_read_settings settings[] = {
    {.from = TP_FROM_ANY},
    {.from = TP_FROM_JSON},
    {.records = "data"},
    {.records = "a.b", .sets = (char *[]){"sym=A", NULL}},
    {.columns = (char *[]){"sym", "time", "price", NULL}},
    {.header = TP_NO},
    {.header = TP_YES, .from = TP_FROM_TSV},
    {.delimiter = ';', .decimal = ','},
    {.delimiter = ' ', .sets = (char *[]){"date=2024-03-05", NULL}},
};

fuzz_fresh fuzz_fresh_choose(tp_text *input) {
    fuzz_fresh fresh = {.settings = &settings[fuzz_choose(input, G_N_ELEMENTS(settings))]};
    fresh.view = fuzz_choose(input, FUZZ_VIEWS);
    const size_t kind = fuzz_choose(input, 16);
    fresh.live = kind & 1;
    fresh.alone = kind & 2;
    fresh.is_topic = kind & 4;
    fresh.only_file = kind & 8 && !fresh.is_topic;
    return fresh;
}

/* Whatever was learned must come back from a checkpoint. */
static void save_and_load(tp_plan *plan, const tp_input *input, const tp_reader *reader) {
    tp_buffer saved = {0}, again = {0};
    tp_error err;
    tp_reader_save(reader, &saved);
    tp_reader *loaded = tp_reader_create(plan, input);
    if (!tp_reader_load(loaded, tp_buffer_text(&saved), &err)) fuzz_fail("%s", err.message);
    tp_reader_save(loaded, &again);
    fuzz_expect_same(tp_buffer_text(&saved), tp_buffer_text(&again), "the reader, once loaded");
    tp_reader_destroy(loaded);
    tp_buffer_free(&saved);
    tp_buffer_free(&again);
}

fuzz_transcript fuzz_fresh_decode(const fuzz_fresh *fresh, tp_kernel kernel, tp_text text,
                                  fuzz_cuts cuts) {
    tp_text rest = text;
    const tp_text opening = fuzz_take_until(&rest, FUZZ_MESSAGE_END);
    const tp_input input = {.name = "in",
                            .stem = "in",
                            .id = "in",
                            .only_file = fresh->only_file,
                            .is_topic = fresh->is_topic,
                            .openings = &opening,
                            .opening_count = fresh->is_topic && opening.size > 0};
    tp_plan *plan =
        fuzz_plan_create(fresh->settings, fresh->view, fresh->alone, fresh->live, kernel);
    tp_reader *reader = tp_reader_create(plan, &input);
    fuzz_transcript transcript = {0};
    fuzz_decode(reader, text, cuts, &transcript);
    if (!transcript.failed && fresh->live) save_and_load(plan, &input, reader);
    transcript.failed = transcript.failed || !tp_plan_finish(plan, &transcript.err);
    if (transcript.failed) fuzz_check_message(transcript.err.message);
    tp_reader_destroy(reader);
    tp_plan_destroy(plan);
    return transcript;
}

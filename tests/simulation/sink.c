#include "stream/engine/saved.h"
#include "tests/simulation/parts.h"

static bool write_block(tp_sink *sink, tp_text block, G_GNUC_UNUSED tp_error *err) {
    sim_sink *self = (sim_sink *)sink;
    sim_world *world = self->world;
    if (world->probe != NULL) return true;
    g_string_append_len(self->output->text, block.data, (gssize)block.size);
    for (size_t i = 0; i < block.size; i++)
        if (block.data[i] == '\n') g_array_append_val(self->output->written_ns, world->now_ns);
    if (self->slow && g_rand_int_range(world->random, 0, 6) == 0) {
        world->now_ns += g_rand_int_range(world->random, 1, 20) * world->stream->step_ns;
        world->feed_resumes_ns = world->now_ns + TP_MILLISECOND;
    }
    return true;
}

static bool begin(tp_sink *sink, const tp_columns *columns, G_GNUC_UNUSED bool offers_day,
                  tp_error *err) {
    const sim_sink *self = (sim_sink *)sink;
    if (!self->has_header || self->output->text->len > 0) return true;
    GString *header = g_string_new(NULL);
    for (uint32_t i = 0; i < columns->count; i++)
        g_string_append_printf(header, "%.*s%c", TP_TEXT_ARGS(columns->names[i]),
                               i + 1 < columns->count ? ',' : '\n');
    const bool ok = write_block(sink, tp_text_of(header->str), err);
    g_string_free(header, true);
    return ok;
}

static void format(G_GNUC_UNUSED const tp_sink *sink, const tp_row *row, tp_buffer *block) {
    for (uint32_t i = 0; i < row->count; i++) {
        tp_buffer_append(block, row->cells[i].data, row->cells[i].size);
        tp_buffer_append(block, i + 1 < row->count ? "," : "\n", 1);
    }
}

static bool save(tp_sink *sink, tp_store *store, tp_error *err) {
    const sim_output *output = ((sim_sink *)sink)->output;
    const int64_t sizes[] = {(int64_t)output->text->len, output->written_ns->len};
    return tp_saved_put(store, "sizes", sizes, sizeof sizes, err);
}

static bool load(tp_sink *sink, tp_store *store, tp_error *err) {
    const sim_output *output = ((sim_sink *)sink)->output;
    int64_t sizes[] = {0, 0};
    if (!tp_saved_get(store, "sizes", sizes, sizeof sizes, err)) return false;
    g_string_truncate(output->text, (size_t)sizes[0]);
    g_array_set_size(output->written_ns, (guint)sizes[1]);
    return true;
}

void sim_sink_init(sim_sink *sink, sim_world *world, sim_output *output, bool has_header) {
    static const tp_sink_type type = {
        .begin = begin, .format = format, .write = write_block, .save = save, .load = load};
    static const tp_sink_type topic_type = {.begin = begin, .format = format, .write = write_block};
    *sink = (sim_sink){{.type = world->stream->in_sittings ? &topic_type : &type},
                       world,
                       output,
                       .has_header = has_header};
}

#include "stream/decode/reader.h"

#include "stream/decode/learning/sample.h"

tp_reader *tp_reader_create(tp_plan *plan, const tp_input *input) {
    tp_reader *reader = g_new0(tp_reader, 1);
    reader->plan = plan;
    reader->input = input;
    reader->bindings = g_new0(tp_binding *, plan->view_count);
    return reader;
}

void tp_reader_destroy(tp_reader *reader) {
    if (reader == NULL) return;
    for (size_t i = 0; i < reader->plan->view_count; i++) tp_binding_release(reader->bindings[i]);
    g_free(reader->bindings);
    tp_table_release(reader->table);
    if (reader->wanted != NULL) g_array_unref(reader->wanted);
    tp_buffer_free(&reader->carry);
    g_free(reader);
}

uint64_t tp_reader_take_turn(tp_reader *reader) { return reader->turns_given++; }

void tp_reader_give_up(tp_reader *reader, uint64_t turn) {
    tp_turns_await(&reader->turns, turn);
    reader->failed = true;
    tp_turns_pass(&reader->turns);
}

static void want(GArray *wanted, const tp_column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (columns[i].origin == TP_FROM_FIELD || columns[i].origin == TP_FROM_SIMILAR_FIELD)
            g_array_append_val(wanted, columns[i].name);
}

void tp_reader_try_to_settle(tp_reader *reader) {
    const tp_plan *plan = reader->plan;
    bool wants_all = false;
    for (size_t i = 0; i < plan->view_count; i++) {
        if (!tp_binding_is_final(reader->bindings[i], plan, reader->table)) return;
        wants_all |= reader->bindings[i]->sparse;
    }
    if (reader->table->json && !wants_all)
        reader->wanted = g_array_new(false, false, sizeof(tp_text));
    for (size_t i = 0; reader->wanted != NULL && i < plan->view_count; i++) {
        const tp_binding *binding = reader->bindings[i];
        want(reader->wanted, binding->roles, TP_ROLE_COUNT);
        want(reader->wanted, binding->wheres, plan->views[i].where_count);
        want(reader->wanted, binding->shown, binding->shown_names.count);
    }
    atomic_store(&reader->settled, true);
}

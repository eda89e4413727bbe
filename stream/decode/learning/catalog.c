#include "stream/decode/learning/catalog.h"

#include "stream/decode/roles.h"

enum { LONGEST_LIST_BYTES = 900 };

/* Takes the place of a column of the same name. */
static void add_constant(tp_catalog *catalog, const tp_constant *constant) {
    const tp_text name = tp_arena_copy(catalog->arena, tp_text_of(constant->name));
    uint32_t at = 0;
    while (at < catalog->count && !tp_text_equal(catalog->columns[at].name, name)) at++;
    catalog->count = MAX(catalog->count, at + 1);
    catalog->columns[at] =
        (tp_column){.origin = TP_FROM_CONSTANT,
                    .kind = TP_CELL_NUMBER,
                    .name = name,
                    .constant = tp_arena_copy(catalog->arena, tp_text_of(constant->value))};
}

tp_catalog tp_catalog_make(const tp_plan *plan, const tp_input *input, const tp_table *table,
                           const tp_lessons *lessons, tp_arena *arena) {
    const tp_columns *own = table->json ? &lessons->fields : &table->columns;
    const size_t most = own->count + input->constant_count + plan->set_count;
    tp_catalog catalog = {input, table, tp_arena_new(arena, tp_column, most), own->count, arena};
    for (uint32_t i = 0; i < own->count; i++) {
        const bool numbers = i < lessons->kinds.size && lessons->kinds.data[i] == 'n';
        catalog.columns[i] = (tp_column){.origin = table->json ? TP_FROM_FIELD : TP_FROM_CELL,
                                         .kind = numbers ? TP_CELL_NUMBER : TP_CELL_TEXT,
                                         .index = i,
                                         .name = tp_arena_copy(arena, own->names[i])};
    }
    for (size_t i = 0; i < input->constant_count; i++) add_constant(&catalog, &input->constants[i]);
    for (size_t i = 0; i < plan->set_count; i++) add_constant(&catalog, &plan->sets[i]);
    return catalog;
}

static const tp_column *match_by(const tp_catalog *catalog, tp_text name,
                                 bool (*matches)(tp_text, tp_text), const tp_column **rival) {
    const tp_column *found = NULL;
    for (const tp_column *column = catalog->columns; column < catalog->columns + catalog->count;
         column++) {
        if (!matches(column->name, name)) continue;
        if (found != NULL) *rival = column;
        if (found == NULL) found = column;
    }
    return found;
}

const tp_column *tp_catalog_match(const tp_catalog *catalog, tp_text name,
                                  const tp_column **rival) {
    *rival = NULL;
    const tp_column *found = match_by(catalog, name, tp_text_equal, rival);
    return found != NULL ? found : match_by(catalog, name, tp_name_resembles, rival);
}

static tp_column find_hidden(const tp_catalog *catalog, tp_text name) {
    tp_column column = {.name = tp_arena_copy(catalog->arena, name)};
    const tp_input *input = catalog->input;
    if (tp_text_is(name, "_file")) {
        char *stem = g_utf8_make_valid(input->stem != NULL ? input->stem : "", -1);
        column.origin = TP_FROM_CONSTANT;
        column.constant = tp_arena_copy(catalog->arena, tp_text_of(stem));
        g_free(stem);
    } else if (tp_text_is(name, "_arrival")) {
        column.origin = TP_FROM_ARRIVAL;
    } else if (input->is_topic && tp_text_is(name, "_key")) {
        column.origin = TP_FROM_MESSAGE_KEY;
    } else if (input->is_topic && tp_text_is(name, "_timestamp")) {
        column.origin = TP_FROM_MESSAGE_TIME;
    }
    return column;
}

tp_column tp_catalog_find(const tp_catalog *catalog, tp_text name, const tp_column **rival) {
    const tp_column *found = tp_catalog_match(catalog, name, rival);
    if (found != NULL && tp_text_equal(found->name, name)) return *found;
    /* Before similar names, as `_timestamp` is similar to `timestamp`. */
    const tp_column hidden = find_hidden(catalog, name);
    if (hidden.origin != TP_ABSENT) *rival = NULL;
    if (hidden.origin == TP_ABSENT && found != NULL) return *found;
    const uint32_t number = tp_column_number(name);
    return number > 0 && number <= catalog->table->columns.count ? catalog->columns[number - 1]
                                                                 : hidden;
}

char *tp_catalog_describe(const tp_catalog *catalog, const char *typed) {
    GString *text = g_string_new("");
    tp_text *names = g_new(tp_text, catalog->count + 1);
    for (uint32_t i = 0; i < catalog->count; i++) names[i] = catalog->columns[i].name;
    const int nearest =
        typed != NULL ? tp_nearest_name(names, catalog->count, tp_text_of(typed)) : -1;
    if (nearest >= 0) g_string_printf(text, "did you mean %s? ", tp_quote(names[nearest]).text);

    uint32_t at = 0;
    if (catalog->table->columns.numbered) {
        at = catalog->table->columns.count;
        g_string_append_printf(text,
                               "there is no header, so the columns are 1 to %u (name them with "
                               "--columns)",
                               at);
    } else {
        g_string_append(text, catalog->count > 0 ? "the columns are " : "there are no columns");
    }
    for (; at < catalog->count && text->len < LONGEST_LIST_BYTES; at++)
        g_string_append_printf(text, "%s%s", at > 0 ? ", " : "", tp_quote(names[at]).text);
    if (at < catalog->count) g_string_append_printf(text, " and %u more", catalog->count - at);
    if (!catalog->table->json && !catalog->table->columns.numbered &&
        catalog->table->columns.count == 1)
        g_string_append(text, " (see also --delimiter, --from and --columns)");
    g_free(names);
    return g_string_free(text, false);
}

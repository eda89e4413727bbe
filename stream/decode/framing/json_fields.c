#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "stream/decode/framing/json.h"

enum { FIRST_SLOTS = 256 };

static tp_text key_of(const tp_json_fields *fields, uint32_t number) {
    const tp_text name = fields->columns.names[number];
    const size_t size = tp_json_field_in(fields, number)->key_size;
    return (tp_text){name.data + name.size - size, size};
}

TP_INLINE uint16_t *slot_of(const tp_json_fields *fields, uint32_t parent, tp_text key) {
    const uint64_t start = tp_text_word(key);
    const uint64_t hash = key.size <= sizeof start ? start : XXH3_64bits(key.data, key.size);
    for (uint64_t at = (hash + parent) * UINT64_C(0x9E3779B97F4A7C15) >> 44;; at++) {
        uint16_t *slot = &fields->slots[at & fields->slot_mask];
        const tp_json_field *found = tp_json_field_in(fields, *slot);
        if (*slot == 0 ||
            (found->key_start == start && found->key_size == key.size && found->parent == parent &&
             (key.size <= sizeof start || tp_text_equal(key_of(fields, *slot), key))))
            return slot;
    }
}

static void make_slots(tp_json_fields *fields, uint32_t count) {
    fields->slots = g_renew(uint16_t, fields->slots, count);
    memset(fields->slots, 0, count * sizeof *fields->slots);
    fields->slot_mask = count - 1;
    for (uint32_t i = 1; i < fields->columns.count; i++)
        *slot_of(fields, tp_json_field_in(fields, i)->parent, key_of(fields, i)) = (uint16_t)i;
}

static uint32_t append(tp_json_fields *fields, tp_json_field added, tp_text name) {
    for (const char *at = name.data; at < name.data + name.size; at++)
        if ((uint8_t)*at < ' ' || *at == '"' || *at == '\\') fields->columns.plain = false;
    tp_buffer_append(&fields->fields, &added, sizeof added);
    tp_buffer_append(&fields->names, &name, sizeof name);
    fields->columns.names = (const tp_text *)fields->names.data;
    return fields->columns.count++;
}

void tp_json_fields_start(tp_json_fields *fields, const tp_columns *wanted, char **position_names,
                          tp_arena *arena) {
    fields->fields.size = fields->names.size = fields->numbered.size = 0;
    fields->columns.count = fields->records = 0;
    fields->columns.plain = true;
    tp_keys_free(&fields->dotted);
    fields->links = (tp_json_links){0};
    fields->wanted = wanted;
    fields->position_names = position_names;
    fields->arena = arena;
    /* No JSON text has this name, as it is not UTF-8. */
    append(fields, (tp_json_field){0}, tp_arena_copy(arena, tp_text_of("\xFF")));
    make_slots(fields, FIRST_SLOTS);
}

void tp_json_fields_free(tp_json_fields *fields) {
    tp_buffer_free(&fields->fields);
    tp_buffer_free(&fields->names);
    tp_buffer_free(&fields->numbered);
    tp_keys_free(&fields->dotted);
    g_free(fields->slots);
}

static uint32_t use_of(const tp_json_fields *fields, uint32_t parent, tp_text name) {
    const uint32_t use = parent != 0                   ? 0
                         : tp_text_is(name, "data")    ? TP_FIELD_DATA
                         : tp_text_is(name, "retCode") ? TP_FIELD_CODE
                                                       : 0;
    if (tp_columns_find(fields->wanted != NULL ? fields->wanted : &fields->whole, name) >= 0)
        return use | TP_FIELD_WANTED | TP_FIELD_WHOLE;
    return fields->wanted != NULL ? use : use | TP_FIELD_WANTED;
}

/* For the field that is added next. */
static uint32_t column_of(tp_json_fields *fields, tp_text name, uint32_t use) {
    if ((use & TP_FIELD_WANTED) == 0 || memchr(name.data, '.', name.size) == NULL)
        return fields->columns.count;
    const uint32_t id = tp_keys_intern_one(&fields->dotted, name);
    tp_key *known = tp_keys_at(&fields->dotted, id);
    if (known->value == 0) known->value = fields->columns.count;
    return known->value;
}

uint32_t tp_json_field_of(tp_json_fields *fields, uint32_t parent, tp_text key,
                          tp_flaw_kind *flaw) {
    uint16_t *slot = slot_of(fields, parent, key);
    if (*slot != 0) return *slot;

    const tp_text outer = fields->columns.names[parent];
    const size_t prefix = parent != 0 ? outer.size + 1 : 0;
    if (prefix + key.size > TP_MAX_KEY_BYTES || fields->columns.count == TP_MAX_FIELDS) {
        *flaw = fields->columns.count == TP_MAX_FIELDS ? TP_FLAW_FIELDS : TP_FLAW_LONG_NAME;
        return 0;
    }
    char *name = tp_arena_take(fields->arena, prefix + key.size);
    if (parent != 0) *(char *)mempcpy(name, outer.data, outer.size) = '.';
    memcpy(name + prefix, key.data, key.size);
    const tp_text path = {name, prefix + key.size};
    const uint32_t use = use_of(fields, parent, path);
    const tp_json_field added = {.key_start = tp_text_word(key),
                                 .parent = parent,
                                 .key_size = (uint32_t)key.size,
                                 .use = use,
                                 .column = column_of(fields, path, use)};
    const uint32_t number = append(fields, added, path);
    *slot = (uint16_t)number;
    if (fields->columns.count > fields->slot_mask / 2)
        make_slots(fields, 4 * (fields->slot_mask + 1));
    return number;
}

uint32_t tp_json_field_at(tp_json_fields *fields, uint32_t position, tp_flaw_kind *flaw) {
    if (position < fields->numbered.size / sizeof position)
        return ((const uint32_t *)fields->numbered.data)[position];
    char digits[16];
    snprintf(digits, sizeof digits, "%u", position + 1);
    char **names = fields->position_names;
    const bool named = names != NULL && position < g_strv_length(names);
    const uint32_t number = tp_json_field_of(
        fields, 0, tp_arena_copy(fields->arena, tp_text_of(named ? names[position] : digits)),
        flaw);
    if (number != 0) tp_buffer_append(&fields->numbered, &number, sizeof number);
    return number;
}

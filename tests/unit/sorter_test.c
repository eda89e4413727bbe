#include "stream/sort/sorter.h"

#include "stream/core/pack.h"
#include "tests/unit/unit.h"

typedef enum arrangement { RANDOM, ASCENDING, DESCENDING, LONG_PREFIX, ARRANGEMENTS } arrangement;

/* Few different bytes, zero among them, so that keys repeat and are prefixes of each other. */
static GBytes *make_key(GRand *random, arrangement how, uint32_t index) {
    GString *key = g_string_new(NULL);
    if (how == ASCENDING || how == DESCENDING) {
        g_string_printf(key, "%011u", how == ASCENDING ? index / 3 : ~index);
        return g_string_free_to_bytes(key);
    }
    for (int i = how == LONG_PREFIX ? 61 + g_rand_int_range(random, 0, 2) * 9 : 0; i > 0; i--)
        g_string_append_c(key, 'p');
    for (int i = g_rand_int_range(random, 0, 20); i > 0; i--)
        g_string_append_c(key, "\0\0\0a\377"[g_rand_int_range(random, 0, 5)]);
    return g_string_free_to_bytes(key);
}

static tp_text text_of(GBytes *bytes) {
    const char *data = g_bytes_get_data(bytes, NULL);
    return (tp_text){data != NULL ? data : "", g_bytes_get_size(bytes)};
}

static size_t value_size(uint32_t index) { return index % 4999 == 7 ? 300000 : 4 + index % 23; }

/* Reads a sorter whole, or part by part. */
typedef struct reading {
    tp_sorter *sorter;
    bool in_parts;
    tp_sorter_part *part;
    tp_text key, value;
} reading;

static void read_next(reading *self, tp_text last) {
    tp_error err;
    if (!self->in_parts) {
        assert_true(tp_sorter_next(self->sorter, &self->key, &self->value, &err));
        return;
    }
    tp_sorted_record record = {0};
    if (self->part == NULL || tp_sorter_part_take(self->part, &record, 1) == 0) {
        tp_sorter_part_destroy(self->part);
        assert_true(tp_sorter_split(self->sorter, &self->part, &err));
        if (self->part != NULL) assert_int_equal(tp_sorter_part_take(self->part, &record, 1), 1);
    }
    self->key = record.key;
    self->value = record.value;
    assert_int_equal(record.repeats,
                     self->key.data != NULL && last.data != NULL && tp_text_equal(last, self->key));
}

static void check_reading(reading *from, const GPtrArray *keys) {
    g_autofree bool *given = g_new0(bool, keys->len + 1);
    tp_text last = {0};
    for (uint32_t i = 0; i < keys->len; i++) {
        uint32_t index;
        read_next(from, last);
        assert_non_null(from->key.data);
        memcpy(&index, from->value.data, sizeof index);
        assert_false(given[index]);
        given[index] = true;
        assert_int_equal(from->value.size, value_size(index));
        assert_true(tp_text_equal(from->key, text_of(keys->pdata[index])));
        assert_true(i == 0 || tp_text_compare(last, from->key) <= 0);
        last = text_of(keys->pdata[index]);
    }
    read_next(from, last);
    assert_null(from->key.data);
}

static void check_sort(uint32_t count, size_t memory_bytes, unsigned lanes, arrangement how,
                       bool in_parts) {
    g_autoptr(GRand) random = g_rand_new_with_seed(count + how);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autofree char *bytes = g_malloc0(300000);
    tp_sorter *sorter = tp_sorter_create(memory_bytes, lanes);
    tp_pool *pool = tp_pool_create(lanes);
    tp_error err;
    for (uint32_t i = 0; i < count; i++) {
        g_ptr_array_add(keys, make_key(random, how, i));
        memcpy(bytes, &i, sizeof i);
        assert_true(tp_sorter_add(sorter, i / 100 % lanes, text_of(keys->pdata[i]),
                                  (tp_text){bytes, value_size(i)}, &err));
    }
    assert_true(tp_sorter_sort(sorter, pool, &err));
    check_reading(&(reading){sorter, .in_parts = in_parts}, keys);
    tp_sorter_destroy(sorter);
    tp_pool_destroy(pool);
}

static void check_sorts(bool in_parts) {
    for (arrangement how = RANDOM; how < ARRANGEMENTS; how++) {
        for (uint32_t count = 0; count < 30; count++) check_sort(count, 1 << 20, 2, how, in_parts);
        check_sort(20000, 64 << 20, 1, how, in_parts);
        check_sort(20001, 64 << 20, 3, how, in_parts);
        check_sort(20002, 1 << 20, 2, how, in_parts);
        /* So many runs that they are merged in several passes. */
        check_sort(20003, 1, 3, how, in_parts);
    }
}

static void every_record_comes_once_and_in_order(G_GNUC_UNUSED void **state) { check_sorts(false); }

static void parts_keep_that_order_and_equal_keys_together(G_GNUC_UNUSED void **state) {
    check_sorts(true);
}

/* As when one input is in time order and another is not. Some 4 MB would fill 16 parts. */
static void one_dense_lane_among_sparse_ones_does_not_shrink_the_parts(G_GNUC_UNUSED void **state) {
    enum { LANES = 64, RECORDS = 200000 };
    tp_sorter *sorter = tp_sorter_create(1 << 30, LANES);
    tp_error err;
    for (unsigned i = 0; i < RECORDS; i++) {
        char key[16 + TP_PADDING] = {0};
        g_snprintf(key, sizeof key, "%012u", i);
        assert_true(tp_sorter_add(sorter, i % 2 == 0 ? 0 : 1 + i % (LANES - 1), tp_text_of(key),
                                  (tp_text){0}, &err));
    }
    tp_pool *pool = tp_pool_create(LANES);
    assert_true(tp_sorter_sort(sorter, pool, &err));
    tp_pool_destroy(pool);
    unsigned parts = 0;
    for (tp_sorter_part *part; tp_sorter_split(sorter, &part, &err) && part != NULL; parts++)
        tp_sorter_part_destroy(part);
    assert_in_range(parts, 8, 32 + LANES); /* The end of each lane may cut one short. */
    tp_sorter_destroy(sorter);
}

static const tp_needs everything = {
    TP_REQUIRED,   TP_REQUIRED,   TP_REQUIRED,   TP_REQUIRED,   TP_REQUIRED,         .id = true,
    .sides = true, .order = true, .place = true, .cells = true, .listed_price = true};

static void assert_same_cell(tp_cell a, tp_cell b) {
    assert_true(tp_text_equal(tp_cell_text(a), tp_cell_text(b)));
    assert_int_equal(a.kind, b.kind);
    assert_int_equal(a.column, b.column);
}

static void a_packed_row_comes_back_whole_or_not_at_all(G_GNUC_UNUSED void **state) {
    static const char text[400] =
        "The quick brown fox jumps over the lazy dog, and then once more.";
    const tp_cell cells[] = {{text, 0, 9, TP_CELL_TEXT},     {text, 32, 2, TP_CELL_NUMBER},
                             {text, 33, 4095, TP_CELL_JSON}, {text + 1, 62, 0, TP_CELL_TEXT},
                             {text, 63, 1, TP_CELL_TEXT},    {text, 300, 3, TP_CELL_JSON}};
    tp_batch *in = tp_batch_create(), *out = tp_batch_create();
    in->cells = cells;
    in->sparse = true;
    in->row_start[1] = G_N_ELEMENTS(cells);
    in->key[0] = in->tags[0] = in->id[0] = in->currency[0] = (tp_cell){.data = text, .size = 3};
    in->time[0] = -5;
    in->order[0] = UINT64_MAX;
    in->place[0] = 812;
    in->price[0] = -3;
    in->high[0] = (tp_decimal)INT64_MAX + 1;
    in->low[0] = (tp_decimal)INT64_MIN * 1000;
    in->size[0] = TP_NO_VALUE;
    tp_buffer packed = {0};
    tp_pack_row(in, 0, &everything, &packed);

    for (size_t size = 0; size < packed.size; size++)
        assert_false(tp_unpack_row(&(tp_text){packed.data, size}, &everything, out));
    tp_text rest = tp_buffer_text(&packed);
    assert_true(tp_unpack_row(&rest, &everything, out));
    assert_true(rest.size == 0 && out->count == 1 && out->row_start[1] == G_N_ELEMENTS(cells));
    assert_true(out->time[0] == -5 && out->order[0] == UINT64_MAX && out->place[0] == 812);
    assert_true(out->price[0] == -3 && out->size[0] == TP_NO_VALUE);
    assert_true(out->high[0] == in->high[0] && out->low[0] == in->low[0]);
    assert_same_cell(out->currency[0], in->currency[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) assert_same_cell(out->cells[i], cells[i]);
    tp_buffer_free(&packed);
    tp_batch_destroy(in);
    tp_batch_destroy(out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_comes_once_and_in_order),
        cmocka_unit_test(parts_keep_that_order_and_equal_keys_together),
        cmocka_unit_test(one_dense_lane_among_sparse_ones_does_not_shrink_the_parts),
        cmocka_unit_test(a_packed_row_comes_back_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A message's key is the store's, then the piece's number as u32. Its value is a version byte, the
 * count of pieces as u32, and the piece. */
#include "stream/kafka/group/state.h"

#include "stream/kafka/group/byte_map.h"

enum { VERSION = 1, PIECE_BYTES = 512 << 10 };

typedef struct state_store {
    tp_store store;
    tp_producer *producer;
    rd_kafka_topic_t *topic;
    int32_t partition;
    tp_byte_map restored;     /* From a message's key to its value. */
    tp_byte_map piece_counts; /* Of the values that have more than one, which must be removed. */
    tp_buffer key, value;
} state_store;

static tp_text piece_key(state_store *self, tp_text key, uint32_t piece) {
    self->key.size = 0;
    tp_buffer_append(&self->key, key.data, key.size);
    tp_buffer_append(&self->key, &piece, sizeof piece);
    return tp_buffer_text(&self->key);
}

/* Returns the count that the key had before. */
static uint32_t record_count(state_store *self, tp_text key, uint32_t count) {
    uint32_t before = 1;
    if (count <= 1 && tp_byte_map_is_empty(&self->piece_counts)) return before;
    const tp_text found = tp_byte_map_get(&self->piece_counts, key);
    if (found.data != NULL) memcpy(&before, found.data, sizeof before);
    tp_byte_map_put(&self->piece_counts, key,
                    (tp_text){(char *)&count, count > 1 ? sizeof count : 0});
    return before;
}

static tp_text piece_value(state_store *self, tp_text value, uint32_t piece, uint32_t count) {
    if (piece >= count) return (tp_text){0};
    const size_t from = (size_t)piece * PIECE_BYTES;
    self->value.size = 0;
    tp_buffer_append(&self->value, &(uint8_t){VERSION}, 1);
    tp_buffer_append(&self->value, &count, sizeof count);
    tp_buffer_append(&self->value, value.data + from, MIN(value.size - from, PIECE_BYTES));
    return tp_buffer_text(&self->value);
}

static bool put(tp_store *store, tp_text key, tp_text value, tp_error *err) {
    state_store *self = (state_store *)store;
    const uint32_t count = (uint32_t)((value.size + PIECE_BYTES - 1) / PIECE_BYTES);
    const uint32_t before = record_count(self, key, count);
    for (uint32_t piece = 0; piece < MAX(count, before); piece++)
        if (!tp_producer_send(self->producer, self->topic, self->partition,
                              piece_key(self, key, piece), piece_value(self, value, piece, count),
                              err))
            return false;
    return true;
}

static bool fail_damaged(const state_store *self, tp_error *err) {
    return tp_fail(err, "the topic %s is damaged in partition %d", rd_kafka_topic_name(self->topic),
                   self->partition);
}

static bool take_piece(const state_store *self, tp_text *value, uint32_t *count, tp_error *err) {
    if (value->size <= 1 + sizeof *count) return fail_damaged(self, err);
    if (!tp_store_take_version(value, VERSION, "state of the group", err)) return false;
    memcpy(count, value->data, sizeof *count);
    *value = (tp_text){value->data + sizeof *count, value->size - sizeof *count};
    return true;
}

static uint32_t piece_number(tp_text key) {
    uint32_t piece;
    memcpy(&piece, key.data + key.size - sizeof piece, sizeof piece);
    return piece;
}

typedef struct joiner {
    state_store *store;
    tp_text prefix;
    tp_store_visit *visit;
    void *state;
    tp_buffer key, value;
} joiner;

static bool join_pieces(void *state, tp_text rest, tp_text piece, tp_error *err) {
    joiner *self = state;
    if (rest.size < sizeof(uint32_t) || piece_number(rest) != 0) return true;
    rest.size -= sizeof(uint32_t);
    self->key.size = self->value.size = 0;
    tp_buffer_append(&self->key, self->prefix.data, self->prefix.size);
    tp_buffer_append(&self->key, rest.data, rest.size);
    const tp_text key = tp_buffer_text(&self->key);
    for (uint32_t number = 0, count = 1; number < count; number++) {
        if (number > 0)
            piece = tp_byte_map_get(&self->store->restored, piece_key(self->store, key, number));
        if (!take_piece(self->store, &piece, &count, err)) return false;
        tp_buffer_append(&self->value, piece.data, piece.size);
    }
    return self->visit(self->state, (tp_text){key.data + self->prefix.size, rest.size},
                       tp_buffer_text(&self->value), err);
}

static bool each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    joiner self = {.store = (state_store *)store, .prefix = prefix, .visit = visit, .state = state};
    const bool ok = tp_byte_map_each(&self.store->restored, prefix, join_pieces, &self, err);
    tp_buffer_free(&self.key);
    tp_buffer_free(&self.value);
    return ok;
}

static bool restore_message(void *state, G_GNUC_UNUSED const tp_message *message, tp_text key,
                            tp_text value, tp_error *err) {
    state_store *self = state;
    uint32_t count = 0;
    if (key.size < sizeof count) return fail_damaged(self, err);
    tp_byte_map_put(&self->restored, key, value);
    if (value.size > 0 && !take_piece(self, &value, &count, err)) return false;
    if (piece_number(key) == 0)
        record_count(self, (tp_text){key.data, key.size - sizeof count}, count);
    return true;
}

tp_store *tp_state_restore(tp_feed *feed, tp_producer *producer, const char *topic,
                           int32_t partition, tp_error *err) {
    state_store *self = g_new(state_store, 1);
    *self = (state_store){.store = {put, each},
                          .producer = producer,
                          .topic = tp_client_topic(&producer->client, topic),
                          .partition = partition};
    if (tp_feed_read_through(feed, restore_message, self, err)) return &self->store;
    tp_state_destroy(&self->store);
    return NULL;
}

void tp_state_forget(tp_store *store) { tp_byte_map_clear(&((state_store *)store)->restored); }

void tp_state_destroy(tp_store *store) {
    state_store *self = (state_store *)store;
    if (self == NULL) return;
    tp_byte_map_clear(&self->restored);
    tp_byte_map_clear(&self->piece_counts);
    tp_buffer_free(&self->key);
    tp_buffer_free(&self->value);
    g_free(self);
}

#include "stream/decode/chunks.h"

/* A zero byte and a schema's number. */
enum { CONFLUENT_PREFIX_BYTES = 5, GUESS_TRIES = 4 };

void tp_page_use_table(tp_page *page, tp_table *table, const tp_columns *wanted) {
    g_atomic_rc_box_acquire(table);
    tp_table_release(page->table);
    page->table = table;
    for (int i = 0; i < TP_PAGE_FRAMES; i++) tp_frame_start(&page->frames[i], NULL, table->json);
    if (table->json)
        tp_json_fields_start(&page->fields, wanted, page->plan->settings->columns, &page->arena);
}

/* `json` is NULL for delimited text. */
static void frame_until(tp_page *page, tp_frame *frame, const tp_json_framer *json, uint32_t until,
                        tp_json_place *place, bool final) {
    const tp_plan *plan = page->plan;
    if (json != NULL) {
        tp_json_frame(frame, json, place, until, final);
        return;
    }
    tp_csv_frame(frame, plan->kernel, page->table->dialect, page->table->columns.count, until,
                 final);
}

/* Each message is framed alone, so that a broken one cannot swallow the next. */
static void frame_messages(tp_page *page, tp_frame *frame, const tp_json_framer *json,
                           size_t size) {
    tp_json_place place = {0};
    if (json == NULL && memchr(frame->text, '"', size) == NULL &&
        memchr(frame->text, '\0', size) == NULL) {
        frame_until(page, frame, json, (uint32_t)size, &place, true);
        return;
    }
    const tp_message *message = tp_chunk_messages(page->chunk);
    const tp_message *const end = message + tp_chunk_message_count(page->chunk);
    for (; message < end; message++) {
        if (frame->text[frame->consumed] == '\0' && frame->consumed < message->end) {
            tp_frame_refuse(frame, message->end, TP_FLAW_BINARY);
            continue;
        }
        /* A message ends its line, so none of these records runs on into the next. */
        if (json != NULL && json->path == NULL && tp_json_frame_known_lines(frame, json))
            while (message->end <= frame->consumed) message++;
        frame_until(page, frame, json, message->end, &place, true);
    }
}

void tp_page_frame(tp_page *page, tp_frame *frame, char *text, size_t size, tp_json_place *place,
                   bool final) {
    tp_frame_start(frame, text, page->table->json);
    if (size == 0) return;
    const tp_kernel kernel = page->plan->kernel;
    tp_json_tokens tokens;
    tp_json_tokens_start(&tokens, (tp_text){text, size});
    const tp_json_framer framer = {TP_KERNEL_PICK(kernel, tp_json_parse),
                                   TP_KERNEL_PICK(kernel, tp_json_follow), &page->fields, &tokens,
                                   page->plan->records_path};
    const tp_json_framer *json = frame->json ? &framer : NULL;
    if (page->chunk->input->is_topic)
        frame_messages(page, frame, json, size);
    else
        frame_until(page, frame, json, (uint32_t)size, place, final);
    frame->wide |= frame->json && tokens.ascii < frame->consumed;
    frame->untidy |= frame->json && tokens.tidy < frame->consumed;
    frame->invalid_utf8 = frame->wide && !TP_KERNEL_PICK(kernel, tp_is_utf8)((tp_text){
                                             text + tokens.ascii, frame->consumed - tokens.ascii});
}

static const char *skip_space_back(const char *start, const char *at) {
    while (at > start && g_ascii_isspace(at[-1])) at--;
    return at;
}

static bool follows_value(const char *start, const char *at) {
    at = skip_space_back(start, at);
    return at > start && (at[-1] == '}' || at[-1] == ']');
}

/* Two values with only a line end between them can only be two documents. */
static const char *guess_document(tp_text text) {
    const char *at = text.data, *end = at + text.size;
    for (int tries = 0; tries < GUESS_TRIES && (at = memchr(at, '\n', (size_t)(end - at))) != NULL;
         tries++)
        if (++at < end && (*at == '{' || *at == '[') && follows_value(text.data, at)) return at;
    return NULL;
}

static const char *guess_element(tp_text text, const char *record_start) {
    const char *end = text.data + text.size;
    for (const char *at = text.data;
         (at = memmem(at, (size_t)(end - at), record_start, strlen(record_start))) != NULL; at++) {
        const char *before = skip_space_back(text.data, at);
        if (before > text.data && before[-1] == ',' && follows_value(text.data, before - 1))
            return at;
    }
    return NULL;
}

size_t tp_guess_record_start(const tp_table *table, tp_text text, const char *record_start,
                             tp_json_place *place) {
    const char *start;
    if (!table->json) {
        start = memchr(text.data, table->dialect.newline, text.size);
        return start != NULL ? (size_t)(start - text.data) + 1 : text.size;
    }
    if ((start = guess_document(text)) != NULL)
        *place = (tp_json_place){0};
    else if (place->in_records && record_start[0] != '\0')
        start = guess_element(text, record_start);
    place->after_element = false;
    place->mid_line =
        start != NULL && place->in_records && !tp_json_starts_line(text.data, start, false);
    return start != NULL ? (size_t)(start - text.data) : text.size;
}

void tp_chunk_blank_prefixes(tp_chunk *chunk) {
    if (chunk->plain_messages) return;
    uint32_t begin = 0;
    for (size_t i = 0; i < tp_chunk_message_count(chunk);
         begin = tp_chunk_messages(chunk)[i++].end) {
        char *text = chunk->text.data + begin;
        if (text[0] != '\0' ||
            tp_chunk_messages(chunk)[i].end - begin <= CONFLUENT_PREFIX_BYTES + 1)
            continue;
        const char first = text[CONFLUENT_PREFIX_BYTES];
        if (first == '{' || first == '[') memset(text, ' ', CONFLUENT_PREFIX_BYTES);
    }
}

tp_text tp_chunk_readable_text(const tp_chunk *chunk) {
    uint32_t begin = 0;
    for (size_t i = 0; i < tp_chunk_message_count(chunk) && chunk->text.data[begin] == '\0'; i++)
        begin = tp_chunk_messages(chunk)[i].end;
    return (tp_text){chunk->text.data + begin, chunk->text.size - begin};
}

/* Finds the records in JSON documents. It goes in steps that are taken whole or not at all: a
 * record, a document up to its array of records, or the rest after that array. So a document may be
 * of any size, and the text may be cut anywhere. */
#include "stream/decode/framing/json.h"

typedef struct walk {
    tp_json_scan scan;
    const tp_json_framer *framer;
    tp_frame *frame;
    tp_json_place place;
    bool starts_mid_line, final;
} walk;

/* What the members around a document's records say. */
typedef struct reply {
    tp_text code, message; /* As written. */
    bool data_is_null;
    bool has_more; /* Some member is none of those. */
} reply;

static const char *skip_space(walk *w, const char *at) {
    return tp_json_skip_space(at, &w->scan.lines);
}

static const char *fail(walk *w, const char *at) {
    return tp_json_fail(&w->scan, at, TP_FLAW_SYNTAX);
}

static unsigned depth_of(const walk *w) {
    return (unsigned)w->place.in_documents + w->place.objects + w->place.in_records;
}

TP_INLINE void add_record(walk *w, const char *begin, const char *end, uint32_t line) {
    const char *text = w->frame->text;
    tp_frame_add_span(w->frame, (tp_span){(uint32_t)(begin - text), (uint32_t)(end - text), line});
}

static void add_flawed(walk *w, const char *begin, const char *end, uint32_t line,
                       tp_flaw_kind kind, tp_text found) {
    tp_frame_flaw(w->frame, w->frame->count, kind, found);
    add_record(w, begin, end, line);
}

/* Forgets the cells of a record that was not added. */
static void drop_cells(tp_frame *frame) {
    frame->entries.size = tp_frame_firsts(frame)[frame->count] * sizeof(tp_cell);
}

/* May take the records that follow it too. */
static const char *take_record(walk *w, const char *at) {
    const uint32_t line = w->scan.lines;
    const bool has_fields = *at == '{' || *at == '[';
    const tp_json_run run = w->place.in_records ? TP_RUN_OF_ELEMENTS
                            : depth_of(w) == 0  ? TP_RUN_OF_DOCUMENTS
                                                : TP_RUN_OF_ONE;
    const char *end = has_fields ? w->framer->follow(&w->scan, at, depth_of(w), run) : NULL;
    if (end != NULL) return end;
    const tp_json_parser *parser = w->framer->parser;
    end = (has_fields ? parser->record : parser->skip)(&w->scan, at, depth_of(w));
    if (end == NULL) return NULL;
    if (has_fields) {
        add_record(w, at, end, line);
        return end;
    }
    /* A number at the very end may have more digits to come. */
    if (end == w->scan.end || depth_of(w) == 0) return fail(w, end == w->scan.end ? end : at);
    add_flawed(w, at, end, line, TP_FLAW_NOT_A_RECORD, (tp_text){0});
    return end;
}

static tp_text text_of(const walk *w, tp_text value) {
    if (value.size == 0 || value.data[0] != '"') return value;
    return tp_json_unescape((tp_text){value.data + 1, value.size - 2}, w->framer->fields->arena);
}

static void note_member(reply *said, tp_text key, tp_text value) {
    if (tp_text_is(key, "retCode"))
        said->code = value;
    else if (tp_text_is(key, "retMsg"))
        said->message = value;
    else if (tp_text_is(key, "data") && tp_text_is(value, "null"))
        said->data_is_null = true;
    else
        said->has_more = true;
}

typedef enum verdict { SUCCEEDED, HAS_NO_DATA, FAILED } verdict;

static verdict judge(const walk *w, const reply *said) {
    tp_text code = text_of(w, said->code);
    const tp_text message = text_of(w, said->message);
    if (code.size > 2 && memcmp(code.data + code.size - 2, ".0", 2) == 0) code.size -= 2;
    if (tp_text_is(code, "-1") && !said->has_more &&
        (message.size == 0 || g_ascii_strncasecmp(message.data, "no data", 7) == 0))
        return HAS_NO_DATA;
    const bool good =
        code.size == 0 || tp_text_is(code, "1") || tp_text_is(code, "0") || tp_text_is(code, "200");
    if (!good || said->data_is_null) return FAILED;
    return code.size > 0 && !said->has_more ? HAS_NO_DATA : SUCCEEDED;
}

/* From just inside an object, or after one of its values: passes members up to the value of
 * `wanted` (which may be NULL), or to just past the object. `said` is for the top one. */
static const char *pass_members(walk *w, const char *at, bool first, const char *wanted,
                                reply *said, bool *found) {
    for (*found = false; *(at = skip_space(w, at)) != '}'; first = false) {
        if (!first && *at != ',') return fail(w, at);
        const char *key = first ? at : skip_space(w, at + 1);
        if (*key != '"') return fail(w, key);
        if ((at = w->framer->parser->skip(&w->scan, key, 0)) == NULL) return NULL;
        const tp_text name = text_of(w, (tp_text){key, (size_t)(at - key)});
        if (*(at = skip_space(w, at)) != ':') return fail(w, at);
        const char *value = skip_space(w, at + 1);
        *found = wanted != NULL && (*value == '{' || *value == '[') && tp_text_is(name, wanted);
        if (*found) return value;
        if ((at = w->framer->parser->skip(&w->scan, value, depth_of(w))) == NULL) return NULL;
        if (w->place.objects == 1) note_member(said, name, (tp_text){value, (size_t)(at - value)});
    }
    w->place.objects--;
    return at + 1;
}

static const char *close_objects(walk *w, const char *at, reply *said) {
    for (bool found; at != NULL && w->place.objects > 0;)
        at = pass_members(w, at, false, NULL, said, &found);
    w->place.after_element = w->place.in_documents;
    return at;
}

static bool holds_records(const char *array) {
    uint32_t lines = 0;
    const char first = *tp_json_skip_space(array + 1, &lines);
    return first == '{' || first == '[' || first == ']';
}

static const char *enter_records(walk *w, const char *array) {
    w->place.in_records = true;
    w->place.after_element = false;
    return array + 1;
}

/* An object whose records are at `path`. */
static const char *take_envelope(walk *w, const char *begin, const char *const *path) {
    const uint32_t line = w->scan.lines;
    reply said = {0};
    bool found = true;
    const char *at = begin;
    for (; *path != NULL && found && *at == '{'; path++) {
        w->place.objects++;
        if ((at = pass_members(w, at + 1, true, *path, &said, &found)) == NULL) return NULL;
    }
    const bool reached = found && *path == NULL && judge(w, &said) != FAILED;
    if (reached && *at == '[' && holds_records(at)) return enter_records(w, at);
    if (found)
        at = reached ? take_record(w, at) : w->framer->parser->skip(&w->scan, at, depth_of(w));
    said.has_more |= reached;
    if ((at = close_objects(w, at, &said)) == NULL) return NULL;

    const verdict outcome = judge(w, &said);
    if (outcome == FAILED)
        add_flawed(w, begin, at, line, TP_FLAW_REPLY, text_of(w, said.message));
    else if (outcome == SUCCEEDED && !reached)
        add_flawed(w, begin, at, line, TP_FLAW_NO_RECORDS, (tp_text){0});
    return at;
}

static const char *leave_records(walk *w, const char *closer) {
    const uint32_t line = w->scan.lines;
    reply said = {0};
    w->place.in_records = false;
    const char *end = close_objects(w, closer + 1, &said);
    if (end != NULL && judge(w, &said) == FAILED)
        add_flawed(w, closer, end, line, TP_FLAW_REPLY, text_of(w, said.message));
    return end;
}

/* With no --records, an object is a record unless it turns out to be a reply. */
static const char *take_object(walk *w, const char *at) {
    static const char *const data[] = {"data", NULL};
    const uint32_t line = w->scan.lines;
    const char *end = w->framer->follow(&w->scan, at, 0, TP_RUN_OF_DOCUMENTS);
    if (end != NULL) return end;
    w->scan.top_level = true;
    end = w->framer->parser->record(&w->scan, at, 0);
    w->scan.top_level = false;
    if (G_LIKELY(end != NULL && !w->scan.may_be_reply)) {
        add_record(w, at, end, line);
        return end;
    }
    if (end == NULL && w->scan.records == NULL) return NULL;
    /* With nothing in front that could tell of a failure, there is no need to read that again. */
    if (end == NULL && !w->scan.has_more_of_reply) {
        drop_cells(w->frame);
        w->place.objects = 1;
        return enter_records(w, w->scan.records);
    }

    w->scan.lines = line;
    reply said = {0};
    if (end != NULL) {
        bool found;
        w->place.objects = 1;
        pass_members(w, at + 1, true, NULL, &said, &found);
        if (judge(w, &said) == SUCCEEDED) {
            add_record(w, at, end, line);
            return end;
        }
    }
    drop_cells(w->frame);
    if (end == NULL) return take_envelope(w, at, data);
    if (judge(w, &said) == FAILED)
        add_flawed(w, at, end, line, TP_FLAW_REPLY, text_of(w, said.message));
    return end;
}

TP_INLINE const char *take_document(walk *w, const char *at) {
    const char *const *path = (const char *const *)w->framer->path;
    if (*at == '{') return path != NULL ? take_envelope(w, at, path) : take_object(w, at);
    if (*at == '\xEF' && at[1] == '\xBB' && at[2] == '\xBF') return at + 3;
    if (*at != '[' || w->place.in_documents || !holds_records(at)) return take_record(w, at);
    if (path == NULL) return enter_records(w, at);
    w->place.in_documents = true;
    return at + 1;
}

TP_INLINE const char *take_step(walk *w, const char *at) {
    tp_json_place *place = &w->place;
    if (!place->in_records && !place->in_documents) return take_document(w, at);
    if (*at == ']') {
        if (place->in_records) return leave_records(w, at);
        *place = (tp_json_place){0};
        return at + 1;
    }
    place->after_element = !place->after_element;
    if (!place->after_element) return *at == ',' ? at + 1 : fail(w, at);
    return place->in_records ? take_record(w, at) : take_document(w, at);
}

bool tp_json_starts_line(const char *text, const char *at, bool starts_mid_line) {
    while (at > text && (at[-1] == ' ' || at[-1] == '\t')) at--;
    return at == text ? !starts_mid_line : at[-1] == '\n';
}

static bool starts_its_line(const walk *w, const char *at) {
    return tp_json_starts_line(w->frame->text, at, w->starts_mid_line);
}

static bool continues_document(const char *line) {
    return *line != '\0' && strchr(" \t}]", *line) != NULL;
}

/* Takes the rest of the line as a bad record and, from a document laid out over several lines, the
 * lines that are indented further. NULL if it is too early to tell where they end. */
static const char *take_broken(walk *w, const char *begin) {
    const char *end = memchr(begin, '\n', (size_t)(w->scan.end - begin));
    const char *failed = MIN(w->scan.failed, w->scan.end);
    if (end == NULL || (!w->final && memchr(failed, '\n', (size_t)(w->scan.end - failed)) == NULL))
        return NULL;
    uint32_t lines = 1;
    const bool spread = w->scan.failed > end && *skip_space(&(walk){0}, end) != *begin;
    for (const char *next; spread && continues_document(end + 1); end = next) {
        if ((next = memchr(end + 1, '\n', (size_t)(w->scan.end - end - 1))) == NULL) break;
        lines++;
    }
    if (spread && !w->final && (end + 1 == w->scan.end || continues_document(end + 1))) return NULL;
    const uint32_t line = w->scan.lines;
    w->scan.lines += lines;
    failed = MIN(failed, end);
    const bool cut = w->scan.flaw == TP_FLAW_SYNTAX && (failed == end || *failed == '\r');
    add_flawed(w, begin, end, line, cut ? TP_FLAW_CUT_OFF : w->scan.flaw,
               cut ? (tp_text){0} : (tp_text){failed, (size_t)(end - failed)});

    /* An array goes on if it has a line for each element. */
    const bool goes_on =
        !spread && starts_its_line(w, begin) && (!w->final || end + 1 < w->scan.end);
    w->place = goes_on ? w->place : (tp_json_place){0};
    w->place.after_element = false;
    return end + 1;
}

static void undo(walk *w, tp_json_place place, uint32_t lines, uint32_t count) {
    tp_frame *frame = w->frame;
    w->place = place;
    w->scan.lines = lines;
    frame->count = count;
    frame->spans.size = count * sizeof(tp_span);
    frame->firsts.size = (count + 1) * sizeof(uint32_t);
    drop_cells(frame);
}

/* Puts a NUL at `until`; `after_end` is to be put back. */
static tp_json_scan start_scan(tp_frame *frame, const tp_json_framer *framer, uint32_t until) {
    const tp_json_scan scan = {.frame = frame,
                               .fields = framer->fields,
                               .tokens = framer->tokens,
                               .end = frame->text + until,
                               .after_end = frame->text[until],
                               .lines = frame->lines};
    *scan.end = '\0';
    return scan;
}

bool tp_json_frame_known_lines(tp_frame *frame, const tp_json_framer *framer) {
    tp_json_scan scan = start_scan(frame, framer, framer->tokens->size);
    const char *at = tp_json_skip_space(frame->text + frame->consumed, &scan.lines);
    const char *end = at < scan.end ? framer->follow(&scan, at, 0, TP_RUN_OF_LINES) : NULL;
    *scan.end = scan.after_end;
    if (end == NULL) return false;
    frame->consumed = (uint32_t)(end - frame->text);
    frame->lines = scan.lines;
    return true;
}

void tp_json_frame(tp_frame *frame, const tp_json_framer *framer, tp_json_place *place,
                   uint32_t until, bool final) {
    walk w = {.scan = start_scan(frame, framer, until),
              .framer = framer,
              .frame = frame,
              .place = *place,
              .starts_mid_line = place->mid_line,
              .final = final};
    const char *at = frame->text + frame->consumed;
    for (const char *next; (at = skip_space(&w, at)) < w.scan.end; at = next) {
        const tp_json_place before = w.place;
        const uint32_t lines = w.scan.lines, count = frame->count;
        if (G_LIKELY((next = take_step(&w, at)) != NULL)) continue;
        undo(&w, before, lines, count);
        const bool unfinished =
            w.scan.failed >= w.scan.end && w.scan.flaw == TP_FLAW_SYNTAX && !final;
        if (unfinished || (next = take_broken(&w, at)) == NULL) break;
    }
    if (final && depth_of(&w) > 0) {
        add_flawed(&w, at - 1, at - 1, w.scan.lines - 1, TP_FLAW_CUT_OFF, (tp_text){0});
        w.place = (tp_json_place){0};
    }
    *w.scan.end = w.scan.after_end;
    frame->consumed = (uint32_t)(at - frame->text);
    frame->lines = w.scan.lines;
    w.place.mid_line = depth_of(&w) > 0 && !starts_its_line(&w, at);
    *place = w.place;
}

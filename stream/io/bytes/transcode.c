/* --encoding, by iconv. In the usual encodings it is asked only once for each character. */
#include <errno.h>
#include <iconv.h>

#include "stream/io/bytes/bytes.h"
#include "stream/io/bytes/characters.h"

enum { BLOCK_BYTES = 32 << 10, LONGEST_CHARACTER_BYTES = 16 };

struct tp_transcoder {
    iconv_t converter;
    const char *encoding;
    size_t unit_bytes;                 /* 0 until it is needed. */
    tp_known_converter *convert_known; /* NULL for other encodings. */
    tp_character *known;
};

bool tp_encoding_check(const char *encoding, tp_error *err) {
    /* iconv takes an empty name for the locale's, and //IGNORE as leave to drop text. */
    if (encoding[0] != '\0' && strchr(encoding, '/') == NULL) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter != -1) return iconv_close(converter) == 0;
    }
    return tp_refuse(err,
                     "--encoding: %s is unknown; try gbk, gb18030, big5, utf-16 or latin1 "
                     "(`iconv -l` lists all)",
                     tp_quote(tp_text_of(encoding)).text);
}

/* Not Shift JIS, which has a yen sign for the backslash, nor those that join accents to letters. */
static bool is_ascii_and_stateless(const char *encoding) {
    static const char *const names[] = {
        "gbk",    "gb2312", "gb18030",      "cp936",        "big5",        "cp950",       "euc-kr",
        "cp949",  "euc-jp", "cp932",        "latin1",       "iso-8859-1",  "iso-8859-15", "cp1250",
        "cp1251", "cp1252", "windows-1250", "windows-1251", "windows-1252"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(encoding, names[i]) == 0) return true;
    return false;
}

tp_transcoder *tp_transcoder_create(const char *encoding) {
    tp_transcoder *self = g_new(tp_transcoder, 1);
    *self = (tp_transcoder){.converter = iconv_open("UTF-8", encoding), .encoding = encoding};
    const tp_kernel kernel = tp_kernel_in_use();
    if (is_ascii_and_stateless(encoding))
        self->convert_known = TP_KERNEL_PICK(kernel, tp_convert_known);
    return self;
}

void tp_transcoder_destroy(tp_transcoder *transcoder) {
    if (transcoder == NULL) return;
    iconv_close(transcoder->converter);
    g_free(transcoder->known);
    g_free(transcoder);
}

/* How far to step over a fault so as to stay in step: two bytes in UTF-16. */
static size_t unit_bytes(tp_transcoder *self) {
    if (self->unit_bytes > 0) return self->unit_bytes;
    gsize one = 0, two = 0;
    g_free(g_convert("a", 1, self->encoding, "UTF-8", NULL, &one, NULL));
    g_free(g_convert("aa", 2, self->encoding, "UTF-8", NULL, &two, NULL));
    return self->unit_bytes = two > one ? two - one : 1;
}

static size_t convert(tp_transcoder *transcoder, tp_text text, bool at_end, tp_buffer *out) {
    char *from = (char *)text.data;
    size_t left = text.size;
    while (left > 0 || at_end) {
        size_t room = 2 * left + LONGEST_CHARACTER_BYTES;
        char *to = tp_buffer_reserve(out, room);
        /* Some converters hold a letter back, in case an accent follows. */
        const bool flushing = left == 0;
        const size_t status =
            iconv(transcoder->converter, flushing ? NULL : &from, &left, &to, &room);
        out->size = (size_t)(to - out->data);
        if (flushing) break;
        if (status != (size_t)-1 || errno == E2BIG) continue;
        if (errno == EINVAL && !at_end) break;
        const size_t step = MIN(left, unit_bytes(transcoder));
        tp_buffer_append(out, "\xFF", 1);
        from += step;
        left -= step;
    }
    return text.size - left;
}

/* False if the two bytes hold no character that fits the table. */
static bool learn(tp_transcoder *self, const char *at) {
    for (size_t size = 1; size <= 2; size++) {
        tp_character made = {.is_pair = size == 2};
        char *from = (char *)at, *to = made.utf8;
        size_t left = size, room = sizeof made.utf8;
        if (iconv(self->converter, &from, &left, &to, &room) == (size_t)-1) {
            if (errno == EINVAL) continue;
            break;
        }
        made.size = (uint8_t)(to - made.utf8);
        self->known[tp_character_number(at)] = made;
        return made.size > 0;
    }
    return false;
}

size_t tp_transcode(tp_transcoder *transcoder, tp_text text, bool at_end, tp_buffer *out) {
    enum { LEAST_BYTES = 2 * TP_PADDING + 1 };
    tp_text rest = text;
    if (transcoder->convert_known != NULL && transcoder->known == NULL && text.size >= BLOCK_BYTES)
        transcoder->known = g_new0(tp_character, TP_CHARACTERS);
    while (transcoder->known != NULL && rest.size >= LEAST_BYTES) {
        char *to = tp_buffer_reserve(out, 3 * rest.size);
        out->size = (size_t)(transcoder->convert_known(transcoder->known, &rest, to) - out->data);
        if (rest.size < LEAST_BYTES || learn(transcoder, rest.data)) continue;
        const size_t used =
            convert(transcoder, (tp_text){rest.data, LONGEST_CHARACTER_BYTES}, false, out);
        rest = (tp_text){rest.data + used, rest.size - used};
    }
    return text.size - rest.size + convert(transcoder, rest, at_end, out);
}

typedef struct transcoded {
    tp_bytes bytes;
    tp_bytes *below;
    tp_transcoder *transcoder;
    tp_buffer foreign, converted;
    size_t given; /* Of `converted`. */
} transcoded;

static tp_flow convert_more(transcoded *self, tp_error *err) {
    tp_buffer *foreign = &self->foreign;
    const tp_flow flow = tp_bytes_read(self->below, foreign, BLOCK_BYTES, err);
    self->converted.size = self->given = 0;
    const size_t used = tp_transcode(self->transcoder, tp_buffer_text(foreign), flow == TP_FLOW_END,
                                     &self->converted);
    foreign->size -= used;
    memmove(foreign->data, foreign->data + used, foreign->size);
    return flow;
}

static tp_flow read_transcoded(tp_bytes *bytes, tp_buffer *out, size_t size, tp_error *err) {
    transcoded *self = (transcoded *)bytes;
    for (tp_flow flow = TP_FLOW_READY;; flow = convert_more(self, err)) {
        const size_t taken = MIN(self->converted.size - self->given, size - out->size);
        if (taken > 0) tp_buffer_append(out, self->converted.data + self->given, taken);
        self->given += taken;
        if (flow == TP_FLOW_ERROR) return flow;
        if (out->size == size) return TP_FLOW_READY;
        if (flow != TP_FLOW_READY) return flow;
    }
}

static void destroy(tp_bytes *bytes) {
    transcoded *self = (transcoded *)bytes;
    tp_transcoder_destroy(self->transcoder);
    tp_buffer_free(&self->foreign);
    tp_buffer_free(&self->converted);
}

tp_bytes *tp_transcoded_create(tp_bytes *below, const char *encoding) {
    transcoded *self = g_new(transcoded, 1);
    *self =
        (transcoded){.bytes = {.read = read_transcoded, .destroy = destroy, .name = below->name},
                     .below = below,
                     .transcoder = tp_transcoder_create(encoding)};
    return &self->bytes;
}

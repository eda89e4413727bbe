/* Writes benchmark inputs: generate quotes|trades|apps|posts|products|replies [NAME=NUMBER...]
 * A row depends only on the seed and its number, so a shuffled file holds the same rows. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SECOND_NS UINT64_C(1000000000)
#define OPENING_SECOND UINT64_C(1709303400) /* 09:30 in New York on 1 March 2024. */

/* Each setting and its default. */
#define SETTINGS(X)                                                                                \
    X(rows, 1000)                                                                                  \
    X(seed, 1)                                                                                     \
    X(keys, 2000)     /* Stocks, or tags. */                                                       \
    X(seconds, 23400) /* Over which the rows spread. */                                            \
    X(churn, 0)       /* Each day has stocks of its own. */                                        \
    X(shuffled, 0)                                                                                 \
    X(by_stock, 0) /* Trades are sorted by stock, and then by time. */                             \
    X(files, 0)    /* Write so many files into the working folder. */                              \
    X(decimals, 2)                                                                                 \
    X(noisy, 0)    /* Prices have the 17 digits of a double. */                                    \
    X(negative, 0) /* Half of the stocks have such prices. */                                      \
    X(notes, 0)    /* A column of free text, some of it in quotes. */                              \
    X(nanos, 0)    /* Epoch nanoseconds in place of ISO 8601. */                                   \
    X(long_keys, 0)                                                                                \
    X(extra, 0) /* Further columns. */                                                             \
    X(quoted, 0)                                                                                   \
    X(crlf, 0)                                                                                     \
    X(json, 0)                                                                                     \
    X(nested, 0)                                                                                   \
    X(escapes, 0)                                                                                  \
    X(reordered, 0)

typedef struct settings {
#define DECLARE(name, value) uint64_t name;
    SETTINGS(DECLARE)
} settings;

enum { MOST_EXTRA = 64, MOST_FIELDS = MOST_EXTRA + 8 };

typedef struct field {
    const char *name;
    bool is_text;
    char text[120];
    char *end;
} field;

typedef struct record {
    uint64_t number, random;
    size_t count;
    field fields[MOST_FIELDS];
    char extra_names[MOST_EXTRA][8];
} record;

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    value = (value ^ value >> 29) * 0xD6E8FEB86659FD93;
    return value ^ value >> 32;
}

static uint64_t below(record *row, uint64_t limit) { return mix(++row->random) % limit; }

static field *add(record *row, const char *name, bool is_text, const char *text) {
    field *added = &row->fields[row->count++];
    added->name = name;
    added->is_text = is_text;
    added->end = stpcpy(added->text, text);
    return added;
}

static void put_text(field *to, const char *text) { to->end = stpcpy(to->end, text); }

static void put_number(field *to, uint64_t value, int least_digits) {
    char digits[20];
    int count = 0;
    for (; value > 0 || count < least_digits; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    while (count > 0) *to->end++ = digits[--count];
}

static void put_decimal(field *to, uint64_t whole, uint64_t fraction, int places) {
    put_number(to, whole, 1);
    put_text(to, ".");
    put_number(to, fraction, places);
}

static void put_random_decimal(field *to, record *row, uint64_t whole, uint64_t places) {
    uint64_t scale = 1;
    for (uint64_t place = 0; place < places; place++) scale *= 10;
    put_decimal(to, whole, below(row, scale), (int)places);
}

static void add_decimal(record *row, const char *name, uint64_t whole, uint64_t places) {
    put_random_decimal(add(row, name, false, ""), row, whole, places);
}

static uint64_t elapsed_ns(const settings *wanted, const record *row) {
    return (uint64_t)((unsigned __int128)row->number * wanted->seconds * SECOND_NS / wanted->rows);
}

static void add_time(const settings *wanted, record *row) {
    const uint64_t time_ns = OPENING_SECOND * SECOND_NS + elapsed_ns(wanted, row);
    field *to = add(row, "time", !wanted->nanos, "");
    if (wanted->nanos) {
        put_number(to, time_ns, 1);
        return;
    }
    const time_t second = (time_t)(time_ns / SECOND_NS);
    struct tm at;
    gmtime_r(&second, &at);
    const int parts[] = {at.tm_year + 1900, at.tm_mon + 1, at.tm_mday,
                         at.tm_hour,        at.tm_min,     at.tm_sec};
    for (int i = 0; i < 6; i++) {
        put_number(to, (uint64_t)parts[i], 2);
        *to->end++ = "--T::."[i];
    }
    put_number(to, time_ns % SECOND_NS / 1000, 6);
    put_text(to, "Z");
}

/* One day in Shanghai, 09:30 to 11:30 and 13:00 to 15:00. One side in a hundred is empty. */
static void make_quote(const settings *wanted, record *row) {
    const uint64_t traded = row->number * 14400 / wanted->rows;
    const uint64_t second = traded + (traded < 7200 ? 34200 : 39600),
                   key = below(row, wanted->keys);
    const uint64_t bid = 3000 + mix(key + 1) % 190000 + below(row, 400);
    const uint64_t sides[] = {bid, bid + 1 + below(row, 20)}, empty = below(row, 200);
    add(row, "tradedate", false, "20240301");
    put_number(add(row, "tradetime", false, ""),
               second / 3600 * 10000 + second / 60 % 60 * 100 + second % 60, wanted->json ? 1 : 6);
    put_number(add(row, "stockid", true, ""), 600000 + key, 6);
    for (uint64_t side = 0; side < 2; side++) {
        field *price = add(row, side == 0 ? "buyprice" : "sellprice", false, "");
        if (side != empty) put_decimal(price, sides[side] / 1000, sides[side] % 1000, 3);
        put_number(add(row, side == 0 ? "buysize" : "sellsize", false, ""),
                   100 * (1 + below(row, 999)), 1);
    }
}

static void add_price(const settings *wanted, record *row, uint64_t key) {
    field *price = add(row, "price", false, wanted->negative && key % 2 != 0 ? "-" : "");
    put_random_decimal(price, row, 5 + mix(key + 1) % 900 + below(row, 3), wanted->decimals);
    if (wanted->noisy) put_text(price, below(row, 2) == 0 ? "000000000003" : "999999999997");
}

static void add_note(record *row) {
    static const char *const usual[] = {"平安银行", "odd lot", "\"late, out of sequence\"", ""};
    static const char *const rare[] = {"\"marked \"\"cross\"\"\"", "\"held:\nsee notice\""};
    add(row, "note", true, below(row, 25) == 0 ? rare[below(row, 2)] : usual[below(row, 4)]);
}

static void make_trade(const settings *wanted, record *row) {
    const uint64_t day = wanted->churn ? elapsed_ns(wanted, row) / SECOND_NS / 86400 : 0;
    const uint64_t stock = wanted->by_stock ? row->number % wanted->keys : below(row, wanted->keys);
    const uint64_t key = stock + day * wanted->keys;
    field *symbol =
        add(row, "symbol", true, wanted->long_keys ? "DERIBIT:OPTION:BTC-USD-29MAR24-" : "");
    for (uint64_t rest = key + 703; rest > 0; rest = (rest - 1) / 26)
        *symbol->end++ = (char)('A' + (rest - 1) % 26);
    if (wanted->escapes) put_text(symbol, "\\/USD");
    add_time(wanted, row);
    add_price(wanted, row, key);
    if (wanted->decimals > 2)
        add_decimal(row, "size", below(row, 20), wanted->decimals);
    else
        put_number(add(row, "size", false, ""), 1 + below(row, 2000), 1);
    put_number(add(row, "id", false, ""), row->number + 1, 1);
    if (wanted->escapes) add(row, "note", true, "\\\"odd lot\\\"\\n\\u4e70\\u5165");
    if (wanted->notes) add_note(row);
}

/* A few tags are very common and most are rare. */
static void add_tags(const settings *wanted, record *row) {
    const uint64_t count = below(row, 6);
    field *tags = add(row, "tags", true, count == 0 ? "-" : "");
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t tag =
            (uint64_t)pow((double)wanted->keys + 1, (double)below(row, 1 << 30) / (1 << 30));
        if (i > 0) put_text(tags, ",");
        put_text(tags, tag % 3 == 0 ? "游戏" : "tag");
        put_number(tags, tag, 1);
    }
}

static void make_app(const settings *wanted, record *row) {
    put_number(add(row, "name", true, "app"), row->number, 1);
    put_number(add(row, "category", true, "类别"), below(row, 30), 1);
    add(row, "note", true, "-");
    add_tags(wanted, row);
}

static void make_post(const settings *wanted, record *row) {
    add_time(wanted, row);
    add_tags(wanted, row);
}

static void make_product(const settings *wanted, record *row) {
    put_number(add(row, "id", false, ""), row->number + 1, 1);
    put_number(add(row, "name", true, "item "), below(row, 1000000), 1);
    put_number(add(row, "maker", true, "maker"), below(row, wanted->keys), 1);
    add_decimal(row, "price", below(row, 1 + below(row, 5000)), wanted->decimals);
}

static void make_daily_quote(const settings *wanted, record *row) {
    field *id = add(row, "secID", true, "");
    put_number(id, below(row, wanted->keys), 6);
    put_text(id, ".XSHE");
    add(row, "secShortName", true, "\\u5e73\\u5b89\\u94f6\\u884c");
    put_number(add(row, "tradeDate", true, "2024-03-"), 1 + below(row, 28), 2);
    add_decimal(row, "closePrice", below(row, 200), 2);
    put_number(add(row, "turnoverVol", false, ""), below(row, 100000000), 1);
    if (below(row, 10) > 0) add_decimal(row, "PE", below(row, 90), 4);
}

typedef struct table {
    const char *name;
    void (*make)(const settings *wanted, record *row);
    char delimiter;
    bool header, in_replies;
} table;

static const table tables[] = {
    {"quotes", make_quote, ',', false, false},    {"trades", make_trade, ',', true, false},
    {"apps", make_app, '\t', false, false},       {"posts", make_post, '\t', true, false},
    {"products", make_product, ',', true, false}, {"replies", make_daily_quote, 0, false, true},
};

static char *put_value(char *out, const char *text, size_t size, bool quoted) {
    if (quoted) *out++ = '"';
    out = mempcpy(out, text, size);
    if (quoted) *out++ = '"';
    return out;
}

static char *put_delimited(char *out, const settings *wanted, const table *kind, const record *row,
                           bool names) {
    for (const field *cell = row->fields; cell < row->fields + row->count; cell++) {
        if (cell > row->fields) *out++ = kind->delimiter;
        out = names ? put_value(out, cell->name, strlen(cell->name), wanted->quoted)
                    : put_value(out, cell->text, (size_t)(cell->end - cell->text), wanted->quoted);
    }
    return stpcpy(out, wanted->crlf ? "\r\n" : "\n");
}

static char *put_json(char *out, const settings *wanted, record *row) {
    if (wanted->nested)
        out = stpcpy(out, "{\"feed\":{\"name\":\"trade\",\"path\":[1,2]},\"data\":");
    const size_t first = wanted->reordered ? below(row, row->count) : 0;
    const size_t step = wanted->reordered && below(row, 2) == 0 ? row->count - 1 : 1;
    for (size_t i = 0; i < row->count; i++) {
        const field *cell = &row->fields[(first + i * step) % row->count];
        *out++ = i == 0 ? '{' : ',';
        out = put_value(out, cell->name, strlen(cell->name), true);
        out = stpcpy(out, cell->end == cell->text ? ":null" : ":");
        out = put_value(out, cell->text, (size_t)(cell->end - cell->text), cell->is_text);
    }
    return stpcpy(out, wanted->nested ? "}}" : "}");
}

/* A permutation of 0 to count - 1: one of the next power of two, repeated until it lands inside. */
static uint64_t shuffle(uint64_t number, uint64_t count) {
    const int bits = 64 - __builtin_clzll(count | 3);
    do {
        for (int round = 0; round < 3; round++) {
            number = (number * 0x9E3779B97F4A7C15 + 1) & ((UINT64_C(1) << bits) - 1);
            number ^= number >> bits / 2;
        }
    } while (number >= count);
    return number;
}

/* The number of the row that stands at a position. */
static uint64_t number_at(const settings *wanted, uint64_t position) {
    const uint64_t each = wanted->rows / wanted->keys;
    if (wanted->by_stock && position < each * wanted->keys)
        return position % each * wanted->keys + position / each;
    return wanted->shuffled ? shuffle(position, wanted->rows) : position;
}

static bool write_rows(const settings *wanted, const table *kind, uint64_t from, uint64_t until) {
    record row;
    char line[2 * MOST_FIELDS * sizeof(field)];
    for (int i = 0; i < MOST_EXTRA; i++) snprintf(row.extra_names[i], 8, "extra%d", i);
    for (uint64_t number = from; number < until; number++) {
        row.number = number_at(wanted, number);
        row.random = mix(mix(wanted->seed) + row.number);
        row.count = 0;
        kind->make(wanted, &row);
        for (uint64_t i = 0; i < wanted->extra; i++)
            add_decimal(&row, row.extra_names[i], below(&row, 1000), 2);
        char *out = line;
        if (kind->in_replies) {
            out = stpcpy(out,
                         number == from ? "{\"retCode\":1,\"retMsg\":\"Success\",\"data\":[" : ",");
            out = stpcpy(put_json(out, wanted, &row), number + 1 == until ? "]}\n" : "");
        } else if (wanted->json) {
            out = stpcpy(put_json(out, wanted, &row), "\n");
        } else {
            if (number == from && kind->header) out = put_delimited(out, wanted, kind, &row, true);
            out = put_delimited(out, wanted, kind, &row, false);
        }
        if (fwrite_unlocked(line, (size_t)(out - line), 1, stdout) != 1) return false;
    }
    return fflush(stdout) == 0;
}

static bool write_files(const settings *wanted, const table *kind) {
    for (uint64_t file = 0; file < wanted->files; file++) {
        char name[40];
        snprintf(name, sizeof name, "%06u.%s", (unsigned)file, kind->in_replies ? "json" : "csv");
        if (freopen(name, "w", stdout) == NULL ||
            !write_rows(wanted, kind, wanted->rows * file / wanted->files,
                        wanted->rows * (file + 1) / wanted->files))
            return false;
    }
    return true;
}

static bool set(settings *wanted, const char *argument) {
#define READ(name, value)                                                                          \
    if (strncmp(argument, #name "=", sizeof #name) == 0) {                                         \
        wanted->name = strtoull(argument + sizeof #name, NULL, 10);                                \
        return true;                                                                               \
    }
    SETTINGS(READ)
    return false;
}

int main(int argc, char **argv) {
#define DEFAULT(name, value) .name = (value),
    settings wanted = {SETTINGS(DEFAULT)};
    const table *kind = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof tables / sizeof *tables; i++)
        if (strcmp(argv[1], tables[i].name) == 0) kind = &tables[i];
    for (int i = 2; i < argc; i++)
        if (!set(&wanted, argv[i])) kind = NULL;
    if (kind == NULL || wanted.keys == 0 || wanted.extra > MOST_EXTRA || wanted.decimals > 12) {
#define USAGE(name, value) " " #name "=" #value
        fputs("usage: generate quotes|trades|apps|posts|products|replies" SETTINGS(USAGE) "\n",
              stderr);
        return 2;
    }
    if (wanted.files > 0 ? write_files(&wanted, kind) : write_rows(&wanted, kind, 0, wanted.rows))
        return 0;
    perror("generate");
    return 1;
}

#include "replay/sample.h"

#include <errno.h>
#include <inttypes.h>

#include "stream/core/civil.h"

enum { STOCKS = 4, FIRST_DAY = 19786 /* Monday 2024-03-04. */, DAY_SECONDS = 4 * 3600 };

typedef struct sampler {
    GRand *random;
    FILE *out;
    uint64_t row, rows;
    int cents[STOCKS];
    int64_t traded_ms; /* Trading time since the first open. */
} sampler;

static const char *const codes[STOCKS] = {"000001", "000002", "600036", "600519"};

static int between(sampler *self, int least, int most) {
    return g_rand_int_range(self->random, least, most + 1);
}

/* Moves a stock's price a little, and gives it in cents. */
static int next_cents(sampler *self, int stock) {
    int *cents = &self->cents[stock];
    const int step = 1 + *cents / 20000;
    *cents += between(self, -1, 1) * step;
    return *cents = MAX(*cents, 100);
}

static tp_date trading_date(int64_t trading_day) {
    return tp_day_to_date((int32_t)(FIRST_DAY + trading_day / 5 * 7 + trading_day % 5));
}

typedef struct moment {
    tp_date date;
    int hour, minute, second, millis;
} moment;

/* Within 09:30-11:30 and 13:00-15:00 on weekdays. */
static moment next_moment(sampler *self, int mean_gap_ms) {
    self->traded_ms += between(self, 0, 2 * mean_gap_ms);
    const int traded = (int)(self->traded_ms / 1000 % DAY_SECONDS);
    const int seconds = traded + (traded < DAY_SECONDS / 2 ? 9 * 3600 + 1800 : 11 * 3600);
    return (moment){trading_date(self->traded_ms / 1000 / DAY_SECONDS), seconds / 3600,
                    seconds / 60 % 60, seconds % 60, (int)(self->traded_ms % 1000)};
}

static void write_stamp(sampler *self, moment at) {
    fprintf(self->out, "%d-%02d-%02dT%02d:%02d:%02d.%03d", at.date.year, at.date.month, at.date.day,
            at.hour, at.minute, at.second, at.millis);
}

/* Now and then a side of the book is empty. */
static void write_side(sampler *self, int cents) {
    if (between(self, 0, 199) == 0)
        fputs(",,0", self->out);
    else
        fprintf(self->out, ",%d.%02d,%d", cents / 100, cents % 100, 100 * between(self, 1, 90));
}

static void write_quote(sampler *self) {
    const moment at = next_moment(self, 2000);
    const int stock = between(self, 0, STOCKS - 1), cents = next_cents(self, stock);
    fprintf(self->out, "%d%02d%02d,%02d%02d%02d,%s", at.date.year, at.date.month, at.date.day,
            at.hour, at.minute, at.second, codes[stock]);
    write_side(self, cents);
    write_side(self, cents + between(self, 1, 2));
    fputc('\n', self->out);
}

static void write_trade(sampler *self) {
    if (self->row == 0) fputs("symbol,time,price,size,id\n", self->out);
    const int stock = between(self, 0, STOCKS - 1), cents = next_cents(self, stock);
    fprintf(self->out, "%s,", codes[stock]);
    write_stamp(self, next_moment(self, 2000));
    fprintf(self->out, ",%d.%02d,%d,%" PRIu64 "\n", cents / 100, cents % 100,
            100 * between(self, 1, 50), self->row + 1);
}

/* One to three, the earlier ones more often. */
static void write_tags(sampler *self, const char *separator) {
    static const char *const tags[] = {"games", "social",  "music",  "photo editor", "finance",
                                       "news",  "weather", "travel", "教育",         "chess"};
    int tag = -1;
    for (int left = between(self, 1, 3); left > 0; left--) {
        const char *before = tag >= 0 ? separator : "";
        tag += 1 + between(self, 0, between(self, 0, 5));
        if (tag >= (int)G_N_ELEMENTS(tags)) return;
        fprintf(self->out, "%s%s", before, tags[tag]);
    }
}

static void write_app(sampler *self) {
    fprintf(self->out, "app%" PRIu64 "\t%s\t-\t", self->row + 1,
            between(self, 0, 3) > 0 ? "free" : "paid");
    const int kind = between(self, 0, 9);
    if (kind > 1) write_tags(self, ",");
    fputs(kind == 0 ? "-\n" : "\n", self->out);
}

static void write_post(sampler *self) {
    fputs("{\"time\":\"", self->out);
    write_stamp(self, next_moment(self, 1000));
    fputs("\",\"tags\":[\"", self->out);
    write_tags(self, "\",\"");
    fputs("\"]}\n", self->out);
}

static void write_product(sampler *self) {
    static const char *const categories[] = {"audio", "garden", "kitchen"};
    if (self->row == 0) fputs("name,category,price\n", self->out);
    const char *category = categories[between(self, 0, G_N_ELEMENTS(categories) - 1)];
    const int cents = 5 * between(self, 20, between(self, 100, 30000)), kind = between(self, 0, 49);
    fprintf(self->out, "item %" PRIu64 ",%s,", self->row + 1, category);
    if (kind > 0 && cents >= 100000)
        fprintf(self->out, "\"$%d,%03d.%02d\"", cents / 100000, cents / 100 % 1000, cents % 100);
    else if (kind > 0)
        fprintf(self->out, "$%d.%02d", cents / 100, cents % 100);
    if (kind > 40 && cents < 50000) fprintf(self->out, "-$%d.00", cents / 100 + 5);
    fputc('\n', self->out);
}

/* A reply a day, with a record for each stock. The first stock's has no PE. */
static void write_reply(sampler *self) {
    const int stock = (int)(self->row % STOCKS), cents = next_cents(self, stock);
    const tp_date date = trading_date((int64_t)(self->row / STOCKS % 10000));
    fputs(stock == 0 ? "{\"retCode\":1,\"retMsg\":\"Success\",\"data\":[" : ",", self->out);
    fprintf(self->out,
            "{\"secID\":\"%s.%s\",\"tradeDate\":\"%d-%02d-%02d\",\"closePrice\":%d.%02d,"
            "\"turnoverVol\":%d",
            codes[stock], codes[stock][0] == '6' ? "XSHG" : "XSHE", date.year, date.month, date.day,
            cents / 100, cents % 100, 100 * between(self, 1000, 90000));
    if (stock > 0) fprintf(self->out, ",\"PE\":%d.%d", 4 + cents / 7000, cents % 10);
    fputs(stock == STOCKS - 1 || self->row + 1 == self->rows ? "}]}\n" : "}", self->out);
}

const char *const tp_sample_kinds[] = {"quotes",   "trades",  "apps", "posts",
                                       "products", "replies", NULL};

/* In the order of tp_sample_kinds. */
static const struct {
    void (*write_row)(sampler *self);
    uint64_t usual_rows;
} kinds[] = {{write_quote, 20000}, {write_trade, 20000},  {write_app, 2000},
             {write_post, 5000},   {write_product, 1000}, {write_reply, 20}};

/* Beyond this, trading days would run past the last year that a time can have. */
#define MOST_ROWS UINT64_C(250000000)

bool tp_sample_write(const char *kind, uint64_t rows, uint64_t seed, FILE *out, tp_error *err) {
    size_t at = 0;
    while (at < G_N_ELEMENTS(kinds) && strcmp(tp_sample_kinds[at], kind) != 0) at++;
    if (at == G_N_ELEMENTS(kinds)) {
        g_autofree char *names = g_strjoinv(", ", (char **)tp_sample_kinds);
        return tp_refuse(err, "there is no sample %s; there are %s",
                         tp_quote(tp_text_of(kind)).text, names);
    }
    if (rows > MOST_ROWS) return tp_refuse(err, "--rows is at most %" PRIu64, MOST_ROWS);
    g_autoptr(GRand) random =
        g_rand_new_with_seed_array((const guint32[]){(guint32)seed, (guint32)(seed >> 32)}, 2);
    sampler self = {random, out, .rows = rows > 0 ? rows : kinds[at].usual_rows,
                    .cents = {1050, 980, 3210, 168000}};
    for (; self.row < self.rows && !ferror(out); self.row++) kinds[at].write_row(&self);
    if (fflush(out) == 0 && !ferror(out)) return true;
    const bool reader_gone = errno == EPIPE;
    tp_fail_errno(err, "cannot write the sample");
    if (reader_gone) err->fault = TP_READER_GONE;
    return false;
}

/* Delimited text, after its layout has settled. */
#include "tests/fuzz/support/settled.h"

enum { ENDS_WITH_RETURN = 3 };

static const fuzz_layout layouts[] = {
    {.head = "sym,time,price,size,bid,ask,tags\n",
     .row = "A,2024-03-05 09:30:00.250,10.5,3,10.25,10.75,x\n"},
    {.head = "\"sym\";\"time\";\"price\";\"size\";\"bid\";\"ask\";\"tags\"\r\n",
     .row = "\"A\";\"25.03.2024 09:30:00\";10,5;3;10,25;10,75;\"x,y\"\r\n"},
    {.head = "sym\tdate\ttime\tprice\tsize\tbid\task\ttags\t\n",
     .row = "A\t20240305\t93000250\t10.5\t3\t10.25\t10.75\tx\t\n"},
    [ENDS_WITH_RETURN] = {.head = "sym|time|price|size|bid|ask|tags\r",
                          .row = "A|1709631000250|10.5|3|10.25|10.75|x\r"},
};

static bool has_digit(tp_text line) {
    for (size_t i = 0; i < line.size; i++)
        if (g_ascii_isdigit(line.data[i])) return true;
    return false;
}

/* Without quotes, a line with a digit is a row, as it is neither blank nor the header. */
static void check_count(size_t layout, tp_text text, int64_t rows) {
    const bool quoted = memchr(text.data, '"', text.size) != NULL;
    int64_t lines = 0, sure_rows = 0;
    for (; text.size > 0; lines++) {
        const tp_text line = fuzz_take_until(&text, layout == ENDS_WITH_RETURN ? '\r' : '\n');
        sure_rows += has_digit(line);
    }
    g_assert_cmpint(rows, <=, lines);
    if (!quoted) g_assert_cmpint(rows, >=, sure_rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_settled(layouts, G_N_ELEMENTS(layouts), (tp_text){(const char *)data, size}, check_count);
    return 0;
}

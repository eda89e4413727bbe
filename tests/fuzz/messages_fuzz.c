/* A topic's messages, after their layout has settled. */
#include "tests/fuzz/support/settled.h"

#define FIELDS                                                                                     \
    "\"time\":1709631000250,\"price\":10.5,\"size\":3,\"bid\":1,\"ask\":2,\"tags\":\"x\"}"

static const fuzz_layout layouts[] = {
    {.head = "", .row = "{\"sym\":\"A\"," FIELDS "~", .is_topic = true},
    {.head = "", .row = "A^{" FIELDS "~", .is_topic = true},
    {.head = "",
     .row = "{\"data\":[{\"sym\":\"A\"," FIELDS "]}~",
     .settings.records = "data",
     .is_topic = true},
    {.head = "sym,time,price,size,bid,ask,tags~",
     .row = "A,2024-03-05 09:30:00,10.5,3,1,2,x~",
     .is_topic = true},
};

/* A message that starts with a digit is neither blank, nor a header, nor an empty list. */
static void check_count(G_GNUC_UNUSED size_t layout, tp_text text, int64_t rows) {
    int64_t sure_rows = 0;
    while (text.size > 0) {
        const tp_text message = fuzz_take_until(&text, FUZZ_MESSAGE_END);
        sure_rows += message.size == 0 || (g_ascii_isdigit(message.data[0]) &&
                                           !memchr(message.data, FUZZ_KEY_END, message.size));
    }
    g_assert_cmpint(rows, >=, sure_rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_settled(layouts, G_N_ELEMENTS(layouts), (tp_text){(const char *)data, size}, check_count);
    return 0;
}

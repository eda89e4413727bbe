#include "tests/fuzz/support/views.h"

#include "tests/fuzz/support/fuzz.h"

#define LIST(...) ((char *[]){__VA_ARGS__, NULL})
#define TICKS .key = TP_REQUIRED, .time = TP_REQUIRED, .price = TP_REQUIRED, .place = true

static const struct {
    tp_needs needs;
    tp_view_settings settings;
    size_t calendar;
} views[FUZZ_VIEWS] = {
    {.needs = {.cells = true, .place = true}},
    {.needs = {TICKS, .size = TP_IF_FOUND, .order = true}},
    {{TICKS, .sides = true, .daily = true},
     {.roles = {[TP_ROLE_BID] = "bid", [TP_ROLE_ASK] = "ask"}},
     .calendar = 1},
    {.needs = {.key = TP_IF_GIVEN, .tags = TP_REQUIRED, .place = true}},
    {.needs = {.price = TP_REQUIRED, .listed_price = true, .cells = true, .place = true}},
    {{.cells = true, .place = true, .id = true},
     {.roles[TP_ROLE_ID] = "size", .select = LIST("tags", "sym", "price")},
     .calendar = 0},
    {{TICKS},
     {.stocks = LIST("A", "B"), .wheres = LIST("price>1.5", "tags!=y,"), .since = "2024-03-01"},
     .calendar = 2},
    {{TICKS, .size = TP_REQUIRED, .cells = true},
     {.price_scale = 10000, .keep_zero = true},
     .calendar = 1},

    {.needs = {.time = TP_REQUIRED, .tags = TP_IF_FOUND, .arrival_time = true, .place = true}},
    {.needs = {.key = TP_IF_FOUND,
               .time = TP_IF_FOUND,
               .time_unless_dated = true,
               .cells = true,
               .place = true}},
    {{TICKS},
     {.roles = {[TP_ROLE_KEY] = "1", [TP_ROLE_TIME] = "2", [TP_ROLE_PRICE] = "3"}},
     .calendar = 0},
    {{TICKS}, {.roles[TP_ROLE_KEY] = "_file", .time_format = "%d/%m/%Y %H:%M"}, .calendar = 2},
    {{.cells = true, .place = true},
     {.select = LIST("a.b", "2", "_key", "_timestamp"), .wheres = LIST("a.b<=5")},
     .calendar = 0},
};

tp_view fuzz_view(size_t which) {
    return (tp_view){.settings = &views[which].settings,
                     .calendar = fuzz_calendar(views[which].calendar),
                     .needs = views[which].needs};
}

tp_plan *fuzz_plan_create(const tp_read_settings *settings, size_t view, bool alone, bool live,
                          tp_kernel kernel) {
    const tp_view both[] = {fuzz_view(0), fuzz_view(view)};
    tp_error err;
    g_setenv("TICKPIPE_KERNEL", tp_kernel_name(kernel), true);
    tp_plan *plan = tp_plan_create(settings, both + alone, alone ? 1 : 2, live, &err);
    if (plan == NULL) fuzz_fail("%s", err.message);
    return plan;
}

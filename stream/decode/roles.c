#include "stream/decode/roles.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    const char *option, *noun;
    const char *const *names;
} roles[TP_ROLE_COUNT] = {
    [TP_ROLE_KEY] = {"--key", "key",
                     NAMES("stockid", "secid", "wcode", "windcode", "tscode", "symbol", "sym",
                           "ticker", "securityid", "instrumentid", "instrument", "productid",
                           "pair", "code", "万得代码", "合约代码", "证券代码", "股票代码")},
    [TP_ROLE_TIME] = {"--time", "time",
                      NAMES("timestamp", "tsevent", "siptimestamp", "datetime", "tradetime",
                            "transtime", "time", "updatetime", "ts", "成交时间", "更新时间",
                            "时间")},
    [TP_ROLE_DATE] = {"--date", "date",
                      NAMES("tradedate", "transdate", "actionday", "date", "tradingday", "自然日",
                            "交易日期", "日期")},
    [TP_ROLE_MILLIS] = {"--millis", "milliseconds", NAMES("updatemillisec")},
    [TP_ROLE_PRICE] = {"--price", "price",
                       NAMES("productprice", "price", "tradeprice", "lastprice", "last", "成交价格",
                             "成交价", "最新价")},
    [TP_ROLE_SIZE] = {"--size", "size",
                      NAMES("size", "qty", "quantity", "tradeqty", "tradevolume", "lastvolume",
                            "volume", "vol", "amount", "成交数量", "成交量")},
    [TP_ROLE_BID] = {"--bid", "bid",
                     NAMES("buyprice", "bid", "bidprice", "bidprice1", "bidpx1", "bidpx00",
                           "买价一")},
    [TP_ROLE_ASK] = {"--ask", "ask",
                     NAMES("sellprice", "ask", "askprice", "askprice1", "offer", "ofr",
                           "offerprice", "offerpx1", "askpx00", "卖价一")},
    [TP_ROLE_TAGS] = {"--tags", "tags", NAMES("tags", "tag", "hashtags")},
    [TP_ROLE_ID] = {"--dedup", "id", NAMES(NULL)},
};

const char *tp_role_option(tp_role role) { return roles[role].option; }
const char *tp_role_noun(tp_role role) { return roles[role].noun; }
const char *const *tp_role_names(tp_role role) { return roles[role].names; }

bool tp_role_has_name(tp_role role, tp_text name) {
    for (const char *const *known = roles[role].names; *known != NULL; known++)
        if (tp_name_resembles(tp_text_of(*known), name)) return true;
    return false;
}

bool tp_is_role_name(tp_text name) {
    for (tp_role role = 0; role < TP_ROLE_COUNT; role++)
        if (tp_role_has_name(role, name)) return true;
    return false;
}

uint32_t tp_column_number(tp_text name) {
    uint32_t number = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!g_ascii_isdigit(name.data[i]) || i >= 4) return 0;
        number = number * 10 + (uint32_t)(name.data[i] - '0');
    }
    return number;
}

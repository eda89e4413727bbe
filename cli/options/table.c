#include "cli/options/table.h"

#define RUN(field) false, offsetof(tp_request, field)
#define TASK(field) true, offsetof(tp_task_request, field)
#define ROLE(role) TP_VALUE_TEXT, "COL", TASK(view.roles[TP_ROLE_##role])

enum {
    READERS = TP_OPERATORS | TP_REPLAY | TP_WATCH,
    STREAMS = TP_OPERATORS | TP_WATCH,
    PIPELINES = TP_OPERATORS | TP_REPLAY,
    PRICED = TP_PRICE_OPERATORS | TP_WATCH,
    WINDOWED = TP_AVG | TP_BARS | TP_TAGS | TP_TIERS,
    REVISED = TP_PRICE_OPERATORS | TP_TAGS,
};

/* clang-format off */
static const tp_option input_options[] = {
    {"from", TP_VALUE_CHOICE, "csv|tsv|json", RUN(read.from), READERS,
     "The input's format; by default its extension or first character tells", .saved = true},
    {"encoding", TP_VALUE_TEXT, "NAME", RUN(read.encoding), READERS,
     "The encoding of text that is not UTF-8, such as gbk or utf-16", .saved = true},
    {"delimiter", TP_VALUE_CHARACTER, "CHAR", RUN(read.delimiter), READERS,
     "What separates cells: a character, tab, or a code such as 0x01", .saved = true},
    {"decimal", TP_VALUE_CHARACTER, ".|,", RUN(read.decimal), READERS,
     "The decimal mark, where values like 1,200 leave it in doubt", .saved = true},
    {"header", TP_VALUE_YES, NULL, RUN(read.header), READERS,
     "The first row names the columns", .saved = true},
    {"no-header", TP_VALUE_NO, NULL, RUN(read.header), READERS,
     "The first row is data", .saved = false},
    {"columns", TP_VALUE_LIST, "A,B", RUN(read.columns), READERS,
     "Names for the columns, which otherwise go by the header or by number from 1", .saved = true},
    {"records", TP_VALUE_TEXT, "PATH", RUN(read.records), READERS,
     "Where the records are in each JSON value, such as result.rows", .saved = true},
    {"set", TP_VALUE_PAIRS, "NAME=VALUE", RUN(read.sets), READERS,
     "Add a column with this value in every row; may be repeated", .saved = true},
    {0},
};

static const tp_option role_options[] = {
    {"key", ROLE(KEY), READERS,
     "The stock; for tags and tiers, the column to group by", .saved = true},
    {"time", ROLE(TIME), READERS, "The time stamp, or the time of day", .saved = true},
    {"date", ROLE(DATE), READERS, "The day that goes with a time of day", .saved = true},
    {"millis", ROLE(MILLIS), READERS, "Milliseconds to add to the time", .saved = true},
    {"price", ROLE(PRICE), READERS, "The price", .saved = true},
    {"size", ROLE(SIZE), READERS, "The traded size", .saved = true},
    {"bid", ROLE(BID), READERS,
     "The bid; a tick's price is then the middle of bid and ask", .saved = true},
    {"ask", ROLE(ASK), READERS, "The ask", .saved = true},
    {"tags", ROLE(TAGS), READERS, "The tags", .saved = true},
    {"time-format", TP_VALUE_TEXT, "FORMAT", TASK(view.time_format), READERS,
     "A strptime pattern for the date and time, or one of s, ms, us and ns", .saved = true},
    {"price-scale", TP_VALUE_COUNT, "N", TASK(view.price_scale), PRICED | TP_TIERS,
     "Divide prices by N", .most = 1000000000000, .saved = true},
    {"keep-zero", TP_VALUE_FLAG, NULL, TASK(view.keep_zero), PRICED | TP_TIERS,
     "Take 0 as a price, not as the lack of one", .saved = true},
    {0},
};

static const tp_option filter_options[] = {
    {"stock", TP_VALUE_LIST, "A,B", TASK(view.stocks), READERS,
     "Keep only these stocks", .saved = true},
    {"since", TP_VALUE_TEXT, "TIME", TASK(view.since), READERS,
     "Keep rows from this time on", .saved = true},
    {"until", TP_VALUE_TEXT, "TIME", TASK(view.until), READERS,
     "Keep rows before this time", .saved = true},
    {"where", TP_VALUE_REPEATED, "COL=A,B", TASK(view.wheres), READERS | TP_PARTITIONS,
     "Keep what matches; also with !=, <, <=, > and >=; if repeated, all must hold", .saved = true},
    {"dedup", ROLE(ID), READERS,
     "Keep the first of the rows that share a stock, a time and this id", .saved = true},
    {0},
};

static const tp_option operator_options[] = {
    {"window", TP_VALUE_LENGTH, "DURATION", TASK(op.window_ns), WINDOWED,
     "A window's length, such as 250ms, 5s, 4h or 1d; 1m by default for avg and bars",
     .saved = true},
    {"every", TP_VALUE_LENGTH, "DURATION", TASK(op.every_ns), WINDOWED,
     "The step between windows; one smaller than the window makes it roll", .saved = true},
    {"closed", TP_VALUE_SIDE, "left|right", TASK(op.closed_right), WINDOWED | TP_HIGHLOW,
     "Which edge belongs to a window", .preset = "left", .saved = true},
    {"separator", TP_VALUE_SEPARATOR, "TEXT", TASK(op.separator), TP_TAGS | TP_WATCH,
     "What separates the tags in a cell: any text, or tab; a comma by default", .saved = true},
    {"top", TP_VALUE_COUNT, "N", TASK(op.top), TP_TAGS | TP_WATCH,
     "Only the N most frequent tags of each ranking", .most = UINT32_MAX, .saved = true},
    {"cuts", TP_VALUE_LIST, "P,Q", TASK(op.cuts), TP_TIERS,
     "The percentages of rank at which tiers end; 30,60 by default", .saved = true},
    {"labels", TP_VALUE_LIST, "A,B,C", TASK(op.labels), TP_TIERS,
     "The tiers' names, cheapest first; low,middle,high by default", .saved = true},
    {"select", TP_VALUE_LIST, "A,B", TASK(view.select), TP_CAT | TP_REPLAY | TP_TIERS,
     "Write only these of the input's columns, in this order", .saved = true},
    {"latest", TP_VALUE_FLAG, NULL, TASK(op.latest), TP_CAT,
     "Turn live results into finite ones: the last row of each, without status", .saved = true},
    {0},
};

static const tp_option exchange_options[] = {
    {"tz", TP_VALUE_TEXT, "ZONE", TASK(op.zone), READERS,
     "The exchange's time zone, such as Asia/Shanghai; zoned times are shown in UTC without it",
     .saved = true},
    {"sessions", TP_VALUE_TEXT, "HOURS", TASK(op.sessions), PRICED | TP_CAT | TP_REPLAY,
     "Trading hours, such as 09:30-11:30,13:00-15:00; night hours come first", .saved = true},
    {"holidays", TP_VALUE_PATH, "FILE", TASK(op.holidays), PRICED | TP_CAT | TP_REPLAY,
     "Dates with no trading, one a line, for --sessions", .saved = false},
    {"fill", TP_VALUE_FLAG, NULL, TASK(op.fill), TP_AVG | TP_BARS,
     "Write windows that have no tick, repeating the last price", .saved = true},
    {"cumulative", TP_VALUE_YES, NULL, TASK(op.cumulative), TP_PRICE_OPERATORS,
     "The size is the trading day's running total", .saved = true},
    {"no-cumulative", TP_VALUE_NO, NULL, TASK(op.cumulative), TP_PRICE_OPERATORS,
     "The size is each tick's own, even if it keeps rising", .saved = false},
    {0},
};

static const tp_option output_options[] = {
    {"output", TP_VALUE_PATH, "PLACE", TASK(output.target), PIPELINES | TP_PARTITIONS,
     "Where results go: FILE, DIR/, kafka://HOST:PORT/TOPIC or -", .preset = "-",
     .letter = 'o', .saved = true},
    {"to", TP_VALUE_CHOICE, "csv|tsv|jsonl|table|excel", TASK(output.to), PIPELINES | TP_PARTITIONS,
     "The output's format; by default its extension tells, else a table on a terminal, JSON for "
     "Kafka and CSV elsewhere", .saved = true},
    {"bare", TP_VALUE_FLAG, NULL, TASK(output.bare), PIPELINES | TP_PARTITIONS,
     "Write no header", .saved = true},
    {"append", TP_VALUE_FLAG, NULL, TASK(output.append), PIPELINES,
     "Add to a file or to partitions that have data", .saved = false},
    {"overwrite", TP_VALUE_FLAG, NULL, TASK(output.overwrite), PIPELINES,
     "Replace a live run's file, or the partitions that are written", .saved = false},
    {"partition-by", TP_VALUE_LIST, "A,B", TASK(output.partition_by), PIPELINES,
     "Write a=1/b=2/ folders under DIR/; operators also offer date", .saved = true},
    {"drop", TP_VALUE_FLAG, NULL, RUN(drop), TP_PARTITIONS,
     "Remove the partitions that --where matches", .saved = false},
    {"plain", TP_VALUE_FLAG, NULL, RUN(plain), TP_WATCH,
     "Scroll a line for each closed minute and each new high or low", .saved = false},
    {0},
};

static const tp_option live_options[] = {
    {"follow", TP_VALUE_FLAG, NULL, RUN(follow), STREAMS,
     "Keep reading files, folders and pipes as they grow, and write results as they come",
     .saved = false},
    {"speed", TP_VALUE_SPEED, "N|max", RUN(replay.speed), READERS,
     "Feed the rows in time order, N times as fast as they happened; 1 by default for replay",
     .saved = false},
    {"max-gap", TP_VALUE_DELAY, "DURATION", RUN(replay.max_gap_ns), READERS,
     "The longest pause in a replay", .preset = "10s"},
    {"lateness", TP_VALUE_DELAY, "DURATION", TASK(op.lateness_ns), STREAMS,
     "How long past its end a window waits for ticks", .preset = "2s"},
    {"revise", TP_VALUE_DELAY, "DURATION", TASK(op.revise_ns), STREAMS,
     "How long a closed window still takes late ticks", .preset = "1h"},
    {"updates", TP_VALUE_FLAG, NULL, TASK(op.updates), REVISED,
     "Write an open row whenever a window changes", .saved = false},
    {"checkpoint", TP_VALUE_PATH, "DIR", RUN(checkpoint), TP_OPERATORS | TP_REPLAY,
     "Save progress here, so that the same command resumes after a crash", .saved = false},
    {0},
};

static const tp_option kafka_options[] = {
    {"group", TP_VALUE_TEXT, "NAME", RUN(kafka.group), TP_OPERATORS,
     "Run from topics to topics exactly once, sharing the work with other instances",
     .saved = false},
    {"offset", TP_VALUE_TEXT, "end|TIME", RUN(kafka.offset), READERS,
     "Where to start reading a topic, if not at its beginning", .saved = false},
    {"stop-at-end", TP_VALUE_FLAG, NULL, RUN(kafka.stop_at_end), READERS,
     "Stop at the topic's present end", .saved = false},
    {"partitions", TP_VALUE_COUNT, "N", TASK(output.partitions), PIPELINES,
     "How many partitions an output topic gets if it has to be created", .most = 100000},
    {"kafka-option", TP_VALUE_PAIRS, "KEY=VALUE", RUN(kafka.properties), READERS,
     "A librdkafka setting, such as security.protocol=SSL; may be repeated", .letter = 'X'},
    {"kafka-config", TP_VALUE_PATH, "FILE", RUN(kafka.config_file), READERS,
     "A file of librdkafka settings, one KEY=VALUE a line: the place for secrets", .saved = false},
    {0},
};

static const tp_option run_options[] = {
    {"rejects", TP_VALUE_PATH, "FILE", RUN(rejects), READERS,
     "Go on after bad rows, keeping each as a JSON line in this file or topic", .saved = true},
    {"stats", TP_VALUE_PATH, "FILE", RUN(stats), READERS,
     "Write the ledger, which accounts for every row, as JSON", .saved = false},
    {"metrics", TP_VALUE_TEXT, "[HOST:]PORT", RUN(metrics), READERS,
     "Serve Prometheus metrics, on 127.0.0.1 unless HOST is given", .saved = false},
    {"threads", TP_VALUE_COUNT, "N", RUN(threads), READERS,
     "How many threads work, by default one a core, less one for Kafka; beyond four, at most one for each 12M of --memory; results never depend on it", .most = 256},
    {"memory", TP_VALUE_SIZE, "SIZE", RUN(memory_bytes), READERS,
     "Memory for windows and sorting; a finite run goes on in temporary files", .preset = "256M"},
    {0},
};

static const tp_option sample_options[] = {
    {"rows", TP_VALUE_COUNT, "N", RUN(rows), TP_SAMPLE,
     "How many rows; by default as many as suit the kind", .most = UINT32_MAX},
    {"seed", TP_VALUE_COUNT, "N", RUN(seed), TP_SAMPLE,
     "Another seed gives other rows", .preset = "1", .most = UINT32_MAX},
    {0},
};
/* clang-format on */

const tp_option_group tp_option_groups[] = {
    {"Input", input_options},
    {"Columns, found by their usual names unless given", role_options},
    {"Filters", filter_options},
    {"Results", operator_options},
    {"Exchange rules", exchange_options},
    {"Output", output_options},
    {"Live runs", live_options},
    {"Kafka", kafka_options},
    {"Accounting and resources", run_options},
    {"Samples", sample_options},
    {0},
};

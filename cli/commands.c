#include "cli/commands.h"

#include "operators/operators.h"

#define INPUTS "[INPUT...]"

const tp_command tp_commands[] = {
    {"avg", TP_AVG, INPUTS, "Average price of each stock and window",
     "Writes stockid, window_start, window_end, avg and ticks. A quote's price is the middle of "
     "its bid and ask.",
     tp_pipeline_command, tp_avg_create, "1m",
     {{"One stock, minute by minute", "avg quotes.csv --stock 204001"},
      {"A five-minute moving average of a growing file",
       "avg quotes.csv --window 5m --every 1m --follow"},
      {"From topic to topic, exactly once",
       "avg kafka://localhost:9092/ticks --group avg -o kafka://localhost:9092/minutes"}}},
    {"highlow", TP_HIGHLOW, INPUTS, "Each day's high and low, and when they were reached",
     "Writes stockid, date, high, high_time, low, low_time and ticks. For quotes, both sides of "
     "the book count.",
     tp_pipeline_command, tp_highlow_create, NULL,
     {{"Every stock and day", "highlow quotes.csv"},
      {"Days as New York counts them", "highlow trades.jsonl --tz America/New_York"}}},
    {"bars", TP_BARS, INPUTS, "Open, high, low, close, volume and VWAP",
     "Writes stockid, window_start, window_end, open, high, low, close, volume, turnover, vwap "
     "and ticks.",
     tp_pipeline_command, tp_bars_create, "1m",
     {{"Five-second bars into a file", "bars trades.csv.gz --window 5s -o bars.csv"},
      {"Bars that keep to trading hours, with no gaps",
       "bars trades.csv --sessions 09:30-11:30,13:00-15:00 --fill"}}},
    {"tags", TP_TAGS, INPUTS, "The most frequent tags",
     "Writes tag and freq; with --window, window_start, window_end, rank, tag and freq. A cell "
     "holds tags between separators, or a JSON array.",
     tp_pipeline_command, tp_tags_create, NULL,
     {{"The twenty hottest in the fourth column", "tags apps.tsv --tags 4 --top 20"},
      {"Each day's top three of the past week", "tags posts.jsonl --window 7d --every 1d --top 3"}}},
    {"tiers", TP_TIERS, INPUTS, "Low, middle and high by price",
     "Writes the input's columns in the input's order, then rank and tier. The rank is 1 plus the "
     "number of cheaper rows.",
     tp_pipeline_command, tp_tiers_create, NULL,
     {{"Three tiers", "tiers products.csv"},
      {"Two halves in each category",
       "tiers products.csv --key category --cuts 50 --labels cheap,dear"}}},
    {"cat", TP_CAT, INPUTS, "Filter, convert or partition rows",
     "Writes the input's columns, or those of --select. Values pass through as they were written.",
     tp_pipeline_command, tp_cat_create, NULL,
     {{"A folder of JSON replies as one table", "cat replies/ --select secid,closeprice"},
      {"Folders for Hive, Spark or DuckDB", "cat trans.csv -o lake/ --partition-by wcode,trans_date"},
      {"The final answer of a live run", "cat --latest minutes.csv"}}},
    {"replay", TP_REPLAY, INPUTS, "Send recorded rows in time order, at their own pace",
     "Sorts and merges its files by time, and writes each row, unchanged, when it is due.",
     tp_pipeline_command, tp_cat_create, NULL,
     {{"An hour a minute, into a topic",
       "replay quotes.csv --speed 60 -o kafka://localhost:9092/ticks"},
      {"Merge two files by time", "replay monday.csv tuesday.csv --speed max"}}},
    {"run", TP_RUN, "JOB", "Several operators over one pass of the input",
     "JOB is a JSON file with \"inputs\" and \"operators\". Its other keys are the long options' "
     "names: at the top for all operators, or inside one. Any of them may also be given here, and "
     "then overrides the file.",
     tp_pipeline_command, NULL, NULL,
     {{"Run a job", "run job.json"},
      {"Keep it running, and safe from crashes", "run job.json --follow --checkpoint state/"}}},
    {"reference", TP_REFERENCE, "man|markdown|bash|zsh", "Print the manual or shell completions",
     "Writes the manual page, the same as Markdown, or a completion script.",
     tp_reference_command, NULL, NULL,
     {{"Read the manual without installing it", "reference man | man -l -"}}},
    {0},
};

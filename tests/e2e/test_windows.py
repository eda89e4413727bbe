"""The rules of avg, highlow, bars and tags that random input seldom reaches."""

import csv
import io
import json
import random
from collections import Counter

from tests.support import Case


def ticks(*rows):
    """Rows of stock A on Friday, March 1st, each a time of day and what follows it."""
    return "".join(["symbol,time,price,size\n", *(f"A,2024-03-01T{row}\n" for row in rows)])


def column(text, index):
    return [line.split(",")[index] for line in text.splitlines()]


class Windows(Case):
    def test_senseless_settings_are_named(self):
        for words, named in [
            ("avg --window 5m --every 2m", "--every"),
            ("avg --window 1m --every 2m", "--every"),
            ("avg --window 2d --every 1s", "86,400"),
            ("avg --window 2d --sessions 09:30-11:30", "--sessions"),
            ("bars --window 7d --cumulative", "--every 1d"),
            ("highlow --fill", "--fill"),
            ("tags --every 1m", "--window"),
            ("tags --follow", "--window"),
        ]:
            with self.subTest(words):
                self.refuses(2, [named], *words.split(), stdin=ticks("09:30:00,1,1"))

    def test_no_rows_give_only_the_header(self):
        self.assertEqual(
            self.output("avg", "--window", "5m", "--every", "1m", stdin=ticks()),
            "stockid,window_start,window_end,avg,ticks\n",
        )
        self.assertEqual(self.output("tags", "--key", "a", stdin="a,tags\n"), "a,tag,freq\n")

    def test_quotes_give_their_middle_and_both_sides(self):
        quotes = "symbol,time,bid,ask\nA,2024-03-01T09:30:00,1,1.000000000001\n"
        self.assertEqual(column(self.output("avg", "--bare", stdin=quotes), 3), ["1"])
        self.assertEqual(
            self.output("highlow", "--bare", stdin=quotes).split(",")[2:5:2],
            ["1.000000000001", "1"],
        )

    def test_a_daily_bar_covers_the_trading_day_past_a_holiday(self):
        rows = ticks("21:30:00,10,1", "20:00:00,99,1") + "A,2024-03-05T14:00:00,12,1\n"
        words = ["--sessions", "21:00-23:00,09:00-15:00", "--stats", "s.json", "--holidays"]
        self.assertEqual(
            self.output(
                "bars",
                "--window",
                "1d",
                "--bare",
                *words,
                self.write("h", "2024-03-04\n"),
                stdin=rows,
            ),
            "A,2024-03-01T21:00:00,2024-03-05T15:00:00,10,12,10,12,2,22,11,2\n",
        )
        self.assertEqual(json.loads(self.read("s.json"))["off_session"], 1)

    def test_fill_bridges_24_hours_and_no_more(self):
        for last, count in [("10:59:59", 26), ("11:00:00", 2)]:
            rows = ticks("09:30:00,1,1") + f"A,2024-03-02T{last},2,1\n"
            found = self.output("avg", "--window", "1h", "--fill", "--bare", stdin=rows)
            self.assertEqual(len(found.splitlines()), count)

    def test_many_keys_come_out_in_order_whatever_the_memory(self):
        keys = [f"{'long-shared-prefix-' * (n % 2)}{n}" for n in range(30000)]
        rows = [f"{key},2024-03-01T09:3{n}:00,{n + 1}\n" for key in keys for n in (0, 0, 1)]
        random.Random(1).shuffle(rows)
        name = self.write("in.csv", "symbol,time,price\n" + "".join(rows))
        for memory in ["256M", "1M"]:
            found = self.output("avg", name, "--bare", "--threads", 3, "--memory", memory)
            self.assertEqual(column(found, 0), sorted(keys) * 2)
            self.assertEqual(column(found, 4), ["2"] * len(keys) + ["1"] * len(keys))

    def test_a_window_may_hold_very_many_of_the_largest_prices(self):
        """More than one tally holds, in the newest pane and in one that the stock has left."""
        largest, count = "999999999999999.999999999999", 300_000
        rows = [f"A,1709285400,{largest}\n"] * count + [f"A,1709285340,-{largest}\n"] * count
        name = self.write("in.csv", "symbol,time,price\n" + "".join(rows))
        for path in [
            name,
            self.write("mixed.csv", "symbol,time,price\n" + (rows[0] + rows[-1]) * count),
        ]:
            for threads in [1, 4]:
                found = self.output("avg", path, "--bare", "--threads", threads)
                self.assertEqual(column(found, 3), [f"-{largest}", largest])
                self.assertEqual(column(found, 4), [str(count)] * 2)

    def test_keys_that_need_quotes_get_them_among_others(self):
        keys = ["A", '"B,""1"""', "C" * 1024, '"D,' + "d" * 1000 + '"', "E"]
        rows = "symbol,time,price\n" + "".join(f"{key},2024-03-01T09:30:00,1\n" for key in keys)
        rest = ",2024-03-01T09:30:00,2024-03-01T09:31:00,1,1\n"
        self.assertEqual(self.output("avg", "--bare", stdin=rows), rest.join([*keys, ""]))

    def test_live_highlow_writes_each_new_extreme(self):
        rows = ticks("09:30:00,10,1", "09:30:01,12,1", "09:30:02,11,1", "09:30:03,9,1")
        found = self.output("highlow", "--follow", "--bare", stdin=rows)
        self.assertEqual(column(found, 6), ["1", "2", "4", "4"])
        self.assertEqual(column(found, 7), ["open", "open", "open", "closed"])

    def test_highlow_orders_a_weekends_ticks_by_date_live_or_not(self):
        rows = ticks("21:30:00,5,1") + "A,2024-03-02T10:00:00,6,1\nA,2024-03-04T10:00:00,7,1\n"
        job = ("highlow", "--sessions", "21:00-02:30,09:00-15:00")
        finite = self.output(*job, stdin=rows)
        self.assertEqual(column(finite, 1), ["date", "2024-03-02", "2024-03-04"])
        live = self.output(*job, "--follow", stdin=rows)
        self.assertEqual(self.output("cat", "--latest", stdin=live), finite)

    def test_updates_writes_every_change(self):
        rows = ticks("09:30:00,10,1", "09:30:01,12,1")
        found = self.output("avg", "--follow", "--updates", "--bare", stdin=rows)
        self.assertEqual(column(found, 3), ["10", "11", "11"])
        self.assertEqual(column(found, 5), ["open", "open", "closed"])

    def test_json_arrays_are_not_split_again(self):
        posts = '{"tags":["a,b"," c ","-",""]}\n{"tags":"c,d"}\n{"tags":[]}\n'
        self.assertEqual(self.output("tags", "--bare", stdin=posts), 'c,2\n"a,b",1\nd,1\n')

    def test_a_list_as_pandas_saves_it_is_an_array(self):
        rows = """id,tags\n1,"['a,b', 'c']"\n2,"[""it's"", 'c']"\n3,[]\n4,[d\n"""
        self.assertEqual(self.output("tags", "--bare", stdin=rows), 'c,2\n[d,1\n"a,b",1\nit\'s,1\n')

    def test_a_file_with_no_time_goes_by_arrival_and_says_so(self):
        done = self.call("tags", self.write("in.csv", "id,tags\n1,a\n"), "--window", "1d")
        self.assertEqual((done.returncode, done.stdout[-7:]), (0, ",1,a,1\n"))
        self.assertEqual(done.stderr.count("--time"), 1)

    def test_tags_are_counted_in_thousands_of_groups(self):
        choose = random.Random(1)
        groups = ["", *(f"股{n}" for n in range(4000))]
        rows = [(choose.choice(groups), "t" * choose.choice([1, 13, 14, 30])) for _ in range(60000)]
        self.write("in.csv", "g,tags\n" + "".join(f"{group},{tag}\n" for group, tag in rows))
        counts = sorted((group, -count, tag) for (group, tag), count in Counter(rows).items())
        wanted = [f"{group},{tag},{-count}" for group, count, tag in counts]
        for options in (["--threads", 1], ["--threads", 4], ["--memory", "1M"]):
            got = self.output("tags", "in.csv", "--key", "g", "--bare", *options)
            self.assertTrue(got.splitlines() == wanted, options)

    def test_many_tags_of_one_count_keep_their_order_and_ranks(self):
        choose = random.Random(2)
        stems = ["t", "游戏", "a-stem-that-is-too-long-to-lie-in-a-table-"]
        rows = [
            (choose.randrange(2), f"{choose.choice(stems)}{int(1e6 ** choose.random())}")
            for _ in range(90000)
        ]
        lines = "".join(f"2024-03-01T09:0{minute}:30,{tag}\n" for minute, tag in rows)
        self.write("in.csv", "time,tags\n" + lines)

        def ranking(*minutes):
            counts = Counter(tag for minute, tag in rows if minute in minutes)
            return [f"{tag},{-n}" for n, tag in sorted((-n, tag) for tag, n in counts.items())]

        overall = ranking(0, 1)
        ranked = [f"{n},{row}" for m in (0, 1) for n, row in enumerate(ranking(m)[:9000], 1)]
        for options in (["--threads", 1], ["--threads", 4], ["--memory", "1M"]):
            words = ["tags", "in.csv", "--bare", *options]
            self.assertTrue(self.output(*words).splitlines() == overall, options)
            self.assertEqual(self.output(*words, "--top", 300).splitlines(), overall[:300])
            got = self.output(*words, "--window", "1m", "--top", 9000).splitlines()
            self.assertTrue([line.split(",", 2)[2] for line in got] == ranked, options)

    def test_a_cell_may_hold_very_many_tags(self):
        cell = "|".join(["a", "bb", "a"] * 5000)
        found = self.output("tags", "--separator", "|", "--bare", stdin=f"id,tags\n1,{cell}\n")
        self.assertEqual(found, "a,10000\nbb,5000\n")

    def test_a_tab_between_tags_may_be_spelled_out(self):
        for tab in ("tab", "\\t"):
            found = self.output("tags", "--separator", tab, "--bare", stdin="id,tags\n1,a\tb\n")
            self.assertEqual(found, "a,1\nb,1\n")

    def test_lists_are_read_as_python_prints_them(self):
        rng = random.Random(1)
        pieces = [
            "'",
            '"',
            "\\",
            ",",
            " ",
            "]",
            "\xa0",
            "\x01",
            "\u200b",
            "\U000e0001",
            "None",
            "股",
        ]
        text, wanted = io.StringIO(), Counter()
        rows = csv.writer(text)
        rows.writerow(["id", "tags"])
        for n in range(500):
            tags = [f"a{''.join(rng.choices(pieces, k=3))}z" for _ in range(n % 4)] + [True, 7]
            wanted.update(map(str, tags))
            shown = [repr(tag) for tag in [*tags, None, float("nan")]]
            rows.writerow([n, " " * (n % 2) + f"[{rng.choice([', ', ' ']).join(shown)}]"])
        found = self.output("tags", "--to", "jsonl", stdin=text.getvalue()).split("\n")[:-1]
        self.assertEqual({row["tag"]: row["freq"] for row in map(json.loads, found)}, wanted)

    def test_a_broken_list_is_a_bad_row(self):
        for cell in ["['a', 'b", "['a', ['b']]", '["a","b"', "['a\\x4']", "['a' ... 'z']", "['a\\"]:
            self.refuses(1, ["not a list"], "tags", stdin=f"id\ttags\n1\t{cell}\n")
        self.assertEqual(
            self.output("tags", "--bare", stdin="id\ttags\n1\t[new] a\n"), "[new] a,1\n"
        )


class RunningTotals(Case):
    def files(self, sizes):
        """A file for each of B's sizes, so that lanes see them apart."""
        return [
            self.write(
                f"{n:02}.csv",
                ticks(f"09:30:{n:02},1,{n % 2}") + f"B,2024-03-01T09:30:{n:02},1,{size}\n",
            )
            for n, size in enumerate(sizes)
        ]

    def test_twenty_rises_stop_the_run_on_any_number_of_threads(self):
        names = self.files([1, 1, *range(1, 22), 5])
        for threads in [1, 2, 4]:
            self.refuses(1, ["22.csv", "'B'", "--cumulative"], "bars", *names, "--threads", threads)
        self.output("bars", *names, "--no-cumulative")

    def test_a_weekends_ticks_do_not_restart_mondays_total(self):
        rows = ticks("21:30:00,1,100")
        rows += "".join(f"A,2024-03-02T10:{minute:02}:00,1,7\n" for minute in range(30))
        rows += "".join(f"A,2024-03-04T10:{minute:02}:00,1,130\n" for minute in range(30))
        words = ["bars", "--cumulative", "--sessions", "21:00-23:00,09:00-15:00", "--bare"]
        for more in [[], ["--speed", "max", "--revise", "1m"]]:
            found = self.output(*words, *more, self.write("in.csv", rows))
            self.assertEqual(column(found, 7), ["100", "7", *"0" * 29, "30", *"0" * 29])

    def test_stocks_beyond_the_memory_are_judged_too(self):
        crowd = [f"S{n},2024-03-01T09:30:00,1,{n}\n" for n in range(5000)]
        for sizes, refused in [(range(1, 22), True), ([*range(1, 21), 1, *range(21, 50)], False)]:
            rows = [f"B,2024-03-01T09:30:00,1,{size}\n" for size in sizes]
            name = self.write("in.csv", ticks() + "".join(rows[:10] + crowd + rows[10:]))
            for memory in ["256M", "64K"]:
                if refused:
                    self.refuses(1, ["in.csv", "'B'"], "bars", name, "--memory", memory)
                else:
                    self.output("bars", name, "--memory", memory)

    def test_one_fall_among_them_does_not(self):
        names = self.files([*range(1, 21), 1, *range(21, 50)])
        for threads in [1, 2, 4]:
            self.output("bars", *names, "--threads", threads)

    def test_newest_first_and_live_input_are_checked_too(self):
        rows = [f"09:30:{n:02},1,{n + 1}" for n in range(21)]
        self.refuses(1, ["--cumulative"], "bars", self.write("in.csv", ticks(*reversed(rows))))
        self.refuses(1, ["--cumulative"], "bars", "--follow", stdin=ticks(*rows))

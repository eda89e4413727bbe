"""Every path that works on several threads gives one thread's bytes. The tsan preset runs this."""

import gzip
import json
import os
import random
import subprocess

from tests.running import RunningCase


class Threads(RunningCase):
    def same_on_any_threads(self, *lines, stdin=""):
        for line in lines:
            with self.subTest(line):
                one, many = (
                    self.output(*line.split(), "--threads", n, stdin=stdin) for n in (1, 4)
                )
                self.assertGreater(one.count("\n"), 1)
                self.assertTrue(one == many, "the results differ")

    def sample(self, kind, name):
        text = self.output("sample", kind, "--rows", 40_000)
        self.write(name, text)
        return text

    def test_windows(self):
        text = self.sample("trades", "trades.csv")
        self.write("trades.csv.gz", gzip.compress(text.encode(), 1))
        self.same_on_any_threads(
            "avg trades.csv --window 5s --every 1s",
            "bars trades.csv.gz --window 1s --memory 1M --fill",
            "highlow --tz America/New_York",
            "bars trades.csv trades.csv --dedup id --memory 1M",
            "cat trades.csv --to jsonl",
            "replay trades.csv --speed max --memory 1M",
            "avg trades.csv --speed max",
            stdin=text,
        )

    def test_lanes_that_share_busy_panes(self):
        """Each pane spans chunks, with stocks that only some of them have."""
        keys = [f"{'long-' * (n % 5)}{n % 50 if n % 997 else n}" for n in range(200_000)]
        rows = [f"{key},{1709285400 + n // 400},{n % 89},{n % 7}\n" for n, key in enumerate(keys)]
        self.write("in.csv", "symbol,time,price,size\n" + "".join(rows))
        self.same_on_any_threads("avg in.csv", "bars in.csv", "bars in.csv --memory 4M")

    def test_rows_that_wait_in_bins(self):
        """Shuffled rows, and panes of many stocks. Times tie, and some are off session."""
        rng = random.Random(1)
        for stocks, seconds in [(2, 30_000), (200, 7200), (20_000, 3)]:
            rows = [
                f"S{rng.randrange(stocks)},{1709285400 + rng.randrange(seconds)},{n % 89 + 1}"
                for n in range(60_000)
            ]
            sized = "".join(f"{row},{n % 7}\n" for n, row in enumerate(rows[:40_000]))
            self.write("a.csv", "symbol,time,price,size\n" + sized)
            self.write("b.csv", "\n".join(["symbol,time,price", *rows[40_000:], ""]))
            for line in [
                "bars --window 2s --tz UTC --sessions 09:00-11:00",
                "avg --window 4s --every 2s",
            ]:
                found = set()
                for threads, memory in [(1, "1G"), (1, "2M"), (5, "2M")]:
                    more = ["--threads", threads, "--memory", memory, "--stats", "stats.json"]
                    text = self.output(*line.split(), "a.csv", "b.csv", *more)
                    found.add((text, self.read("stats.json")))
                self.assertEqual(len(found), 1, f"{line} on {stocks} stocks")

    def test_sizes_are_judged_in_input_order_across_the_bins(self):
        """B's first sizes come before any row waits, and the rest in later chunks."""
        for stocks, later, memory in [
            (5000, 4700, "4M"),
            (120_000, 1000, "4M"),
            (120_000, 1000, "128M"),
        ]:
            rows = [f"S{n * 7919 % stocks},1709285400,1,{n % 5}\n" for n in range(120_000)]
            for sizes, status in [
                (range(1, 22), 1),
                ([*range(1, 21), 1, *range(21, 25)], 0),
                ([9, *range(1, 25)], 0),
            ]:
                mixed = list(rows)
                for n, size in enumerate(sizes):
                    mixed[n if n < 3 else (n - 25) * later] = f"B,1709285400,1,{size}\n"
                self.write("in.csv", "symbol,time,price,size\n" + "".join(mixed))
                done = self.call("bars", "in.csv", "--memory", memory, "--threads", 3)
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertEqual("in.csv: the size of 'B'" in done.stderr, status == 1)

    def test_a_stock_whose_sizes_are_all_in_the_bins_is_judged(self):
        """Its bin's table fits, or spills between its rows. Few stocks are binned by time."""
        rng = random.Random(2)
        for stocks, seconds, memory in [
            (60_000, 1, "16M"),
            (60_000, 9, "1M"),
            (2000, 90, "1M"),
            (2, 50_000, "4M"),
        ]:
            times = [1709285400 + rng.randrange(seconds) for _ in range(120_000)]
            rows = [f"S{n % stocks},{time},1,{rng.randrange(9)}\n" for n, time in enumerate(times)]
            for rises, status in [(19, 0), (20, 1)]:
                for n in range(rises + 1):
                    rows[-1 - n * 4000] = f"B,{times[n]},1,{30 - n}\n"
                self.write("in.csv", "symbol,time,price,size\n" + "".join(rows))
                done = self.call("bars", "in.csv", "--window", "1s", "--memory", memory)
                self.assertEqual(done.returncode, status, done.stderr)

    def test_numbers_and_keys_of_any_size_survive_bins_and_spills(self):
        """Ever wider numbers come late, when rows and states have already been squeezed."""
        rng = random.Random(3)
        numbers = ["5", "7.25", "0.000000000001", "-3", "", "99999999", "-999999999999999.5"]
        rows = []
        for n in range(60_000):
            stock, some = rng.randrange(9000), numbers[: 1 + n // 8600]
            key = str(stock).ljust([1, 16, 254, 255, 1024][stock % 5] if stock < 200 else 1, "x")
            bid, ask, size = rng.choice(some), rng.choice(some), rng.choice(some).lstrip("-")
            rows.append(f"{key},{1709285400 + rng.randrange(90)}.{n},{bid},{ask},{size}\n")
        self.write("in.csv", "symbol,time,bid,ask,qty\n" + "".join(rows))
        for line in ["bars --size qty --no-cumulative", "highlow", "avg"]:
            whole, spilled = (
                self.output(*line.split(), "in.csv", "--threads", 3, "--memory", memory)
                for memory in ("1G", "1M")
            )
            self.assertTrue(whole == spilled, line)

    def test_a_small_memory_allows_few_threads(self):
        run = self.start("avg", "--threads", 64, "--memory", "64M", stdin=subprocess.PIPE)
        run.stdin.write(b"symbol,time,price\n" + b"A,1709285400,1\n" * 3_000_000)
        self.assertLess(len(os.listdir(f"/proc/{run.pid}/task")), 10)
        run.stdin.close()
        self.assertEqual(run.wait(), 0)

    def test_tags_and_tiers(self):
        self.sample("posts", "posts.jsonl")
        self.sample("products", "products.csv")
        self.same_on_any_threads(
            "tags posts.jsonl",
            "tags posts.jsonl --window 2h --every 1h --top 3",
            "cat posts.jsonl --to csv",
            "tiers products.csv --memory 1M",
        )
        one, two = (self.output("tiers", "products.csv", "--threads", n) for n in (1, 2))
        self.assertTrue(one == two, "the results differ")

    def test_chunks_that_swell_after_many_light_ones(self):
        """By then jobs are handed out far ahead, and lanes must wait without getting stuck."""
        good = f"A,1709285400,1,{'x' * 240}\n"
        torn = f"torn,{'x' * 24}\n"
        self.write("in.csv", "symbol,time,price,note\n" + good * 60_000 + torn * 200_000 + good)
        for threads in (1, 4):
            how = ["avg", "in.csv", "--threads", threads]
            self.assertIn(",1,60001\n", self.output(*how, "--rejects", f"{threads}.jsonl"))
            self.refuses(1, ["in.csv:60002"], *how)
        self.assertTrue(self.read("1.jsonl") == self.read("4.jsonl"), "the rejects differ")

    def test_a_live_job_with_rejects_and_partitions(self):
        lines = self.sample("trades", "trades.csv").splitlines(keepends=True)
        lines[2000::2000] = ["torn,row\n"] * len(lines[2000::2000])
        self.write("trades.csv", "".join(lines))
        operators = [
            {"operator": "bars", "output": "bars.csv"},
            {"operator": "cat", "output": "lake/", "partition-by": "symbol"},
        ]
        job = {"inputs": "trades.csv", "checkpoint": "state", "threads": 4, "operators": operators}
        self.output("run", self.write("job.json", json.dumps(job)))
        finite = self.output("bars", "trades.csv", "--rejects", "bad.jsonl")
        self.assertEqual(self.output("cat", "--latest", "bars.csv"), finite)
        self.assertEqual(self.output("bars", "lake/", "--threads", 4), finite)

"""Kills and full disks, while the input grows and rotates. Every result must come once.

TICKPIPE_KILLS sets the kills in each test, and TICKPIPE_SEED the seed.
"""

import collections
import datetime
import json
import os
import random
import time

from tests.faults import environment
from tests.running import RunningCase, let_file_clock_tick

KILLS = int(os.environ.get("TICKPIPE_KILLS", "6"))
SEED = int(os.environ.get("TICKPIPE_SEED", "1"))
HEADER = "symbol,time,price,size,id,tags\n"


class Feed:
    """Writes ticks to in/ticks.csv, in pieces that end anywhere, and rotates it."""

    def __init__(self, case, choose):
        self.case, self.choose = case, choose
        self.clock = datetime.datetime(2024, 6, 7, 9, 20)
        self.ticks, self.unwritten = [], ""
        self.bad_rows = self.rotations = 0
        case.write("in/ticks.csv", HEADER)

    def tick(self):
        choose = self.choose
        self.clock += datetime.timedelta(seconds=choose.choice([0, 1, 2, 5, 30, 200]))
        stamp = (self.clock - datetime.timedelta(seconds=choose.choice([0, 0, 0, 70]))).isoformat()
        stock, price = choose.choice("ABCDE"), choose.randrange(100, 999) / 8
        tick = f"{stock},{stamp},{price},{choose.randrange(1, 99)},{len(self.ticks)},t{price % 4}\n"
        self.ticks += [tick] * choose.choice([1] * 9 + [2])
        return tick * (self.ticks[-2:].count(tick))

    def write(self):
        self.unwritten += "".join(self.tick() for _ in range(self.choose.randrange(1, 30)))
        if self.choose.random() < 0.1:
            self.unwritten += "not,a,tick\n"
            self.bad_rows += 1
        cut = self.choose.randrange(len(self.unwritten))
        self.case.append("in/ticks.csv", self.unwritten[:cut])
        self.unwritten = self.unwritten[cut:]
        if self.choose.random() < 0.08:
            self.rotate()

    def finish(self):
        self.case.append("in/ticks.csv", self.unwritten)
        self.unwritten = ""

    def rotate(self):
        self.finish()
        let_file_clock_tick()
        for number in range(self.rotations, 0, -1):
            self.case.rename(f"in/ticks.csv.{number}", f"in/ticks.csv.{number + 1}")
        self.case.rename("in/ticks.csv", "in/ticks.csv.1")
        self.case.write("in/ticks.csv", HEADER)
        self.rotations += 1

    def go_on(self, seconds):
        for _ in range(int(seconds / 0.01)):
            self.write()
            time.sleep(0.01)


class Kills(RunningCase):
    def harass_once(self, job, feed, **fault):
        faults = environment(haste=25, at=feed.choose.randrange(1, 25), **fault)
        run = self.start(*job, "--follow", env=faults)
        feed.go_on(feed.choose.uniform(0, 0.3))
        run.kill()
        if run.wait() != -9:
            self.assertEqual(fault["how"], "onward", f"seed {SEED}: {run.messages()}")
            self.assertIn("No space left", run.messages())

    def harass(self, *job):
        """Runs the job through the kills and to its end, and writes its ticks to all.csv."""
        choose = random.Random(f"{SEED} {self.id()}")
        feed = Feed(self, choose)
        job = [*job, "--checkpoint", "state", "--rejects", "bad.jsonl", "--stats", "stats.json"]
        self.output(*job)
        for _ in range(KILLS):
            # Half of the kills fall on a write or a sync, where the narrow gaps are.
            call = choose.choice(["write", "sync", "none", "none"])
            self.harass_once(job, feed, call=call, how="kill")
            if choose.random() < 0.25:
                self.harass_once(job, feed, call="write", how="onward")
            feed.go_on(choose.choice([0, 0, 0.05]))
        feed.finish()
        self.output(*job)
        self.write("all.csv", HEADER + "".join(feed.ticks))
        rejects = self.read("bad.jsonl").splitlines()
        self.assertEqual(len(rejects), feed.bad_rows, f"seed {SEED}: {rejects[-3:]}")
        ledger = json.loads(self.read("stats.json"))
        self.assertEqual(ledger["rows"], len(feed.ticks) + feed.bad_rows)

    def check_windows(self, *operator):
        self.harass(*operator, "in/ticks.csv", "-o", "out.csv")
        finite = self.output(*operator, "all.csv")
        self.assertEqual(self.output("cat", "--latest", "out.csv"), finite, f"seed {SEED}")
        rows = [row.split(",") for row in self.read("out.csv").splitlines()]
        closed = collections.Counter(tuple(row[:3]) for row in rows if row[-1] == "closed")
        self.assertEqual(set(closed.values()), {1}, f"seed {SEED}")

    def test_rows_into_a_file(self):
        self.harass("cat", "in/ticks.csv", "-o", "out.csv")
        self.assertEqual(self.read("out.csv"), self.read("all.csv"), f"seed {SEED}")

    def test_rows_from_a_folder_into_partitions(self):
        self.harass("cat", "in", "-o", "lake/", "--partition-by", "symbol")
        found = self.output("cat", "lake", "--select", HEADER.strip())
        self.assertCountEqual(found.splitlines(), self.read("all.csv").splitlines())

    def test_rolling_averages(self):
        self.check_windows("avg", "--window", "5m", "--every", "1m")

    def test_daily_extremes(self):
        self.check_windows("highlow", "--tz", "America/New_York")

    def test_rankings(self):
        self.check_windows("tags", "--window", "10m", "--top", "3")

    def test_bars_by_the_rules_of_an_exchange(self):
        sessions = ["--tz", "Asia/Shanghai", "--sessions", "21:00-02:30,09:30-11:30,13:00-15:00"]
        rules = ["--fill", "--closed", "right", "--dedup", "id", "--no-cumulative"]
        self.check_windows("bars", "--window", "5m", *sessions, *rules)

    def test_running_totals(self):
        self.check_windows("bars", "--window", "5m", "--cumulative")

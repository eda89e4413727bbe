"""replay, --speed and the samples. The schedule is tested in unit/replay_test.c."""

import random
import subprocess

from tests.running import RunningCase
from tests.support import Case
from tests.tables import RESOURCES, first_difference, from_csv, from_jsonl, to_csv, to_jsonl

AT_ONCE = ("--speed", "max")


class Replay(RunningCase):
    def test_files_merge_by_time_and_ties_keep_input_order(self):
        rng = random.Random(1)
        rows = [
            [f"2024-03-01T10:{rng.randrange(60):02}:{rng.randrange(60):02}", "n" * (row % 90), row]
            for row in range(30000)
        ]
        for file in range(3):
            part = rows[file * 10000 : (file + 1) * 10000]
            self.write(f"in/{file}.csv", to_csv([["time", "note", "row"], *part]))
        want = from_csv(to_csv([["time", "note", "row"], *sorted(rows, key=lambda row: row[0])]))
        for resources in RESOURCES:
            got = from_csv(self.output("replay", "in", *AT_ONCE, *resources))
            self.assertIsNone(first_difference(got, want), resources)

    def test_a_newest_first_file_is_turned_round(self):
        text = "time,n\n2024-03-01T10:00:01,3\n2024-03-01T10:00:00,2\n2024-03-01T10:00:00,1\n"
        got = from_csv(self.output("replay", self.write("a.csv", text), "--bare", *AT_ONCE))
        self.assertEqual([row[1] for row in got], ["1", "2", "3"])

    def test_every_field_is_known_before_the_first_row(self):
        records = [{"time": "2024-03-02", "b": 1}, {"a": "x", "time": "2024-03-01"}]
        self.write("a.jsonl", to_jsonl(records))
        got = self.output("replay", "a.jsonl", *AT_ONCE)
        self.assertEqual(got, "time,b,a\n2024-03-01,,x\n2024-03-02,1,\n")
        got = self.output("replay", "a.jsonl", "--to", "jsonl", *AT_ONCE)
        self.assertEqual(from_jsonl(got), records[::-1])

    def test_a_long_row(self):
        text = f"time,v\n2024-03-01,a\n2024-03-02,{'x' * 700000}\n2024-03-03,b\n"
        self.assertTrue(self.output("replay", "--memory", "1M", *AT_ONCE, stdin=text) == text)

    def test_files_with_no_header_can_be_read_as_they_were(self):
        self.write("q.csv", self.output("sample", "quotes", "--rows", 500))
        self.write("n.csv", "2024-03-01T10:00:01,5\n2024-03-01T10:00:00,7\n")
        numbered = ("--time", 1, "--price", 2, "--set", "stockid=X")
        for name, reading, replaying in [("q.csv", (), ()), ("n.csv", numbered, numbered[:2])]:
            played = self.output("replay", name, *replaying, *AT_ONCE)
            live = self.call("avg", "--follow", *reading, "--rejects", name + ".bad", stdin=played)
            got = self.output("cat", "--latest", stdin=live.stdout)
            self.assertEqual(got, self.output("avg", name, *reading))
            self.assertEqual(self.read(name + ".bad"), "")

    def test_a_bad_row_stops_it_before_any_is_sent(self):
        done = self.call("replay", self.write("a.csv", "time,v\n2024-03-01,1\nnever,2\n"))
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("a.csv:3", done.stderr)

    def test_a_header_alone(self):
        self.assertEqual(self.output("replay", stdin="time,v\n"), "time,v\n")

    def test_several_operators_share_one_replay(self):
        self.write("t.csv", self.output("sample", "trades", "--rows", 3000))
        jobs = [{"operator": name, "output": name + ".csv"} for name in ["avg", "highlow"]]
        self.write("job.json", to_jsonl([{"inputs": ["t.csv"], "speed": "max", "operators": jobs}]))
        self.output("run", "job.json")
        for name in ["avg", "highlow"]:
            got = self.output("cat", "--latest", name + ".csv")
            self.assertEqual(got, self.output(name, "t.csv"))

    def test_rows_come_as_they_are_due_and_a_signal_ends_a_pause(self):
        self.write("a.csv", "time,v\n2024-03-01,1\n2024-03-02,2\n")
        run = self.start("replay", "a.csv", "--bare", "--max-gap", "1h")
        self.until(run, run.lines)
        self.stop(run)
        self.assertEqual(run.lines(), ["2024-03-01,1"])

    def test_a_signal_ends_the_wait_for_a_silent_pipe(self):
        self.stop(self.start("replay", stdin=subprocess.PIPE))

    def test_a_window_closes_in_a_pause(self):
        self.write("a.csv", "symbol,time,price\nA,2024-03-01T10:00:00,1\nA,2025-03-01T10:00:00,2\n")
        run = self.start("avg", "a.csv", "--bare", "--speed", 1000, "--max-gap", "1d")
        self.until(run, run.lines)
        self.stop(run)
        self.assertEqual(run.lines(), ["A,2024-03-01T10:00:00,2024-03-01T10:01:00,1,1,closed"])


class Samples(Case):
    def test_the_seed_decides(self):
        first, again, other = (
            self.output("sample", "trades", "--rows", 50, "--seed", seed) for seed in (1, 1, 2)
        )
        self.assertEqual(len(first.splitlines()), 51)
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_replies_are_whole_at_any_length(self):
        replies = from_jsonl(self.output("sample", "replies", "--rows", 6))
        self.assertEqual([len(reply["data"]) for reply in replies], [4, 2])

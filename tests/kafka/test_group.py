"""--group gives the rows of a run without it."""

import gzip
import json
import random
import signal
import time
import urllib.request
from base64 import b64decode

from tests.kafka.broker import Message, answers, tick, ticks, with_status
from tests.kafka.group import GroupCase
from tests.kafka.stored import FIXTURE, OUTPUTS, SHARES, StoredCase


class Answers(GroupCase):
    def test_a_job_of_every_operator_equals_the_finite_run_on_the_topic(self):
        # Three ticks share each time, so that ties between partitions decide opens and closes.
        lines = [line for seed in range(3) for line in ticks(1500, seed, stocks=3, step=1)]
        lines.sort(key=lambda line: json.loads(line)["time"])
        self.broker.produce(self.ticks, lines)
        # Either copy of a tick may arrive first, so the repeated ones tie with no other.
        repeated = ticks(50, seed=3, stocks=3, start=1450.5, step=1)
        for partition in (0, 2):
            self.broker.produce(self.ticks, repeated, "-p", partition)
        operators = [
            {"operator": "avg", "window": "5m", "every": "1m"},
            {"operator": "highlow"},
            {"operator": "bars", "dedup": "id"},
            {"operator": "tags", "window": "2m", "every": "1m", "top": 3},
            {"operator": "tags", "window": "5m", "dedup": "id"},
            {"operator": "tiers", "window": "5m", "key": "symbol"},
            {"operator": "tiers", "window": "5m"},
            {"operator": "cat"},
        ]
        for name, more, place in (
            ("finite", {}, lambda i: f"{i}.jsonl"),
            ("grouped", {"group": self.name}, lambda i: f"{self.target}{i}"),
        ):
            tasks = [task | {"output": place(i)} for i, task in enumerate(operators)]
            job = {"inputs": [self.source], "stop-at-end": True, "operators": tasks} | more
            self.output("run", self.write(f"{name}.json", json.dumps(job)))
        for i, task in enumerate(operators):
            with self.subTest(task):
                rows, expected = (
                    self.broker.consume(f"{self.results}{i}"),
                    self.lines_of(f"{i}.jsonl"),
                )
                self.assertTrue(expected)
                if task["operator"] in ("tiers", "cat"):
                    rows = [row.replace(',"status":"closed"', "") for row in rows]
                    self.assertEqual(sorted(rows), sorted(expected))
                else:
                    self.assert_once(rows, expected)
                if task["operator"] == "bars":
                    counted = sum(row["ticks"] for row in answers(rows).values())
                    self.assertEqual(counted, len(lines) + len(repeated))

    def test_a_second_run_repeats_nothing_and_revises_what_it_must(self):
        lines = ticks(1000)
        self.broker.produce(self.ticks, lines[:900])
        first = self.to_the_end("avg")
        self.assertCountEqual(self.to_the_end("avg"), first)
        self.broker.produce(self.ticks, lines[900:])
        rows = self.to_the_end("avg", "--stats", "s.json")
        self.assert_once(rows, self.finite(lines, "avg"))
        self.assertEqual(json.loads(self.read("s.json"))["used"], len(lines))

    def test_instances_share_a_layout_that_only_one_partition_shows(self):
        self.broker.produce(self.ticks, ["symbol,time,price"], "-p", 1)
        lines = ticks(900, step=0.01)
        cells = [",".join(str(v) for v in list(json.loads(x).values())[:3]) for x in lines]
        self.broker.produce(self.ticks, cells)
        for _ in range(3):
            self.start(*self.grouped("avg", "--window", "1s"))
        expected = self.finite(lines, "avg", "--window", "1s")
        self.wait_for(lambda: answers(self.rows()) == answers(expected))
        self.assert_once(self.rows(), expected)

    def test_a_partition_far_behind_on_another_instance_makes_no_tick_late(self):
        behind, ahead = ticks(60000, step=1), ticks(2000, seed=2, start=58000.5, step=1)
        self.broker.produce(self.ticks, ahead, "-p", 0)
        self.broker.produce(self.ticks, behind, "-p", 1)
        command = (*self.grouped("avg", "--revise", "1m"), "--stop-at-end")
        for run in [self.start(*command) for _ in range(2)]:
            self.assertEqual(run.wait(120), 0, run.messages())
        rows = self.rows()
        self.assert_once(rows, self.finite(behind + ahead, "avg"))
        self.assertEqual(with_status(rows, "revised"), [])

    def test_a_silent_instance_holds_the_clock(self):
        command = self.grouped("avg", "--window", "1s")
        silent, _ = (self.start(*command) for _ in range(2))
        lines = [tick("A", 0, 1)]
        self.broker.produce(self.ticks, lines)
        self.wait_for(self.rows)
        self.wait_for(lambda: self.count_senders() == 2)
        silent.send_signal(signal.SIGSTOP)
        for partition in range(3):
            more = ticks(200, seed=partition, start=10, step=0.05)
            self.broker.produce(self.ticks, more, "-p", partition)
            lines += more
        time.sleep(4)
        self.assertEqual(len(self.rows()), 1)
        silent.send_signal(signal.SIGCONT)
        expected = self.finite(lines, "avg", "--window", "1s")
        self.wait_for(lambda: answers(self.rows()) == answers(expected))

    def test_offset_end_applies_to_the_first_start_only(self):
        lines = ticks(600, start=5)
        self.broker.produce(self.ticks, lines[:100])
        self.assertEqual(self.to_the_end("avg", "--offset", "end"), [])
        self.broker.produce(self.ticks, lines[100:])
        rows = self.to_the_end("avg", "--offset", "end")
        self.assert_once(rows, self.finite(lines[100:], "avg"))
        starts = {row["window_start"] for row in with_status(rows, "open")}
        self.assertEqual(starts, {"2024-03-04T09:30:00"})

    def test_quiet_then_late_then_stopped(self):
        run = self.start(*self.grouped("avg", "--window", "1s", "--revise", "2s"))
        self.broker.produce(self.ticks, [tick("A", s, 1) for s in range(10)], "-p", 0)
        self.wait_for(lambda: len(self.rows()) == 10)
        self.assertNotIn(f"{self.results}.rejects", self.broker.topics())
        self.broker.produce(self.ticks, [tick("A", 9, 3), tick("A", 0, 5), "{broken"], "-p", 0)
        self.wait_for(lambda: len(self.broker.consume(f"{self.results}.rejects")) == 2)
        rejects = map(json.loads, self.broker.consume(f"{self.results}.rejects"))
        self.assertCountEqual([(r["partition"], r["offset"]) for r in rejects], [(0, 11), (0, 12)])
        self.wait_for(lambda: len(self.rows()) == 11)
        self.assertEqual([row["avg"] for row in with_status(self.rows(), "revised")], [2])
        self.stop(run)

    def test_a_stop_writes_open_windows_which_the_next_run_carries_on(self):
        lines = ticks(400)
        self.broker.produce(self.ticks, lines[:200])
        port = self.free_port()
        run = self.start(*self.grouped("bars", "--window", "1h", "--metrics", port))
        self.wait_for(lambda: self.results in self.broker.topics())
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def has_counted_all():
            with opener.open(f"http://127.0.0.1:{port}/metrics") as reply:
                text = reply.read().decode()
            return any("used" in line and line.endswith(" 200") for line in text.splitlines())

        self.wait_for(has_counted_all)
        self.stop(run)
        rows = self.rows()
        self.assertEqual(len(with_status(rows, "open")), len(rows))
        self.assert_once(rows, self.finite(lines[:200], "bars", "--window", "1h"))
        self.broker.produce(self.ticks, lines[200:])
        rows = self.to_the_end("bars", "--window", "1h")
        self.assert_once(rows, self.finite(lines, "bars", "--window", "1h"))

    def test_state_larger_than_a_message_is_restored(self):
        self.session_ms = 2000
        rng = random.Random(1)
        lines = [tick("A", i, i + 1, note=rng.randbytes(350_000).hex()) for i in range(4)]
        self.broker.produce(self.ticks, lines[:3], "-p", 0)
        run = self.start(*self.grouped("tiers", "--window", "1h"))
        state = f"{self.name}.state"
        self.wait_for(lambda: sum(map(int, self.broker.consume(state, "%S"))) > 2_100_000)
        self.kill(run)
        self.broker.produce(self.ticks, lines[3:], "-p", 0)
        rows = self.to_the_end("tiers", "--window", "1h")
        notes = [[json.loads(line)["note"] for line in some] for some in (rows, lines)]
        self.assertTrue(sorted(notes[0]) == sorted(notes[1]))

    def test_sasl(self):
        lines = ticks(300)
        self.broker.produce(self.ticks, lines)
        url = "kafka://" + (self.broker.folder / "sasl.address").read_text().strip()
        places = (f"{url}/{self.ticks}", "-o", f"{url}/{self.results}", "--group", self.name)
        config = self.broker.folder / "sasl.conf"
        self.output("avg", *places, "--stop-at-end", "--kafka-config", config)
        self.assert_once(self.rows(), self.finite(lines, "avg"))


class StoredByVersionOne(StoredCase):
    def test_a_group_and_a_checkpoint_go_on_from_it(self):
        stored = json.loads(gzip.decompress(FIXTURE.read_bytes()))
        for part in stored["parts"]:
            self.feed(part)
        self.output(*self.job("finite-{}.jsonl".format, "--stop-at-end"))
        self.resume_group(stored["group"])
        self.resume_checkpoint(stored["files"])

    def assert_right(self, rows_of):
        for name in OUTPUTS:
            with self.subTest(name):
                rows, expected = rows_of(name), self.lines_of(f"finite-{name}.jsonl")
                self.assertTrue(expected)
                if name.endswith(("tiers", "cat")):
                    rows = [row.replace(',"status":"closed"', "") for row in rows]
                    self.assertCountEqual(rows, expected)
                else:
                    self.assert_once(rows, expected)

    def resume_group(self, group):
        self.create_state_topic()
        state = [Message(b64decode(value), p, b64decode(key)) for p, key, value in group["state"]]
        self.broker.produce_exactly(self.state, state)
        # The offsets of markers, and of blocks that were read, go to blocks that say nothing.
        self.broker.create(self.shuffle, SHARES, "retention.ms=-1")
        blocks = {(p, offset): b64decode(block) for p, offset, block in group["unread"]}
        end = max(*group["read"], *(offset + 1 for _, offset in blocks))
        empty = bytes([1, 1]).ljust(32, b"\0")
        places = [(p, offset) for p in range(SHARES) for offset in range(end)]
        self.broker.produce_exactly(
            self.shuffle, [Message(blocks.get(at, empty), at[0]) for at in places]
        )
        self.output(*self.into_topics("--stop-at-end"))
        self.assert_right(lambda name: group["rows"][name] + self.broker.consume(name))

    def resume_checkpoint(self, files):
        for name, content in files.items():
            self.write(name, b64decode(content))
        self.output(*self.into_files())
        self.assert_right(lambda name: self.lines_of(f"{name}.jsonl"))


class Refusals(GroupCase):
    def test_changed_settings_are_refused_by_name_once_there_is_state(self):
        self.broker.produce(self.ticks, ticks(2000), "-p", 0, "-X", "linger.ms=1000")
        self.assertNotEqual(self.call(*self.grouped("avg", "--price", "cost")).returncode, 0)
        self.to_the_end("avg")
        self.refuses(2, ["window", self.name], *self.grouped("avg", "--window", "5m"))
        self.refuses(2, ["avg", "bars"], *self.grouped("bars"))

    def test_a_state_topic_that_is_not_compacted(self):
        self.broker.kcat("-L", "-t", f"{self.name}.state")
        self.wait_for(lambda: f"{self.name}.state" in self.broker.topics())
        self.refuses(1, [f"{self.name}.state", "cleanup.policy=compact"], *self.grouped("avg"))

    def test_a_state_topic_that_is_gone(self):
        self.broker.produce(f"{self.name}.shuffle", ["left over"])
        self.refuses(1, [f"{self.name}.state is gone"], *self.grouped("avg"))

    def test_a_block_of_another_version(self):
        self.to_the_end("avg")
        self.broker.produce(f"{self.name}.shuffle", ["\x07\x01" + "x" * 40], "-p", 2)
        self.refuses(1, [f"{self.name}.shuffle", "partition 2", "version 7"], *self.grouped("avg"))

    def test_an_oversize_result_stops_the_job_and_commits_nothing_past_it(self):
        big = json.dumps({"text": "x" * 900_000})
        self.broker.produce(self.ticks, [big], "-p", 0)
        command = self.grouped("cat", "--set", "a=" + "y" * 100_000, "--set", "b=" + "z" * 100_000)
        for _ in range(2):
            self.refuses(1, [self.results, "max.message.bytes"], *command)

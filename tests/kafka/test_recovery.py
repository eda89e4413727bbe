"""--group after every kind of failure: each window is right, and none is written twice.

TICKPIPE_KILLS sets how many times instances are killed, and TICKPIPE_SEED when.
"""

import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.kafka.broker import tick, ticks
from tests.kafka.group import GroupCase

KILLS = int(os.environ.get("TICKPIPE_KILLS", "8"))
SEED = int(os.environ.get("TICKPIPE_SEED", "1"))
EXCHANGE = ("--tz", "America/New_York", "--sessions", "09:30-11:30,13:00-16:00", "--fill")
ROWS_A_ROUND, SECONDS_A_ROUND = 120, 30


class Recovery(GroupCase):
    session_ms = 2000

    def feed(self):
        """Sends unkeyed ticks, some bad and some twice, until `finish`."""
        self.lines, self.fed, self.feeding = [], threading.Event(), threading.Lock()

        def send():
            for turn in range(10**9):
                start = turn * SECONDS_A_ROUND
                lines = ticks(ROWS_A_ROUND, seed=SEED * 10**9 + turn, start=start)
                lines += [lines[-1], tick("S000", start + 29.9, "bad")]
                with self.feeding:
                    self.broker.produce(self.ticks, lines)
                self.lines += lines
                if self.fed.wait(0.25):
                    return

        self.feeder = self.enterContext(ThreadPoolExecutor()).submit(send)
        self.addCleanup(self.fed.set)

    def wait_for_more_rows(self):
        before = len(self.rows())
        self.wait_for(lambda: len(self.rows()) > before)

    def finish(self, *command):
        self.fed.set()
        self.feeder.result()
        for run in list(self.running):
            self.kill(run)
        rows = self.to_the_end(*command, "--stats", "live.json")
        expected = self.finite(self.lines, *command, "--stats", "finite.json", "--rejects", "bad")
        self.assert_once(rows, expected)
        self.assertEqual(json.loads(self.read("live.json")), json.loads(self.read("finite.json")))
        rejects = self.broker.consume(f"{self.results}.rejects")
        self.assertEqual(len(rejects), len(self.lines_of("bad")))

    def kill_at_random(self, kills, *command):
        rng = random.Random(SEED)
        self.feed()
        for turn in range(kills):
            for _ in range(rng.randint(1, 3) - len(self.running)):
                self.start(*self.grouped(*command))
            # A kill that always fell before the shares were dealt would show nothing.
            if turn % 2 == 0:
                self.wait_for_more_rows()
            time.sleep(rng.uniform(0, 1))
            self.kill(rng.choice(self.running))
        self.finish(*command)

    def test_one_to_three_instances_are_killed(self):
        self.kill_at_random(KILLS, "bars")

    def test_kills_with_the_exchanges_rules(self):
        self.kill_at_random(
            KILLS // 2, "avg", "--window", "5s", "--dedup", "id", "--closed", "right", *EXCHANGE
        )

    def test_an_instance_is_frozen_past_its_session_and_continued(self):
        self.feed()
        frozen, other = (self.start(*self.grouped("avg")) for _ in range(2))
        self.wait_for_more_rows()
        frozen.send_signal(signal.SIGSTOP)
        time.sleep(3)
        self.wait_for_more_rows()
        frozen.send_signal(signal.SIGCONT)
        time.sleep(1)
        self.stop(other)
        self.wait_for_more_rows()
        self.finish("avg")

    def test_the_broker_is_killed_and_restarted(self):
        self.feed()
        instances = [self.start(*self.grouped("avg")) for _ in range(3)]
        self.wait_for_more_rows()
        self.wait_for(lambda: self.count_senders() >= len(instances))
        # What kcat makes of an outage is not under test.
        with self.feeding:
            self.broker.script("kill")
            self.wait_for(lambda: all("lost Kafka" in run.messages() for run in instances))
            self.stop(instances[0])
            self.broker.script("start")
        self.wait_for_more_rows()
        self.finish("avg")
        for run in instances:
            self.assert_each_outage_told_once(run)

    def test_partitions_are_added_to_the_input(self):
        self.feed()
        for _ in range(2):
            self.start(*self.grouped("avg"))
        self.wait_for_more_rows()
        self.broker.add_partitions(self.ticks, 8)
        time.sleep(4)
        self.wait_for_more_rows()
        self.finish("avg")

    def test_the_state_is_compacted_and_the_shuffle_trimmed_before_a_restore(self):
        state = f"{self.name}.state"
        settings = ("cleanup.policy=compact", "segment.ms=300", "min.cleanable.dirty.ratio=0.01")
        self.broker.create(state, 3, *settings)
        command = ("avg", "--revise", "1m")
        self.feed()
        for _ in range(2):
            self.start(*self.grouped(*command))
        self.wait_for_more_rows()

        def is_compacted():
            kept = [line.split() for line in self.broker.consume(state, "%p %o")]
            offsets = [int(offset) for partition, offset in kept if partition == "0"]
            return len(offsets) < max(offsets) * 0.6

        self.wait_for(is_compacted)
        self.wait_for(lambda: self.broker.first_offset(f"{self.name}.shuffle", 0) > 0)
        self.finish(*command)

"""The job whose stored bytes are kept in stored-1.json.gz, and how that file was made.

A test restores from it, so that no format changes without a new version. After such a change, make
another file: python3 -m unittest tests.kafka.stored.Maker.make
"""

import gzip
import json
import signal
import struct
import subprocess
import time
from base64 import b64encode
from pathlib import Path

from tests.kafka.broker import ticks
from tests.kafka.group import GroupCase

FIXTURE = Path(__file__).with_name("stored-1.json.gz")
INPUT = "stored-ticks"
OPERATORS = [
    {"operator": "avg"},
    {"operator": "highlow"},
    {"operator": "bars", "dedup": "id"},
    {"operator": "tags", "window": "2m", "top": 3},
    {"operator": "tiers", "window": "2m", "key": "symbol"},
    {"operator": "cat"},
]
OUTPUTS = [f"stored-{task['operator']}" for task in OPERATORS]
SHARES, TICKS_A_PART = 2, 20


class StoredCase(GroupCase):
    """The topics' names are part of what is stored, so they are the same in every run."""

    def setUp(self):
        super().setUp()
        left = [topic for topic in self.broker.topics() if topic.startswith("stored-")]
        if left:
            self.broker.script("tool", "TopicCommand", "--delete", "--topic", "stored-.*")
        for topic in left:
            self.broker.await_partitions(topic, 0)
        self.wait_for(lambda: "with 3 partitions" in self.broker.kcat("-L", "-t", INPUT))
        self.state, self.shuffle = f"{self.name}.state", f"{self.name}.shuffle"

    def create_state_topic(self):
        self.broker.create(self.state, SHARES + 1, "cleanup.policy=compact")

    def feed(self, lines):
        for partition in range(SHARES):
            self.broker.produce(INPUT, lines[partition::SHARES], "-p", partition)

    def job(self, place, *options):
        tasks = [task | {"output": place(to)} for task, to in zip(OPERATORS, OUTPUTS, strict=True)]
        job = {"inputs": [self.url(INPUT)], "operators": tasks}
        return ("run", self.write("job.json", json.dumps(job)), *options)

    def into_topics(self, *options):
        return self.job(self.url, "--group", self.name, *options)

    def into_files(self):
        return self.job("{}.jsonl".format, "--checkpoint", "saved", "--stop-at-end")


def text(data):
    return b64encode(data).decode()


class Maker(StoredCase):
    def messages(self, topic):
        """The partition, offset, key and value of each."""
        read = ["kcat", "-b", self.broker.address, "-C", "-t", topic, "-e", "-q"]
        rest = subprocess.check_output([*read, "-f", "%p %o %K %S\n%k%s"])
        while rest:
            head, rest = rest.split(b"\n", 1)
            partition, offset, key, value = (max(int(word), 0) for word in head.split())
            yield partition, offset, rest[:key], rest[key : key + value]
            rest = rest[key + value :]

    def group(self, first, second):
        """One of two instances is frozen before the second part, which leaves blocks unread."""
        self.create_state_topic()
        options = ("-X", "session.timeout.ms=60000", "-X", "transaction.timeout.ms=2000")
        instances = [self.start(*self.into_topics(*options)) for _ in range(SHARES)]
        self.wait_for(lambda: self.shuffle in self.broker.topics() and self.count_senders() == 2)
        self.feed(first)
        time.sleep(1.2)
        instances[0].send_signal(signal.SIGSTOP)
        self.feed(second)
        time.sleep(1)
        for run in instances:
            self.kill(run)
        time.sleep(3)
        state = {(part, key): value for part, _, key, value in self.messages(self.state)}
        read = [
            struct.unpack_from("<q", state[i, b"position\0\0\0\0"], 6)[0] for i in range(SHARES)
        ]
        unread = [(p, o, text(v)) for p, o, _, v in self.messages(self.shuffle) if o >= read[p]]
        self.assertGreater(max(len(block) for *_, block in unread), 1000)
        return {
            "state": [(p, text(key), text(value)) for (p, key), value in state.items() if value],
            "read": read,
            "unread": unread,
            "rows": {topic: self.broker.consume(topic) for topic in OUTPUTS},
        }

    def make(self):
        lines = ticks(3 * TICKS_A_PART, stocks=4, step=5)
        parts = [lines[at : at + TICKS_A_PART] for at in range(0, len(lines), TICKS_A_PART)]
        parts[2].insert(0, parts[1][-1])
        stored = {"parts": parts, "group": self.group(*parts[:2])}
        self.output(*self.into_files())
        names = ["saved/state", *(f"{name}.jsonl" for name in OUTPUTS)]
        stored["files"] = {name: text((self.folder / name).read_bytes()) for name in names}
        FIXTURE.write_bytes(gzip.compress(json.dumps(stored).encode(), mtime=0))

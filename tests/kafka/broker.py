"""A real broker for tests, with kcat as the other party, and tickpipe running beside it."""

import atexit
import ctypes
import functools
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from tests.running import RunningCase
from tests.support import ROOT

# Most brokers create a topic when asked about it. tickpipe must not let them; kcat may.
PROPERTIES = "auto.create.topics.enable=true num.partitions=3 log.cleaner.backoff.ms=200"
PATIENCE_SECONDS = 120
OPENING = datetime.fromisoformat("2024-03-04T09:30:00")


class Message(NamedTuple):
    value: bytes
    partition: int = -1  # Any.
    key: bytes | None = None
    milliseconds: int = 0  # Now.


class Broker:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.address = self.script("start").split()[-1]

    def script(self, *args):
        settings = {
            "TICKPIPE_KAFKA_DIR": str(self.folder),
            "TICKPIPE_KAFKA_PROPERTIES": PROPERTIES,
            "TICKPIPE_KAFKA_SECURE": "1",
        }
        command = [ROOT / "scripts/kafka", *map(str, args)]
        return subprocess.check_output(command, env=os.environ | settings, text=True)

    def kcat(self, *args, stdin=""):
        command = [
            "kcat",
            "-b",
            self.address,
            "-m",
            "60",
            "-E",
            "-q",
            "-X",
            "log_level=0",
            *map(str, args),
        ]
        return subprocess.check_output(command, input=stdin, text=True, timeout=PATIENCE_SECONDS)

    def topics(self):
        """Each topic's count of partitions."""
        listed = json.loads(self.kcat("-L", "-J"))["topics"]
        return {topic["topic"]: len(topic["partitions"]) for topic in listed}

    def produce(self, topic, lines, *options):
        """Unless `options` say otherwise, each message goes to any partition."""
        settings = ("-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=0")
        self.kcat("-P", "-t", topic, *settings, *options, stdin="".join(f"{x}\n" for x in lines))

    def produce_exactly(self, topic, messages):
        """Sends Message tuples by librdkafka, as kcat cannot stamp them or take any bytes."""
        kafka = ctypes.CDLL("librdkafka.so.1")
        kafka.rd_kafka_conf_new.restype = kafka.rd_kafka_new.restype = ctypes.c_void_p
        conf = ctypes.c_void_p(kafka.rd_kafka_conf_new())
        kafka.rd_kafka_conf_set(conf, b"bootstrap.servers", self.address.encode(), None, 0)
        kafka.rd_kafka_conf_set(conf, b"enable.idempotence", b"true", None, 0)
        producer = ctypes.c_void_p(kafka.rd_kafka_new(0, conf, None, 0))
        end, name, partition, value, key, flags, stamp, copy = 0, 1, 3, 4, 5, 7, 8, 2
        for message in messages:
            fields = (name, topic.encode(), partition, message.partition, flags, copy)
            fields += (key, message.key, ctypes.c_size_t(len(message.key or b"")))
            fields += (value, message.value, ctypes.c_size_t(len(message.value)))
            fields += (stamp, ctypes.c_int64(message.milliseconds), end)
            assert kafka.rd_kafka_producev(producer, *fields) == 0
        assert kafka.rd_kafka_flush(producer, PATIENCE_SECONDS * 1000) == 0
        kafka.rd_kafka_destroy(producer)

    def consume(self, topic, form="%s"):
        """The committed messages."""
        if topic not in self.topics():
            return []
        settings = ("-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10")
        return self.kcat("-C", "-t", topic, "-e", "-f", form + "\n", *settings).splitlines()

    def await_partitions(self, topic, count):
        """A tool is answered a moment before the broker knows what it did."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.topics().get(topic, 0) != count:
            assert time.monotonic() < deadline

    def add_partitions(self, topic, count):
        self.script("topic", topic, count)
        self.await_partitions(topic, count)

    def create(self, topic, count, *settings):
        options = [word for setting in settings for word in ("--config", setting)]
        self.script(
            "tool", "TopicCommand", "--create", "--topic", topic, "--partitions", count, *options
        )
        self.await_partitions(topic, count)

    def first_offset(self, topic, partition):
        return int(self.kcat("-Q", "-t", f"{topic}:{partition}:-2").split()[-1])


@functools.cache
def shared_broker():
    """The one in TICKPIPE_KAFKA_DIR, which is left running, or else one for this process."""
    if "TICKPIPE_KAFKA_DIR" in os.environ:
        return Broker(os.environ["TICKPIPE_KAFKA_DIR"])
    folder = tempfile.mkdtemp(prefix="tickpipe-kafka-")
    atexit.register(shutil.rmtree, folder)
    settings = os.environ | {"TICKPIPE_KAFKA_DIR": folder}
    atexit.register(subprocess.run, [ROOT / "scripts/kafka", "kill"], env=settings, check=True)
    return Broker(folder)


def tick(stock, seconds, price, **more):
    stamp = (OPENING + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")
    return json.dumps({"symbol": stock, "time": stamp, "price": price} | more)


def ticks(count, seed=1, stocks=12, start=0.0, step=0.25):
    """JSON ticks `step` seconds apart."""
    rng = random.Random(seed)
    return [
        tick(
            f"S{rng.randrange(stocks):03}",
            start + i * step,
            rng.randrange(1000, 2000) / 100,
            size=rng.randrange(1, 500),
            tags=",".join(rng.sample("abcdefgh", 2)),
            id=f"{seed}-{i}",
        )
        for i in range(count)
    ]


def window_of(row):
    return tuple(row.get(name) for name in ("window_start", "date", "stockid", "rank"))


def answers(lines):
    """The last row of each window, without its status, and no fill that no tick followed."""
    rows = {window_of(row): row for row in (json.loads(line, parse_float=str) for line in lines)}
    ticked = [row for row in rows.values() if row.get("ticks") and "window_start" in row]
    latest = dict(sorted((row["stockid"], row["window_start"]) for row in ticked))
    return {
        window: {name: value for name, value in row.items() if name != "status"}
        for window, row in rows.items()
        if row.get("ticks") != 0 or row["window_start"] < latest[row["stockid"]]
    }


def with_status(lines, status):
    return [row for row in map(json.loads, lines) if row["status"] == status]


class KafkaCase(RunningCase):
    """Has an input topic of three partitions, and names for an output topic and a group."""

    def setUp(self):
        super().setUp()
        self.broker = shared_broker()
        self.running = []
        self.name = f"t{uuid.uuid4().hex[:8]}"
        self.ticks, self.results = self.new_topic("ticks"), f"{self.name}-results"
        self.source, self.target = self.url(self.ticks), self.url(self.results)

    def url(self, topic):
        return f"kafka://{self.broker.address}/{topic}"

    def new_topic(self, suffix):
        topic = f"{self.name}-{suffix}"
        self.wait_for(lambda: "with 3 partitions" in self.broker.kcat("-L", "-t", topic))
        return topic

    def start(self, *args):
        self.running.append(super().start(*args))
        return self.running[-1]

    def kill(self, run):
        self.assertIsNone(run.poll(), run.messages())
        self.running.remove(run)
        run.kill()
        run.wait()

    def stop(self, run):
        super().stop(run)
        self.running.remove(run)

    def wait_for(self, condition):
        """Waits for `condition`, while no tickpipe in the background may end."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            for run in self.running:
                self.assertIsNone(run.poll(), run.messages())
            self.assertLess(time.monotonic(), deadline, [run.messages() for run in self.running])
            time.sleep(0.1)

    def lines_of(self, name):
        """The whole lines of a file that may be growing, or not there yet."""
        return self.read(name).split("\n")[:-1] if (self.folder / name).exists() else []

    def finite(self, lines, *command):
        """The rows of a finite run over a file of these lines."""
        name = self.write("finite.jsonl", "".join(f"{line}\n" for line in lines))
        return self.output(command[0], name, *command[1:], "--to", "jsonl").splitlines()

    def assert_once(self, lines, expected):
        """Every window is right, none was closed twice, and no revision was written twice."""
        got, wanted = answers(lines), answers(expected)
        for window in sorted(got.keys() | wanted.keys(), key=str):
            self.assertEqual(got.get(window), wanted.get(window))
        closed = [window_of(row) for row in with_status(lines, "closed")]
        self.assertEqual(len(closed), len(set(closed)))
        # Only a count tells revisions apart: a filled window may well get the same price again.
        counted = [str(row) for row in with_status(lines, "revised") if row.get("ticks")]
        self.assertEqual(len(counted), len(set(counted)))

    def assert_each_outage_told_once(self, run):
        """A broker that is slow to start may count as lost again."""
        told = re.findall("lost Kafka|is back", run.messages())
        self.assertRegex(",".join(told), "^lost Kafka(,is back,lost Kafka)*(,is back)?$")

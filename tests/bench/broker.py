"""A broker for the Kafka cases, and the clients that stand beside tickpipe."""

import atexit
import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from tests.bench.harness import HERE, Bench, BenchError, Command, Data, digest, output_of

PARTITIONS = 6
PATIENCE_S = 300
SCRIPTS = HERE.parent.parent / "scripts"
JVM = ["-XX:+UseParallelGC", "-XX:-UsePerfData"]

ALLOCATOR = ["cli/allocator.c", "stream/kafka/recycler.c"]

# What tickpipe sets, where it bears on speed.
COMMON = ["socket.nagle.disable=true"]
WRITING = [
    "enable.idempotence=true",
    "partitioner=murmur2_random",
    "delivery.report.only.error=true",
    "queue.buffering.max.kbytes=65536",
    "queue.buffering.max.messages=20000",
]
# The quickest that were found. One queue has no limit to stall at, so the loop never rests, and an
# answer holds one partition, so the two threads seldom touch the same counters.
READING = [
    "isolation.level=read_committed",
    "fetch.wait.max.ms=2",
    "fetch.max.bytes=1048576",
    "queued.min.messages=10000000",
    "queued.max.messages.kbytes=2097151",
    "enable.partition.eof=true",
    "enable.auto.offset.store=false",
    "auto.commit.enable=false",
    "log_level=3",
]


def wait_for(condition: Callable[[], object], *running: subprocess.Popen[bytes]) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if any(process.poll() for process in running) or time.monotonic() > deadline_s:
            raise BenchError("a client failed, or gave no results")
        time.sleep(0.05)


@contextlib.contextmanager
def started(command: Command, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def stop(*running: subprocess.Popen[bytes]) -> list[float]:
    """Ends them in order, and returns the CPU seconds of each."""
    for process in running:
        process.terminate()
    return [sum(os.wait4(process.pid, 0)[2][:2]) for process in running]


class Broker:
    """It starts empty, and goes with this process."""

    def __init__(self, cache: Path) -> None:
        folder = tempfile.mkdtemp(dir=cache)
        os.environ["TICKPIPE_KAFKA_DIR"] = folder
        os.environ["TICKPIPE_KAFKA_JAVA"] = " ".join(["-Xms1g", "-Xmx1g", *JVM])
        # Kafka Streams stamps its rows with their ticks' time, which retention would find old.
        os.environ["TICKPIPE_KAFKA_PROPERTIES"] = (
            f"auto.create.topics.enable=true num.partitions={PARTITIONS} log.retention.ms=-1"
        )
        atexit.register(shutil.rmtree, folder)
        atexit.register(output_of, [SCRIPTS / "kafka", "kill"])
        self.address = output_of([SCRIPTS / "kafka", "start"]).split()[-1]
        self.loaded: dict[Path, str] = {}


shared_broker = functools.cache(Broker)


class Kafka:
    """One case's use of the broker."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.broker = shared_broker(bench.cache)

    def url(self, topic: str) -> str:
        return f"kafka://{self.broker.address}/{topic}"

    def new_topic(self) -> str:
        topic = uuid.uuid4().hex
        listing = ["kcat", "-b", self.broker.address, "-m", "60", "-L", "-t", topic]
        wait_for(lambda: output_of(listing).count("leader 1") == PARTITIONS)
        return topic

    def bare(self, mode: str, topic: str) -> Command:
        program = self.bench.tool("bare", "-lrdkafka", borrowed=ALLOCATOR)
        settings = [*COMMON, *(WRITING if mode == "write" else READING)]
        if mode.startswith("relay"):
            settings += [*WRITING, "retry.backoff.ms=20", "linger.ms=20"]
        address = f"bootstrap.servers={self.broker.address}"
        return [program, mode, topic, str(PARTITIONS), address, *settings]

    def load(self, topic: str, path: Path) -> None:
        self.bench.time_once(self.bare("write", topic), stdin=path)

    def topic_of(self, data: Data) -> str:
        """A topic that holds `data`, keyed by stock."""
        path = self.bench.input(data)
        if path not in self.broker.loaded:
            self.broker.loaded[path] = self.new_topic()
            self.load(self.broker.loaded[path], path)
            os.sync()
        return self.broker.loaded[path]

    @contextlib.contextmanager
    def messages(self, topic: str, mode: str = "print") -> Iterator[IO[bytes]]:
        """The committed ones, as lines."""
        with started(self.bare(mode, topic), stdout=subprocess.PIPE) as reader:
            assert reader.stdout is not None
            yield reader.stdout

    def count_messages(self, topic: str) -> int:
        read = ["-C", "-t", topic, "-e", "-q", "-f", "."]
        return len(subprocess.check_output(["kcat", "-b", self.broker.address, *read]))

    def count_commits(self, group: str) -> int:
        """Each saves the position of every share."""
        read = ["-C", "-t", f"{group}.state", "-p", "0", "-e", "-q", "-f", "%k\n"]
        keys = subprocess.check_output(["kcat", "-b", self.broker.address, *read])
        return keys.count(b"\nposition") + keys.startswith(b"position")

    def grouped(self, ticks: str, results: str, *options: str) -> Command:
        job = ["avg", self.url(ticks), "-o", self.url(results), "--group", results]
        return [self.bench.tickpipe, *job, *options]

    def streams(self, mode: str, commit_ms: int, *jobs: tuple[str, str, int]) -> Command:
        """See Averages.java."""
        libraries = output_of([SCRIPTS / "kafka", "classpath"]).split("\n")[-2]
        source = HERE / "Averages.java"
        classes = self.bench.cache / "tools" / f"Averages-{digest(source)}"
        if not (classes / "Averages.class").exists():
            output_of([SCRIPTS / "setup", "bench"])
            output_of(["javac", "-proc:none", "-cp", libraries, "-d", classes, source])
        java = ["java", "-Xmx512m", *JVM, "-cp", f"{classes}:{libraries}", "Averages"]
        each = [str(part) for job in jobs for part in job]
        return [*java, self.broker.address, self.bench.scratch, mode, str(commit_ms), *each]

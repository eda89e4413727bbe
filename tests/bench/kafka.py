"""Cases on a real broker: beside Kafka Streams, beside bare librdkafka, and of --group alone."""

import contextlib
import itertools
import json
import math
import re
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable, Iterable
from pathlib import Path

from tests.bench.agree import TOLERANCE
from tests.bench.broker import PARTITIONS, Kafka, started, stop, wait_for
from tests.bench.harness import (
    Bench,
    BenchError,
    Case,
    Command,
    Data,
    Result,
    Timing,
    duration,
    output_of,
    piped,
)

TICKS = Data("trades", 10_000_000, {"json": 1, "seconds": 7200})
FEWER_TICKS = TICKS.but(2_000_000, seconds=1440)
MANY_STOCKS = TICKS.but(1_000_000, keys=100_000, seconds=240)
COMMIT_MS = 100
DELAY_STOCKS, DELAY_BURSTS_A_SECOND = 100, 100

# The last average and count of ticks, by a window's start and its stock.
Answers = dict[tuple[str, str], tuple[float, int]]


def answers(lines: Iterable[bytes]) -> Answers:
    rows = map(json.loads, lines)
    return {(row["window_start"], row["stockid"]): (row["avg"], row["ticks"]) for row in rows}


def finite_answers(bench: Bench, data: Data) -> Answers:
    with piped([bench.tickpipe, "avg", bench.input(data), "--to", "jsonl"]) as lines:
        return answers(lines or [])


def require_answers(kafka: Kafka, topic: str, wanted: Answers, client: str) -> None:
    with kafka.messages(topic) as lines:
        found = answers(lines)
    if found.keys() != wanted.keys() or not wanted:
        raise BenchError(f"{client} has {len(found)} windows, the file {len(wanted)}")
    for window, (mean, ticks) in wanted.items():
        if found[window][1] != ticks or not math.isclose(found[window][0], mean, rel_tol=TOLERANCE):
            raise BenchError(f"{window}: {client} has {found[window]}, the file {mean, ticks}")


def require_same_lines(path: Path, lines: Iterable[bytes]) -> None:
    """In any order."""
    with path.open("rb") as wanted:
        if sum(map(hash, lines)) != sum(map(hash, wanted)):
            raise BenchError("the messages differ from the file's lines")


def cost(name: str, timing: Timing) -> str:
    spent = f"CPU {duration(timing.cpu_s)}, {timing.peak_mib:.0f} MiB"
    return f"{name} {duration(timing.wall_s)} ({spent})"


def keeps(share: float, ours: Timing, other: Timing, name: str) -> Result:
    ratio = other.wall_s / ours.wall_s
    return Result(ours, cost(name, other), f"{ratio:.2f}x the rate", f"{share:g}x", ratio >= share)


def time_into_topics(kafka: Kafka, command: Callable[[str], Command]) -> tuple[Timing, str]:
    """The best run, each into a topic of its own, and its topic."""
    topics = [kafka.new_topic() for _ in range(kafka.bench.repeats)]
    return min((kafka.bench.time_once(command(topic)), topic) for topic in topics)


def time_group(kafka: Kafka, wanted: Answers) -> tuple[Timing, str]:
    """The best run, and its group's name."""
    ticks = kafka.topic_of(TICKS)
    timing, results = time_into_topics(kafka, lambda to: kafka.grouped(ticks, to, "--stop-at-end"))
    require_answers(kafka, results, wanted, "--group")
    return timing, results


def beside_streams(bench: Bench) -> Result:
    kafka, wanted = Kafka(bench), finite_answers(bench, TICKS)
    ours, group = time_group(kafka, wanted)
    # On a backlog tickpipe may commit less often, and then Kafka Streams may too.
    commit_ms = max(COMMIT_MS, round(1000 * ours.wall_s / kafka.count_commits(group)))
    warm_up, job = (
        (kafka.topic_of(data), kafka.new_topic(), bench.scaled(data.rows))
        for data in (FEWER_TICKS, TICKS)
    )
    printed = output_of(kafka.streams("closed", commit_ms, warm_up, job))
    theirs = Timing(*map(float, printed.split()[-3:]))
    # No later tick comes to close the last minute for Kafka Streams.
    last_minute, _ = max(wanted)
    closed = {window: row for window, row in wanted.items() if window[0] < last_minute}
    require_answers(kafka, job[1], closed, "Kafka Streams")
    rate, cpu = theirs.wall_s / ours.wall_s, theirs.cpu_s / ours.cpu_s
    memory = theirs.peak_mib / ours.peak_mib
    figure = f"{rate:.1f}x; 1/{cpu:.1f} of the CPU, 1/{memory:.1f} of the memory"
    met = rate >= 5 and min(cpu, memory) >= 10
    return Result(ours, cost("Kafka Streams", theirs), figure, "5x; 1/10, 1/10", met)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def metric(port: int, name: str) -> list[int]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), direct.open(f"http://127.0.0.1:{port}/metrics") as reply:
        return list(map(int, re.findall(rf"(?m)^{name}{{.* (\d+)$", reply.read().decode())))
    return []


def time_plain_run(kafka: Kafka, results: Path) -> Timing:
    """A live run has no end, so it is stopped once it has counted every tick."""
    bench, port = kafka.bench, free_port()
    job = ["avg", kafka.url(kafka.topic_of(TICKS)), "--to", "jsonl", "--metrics", str(port)]
    began_s = time.perf_counter()
    with results.open("wb") as file, started([bench.tickpipe, *job], stdout=file) as run:
        wait_for(lambda: sum(metric(port, "tickpipe_rows_total")) == bench.scaled(TICKS.rows), run)
        peak_kib = Path(f"/proc/{run.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        (cpu_s,) = stop(run)
    return Timing(time.perf_counter() - began_s, cpu_s, int(peak_kib) / 1024)


def beside_plain_run(bench: Bench) -> Result:
    kafka, wanted = Kafka(bench), finite_answers(bench, TICKS)
    results = bench.scratch / "plain.json"
    plain = min(time_plain_run(kafka, results) for _ in range(bench.repeats))
    if answers(results.read_bytes().splitlines()) != wanted:
        raise BenchError("the plain run and the file have different answers")
    return keeps(0.6, time_group(kafka, wanted)[0], plain, "live to a file")


def beside_finite_run(bench: Bench) -> Result:
    """It writes the same rows to a topic, without transactions or saved state."""
    kafka, wanted = Kafka(bench), finite_answers(bench, TICKS)
    job: Command = [bench.tickpipe, "avg", kafka.url(kafka.topic_of(TICKS)), "--stop-at-end"]
    finite, results = time_into_topics(kafka, lambda to: [*job, "-o", kafka.url(to)])
    require_answers(kafka, results, wanted, "the finite run")
    return keeps(0.6, time_group(kafka, wanted)[0], finite, "finite to a topic")


def beside_bare_relay(bench: Bench) -> Result:
    """librdkafka alone: it reads every tick, and commits as many messages as --group does."""
    kafka = Kafka(bench)
    ours, group = time_group(kafka, finite_answers(bench, TICKS))
    written = kafka.count_messages(group) + kafka.count_messages(f"{group}.state")
    relay = kafka.bare(
        f"relay={max(1, bench.scaled(TICKS.rows) // written)}", kafka.topic_of(TICKS)
    )
    bare = min(bench.time_once(relay) for _ in range(bench.repeats))
    ratio = ours.cpu_s / bare.cpu_s
    figure = f"{ratio:.2f}x the CPU"
    return Result(ours, cost("a bare loop", bare), figure, "at most 1.25x", ratio <= 1.25)


def to_stdout(bench: Bench) -> Result:
    kafka = Kafka(bench)
    ticks = kafka.topic_of(TICKS)
    command: Command = [bench.tickpipe, "cat", kafka.url(ticks), "--stop-at-end", "--to", "jsonl"]
    with piped(command) as lines:
        require_same_lines(bench.input(TICKS), lines or [])
    ours, bare = (
        min(bench.time_once(reader) for _ in range(bench.repeats))
        for reader in (command, kafka.bare("read", ticks))
    )
    return keeps(0.8, ours, bare, "a bare loop")


def replay(bench: Bench) -> Result:
    kafka, path = Kafka(bench), bench.input(FEWER_TICKS)
    job: Command = [bench.tickpipe, "replay", path, "--speed", "max"]
    ours, ticks = time_into_topics(kafka, lambda to: [*job, "-o", kafka.url(to)])
    with kafka.messages(ticks) as lines:
        require_same_lines(path, lines)
    bare = min(
        bench.time_once(kafka.bare("write", kafka.new_topic()), stdin=path)
        for _ in range(bench.repeats)
    )
    return keeps(0.8, ours, bare, "a bare loop")


class Follower(threading.Thread):
    """Keeps a topic's committed rows, each with when it came."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        super().__init__(daemon=True)
        self.lines = lines
        self.rows: list[tuple[float, bytes]] = []
        self.start()

    def run(self) -> None:
        with contextlib.suppress(ValueError):  # The pipe has been closed.
            for line in self.lines:
                self.rows.append((time.perf_counter(), line))

    def first_s(self, part: bytes) -> float | None:
        return next((seen_s for seen_s, line in self.rows if part in line), None)


def delays_s(kafka: Kafka, command: Callable[[str, str], Command]) -> list[float]:
    """Each burst has a tick of every stock, so a row's count says which bursts it holds."""
    ticks, results = kafka.new_topic(), kafka.new_topic()
    bursts = kafka.bench.scaled(10, 2) * DELAY_BURSTS_A_SECOND
    sent_s: list[float] = []
    with (
        started(command(ticks, results), stderr=subprocess.DEVNULL) as job,
        started(kafka.bare("write", ticks), stdin=subprocess.PIPE, bufsize=0) as writer,
        kafka.messages(results, "follow") as lines,
    ):

        def send_burst() -> None:
            assert writer.stdin is not None
            stamp = f"2024-03-01T09:00:{len(sent_s) / DELAY_BURSTS_A_SECOND:06.3f}Z"
            tick = '{"symbol":"S%d","time":"' + stamp + '","price":10.25}\n'
            sent_s.append(time.perf_counter())
            writer.stdin.write("".join(tick % stock for stock in range(DELAY_STOCKS)).encode())

        follower = Follower(lines)
        send_burst()
        wait_for(lambda: len(follower.rows) >= DELAY_STOCKS, job)
        began_s = time.perf_counter()
        while len(sent_s) < 2 * bursts:
            time.sleep(max(0, began_s + len(sent_s) / DELAY_BURSTS_A_SECOND - time.perf_counter()))
            send_burst()
        whole = re.compile(rb'"ticks":%d\b' % len(sent_s))
        wait_for(lambda: sum(bool(whole.search(x)) for _, x in follower.rows) >= DELAY_STOCKS, job)
    counted: dict[str, int] = {}
    delays = []
    for seen_s, line in follower.rows:
        row = json.loads(line)
        # The first half warms up.
        news = slice(max(counted.get(row["stockid"], 0), bursts), row["ticks"])
        delays += [seen_s - time_s for time_s in sent_s[news]]
        counted[row["stockid"]] = row["ticks"]
    return sorted(delays)


def delay(bench: Bench) -> Result:
    kafka = Kafka(bench)
    ours, theirs = (
        f"median {duration(delays[len(delays) // 2])}, p99 {duration(delays[-len(delays) // 100])}"
        for delays in (
            delays_s(kafka, lambda ticks, to: kafka.grouped(ticks, to, "--updates")),
            delays_s(
                kafka, lambda ticks, to: kafka.streams("updates", COMMIT_MS, (ticks, to, 1 << 62))
            ),
        )
    )
    return Result(None, f"Kafka Streams {theirs}", ours, "none", True)


def recovery(bench: Bench) -> Result:
    """Two minutes of ticks come before the kill, and two after it."""
    kafka = Kafka(bench)
    ticks, results, half = kafka.new_topic(), kafka.new_topic(), bench.scratch / "half.json"
    lines = bench.input(MANY_STOCKS).read_bytes().splitlines(keepends=True)
    half.write_bytes(b"".join(lines[: len(lines) // 2]))
    kafka.load(ticks, half)
    half.write_bytes(b"".join(lines[len(lines) // 2 :]))
    second, third = (b'"window_start":"2024-03-01T14:%d' % minute for minute in (31, 32))
    with kafka.messages(results, "follow") as rows:
        follower = Follower(rows)
        with started(kafka.grouped(ticks, results)) as job:
            wait_for(lambda: follower.first_s(second), job)
            killed_s = time.perf_counter()
        kafka.load(ticks, half)
        ours = bench.time_once(kafka.grouped(ticks, results, "--stop-at-end"))
        wait_for(lambda: follower.first_s(third))
    wanted = finite_answers(bench, MANY_STOCKS)
    require_answers(kafka, results, wanted, "--group")
    gap_s = (follower.first_s(third) or math.inf) - killed_s
    beside = f"{len({stock for _, stock in wanted}):,} stocks"
    return Result(ours, beside, f"new rows after {duration(gap_s)}", "15 s", gap_s <= 15)


def three_instances(bench: Bench) -> Result:
    kafka = Kafka(bench)
    ticks, results = kafka.new_topic(), kafka.new_topic()
    ports = [free_port() for _ in range(3)]

    def rows() -> list[int]:
        return [sum(metric(port, "tickpipe_rows_total")) for port in ports]

    def dealt() -> bool:
        return all(len(metric(port, "tickpipe_input_lag")) == PARTITIONS / 3 for port in ports)

    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(started(kafka.grouped(ticks, results, "--metrics", str(port))))
            for port in ports
        ]
        wait_for(dealt, *jobs)
        kafka.load(ticks, bench.input(FEWER_TICKS))
        wait_for(lambda: sum(rows()) == bench.scaled(FEWER_TICKS.rows), *jobs)
        counts = rows()
        cpu_s = stop(*jobs)
    require_answers(kafka, results, finite_answers(bench, FEWER_TICKS), "--group")
    shares = [[part / sum(parts) for part in parts] for parts in (counts, cpu_s)]
    of_rows, of_cpu = (", ".join(f"{share:.0%}" for share in each) for each in shares)
    met = all(0.25 <= share <= 0.42 for share in itertools.chain(*shares))
    return Result(None, f"rows {of_rows}", f"CPU {of_cpu}", "25% to 42%", met)


KAFKA: dict[str, Case] = {
    "kafka-replay": replay,
    "kafka-stdout": to_stdout,
    "group-plain": beside_plain_run,
    "group-finite": beside_finite_run,
    "group-streams": beside_streams,
    "group-floor": beside_bare_relay,
    "group-delay": delay,
    "group-recovery": recovery,
    "group-of-three": three_instances,
}
